"""Fixes that come to mind first, tried so that the report can say why they fail."""

from collections import Counter
from collections.abc import Iterator

from vacancy.cluster.node import ZONE
from vacancy.remedies.case import Case
from vacancy.remedies.models import Model, plain_models
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.steps.nodes import Order, nodes_step
from vacancy.simulate.nodes import in_zone

MOST_ZONES = 2
_ZONAL = {"volume-zone", "topology-spread", "pod-affinity", "pod-anti-affinity", "node-selector"}


def tempting(case: Case, working: Order) -> Iterator[Remedy]:
    """`working` is the order of nodes that solves the problem alone, if one does."""
    for order in _orders(case, working) if case.goal.waiting else ():
        if remedy := case.rejected([nodes_step(case.shop.cluster, order)]):
            yield remedy


def _orders(case: Case, working: Order) -> Iterator[Order]:
    cluster = case.shop.cluster
    if not working or any(model.relabelled for model in working):
        yield from (Counter({model: max(1, working.total())}) for model in plain_models(cluster)[:1])
    elif case.codes & _ZONAL:
        model = next(iter(working))
        node = cluster.nodes.items[cluster.nodes.row[model.like]]
        used = {
            dict(each.labels).get(ZONE) or cluster.nodes.items[cluster.nodes.row[each.like]].zone
            for each in working
        }
        for zone in sorted(set(cluster.nodes.column(ZONE).values) - used)[:MOST_ZONES]:
            labels = in_zone(node, zone) if zone != node.zone else {}
            yield Counter({Model(model.like, tuple(sorted(labels.items()))): working.total()})
