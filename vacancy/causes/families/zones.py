"""Running pods that could not come back if their node failed: their volume holds them to a full zone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vacancy.causes import rules
from vacancy.causes.families.volumes import VolumePlace, VolumeZone, place_of
from vacancy.causes.state import ClusterState
from vacancy.cluster.observe import derived
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import PersistentVolume
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask
from vacancy.simulate.members import group_by_workload


@dataclass(frozen=True)
class ZoneWithoutSpareRoom(Cause):
    workloads: tuple[ObjectRef, ...]
    place: VolumePlace

    code = "zone-without-spare-room"
    role = Role.BLOCKER
    nodes_help = True
    zonal = True
    advice = VolumeZone.advice
    lesson = VolumeZone.lesson

    def summary(self, voice: Voice) -> str:
        return (
            f"A node failure would {voice.pick('leave', 'have left')} "
            f"{voice.names(self.workloads, most=3)} Pending "
            f"until a node {voice.be()} added: the volume {voice.be()} {self.place}, "
            f"where no other node {voice.have()} room."
        )

    def brief(self, voice: Voice) -> str:
        return ""

    def clause(self, voice: Voice) -> str:
        return f"no other node {self.place} {voice.have()} room for {voice.names(self.workloads, most=3)}"


@rules.risk
def _stranded(state: ClusterState) -> Iterator[Finding]:
    if not (state.sees_all_nodes and state.sees_all_pods and state.snapshot.all(PersistentVolume)):
        return
    stranded: defaultdict[str, list[tuple[Pod, PersistentVolume]]] = defaultdict(list)
    for row, volume, reach in _zonal(state):
        if not _could_move(state, row, reach):
            stranded[str(volume.spec.node_affinity.required)].append((state.cluster.pods.items[row], volume))
    for pairs in stranded.values():
        place, fact = place_of(pairs[0][1])
        if fact and place.scope == "zone":
            (pod, volume), owners = (
                pairs[0],
                tuple(group_by_workload((pod for pod, _ in pairs), state.snapshot)),
            )
            evidence = [fact, derived(pod.ref, "other nodes in its zone with room", "0")]
            cause, keys = ZoneWithoutSpareRoom(volume.ref, owners, place), [pod.key for pod, _ in pairs]
            yield Finding.of(cause, evidence, "simulated", pods=keys, workloads=owners)


def _zonal(state: ClusterState) -> Iterator[tuple[int, PersistentVolume, Mask]]:
    cluster = state.cluster
    for row, (pod, node) in enumerate(zip(cluster.pods.items, cluster.node_of.tolist(), strict=True)):
        if node >= 0:
            for claim in cluster.volumes.claims_of(pod, ephemeral=False):
                volume = cluster.volumes.volume(claim.spec.volume_name)
                if volume and (required := volume.spec.node_affinity.required):
                    yield row, volume, cluster.nodes.selected(required, fields=False)
                    break


def _could_move(state: ClusterState, row: int, reach: Mask) -> bool:
    """By room alone, so a pod that this passes may still be refused."""
    cluster = state.cluster
    amounts = cluster.pods.amounts(row)

    def roomy() -> list[int]:
        fits = [cluster.free(resource) >= amount for resource, amount in amounts.items()]
        return list(
            map(int, np.flatnonzero(np.logical_and.reduce([reach, ~cluster.nodes.cordoned, *fits]))[:2])
        )

    # Replicas share their amounts, and like volumes their reach.
    hosts = cluster.remember(("roomy", id(reach), id(amounts)), roomy)
    return len(hosts) > 1 or (bool(hosts) and hosts[0] != cluster.node_of[row])
