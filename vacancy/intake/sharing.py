"""Lets like objects share their largest equal parts, which are immutable.

The API lists objects by name, so a workload's replicas follow one another. Parts that are shared are also
quick to compare, which every later pass over the pods does.
"""

from collections.abc import Iterable

from msgspec.structs import force_setattr

from vacancy.cluster.meta import Fields, Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim


def share(items: Iterable[Resource]) -> None:
    pod, claim, volume = Pod(), PersistentVolumeClaim(), PersistentVolume()
    for item in items:
        if type(item) is Pod:
            if item.spec.containers == pod.spec.containers:
                _share_with_replica(item, pod)
            pod = item
        elif type(item) is PersistentVolumeClaim:
            _share(item.metadata, claim.metadata, "annotations")
            _share(item.spec, claim.spec, "resources")
            claim = item
        elif type(item) is PersistentVolume:
            _share(item.metadata, volume.metadata, "annotations")
            _share(item.spec, volume.spec, "capacity")
            volume = item


def _share_with_replica(pod: Pod, earlier: Pod) -> None:
    meta, status = pod.metadata, pod.status
    force_setattr(pod.spec, "containers", earlier.spec.containers)
    if meta.labels == earlier.metadata.labels:
        force_setattr(meta, "labels", earlier.metadata.labels)
    if meta.owner_references == earlier.metadata.owner_references:
        force_setattr(meta, "owner_references", earlier.metadata.owner_references)
    if status.container_statuses == earlier.status.container_statuses:
        force_setattr(status, "container_statuses", earlier.status.container_statuses)


def _share(own: Fields, earlier: Fields, name: str) -> None:
    if getattr(own, name) == (value := getattr(earlier, name)):
        force_setattr(own, name, value)
