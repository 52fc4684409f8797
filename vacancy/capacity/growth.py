"""Letting the cluster's autoscalers act in a simulation, as healthy ones would, within their limits."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.scale_up import ScaleUp, group_names, group_template, scale_up
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.node import ZONE
from vacancy.cluster.quantity import amounts
from vacancy.cluster.wording import listed
from vacancy.fit.cluster import Cluster
from vacancy.simulate.apply import apply
from vacancy.simulate.changes import AddNodes, AnyChange, LoseZone, SetGroupLimit
from vacancy.simulate.names import unknown
from vacancy.simulate.whatif import WhatIf, outcome, require_nodes, simulate_fully
from vacancy.simulate.world import World

# A rollout asks for nodes again at each step, so one scale-up is not always the last.
MOST_SCALE_UPS = 50
_ENDLESS = "The autoscaler would go on adding nodes for longer than is simulated."


def can_grow(cluster: Cluster) -> bool:
    return any(not controller.down for controller in Autoscalers.of(cluster).controllers.values())


class Growth:
    def __init__(self, world: World, changes: Sequence[AnyChange] = (), *, for_backlog: bool = False) -> None:
        """Without `for_backlog`, no node is asked for on behalf of the pods that waited before."""
        self._world, self.total = world, ScaleUp()
        self._ignored = set() if for_backlog else set(world.before.waiting_rows())
        self._limits = {
            each.group: amounts(each.limits) for each in changes if isinstance(each, SetGroupLimit)
        }
        self._lost_zones = [each.zone for each in changes if isinstance(each, LoseZone)]
        self.scale_ups = 0

    def run(self) -> None:
        """Add nodes and let the cluster settle, until no more would come."""
        world, total = self._world, self.total
        for _ in range(MOST_SCALE_UPS):
            rows = [row for row in world.cluster.waiting_rows() if row not in self._ignored]
            step = scale_up(world.cluster, rows, self._limits, lost_zones=self._lost_zones)
            self.scale_ups += bool(rows)
            total.unknown, total.stopped, total.at_limit = step.unknown, step.stopped, step.at_limit
            if not step.nodes:
                return
            total.nodes += step.nodes
            total.controllers = list(dict.fromkeys(total.controllers + step.controllers))
            for template, number in step.nodes.items():
                apply(world, template.add(number))
            world.settle()
        total.unknown = _ENDLESS

    @property
    def obstacle(self) -> str:
        """Why it adds no more, if there is more to say than that no node would help."""
        total = self.total
        if total.at_limit and not total.unknown:
            return f"The autoscaler's limit stops {listed(total.at_limit, 3)} from growing."
        return total.unknown or total.stopped


def simulate_growing(cluster: Cluster, changes: Sequence[AnyChange]) -> tuple[World, WhatIf]:
    """The what-if for today's nodes, with the autoscaler's part beside it. The world is the later one."""
    require_nodes(cluster.snapshot)
    changes = [_with_group_resolved(change, cluster) for change in changes]
    world = simulate_fully(cluster, changes)
    today, growth = outcome(world, changes), Growth(world, changes, for_backlog=True)
    growth.run()
    added, unsure = growth.total.described, growth.total.unknown
    today.autoscaler = growth.obstacle
    if added or unsure:
        today.autoscaled = later = outcome(world, changes)
        later.summary = f"After {added}: {later.summary}" if added else later.summary
        if unsure and not world.lost:
            later.effect = "unknown"
    return world, today


def _with_group_resolved(change: AnyChange, cluster: Cluster) -> AnyChange:
    """Only its autoscaler knows a group, and what a node of an empty one is like."""
    if isinstance(change, SetGroupLimit):
        _check_limit(change, cluster)
    if not isinstance(change, AddNodes) or change.template or change.like in cluster.nodes.row:
        return change
    name, _, instance_type = change.like.partition(":")
    if any(node.pool == change.like for node in cluster.nodes.items) or name not in group_names(cluster):
        return change
    zone = change.labels.get(ZONE, "")
    if (template := group_template(cluster, name, instance_type, zone)) is None:
        wanted = f"{instance_type or 'node'}{zone and ' in '}{zone}"
        raise InvalidInput(f"the snapshot shows no {wanted} that {name} could add")
    return replace(change, like=f"{template.node.instance_type or 'those'} of {name}", template=template.node)


def _check_limit(change: SetGroupLimit, cluster: Cluster) -> None:
    if (group := Autoscalers.of(cluster).group(change.group)) is None:
        raise unknown("node group or NodePool", change.group, group_names(cluster))
    if ignored := change.limits.keys() - group.headroom([], amounts(change.limits)):
        raise InvalidInput(f"{change.group} has no limit on {listed(sorted(ignored))}: set nodes instead")
