"""The kinds of node that could be added."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vacancy.causes.state import ClusterState
from vacancy.cluster.node import HOSTNAME, INSTANCE_TYPE, POOL_LABELS, ZONE, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.cluster.selectors import Requirement
from vacancy.fit.arrays import combined
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.volume_binding import VolumeElsewhere
from vacancy.fit.verdict import Verdict
from vacancy.simulate.node_template import NodeTemplate
from vacancy.simulate.nodes import transient

MOST_KINDS = 120


def existing_kinds(cluster: Cluster) -> list[NodeTemplate]:
    """One node of each kind that a waiting pod could tell apart, the commonest first."""

    def find() -> list[NodeTemplate]:
        nodes = cluster.nodes
        keys = {ZONE, INSTANCE_TYPE, *POOL_LABELS, *(key for pod in cluster.waiting() for key in _keys(pod))}
        lasting = nodes.coded("lasting taints", lambda n: tuple(t for t in n.spec.taints if not transient(t)))
        offers = nodes.coded("offers", lambda node: tuple(sorted(node.status.allocatable)))
        kinds = combined(
            lasting.codes,
            offers.codes,
            cluster.devices.inventory.hardware(nodes),
            nodes.coded("features", lambda node: node.status.declared_features).codes,
            *(nodes.column(key).codes for key in sorted(keys - {HOSTNAME})),
            *(nodes.allocatable(name) // grain for name, grain in ((CPU, 100), (MEMORY, 2**28), (PODS, 1))),
        )
        order = np.argsort([_unwell(node) for node in nodes.items], kind="stable")
        _, firsts, counts = np.unique(kinds[order], return_index=True, return_counts=True)
        rows = order[firsts[np.lexsort((firsts, -counts))][:MOST_KINDS]].tolist()
        # A zone that is down cannot supply a node, however well one would fit.
        lost = ClusterState(cluster).lost_zones
        models = [nodes.items[row] for row in rows if nodes.items[row].zone not in lost]
        workers = [node for node in models if not _control_plane(node)]
        return [NodeTemplate.copy_of(node) for node in workers or models]

    return cluster.remember("node kinds", find) if len(cluster.nodes) else []


def _keys(pod: Pod) -> Iterator[str]:
    spec = pod.spec
    yield from spec.node_selector or ()
    required = spec.affinity.node_affinity.required
    for term in required.node_selector_terms if required else ():
        yield from (requirement.key for requirement in term.match_expressions)
    yield from (constraint.topology_key for constraint in spec.topology_spread_constraints)
    yield from (term.topology_key for term in spec.affinity.pod_affinity.required)


def _unwell(node: Node) -> bool:
    return node.spec.unschedulable or any(map(transient, node.spec.taints))


def _control_plane(node: Node) -> bool:
    return any(taint.key.startswith("node-role.kubernetes.io/") for taint in node.spec.taints)


def altered_kinds(cluster: Cluster, verdicts: Iterable[Verdict]) -> list[NodeTemplate]:
    """Existing kinds moved to another zone, or given the labels that these pods and their volumes ask for."""
    wishes = (
        tuple(r for r in _requirements(each) if r.operator == "In" and r.key != HOSTNAME) for each in verdicts
    )
    found = (template for needs in list(dict.fromkeys(wishes))[:3] for template in _altered(cluster, needs))
    return list(dict.fromkeys(found))


def _altered(cluster: Cluster, needs: Sequence[Requirement]) -> Iterator[NodeTemplate]:
    lost = cluster.remember("lost zones", lambda: ClusterState(cluster).lost_zones)
    for template in existing_kinds(cluster)[:20]:
        node = cluster.nodes.items[cluster.nodes.row[template.like]]
        unmet = {
            each.key: each.values[0]
            for each in needs
            if each.values and not each.accepts(node.labels.get(each.key))
        }
        wanted = [value for key, value in unmet.items() if "zone" in key.rpartition("/")[2]]
        # A pool that is outside any zone, as Azure's can be, stays there.
        others = cluster.nodes.column(ZONE).values[:6] if node.zone else []
        for zone in wanted[:1] or [node.zone, *others]:
            if (unmet or zone != node.zone) and zone not in lost:
                yield NodeTemplate.copy_of(node, unmet, zone=zone)


def _requirements(verdict: Verdict) -> Iterator[Requirement]:
    for rejection in verdict.rejections:
        if isinstance(rejection, SelectorMismatch):
            yield from (clause.requirement for clauses in rejection.alternatives[:1] for clause in clauses)
        elif isinstance(rejection, VolumeElsewhere):
            yield from rejection.requirements
