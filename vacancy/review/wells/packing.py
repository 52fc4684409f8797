"""From an analysed cluster to the parts that the node views read."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vacancy.cluster.node import BETA_ZONE, ZONE, Node
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import resource_name
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.storage import PersistentVolume
from vacancy.fit.arrays import Mask, occurring
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.dynamic_resources import CannotAllocate
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.volume_binding import VolumeElsewhere
from vacancy.fit.gangs import IN_A_GANG, in_a_gang
from vacancy.fit.loads import claimed_devices, device_needs, resource_loads
from vacancy.fit.rejection import Rejection
from vacancy.fit.shapes import Shape
from vacancy.fit.usage import node_usage, pod_usage
from vacancy.review.codecs import BINARY
from vacancy.review.wells.parts import (
    NODES,
    NODES_PER_SHELF,
    Judgement,
    Loads,
    Mark,
    NodeList,
    PodColumns,
    RefusedNodes,
    Shortage,
    bits,
    judgement_name,
    shelf_name,
)

# Later shapes are packed when somebody asks for them.
MOST_SHAPES = 250


def pack(cluster: Cluster, shapes: Sequence[Shape], before: Cluster | None = None) -> dict[str, bytes]:
    """Given the cluster `before` a what-if, leave out the pod lists that its parts already hold."""
    arrived, changed = _differences(cluster, before or cluster)
    wanted = np.flatnonzero(changed) if before else np.arange(len(changed))
    parts = {NODES: BINARY.encode(_node_list(cluster, changed))}
    for index, shelf in _shelves(cluster, occurring(wanted // NODES_PER_SHELF), arrived):
        parts[shelf_name(index)] = BINARY.encode(shelf)
    for index, shape in enumerate(shapes[:MOST_SHAPES]):
        parts[judgement_name(index)] = BINARY.encode(judgement(shape, cluster))
    return parts


def _differences(cluster: Cluster, before: Cluster) -> tuple[Mask, Mask]:
    """The pods that came to a node, and the nodes that changed. A fork only ever appends rows."""
    was = np.full(len(cluster.node_of), -1)
    was[: len(before.node_of)] = before.node_of
    moved = was != cluster.node_of
    touched = np.concatenate([was[moved], cluster.node_of[moved]])
    changed = np.arange(len(cluster.nodes.names)) >= len(before.nodes.names)
    changed[touched[touched >= 0]] = True
    changed[[row for row, node in enumerate(before.nodes.items) if node is not cluster.nodes.items[row]]] = (
        True
    )
    return moved, changed


def _node_list(cluster: Cluster, changed: Mask) -> NodeList:
    nodes = cluster.nodes.items
    return NodeList(
        names=list(cluster.nodes.names),
        zones=[node.zone for node in nodes],
        pools=[node.pool for node in nodes],
        instance_types=[node.instance_type for node in nodes],
        notes=[_note(node) for node in nodes],
        present=bits(cluster.nodes.present),
        changed=bits(changed),
        loads={resource: _loads(cluster, resource) for resource in resource_loads(cluster)},
        all_pods_seen=cluster.snapshot.knows(Pod),
    )


def _note(node: Node) -> str:
    return ", ".join(
        word for word, holds in (("not ready", node.failed), ("cordoned", node.spec.unschedulable)) if holds
    )


def _loads(cluster: Cluster, resource: str) -> Loads:
    used = [None if math.isnan(value) else value for value in node_usage(cluster, resource).tolist()]
    load = resource_loads(cluster)[resource]
    return Loads(load.allocatable.tolist(), load.requested.tolist(), used)


def _shelves(cluster: Cluster, indexes: Iterable[int], arrived: Mask) -> Iterable[tuple[int, PodColumns]]:
    table, snapshot = cluster.pods, cluster.snapshot
    workloads = table.run_column("workloads", lambda pod: workload_ref(pod, snapshot), object)
    by_node = np.argsort(cluster.node_of, kind="stable")
    node_rows = cluster.node_of[by_node]
    marks = (
        table.daemon * int(Mark.DAEMON)
        + table.terminating * int(Mark.TERMINATING)
        + arrived * int(Mark.ARRIVED)
    )
    ganged = [
        row for row in np.flatnonzero(arrived).tolist() if in_a_gang(table.items[row], cluster.snapshot)
    ]
    marks[ganged] += int(Mark.ALONE)
    requests = {resource: load.requests for resource, load in resource_loads(cluster).items()}
    usage = {resource: pod_usage(cluster, resource) for resource in cluster.resources}
    for index in indexes:
        bounds = np.searchsorted(node_rows, np.arange(NODES_PER_SHELF + 1) + index * NODES_PER_SHELF)
        rows = by_node[bounds[0] : bounds[-1]]
        pods = [table.items[row] for row in rows.tolist()]
        shelf = PodColumns(
            starts=(bounds - bounds[0]).tolist(),
            keys=[pod.key for pod in pods],
            workloads=workloads[rows].tolist(),
            marks=marks[rows].tolist(),
            requests={name: values[rows].tolist() for name, values in requests.items() if values[rows].any()},
            used={name: values[rows].tolist() for name, values in usage.items() if (values[rows] >= 0).any()},
        )
        yield index, shelf


def judgement(shape: Shape, cluster: Cluster) -> Judgement:
    verdict = shape.verdict
    volumes = [rejection.volume for rejection in verdict.rejections if isinstance(rejection, VolumeElsewhere)]
    return Judgement(
        workload=shape.workload,
        requests=verdict.requests | claimed_devices(verdict.pod, cluster, extended=True),
        feasible=bits(verdict.feasible),
        victims=dict(verdict.victims),
        blockers=[each for rejection in verdict.rejections for each in _blockers(rejection, cluster)],
        volume_zones=sorted({zone for volume in volumes for zone in _zones(volume)}),
        held=verdict.held,
        unknowns=[gap.summary for gap in verdict.unknowns],
        in_a_gang=IN_A_GANG in verdict.unknowns,
    )


def _zones(volume: PersistentVolume) -> list[str]:
    terms = terms_of(volume.spec.node_affinity.required)
    clauses = (clause for term in terms for clause in term.match_expressions)
    named = [
        zone
        for clause in clauses
        if clause.key.endswith("/zone") and clause.operator == "In"
        for zone in clause.values
    ]
    return named or [
        zone for key in (ZONE, BETA_ZONE) for zone in volume.labels.get(key, "").split("__") if zone
    ]


def _blockers(rejection: Rejection, cluster: Cluster) -> Iterator[Shortage | RefusedNodes]:
    """A node that has suitable devices, but too few of them free, is short of them as it might be of CPU."""
    if not isinstance(rejection, CannotAllocate):
        yield _blocker(rejection, cluster)
        return
    refused, loads = rejection.nodes, resource_loads(cluster)
    if all(len(options) == 1 for options in rejection.demand.requests):
        suited = refused & rejection.suited
        for resource, needs in device_needs(rejection.demand.options, cluster).items():
            if resource in loads and (short := suited & (loads[resource].free < needs)).any():
                yield Shortage(f"Not enough {resource_name(resource)}", bits(short), resource, needs, {})
                refused = refused & ~short
    if refused.any():
        yield _blocker(replace(rejection, nodes=refused), cluster)


def _blocker(rejection: Rejection, cluster: Cluster) -> Shortage | RefusedNodes:
    if isinstance(rejection, Insufficient):
        held = cluster.free(rejection.resource) - rejection.free
        promised = {row: int(held[row]) for row in np.flatnonzero(held).tolist()}
        return Shortage(rejection.label, bits(rejection.nodes), rejection.resource, rejection.needs, promised)
    rows, variants = np.flatnonzero(rejection.nodes), rejection.variants()
    if variants is None:
        return RefusedNodes(
            rejection.label, bits(rejection.nodes), [rejection.explain(row) for row in rows[:1]], b""
        )
    _, firsts, detail_of = np.unique(variants[rows], return_index=True, return_inverse=True)
    details = [rejection.explain(row) for row in rows[firsts].tolist()]
    return RefusedNodes(rejection.label, bits(rejection.nodes), details, detail_of.astype("<i4").tobytes())
