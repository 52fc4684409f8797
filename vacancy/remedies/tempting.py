"""Fixes that come to mind first, tried so that the report can say why they fail."""

from collections import Counter
from collections.abc import Iterator

from vacancy.cluster.node import ZONE
from vacancy.remedies.catalog.nodes import add_nodes_fix
from vacancy.remedies.node_kinds import existing_kinds
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.remedy import Remedy
from vacancy.simulate.node_template import NodeCounts, NodeTemplate

MOST_ZONES = 2


def tempting(search: ProblemSearch, working: NodeCounts) -> Iterator[Remedy]:
    """`working` is the order of nodes that solves the problem alone, if one does."""
    for order in _orders(search, working) if search.goal.waiting else ():
        if remedy := search.rejected([add_nodes_fix(order)]):
            yield remedy


def _orders(search: ProblemSearch, working: NodeCounts) -> Iterator[NodeCounts]:
    cluster = search.context.cluster
    if not working or any(template.extra_labels for template in working):
        yield from (Counter({template: max(1, working.total())}) for template in existing_kinds(cluster)[:1])
    elif any(finding.cause.zonal for finding in search.causes):
        model = cluster.nodes.items[cluster.nodes.row[next(iter(working)).like]]
        others = set(cluster.nodes.column(ZONE).values) - {template.node.zone for template in working}
        for zone in sorted(others)[:MOST_ZONES]:
            yield Counter({NodeTemplate.copy_of(model, zone=zone): working.total()})
