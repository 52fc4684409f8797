"""The nodes that an autoscaler would add for a problem's pods, once nothing stood in its way."""

from collections.abc import Sequence
from dataclasses import dataclass

from vacancy.autoscaler.results import Group, Template
from vacancy.cluster.node import Node
from vacancy.cluster.wording import count, listed
from vacancy.remedies.case import Case, Workshop
from vacancy.remedies.models import Model
from vacancy.remedies.planning import plan_nodes
from vacancy.remedies.remedy import NewNodes
from vacancy.simulate.changes import AddNodes
from vacancy.simulate.names import find_model
from vacancy.simulate.nodes import in_zone, node_like


@dataclass(frozen=True)
class Batch:
    group: Group
    template: Template
    node: Node  # the template's, in the chosen zone
    count: int

    def change(self, case: Case, *, copied: bool) -> AddNodes:
        """As copies of one of the group's own nodes, if `copied` and there is one; else from the template."""
        model = case.shop.cluster.snapshot.get(Node, self.template.like)
        if copied and model and (model.pool == self.group.name or not self.group.is_pool):
            return AddNodes(
                model.name, self.count, {} if model.zone == self.node.zone else in_zone(model, self.node.zone)
            )
        return AddNodes(self.template.like or self.node.instance_type, self.count, template=self.node)


def batches(case: Case, offers: Sequence[tuple[Group, Template]]) -> list[Batch]:
    """Enough of these nodes, in any of their groups' zones; empty if no number of them would do."""
    kinds = {
        f"stand-in-{index}-{zone}": (group, template, zone)
        for index, (group, template) in enumerate(offers)
        for zone in dict.fromkeys([template.node.zone, *group.zones])
    }
    nodes = {
        name: node_like(template.node, name, in_zone(template.node, zone) if zone else {})
        for name, (_, template, zone) in kinds.items()
    }
    # The planner copies nodes that it knows by name, so each template becomes one that has been removed.
    fork = case.shop.cluster.fork()
    fork.put_nodes(list(nodes.values()))
    fork.remove_nodes([fork.nodes.row[name] for name in nodes])
    shop = Workshop(fork, case.shop.autoscaling)
    shop.prover.effort_per_proof = case.shop.prover.effort_per_proof
    plan = plan_nodes(Case(shop, case.problem, case.causes, case.shapes), [Model(name) for name in nodes])
    case.shop.prover.effort += shop.prover.effort
    order = plan.order.items() if plan else ()
    return [Batch(*kinds[model.like][:2], nodes[model.like], number) for model, number in order]


def batches_like(case: Case, orders: Sequence[NewNodes]) -> list[Batch]:
    """These copies of real nodes, by group; empty unless their groups could add every one."""
    autoscaling, found = case.shop.autoscaling, []
    groups = {group.name: group for group in autoscaling.groups}
    templates = {template.node.pool: template for template in autoscaling.templates if template.node.pool}
    for order in orders:
        model = find_model(case.shop.cluster, order.like)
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
