"""Which nodes are in which of Cluster Autoscaler's groups.

It asks the cloud. A snapshot has only names and labels, so a match must be unique.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from vacancy.autoscaler.cluster_autoscaler.status import GroupStatus
from vacancy.cluster.karpenter import NODEPOOL
from vacancy.cluster.node import CONTROL_PLANE, Node

_GKE = re.compile(r".*/zones/([\w-]+)/instanceGroups/(.+)-\w+-grp")
_NAMES = (
    re.compile(r"eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    re.compile(r".*-nodegroup-(.+)-NodeGroup-\w+"),
    re.compile(r"aks-?(\w+)-\d+-vmss"),
    re.compile(r".*/instanceGroups/(.+)-grp"),
    re.compile(r"Machine\w+/[^/]+/(.+)"),
    re.compile(r"([^.]+)\.[\w-]+\..+"),  # kOps
)


def short_name(group_id: str) -> str:
    return next((found[1] for name in _NAMES if (found := name.fullmatch(group_id))), group_id)


def gke_pool(group_id: str) -> tuple[str, str]:
    """The pool and zone of a GKE group; both empty for any other."""
    found = _GKE.fullmatch(group_id)
    return (found[2], found[1]) if found else ("", "")


def members(groups: Sequence[GroupStatus], nodes: Sequence[Node]) -> dict[str, list[Node]]:
    """Each group's nodes, by its id."""
    index: defaultdict[str, set[str]] = defaultdict(set)
    for group in groups:
        index[group.id].add(group.id)
        index[short_name(group.id)].add(group.id)
    found: dict[str, list[Node]] = {group.id: [] for group in groups}
    strays: defaultdict[str, list[Node]] = defaultdict(list)
    for node in filter(_could_belong, nodes):
        ids = next((index[key] for key in _keys(node) if len(index.get(key, ())) == 1), None)
        (found[min(ids)] if ids else strays[node.pool]).append(node)
    _match_by_size([group for group in groups if group.registered and not found[group.id]], strays, found)
    return found


def _could_belong(node: Node) -> bool:
    return NODEPOOL not in node.labels and (bool(node.pool) or node.labels.keys().isdisjoint(CONTROL_PLANE))


def _keys(node: Node) -> Iterator[str]:
    """Names that the node's group may go by, the most telling first."""
    yield from re.findall(r"virtualMachineScaleSets/([^/]+)", node.spec.provider_id)
    notes = node.metadata.annotations
    if machine := notes.machine or notes.openshift_machine:
        yield from _stems(machine.rpartition("/")[2])
    if node.name.startswith(("gke-", "gk3-")):
        yield node.name.rpartition("-")[0]
    if node.pool:
        yield node.pool
    yield from (value for key, value in node.labels.items() if key.endswith("pool-id"))
    if not node.pool:
        yield from (value for key, value in node.labels.items() if "group" in key or "pool" in key)
        yield node.name.rpartition("-")[0]


def _stems(name: str) -> Iterator[str]:
    while name := name.rpartition("-")[0]:
        yield name


def _match_by_size(
    groups: list[GroupStatus], strays: dict[str, list[Node]], found: dict[str, list[Node]]
) -> None:
    """For names of no known form, the node count must agree, and the name too unless nothing else could."""
    for group in groups:
        sized = [pool for pool, nodes in strays.items() if len(nodes) == group.registered]
        named = [pool for pool in sized if pool and pool in group.id]
        rivals = sum(other.registered == group.registered for other in groups)
        if len(named) == 1 or (len(sized) == 1 and rivals == 1):
            found[group.id] = strays.pop((named or sized)[0])
