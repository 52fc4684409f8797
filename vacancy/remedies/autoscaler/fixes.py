"""Fixes that let the autoscaler do its work, and the higher limits that would not help."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vacancy.autoscaler.causes import NoAutoscaler, NoGroupFits, NoGroups, ScalingUp
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.results import Prospect
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.fit.shapes import Shape
from vacancy.fixes.fix import Fix
from vacancy.remedies.autoscaler.supply import repairs_of, supplied
from vacancy.remedies.crowd import is_crowd
from vacancy.remedies.planning import find_plan
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.remedy import Remedy
from vacancy.simulate.node_template import NodeTemplate

MOST_REJECTED = 2


def autoscaler_remedy(search: ProblemSearch, others: Sequence[Remedy]) -> Remedy | None:
    """`others` are the problem's remedies so far, of which one may already do the same."""
    prospects = _prospects(search)
    if not prospects or search.goal.evictions or search.has(QuotaExceeded):
        return None
    if all(prospect.outcome == "scaling-up" for prospect, _ in prospects):
        return _wait(search, prospects[0][0])
    if described := _description(search, *prospects[0]):
        return described
    causes = [each.cause for prospect, _ in prospects for each in prospect.findings]
    if all(isinstance(each, NoAutoscaler | NoGroupFits | NoGroups | ScalingUp) for each in causes):
        return None
    offers = [] if is_crowd(search.shapes) else [_templates(search, *each) for each in prospects]
    if offers and all(offers):
        remedy = _planned(search, [template for offer in offers for template in offer])
    else:
        remedy = (
            None if any(isinstance(each, NoGroupFits) for each in causes) else _unsimulated_repair(search)
        )
    return None if remedy and any(remedy.kind == other.kind for other in others) else remedy


def inquiry(search: ProblemSearch, ranked: Sequence[Remedy]) -> Remedy | None:
    """No request should be cut to fit today's nodes while the autoscaler may yet bring a larger one."""
    unknown = next((each for each in _prospects(search) if each[0].outcome == "unknown"), None)
    if not (unknown and ranked and "lower-request" in ranked[0].kind.split(" + ")):
        return None
    prospect, pod = unknown[0], unknown[1].pods[0]
    about = f"involvedObject.name={pod.name}"
    return Remedy(
        problem=search.problem.id,
        kind="check-autoscaler",
        summary="See whether the autoscaler will add a node, before lowering any request.",
        outcome=prospect.summary,
        commands=[kubectl("get", "events", "--field-selector", about, namespace=pod.namespace)],
        unsimulated=["The snapshot does not show what nodes the autoscaler could add."],
        verify=search.verification(),
    )


def _prospects(search: ProblemSearch) -> list[tuple[Prospect, Shape]]:
    by_pod = search.context.autoscaling.by_pod
    return [(by_pod[shape.pods[0].key], shape) for shape in search.shapes if shape.pods[0].key in by_pod]


def _description(search: ProblemSearch, prospect: Prospect, shape: Shape) -> Remedy | None:
    """The autoscaler has refused the pod, and just one group may be better than it knows."""
    if prospect.outcome != "no-fit":
        return None
    cluster = search.context.cluster
    fixes = (group.description_for(shape.pods[0], cluster) for group in Autoscalers.of(cluster).groups)
    found = list(filter(None, fixes))
    outcome = "Not simulated: the snapshot does not show what nodes the group would add."
    return replace(search.remedy(found), outcome=outcome) if len(found) == 1 else None


def _templates(search: ProblemSearch, prospect: Prospect, shape: Shape) -> list[NodeTemplate]:
    """The nodes that the most hopeful group would add if nothing stood in its way, in each of its zones."""
    cluster = search.context.cluster
    option = next((each for each in prospect.options if each.fits and each.template is not None), None)
    if not (
        option and option.outcome != "unknown" and (group := Autoscalers.of(cluster).group(option.group))
    ):
        return []
    offered = group.offer_within({}, shape.pods[0], len(shape.pods), cluster).templates
    others = (group.template(t.node.instance_type, zone) for t in offered[:1] for zone in group.summary.zones)
    return list({t.node.zone: t for t in (*filter(None, others), *offered)}.values())


def _planned(search: ProblemSearch, templates: Sequence[NodeTemplate]) -> Remedy | None:
    """Copies of real nodes are tried first, since anyone can check those by adding them."""
    snapshot = search.context.cluster.snapshot
    copies = [
        NodeTemplate.copy_of(model, zone=each.node.zone, group=each.group) if model else each
        for each in templates
        for model in [snapshot.get(Node, each.like)]
    ]
    plan = find_plan(search, templates=copies) or find_plan(search, templates=templates)
    if plan is None or not plan.order:
        return None
    return search.accepted(supplied(search, plan.order, alone=True, by_hand=False), plan.proof)


def futile_raises(search: ProblemSearch) -> Iterator[Remedy]:
    """A higher limit for a group whose node would not take the pod."""
    context = search.context
    options = [option for prospect, _ in _prospects(search) for option in prospect.options]
    helpful = {option.group for option in options if option.fits is not False}
    futile = {o.group: o.template for o in options if o.template is not None and o.group not in helpful}
    for name, number in list(futile.items())[:MOST_REJECTED]:
        if group := Autoscalers.of(context.cluster).group(name):
            template = context.autoscaling.templates[number]
            model = context.cluster.snapshot.get(Node, template.like)
            added = NodeTemplate.copy_of(model, zone=template.node.zone) if model else template
            for fix in list(group.fixes([(added.node, 1)], []))[:1]:
                summary = f"Raise the {group.limit_noun} of {group.title}"
                tempting = Fix(kind=fix.kind, aim="restore", summary=summary, changes=[added.add(1)])
                yield from filter(None, [search.rejected([tempting])])


def _unsimulated_repair(search: ProblemSearch) -> Remedy | None:
    """A controller that is down says little of its groups. Mend it, unless they are known not to help."""
    down = (each for each in search.context.autoscaling.controllers if each.down and each.repairs)
    if not (fixes := list(repairs_of(down))):
        return None
    return replace(
        search.remedy(fixes), outcome="Not simulated: the snapshot does not show what nodes it would add."
    )


def _wait(search: ProblemSearch, prospect: Prospect) -> Remedy:
    return Remedy(
        problem=search.problem.id,
        kind="wait",
        summary="Wait for the nodes that are on their way.",
        outcome=prospect.summary,
        unsimulated=["Whether they join the cluster cannot be simulated."],
        risk="If none has joined after 15 minutes, the launch has failed.",
        verify=search.verification(),
    )
