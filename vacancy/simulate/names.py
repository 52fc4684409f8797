"""Finding what a change names, or saying clearly that it is not there."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import TypeVar

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, StatefulSet, Workload
from vacancy.fit.cluster import Cluster
from vacancy.simulate.members import by_workload, members

R = TypeVar("R", bound=Resource)


def find_node(cluster: Cluster, name: str) -> int:
    row = cluster.nodes.row.get(name)
    if row is None or not cluster.nodes.present[row]:
        raise unknown("node", name, cluster.nodes.named(cluster.nodes.present))
    return row


def find_model(cluster: Cluster, name: str) -> Node:
    """The node of that name, or one of the pool of that name."""
    nodes = cluster.nodes
    if name in nodes.row:
        return nodes.items[nodes.row[name]]
    if pooled := [node for node in nodes.items if name and node.pool == name]:
        return pooled[0]
    raise unknown("node or pool", name, {*nodes.names, *(node.pool for node in nodes.items)})


def find_workload(cluster: Cluster, name: str) -> ObjectRef:
    """Accepts `Kind/namespace/name`, `namespace/name` or a name alone."""
    declared = (Deployment, Rollout, StatefulSet, DaemonSet)
    whole = ObjectRef(name)
    if members(cluster, whole) or isinstance(cluster.snapshot.find(whole), Workload | CronJob):
        return whole
    refs = {ref for ref in by_workload(cluster)() if members(cluster, ref)}
    refs.update(workload.ref for kind in declared for workload in cluster.snapshot.all(kind))
    return _only("workload", name, refs)


def find_object(cluster: Cluster, kind: type[R], name: str) -> R:
    found = cluster.snapshot.get(kind, name)
    if found is None:
        by_ref = {item.ref: item for item in cluster.snapshot.all(kind)}
        found = by_ref[_only(kind.__name__, name, by_ref)]
    return found


def _only(noun: str, name: str, refs: Collection[ObjectRef]) -> ObjectRef:
    found = sorted(ref for ref in refs if f"/{ref}".lower().endswith(f"/{name}".lower()))
    if len(found) > 1:
        raise InvalidInput(f"{name} could be {listed(found, word='or')}: give the whole name")
    if not found:
        parts = min(name.count("/"), 2)
        raise unknown(noun, name, {(ref.name, ref.key, ref)[parts] for ref in refs})
    return found[0]


def unknown(noun: str, name: str, known: Collection[str]) -> InvalidInput:
    close = get_close_matches(name, sorted(known)[:2000], 3)
    hint = f"; did you mean {listed(close, word='or')}?" if close else ""
    return InvalidInput(f"the snapshot has no {noun} named {name[:200]!r}{hint}")
