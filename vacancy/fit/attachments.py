"""Which of one CSI driver's volumes are in use on each node."""

from collections import defaultdict

import numpy as np

from vacancy.cluster.pod import Pod
from vacancy.cluster.storage import VolumeAttachment
from vacancy.fit.arrays import Ints, LazyColumn, Mask, ints, sum_by
from vacancy.fit.cluster import Cluster


class Attachments:
    """Shared by every fork of a cluster: it records who uses what, not where they are."""

    def __init__(self, cluster: Cluster, driver: str) -> None:
        self._driver, self._pods, self._volumes = driver, cluster.pods, cluster.volumes.copy()
        self._ids: dict[str, int] = {}
        self._users: defaultdict[str, list[int]] = defaultdict(list)
        self._uses: list[tuple[int, int]] = []  # pod row, volume id
        self._seen = 0
        self.per_pod = LazyColumn(cluster.pods.items, self._record)
        self._use_rows = LazyColumn(self._uses, lambda use: use[0])
        self._use_ids = LazyColumn(self._uses, lambda use: use[1])
        attached = sorted(self._attached(cluster))
        self._attached_nodes, self._attached_ids = (ints([pair[i] for pair in attached]) for i in (0, 1))

    @staticmethod
    def of(cluster: Cluster, driver: str) -> "Attachments":
        attachments = cluster.pods.remember(("attachments", driver), lambda: Attachments(cluster, driver))
        attachments.per_pod()
        return attachments

    def _id(self, handle: str) -> int:
        return self._ids.setdefault(handle, len(self._ids))

    def _record(self, pod: Pod) -> int:
        row, self._seen = self._seen, self._seen + 1
        found = self._pods.simulated_volumes.get(row)
        if found is None:
            found = self._volumes.attachables(pod) if pod.spec.volumes else set()
        handles = [handle for driver, handle in found if driver == self._driver]
        for handle in handles:
            self._users[handle].append(row)
            self._uses.append((row, self._id(handle)))
        return len(handles)

    def _attached(self, cluster: Cluster) -> set[tuple[int, int]]:
        recorded = cluster.snapshot.all(VolumeAttachment) if cluster.release.counts_volume_attachments else ()
        return {
            (cluster.nodes.row[spec.node_name], self._id(volume.spec.csi.volume_handle))
            for spec in (attachment.spec for attachment in recorded)
            if spec.attacher == self._driver and spec.node_name in cluster.nodes.row
            if (volume := self._volumes.volume(spec.source.persistent_volume_name or "")) and volume.spec.csi
        }

    def at_most(self, cluster: Cluster) -> Ints:
        size = len(cluster.nodes)
        attached = cluster.nodes.remember(self, lambda: sum_by(self._attached_nodes, 1, size))
        return cluster.tally(self, self.per_pod) + attached

    def distinct(self, cluster: Cluster, node_of: Ints, among: Mask) -> Ints:
        """Volumes that are in use or still attached, on the nodes asked for."""
        nodes = np.concatenate((node_of[self._use_rows()], self._attached_nodes))
        ids = np.concatenate((self._use_ids(), self._attached_ids))
        kept = (nodes >= 0) & among[nodes.clip(0)]
        span = len(self._ids) + 1
        return sum_by(np.unique(nodes[kept] * span + ids[kept]) // span, 1, len(cluster.nodes))

    def in_use(self, handles: list[str], node_of: Ints, size: int) -> Ints:
        """How many of these volumes the pods of each node already use."""
        nodes = [np.unique(node_of[ints(self._users.get(handle, []))]) for handle in handles]
        return sum_by(np.concatenate(nodes), 1, size)
