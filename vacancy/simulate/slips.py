"""Changes that can be simulated as typed, but were probably meant otherwise."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from vacancy.cluster.node import ZONE
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Quantity, amount
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.storage import PersistentVolume
from vacancy.fit.cluster import Cluster
from vacancy.simulate.changes import AddNodes, AnyChange, SetRequests
from vacancy.simulate.nodes import machines


def negligible_memory(quantity: Quantity) -> bool:
    """Too little for any process: `512m` is half a byte, and `512` is bytes."""
    return 0 < amount(MEMORY, quantity) < MEBIBYTE // 16


def slips(cluster: Cluster, changes: Sequence[AnyChange]) -> Iterator[str]:
    for change in changes:
        if isinstance(change, AddNodes) and ZONE in change.labels:
            yield from _in_zone(cluster, change.labels[ZONE])
        elif isinstance(change, SetRequests):
            yield from _in_requests(cluster, change.requests)


def _in_zone(cluster: Cluster, zone: str) -> Iterator[str]:
    zones = sorted({node.zone for node in cluster.nodes.items} - {""})
    if zone not in zones and not any(
        zone in _places(each) for each in cluster.snapshot.all(PersistentVolume)
    ):
        hint = "".join(f" Did you mean {each}?" for each in get_close_matches(zone, zones, 1))
        yield f"No node or volume in the snapshot is in zone {zone}.{hint}"


def _places(volume: PersistentVolume) -> set[str]:
    terms = terms_of(volume.spec.node_affinity.required)
    named = (value for term in terms for each in term.match_expressions for value in each.values)
    return {*named, *volume.labels.values()}


def _in_requests(cluster: Cluster, requests: dict[str, str]) -> Iterator[str]:
    if negligible_memory(memory := requests.get(MEMORY, "0")):
        unit = "thousandths of a byte" if memory.endswith("m") else "next to nothing"
        yield f"memory={memory} is {unit}, and no container could start in it. Write the unit as Mi or Gi."
    largest = cluster.nodes.allocatable(CPU)[machines(cluster)].max(initial=0)
    if (cpu := requests.get(CPU, "")).isdigit() and int(cpu) >= 100 and amount(CPU, cpu) > largest:
        yield f"cpu={cpu} is {cpu} whole CPUs, more than any node has. Did you mean {cpu}m?"
