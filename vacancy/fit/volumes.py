"""Claims and volumes, as recorded or as a simulation has changed them."""

from typing import NamedTuple

from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import (
    DiskSources,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)

# In-tree disks count against the CSI driver that replaced their plugin.
_MIGRATED = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
}


class Attachable(NamedTuple):
    """A volume that counts against a driver's limit on a node."""

    driver: str
    handle: str


class Volumes:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._claims: dict[str, PersistentVolumeClaim] = {}
        self._volumes: dict[str, PersistentVolume] = {}
        self._classes: dict[str, StorageClass] = {}

    def copy(self) -> "Volumes":
        other = object.__new__(Volumes)
        changed = {name: dict(getattr(self, name)) for name in ("_claims", "_volumes", "_classes")}
        other.__dict__ = self.__dict__ | changed
        return other

    def put(self, item: PersistentVolumeClaim | PersistentVolume | StorageClass) -> None:
        match item:
            case PersistentVolumeClaim():
                self._claims[item.key] = item
            case PersistentVolume():
                self._volumes[item.key] = item
            case StorageClass():
                self._classes[item.key] = item

    def claim(self, namespace: str, name: str) -> PersistentVolumeClaim | None:
        key = f"{namespace}/{name}"
        return self._claims.get(key) or self.snapshot.get(PersistentVolumeClaim, key)

    def volume(self, name: str) -> PersistentVolume | None:
        return self._volumes.get(name) or self.snapshot.get(PersistentVolume, name)

    def storage_class(self, name: str) -> StorageClass | None:
        return self._classes.get(name) or self.snapshot.get(StorageClass, name)

    def claims_of(self, pod: Pod, *, ephemeral: bool = True) -> list[PersistentVolumeClaim]:
        return [
            claim
            for volume in pod.spec.volumes
            if volume.persistent_volume_claim or (ephemeral and volume.ephemeral)
            if (claim := self.claim(pod.namespace, pod.claim_name(volume) or ""))
        ]

    def reserved_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        return [
            volume
            for volume in self.snapshot.remember("volumes by claim", self._by_claim).get(claim.key, ())
            if volume.spec.claim_ref and volume.spec.claim_ref.uid in ("", claim.metadata.uid)
        ]

    def unclaimed(self, class_name: str) -> list[PersistentVolume]:
        free = self.snapshot.remember("unclaimed volumes", self._by_class).get(class_name, ())
        return [volume for volume in free if volume.name not in self._volumes]

    def _by_claim(self) -> dict[str, list[PersistentVolume]]:
        found: dict[str, list[PersistentVolume]] = {}
        for volume in self.snapshot.all(PersistentVolume):
            if ref := volume.spec.claim_ref:
                found.setdefault(f"{ref.namespace}/{ref.name}", []).append(volume)
        return found

    def _by_class(self) -> dict[str, list[PersistentVolume]]:
        found: dict[str, list[PersistentVolume]] = {}
        for volume in self.snapshot.all(PersistentVolume):
            if not volume.spec.claim_ref:
                found.setdefault(volume.class_name, []).append(volume)
        return found

    def attachables(self, pod: Pod) -> set[Attachable]:
        found: set[Attachable] = set()
        for each in pod.spec.volumes:
            found.update(_in_tree(each))
        for claim in self.claims_of(pod):
            if volume := self.volume(claim.spec.volume_name):
                found.update(self.attachable(volume))
            elif storage_class := self.storage_class(claim.class_name):
                driver = _MIGRATED.get(storage_class.provisioner, storage_class.provisioner)
                found.add(Attachable(driver, claim.key))
        return found

    def attachable(self, volume: PersistentVolume) -> list[Attachable]:
        csi = volume.spec.csi
        return [Attachable(csi.driver, csi.volume_handle)] if csi else _in_tree(volume.spec)


def _in_tree(source: DiskSources) -> list[Attachable]:
    disks = (source.aws_elastic_block_store, source.gce_persistent_disk, source.azure_disk)
    if disks == (None, None, None):
        return []
    return [
        Attachable(driver, disk.volume_id or disk.pd_name or disk.disk_name)
        for driver, disk in zip(_MIGRATED.values(), disks, strict=True)
        if disk
    ]
