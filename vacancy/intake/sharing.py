"""Lets like objects share their largest equal parts, which are immutable.

The API lists objects by name, so a workload's replicas follow one another. Comparing the smaller parts too
was measured to cost more time than their memory is worth.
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
            _share(item.spec, pod.spec, "containers")
            pod = item
        elif type(item) is PersistentVolumeClaim:
            _share(item.metadata, claim.metadata, "annotations")
            _share(item.spec, claim.spec, "resources")
            claim = item
        elif type(item) is PersistentVolume:
            _share(item.metadata, volume.metadata, "annotations")
            _share(item.spec, volume.spec, "capacity")
            volume = item


def _share(own: Fields, earlier: Fields, name: str) -> None:
    if getattr(own, name) == (value := getattr(earlier, name)):
        force_setattr(own, name, value)
