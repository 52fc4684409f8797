"""VolumeRestrictions: disks that one pod holds alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vacancy.cluster.pod import Pod
from vacancy.fit.arrays import Ints
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster
from vacancy.fit.holders import Holders
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Meter, Shift


class InlineDisk(NamedTuple):
    identity: tuple[str, ...]
    shareable: bool


@dataclass(eq=False)
class DiskConflict(Rejection):
    holders: Holders

    code = "volume-in-use"
    reason = "node(s) had no available disk"
    label = "Disk in use"
    resolvable = True

    def explain(self, node: int) -> str:
        return f"the pod's disk is in use by {self.holders.on(node)}"

    def variants(self) -> Ints:
        return self.holders.identities


@dataclass(eq=False)
class ClaimInUse(Rejection):
    claim: str
    holders: Holders
    wording: str

    code = "volume-in-use"
    resolvable = True

    @property
    def reason(self) -> str:
        return self.wording

    @property
    def label(self) -> str:
        return f"Claim {self.claim} in use"

    def explain(self, node: int) -> str:
        return f"claim {self.claim} is ReadWriteOncePod and in use by {self.holders.anywhere()}"


def volume_restrictions(attempt: Attempt) -> Filter | None:
    pod, cluster = attempt.pod, attempt.cluster
    disks = list(_inline_disks(pod))
    claims = cluster.volumes.claims_of(pod, ephemeral=False)
    users = {c.name: _users(attempt, c.name) for c in claims if "ReadWriteOncePod" in c.spec.access_modes}
    held = {name: _same_namespace(attempt, rows) for name, rows in users.items()}
    in_use = [name for name, holders in held.items() if len(holders.rows)]
    if not (disks or in_use):
        return None
    rivals = _rivals(attempt, disks)
    # When a pod is added or removed, upstream compares claim names without their namespaces.
    meter = Meter(lambda: cluster.pods.marked([row for rows in users.values() for row in rows]))

    def check(shift: Shift) -> Iterator[Rejection]:
        yield DiskConflict(rivals.per_node + shift.net(rivals.meter) > 0, rivals)
        for name in (in_use or list(held))[:1]:
            nodes = np.full(len(cluster.nodes), len(in_use)) + shift.net(meter) > 0
            yield ClaimInUse(nodes, name, held[name], cluster.release.claim_in_use_reason)

    return check


def _users(attempt: Attempt, claim: str) -> list[int]:
    def claim_names(pod: Pod) -> list[str]:
        return [
            source.claim_name for volume in pod.spec.volumes if (source := volume.persistent_volume_claim)
        ]

    return list(attempt.cluster.pods.index("claims", claim_names).get(claim))


def _same_namespace(attempt: Attempt, rows: list[int]) -> Holders:
    pods = attempt.cluster.pods.items
    return Holders(attempt.cluster, [row for row in rows if pods[row].namespace == attempt.pod.namespace])


def _rivals(attempt: Attempt, disks: list[InlineDisk]) -> Holders:
    users = attempt.cluster.pods.index("disks", _inline_disks)
    rows = [
        row
        for disk in disks
        for shareable in ((False,) if disk.shareable else (False, True))
        for row in users.get(InlineDisk(disk.identity, shareable))
    ]
    return Holders(attempt.cluster, rows)


def _inline_disks(pod: Pod) -> Iterator[InlineDisk]:
    for volume in pod.spec.volumes:
        if disk := volume.aws_elastic_block_store:
            yield InlineDisk(("ebs", disk.volume_id), False)
        elif disk := volume.gce_persistent_disk:
            yield InlineDisk(("gce", disk.pd_name), disk.read_only)
        elif disk := volume.iscsi:
            yield InlineDisk(("iscsi", disk.iqn), disk.read_only)
        elif disk := volume.rbd:
            for monitor in disk.monitors:
                yield InlineDisk(("rbd", disk.pool, disk.image, monitor), disk.read_only)


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    if any("ReadWriteOncePod" in claim.spec.access_modes for claim in cluster.volumes.claims_of(pod)):
        return Dependence.OTHER_NODES
    return Dependence.SAME_NODE if any(_inline_disks(pod)) else Dependence.NONE


VOLUME_RESTRICTIONS = Plugin(volume_restrictions, _dependence)
