"""Where a plan's new nodes would come from. If a group supplies them, clearing its way is the same fix."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from vacancy.autoscaler.cloud_commands import resize_command
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.interface import NodeGroup, as_changes
from vacancy.autoscaler.results import Controller
from vacancy.autoscaler.scale_up import standing_changes
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.wording import count, listed
from vacancy.fixes.fix import Fix
from vacancy.remedies.catalog.nodes import add_nodes_fix
from vacancy.remedies.problem import ProblemSearch
from vacancy.simulate.node_template import NodeCounts, NodeTemplate

_MOST_SHAPES = 5
_NO_SUCH_NODE = "The pool runs no such node today, and the autoscaler may choose another instance type."


def supplied(search: ProblemSearch, order: NodeCounts, *, alone: bool, by_hand: bool = True) -> list[Fix]:
    """The fixes that bring these nodes.

    `alone` means that no other fix changes the pods. Without `by_hand`, an autoscaler must add them.
    """
    if not order:
        return []
    supply = _Supply(search, order)
    fixes = [*supply.repairs(by_hand=by_hand), *supply.obstacles()]
    if supply.grouped:
        fixes = supply.merged(fixes) if fixes else [supply.unobstructed()]
        fixes[-1].unsimulated = [*fixes[-1].unsimulated, *supply.doubts(alone=alone)]
    return [*fixes, *([supply.strays()] if supply.ungrouped else [])]


def repairs_of(controllers: Iterable[Controller]) -> Iterator[Fix]:
    for controller in controllers:
        doubt = f"Whether {controller.name} then starts cannot be simulated."
        start = Fix(kind="repair-controller", summary=f"Get {controller.name} running")
        *first, last = controller.repairs or [start]
        yield from map(replace, first)
        yield replace(last, unsimulated=[*last.unsimulated, doubt])


def described(order: NodeCounts) -> str:
    kinds: Counter[tuple[str, str]] = Counter()
    for template, number in order.items():
        kinds[template.node.instance_type, template.node.zone] += number
    parts = [count(n, f"{kind} node".strip()) + (zone and f" in {zone}") for (kind, zone), n in kinds.items()]
    return listed(parts) if len(parts) < 4 else count(order.total(), "node")


class _Supply:
    def __init__(self, search: ProblemSearch, order: NodeCounts) -> None:
        self.cluster, self.autoscalers = search.context.cluster, Autoscalers.of(search.context.cluster)
        self.pods = [shape.pods[0] for shape in search.shapes[:_MOST_SHAPES]]
        self.by_group: dict[NodeGroup, NodeCounts] = {}
        self.ungrouped: NodeCounts = Counter()
        for template, number in order.items():
            group = self._owner(template)
            reachable = (
                group and not template.extra_labels and template.node.zone in (group.summary.zones or [""])
            )
            own = (
                self.by_group.setdefault(group, Counter())
                if group and (reachable or template.group)
                else None
            )
            (self.ungrouped if own is None else own)[template] = number
        self.grouped = order - self.ungrouped

    def _owner(self, template: NodeTemplate) -> NodeGroup | None:
        return next((group for group in self.autoscalers.groups if group.owns(template.node)), None)

    def repairs(self, *, by_hand: bool) -> Iterator[Fix]:
        needed = (self.autoscalers.controller(g) for g in self.by_group if not (by_hand and g.grows_by_hand))
        return repairs_of({each.name: each for each in needed if each.down}.values())

    def obstacles(self) -> list[Fix]:
        changes = [*standing_changes(self.cluster, self.autoscalers.groups), *as_changes(self.grouped)]
        found: list[Fix] = []
        for group in self.by_group:
            blocks = (block for pod in self.pods for block in group.offer(pod, self.cluster).blocks)
            findings = {each.cause: each for each in (*group.summary.findings, *(b.finding for b in blocks))}
            found += (fix for fix in group.fixes(changes, list(findings.values())) if fix not in found)
        return found

    def merged(self, fixes: list[Fix]) -> list[Fix]:
        *first, last = fixes
        down = (group for group in self.by_group if self.autoscalers.controller(group).down)
        resizes = self._resizes(down) if not any(fix.aim == "root" for fix in fixes) else []
        summary = f"{last.summary}, to add {described(self.grouped)}"
        changes = add_nodes_fix(self.grouped).changes
        return [*first, replace(last, summary=summary, changes=changes, commands=[*last.commands, *resizes])]

    def unobstructed(self) -> Fix:
        fix, groups = add_nodes_fix(self.grouped), list(self.by_group)
        controller, resizes = self.autoscalers.controller(groups[0]), self._resizes(groups)
        # A provider that runs the autoscaler may forbid a resize by hand.
        if all(group.grows_by_hand for group in groups) and (resizes or controller.state != "managed"):
            return replace(fix, commands=resizes)
        workload = controller.workload
        log = kubectl(
            "logs", f"{workload.kind.lower()}/{workload.name}", "--since=15m", namespace=workload.namespace
        )
        return replace(
            fix,
            summary=f"Let {controller.name} add {described(self.grouped)}",
            commands=[log] if workload else [],
            warning="Nothing in view is in its way. If it asks for no node in a minute, "
            + ("its log says why." if workload else "the pod's events may say why."),
        )

    def _resizes(self, groups: Iterable[NodeGroup]) -> list[str]:
        return [command for group in groups for command in group.by_hand(self.by_group[group].total())]

    def doubts(self, *, alone: bool) -> Iterator[str]:
        if any(template.estimated for template in self.grouped):
            yield _NO_SUCH_NODE
        for group in (each for each in self.by_group if alone and not each.grows_by_hand):
            offers = [group.offer(pod, self.cluster) for pod in self.pods]
            if offers and not any(offer.fits for offer in offers):
                why = next((each.summary for each in offers[0].misfits), offers[0].note)
                yield f"{group.title} may not launch it. {why}"
            else:
                yield from {offer.note for offer in offers if offer.fits and offer.note}

    def strays(self) -> Fix:
        """Nodes that no autoscaler's group would add."""
        fix, snapshot = add_nodes_fix(self.ungrouped), self.cluster.snapshot
        owners = dict.fromkeys(filter(None, map(self._owner, self.ungrouped)))
        fix.unsimulated += [
            f"{each.title} cannot launch such a node." for each in owners if not each.grows_by_hand
        ]
        pools: Counter[str] = Counter()
        for template, number in self.ungrouped.items():
            pools[template.node.pool] += number
        models = {t.node.pool: snapshot.get(Node, t.like) for t in self.ungrouped if not t.overrides}
        commands = [resize_command(model, pools[pool], snapshot) for pool, model in models.items() if model]
        if all(commands) and all(not template.overrides for template in self.ungrouped):
            fix.commands = commands
        return fix
