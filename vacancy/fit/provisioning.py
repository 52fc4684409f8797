"""How a claim that waits for its first consumer would get a volume on each node."""

from typing import NamedTuple

import numpy as np

from vacancy.cluster.storage import CSIDriver, CSIStorageCapacity, PersistentVolume, PersistentVolumeClaim
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster


class Match(NamedTuple):
    claim: PersistentVolumeClaim
    volumes: list[PersistentVolume]
    choice: Ints  # per node, a position in `volumes`, or -1


def delayed_claims(cluster: Cluster, claims: list[PersistentVolumeClaim]) -> list[PersistentVolumeClaim]:
    return [
        claim
        for claim in claims
        if not claim.spec.volume_name
        and (storage_class := cluster.volumes.storage_class(claim.class_name))
        and storage_class.waits_for_consumer
    ]


def match_volumes(cluster: Cluster, claims: list[PersistentVolumeClaim]) -> list[Match]:
    """Smallest claim first, each takes the smallest existing volume that suits it."""
    matches = []
    taken: dict[str, Mask] = {}
    for claim in sorted(claims, key=lambda claim: claim.size):
        volumes = suitable_volumes(cluster, claim)
        choice = np.full(len(cluster.nodes), -1)
        unmatched = cluster.nodes.everywhere()
        for position, volume in enumerate(volumes):
            here = unmatched & cluster.nodes.selected(volume.spec.node_affinity.required, fields=False)
            if volume.name in taken:
                here &= ~taken[volume.name]
            choice[here], unmatched[here] = position, False
            if len(claims) > 1:
                taken[volume.name] = here | taken.get(volume.name, False)
        matches.append(Match(claim, volumes, choice))
    return matches


def suitable_volumes(cluster: Cluster, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
    if reserved := [v for v in cluster.volumes.reserved_for(claim) if _compatible(cluster, claim, v)]:
        return reserved[:1]
    selector, modes = claim.spec.selector, set(claim.spec.access_modes)
    suitable = (
        volume
        for volume in cluster.volumes.unclaimed(claim.class_name)
        if volume.status.phase in ("Available", "")  # a manifest has no phase yet
        and _compatible(cluster, claim, volume)
        and modes.issubset(volume.spec.access_modes)
        and (selector is None or selector.matches(volume.labels))
    )
    return sorted(suitable, key=lambda volume: volume.size)


def _compatible(cluster: Cluster, claim: PersistentVolumeClaim, volume: PersistentVolume) -> bool:
    attributes = {
        claim.spec.volume_attributes_class_name or "",
        volume.spec.volume_attributes_class_name or "",
    }
    return (
        volume.class_name == claim.class_name
        and volume.size >= claim.size
        and not volume.terminating
        and (volume.spec.volume_mode or "Filesystem") == (claim.spec.volume_mode or "Filesystem")
        and (len(attributes) == 1 or not cluster.release.matches_volume_attributes)
    )


def provisionable(cluster: Cluster, claim: PersistentVolumeClaim) -> Mask:
    storage_class = cluster.volumes.storage_class(claim.class_name)
    if storage_class is None or storage_class.static:
        return cluster.nodes.everywhere(False)
    allowed = cluster.nodes.everywhere(not storage_class.allowed_topologies)
    for term in storage_class.allowed_topologies:
        if term.match_label_expressions:
            allowed |= cluster.nodes.meeting_all(term.match_label_expressions)
    return allowed


def has_capacity(cluster: Cluster, claim: PersistentVolumeClaim) -> Mask:
    storage_class = cluster.volumes.storage_class(claim.class_name)
    driver = cluster.snapshot.get(CSIDriver, storage_class.provisioner) if storage_class else None
    if not (driver and driver.spec.storage_capacity and "storage" in claim.spec.resources.requests):
        return cluster.nodes.everywhere()
    largest = cluster.nodes.remember(
        ("storage", claim.class_name), lambda: _largest(cluster, claim.class_name)
    )
    return largest >= claim.size


def _largest(cluster: Cluster, class_name: str) -> Ints:
    largest = np.full(len(cluster.nodes), -1)
    for offer in cluster.snapshot.all(CSIStorageCapacity):
        if offer.storage_class_name == class_name and offer.node_topology is not None:
            here = cluster.nodes.meeting_all(offer.node_topology.requirements)
            largest[here] = np.maximum(largest[here], offer.largest)
    return largest
