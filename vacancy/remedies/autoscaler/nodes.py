"""The nodes that an autoscaler would add for a problem's pods, once nothing stood in its way."""

from collections.abc import Sequence
from dataclasses import dataclass

from vacancy.autoscaler.results import Group, Template
from vacancy.cluster.node import Node
from vacancy.cluster.wording import count, listed
from vacancy.remedies.planning import find_plan
from vacancy.remedies.problem import ProblemSearch
from vacancy.simulate.changes import AddNodes
from vacancy.simulate.names import find_model
from vacancy.simulate.node_template import NodeTemplate
from vacancy.simulate.nodes import in_zone, node_like


@dataclass(frozen=True)
class Batch:
    group: Group
    template: Template
    node: Node  # the template's, in the chosen zone
    count: int

    def change(self, search: ProblemSearch, *, copied: bool) -> AddNodes:
        """As copies of one of the group's own nodes, if `copied` and there is one; else from the template."""
        model = search.context.cluster.snapshot.get(Node, self.template.like)
        if copied and model and (model.pool == self.group.name or not self.group.is_pool):
            return AddNodes(
                model.name, self.count, {} if model.zone == self.node.zone else in_zone(model, self.node.zone)
            )
        return AddNodes(self.template.like or self.node.instance_type, self.count, template=self.node)


def batches(search: ProblemSearch, offers: Sequence[tuple[Group, Template]]) -> list[Batch]:
    """Enough of these nodes, in any of their groups' zones; empty if no number of them would do."""
    kinds = {
        NodeTemplate(
            node=node_like(
                template.node, f"new-{index}-{zone}", in_zone(template.node, zone) if zone else {}
            ),
            like=template.like,
        ): (group, template)
        for index, (group, template) in enumerate(offers)
        for zone in dict.fromkeys([template.node.zone, *group.zones])
    }
    plan = find_plan(search, templates=list(kinds))
    return [Batch(*kinds[each], each.node, number) for each, number in (plan.order.items() if plan else ())]


def batches_like(search: ProblemSearch, orders: Sequence[AddNodes]) -> list[Batch]:
    """These copies of real nodes, by group; empty unless their groups could add every one."""
    autoscaling, found = search.context.autoscaling, []
    groups = {group.name: group for group in autoscaling.groups}
    templates = {template.node.pool: template for template in autoscaling.templates if template.node.pool}
    for order in orders:
        model = find_model(search.context.cluster, order.like)
        node, template = node_like(model, model.name, order.labels), templates.get(model.pool)
        if template is None or set(order.labels.values()) - {node.zone}:
            return []
        if node.zone not in (groups[template.group].zones or [node.zone]):
            return []
        found.append(Batch(groups[template.group], template, node, order.count))
    return found


def described(found: Sequence[Batch]) -> str:
    return listed(
        count(batch.count, f"{batch.node.instance_type} node".strip())
        + (batch.node.zone and f" in {batch.node.zone}")
        for batch in found
    )
