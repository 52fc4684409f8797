"""The kind of an object that does not state one. Go's client leaves it out of every item that it lists."""

from typing import Any

from vacancy.cluster.kinds import KINDS, Kind

# The first kind whose fields are all present wins.
_TELLTALES = (
    ("Event", "involvedObject"),
    ("Event", "regarding"),
    ("Pod", "spec.containers"),
    ("Node", "status.allocatable"),
    ("CronJob", "spec.jobTemplate"),
    ("Deployment", "spec.template spec.strategy"),
    ("StatefulSet", "spec.template spec.podManagementPolicy"),
    ("DaemonSet", "spec.template spec.updateStrategy"),
    ("Job", "spec.template spec.backoffLimit"),
    ("ReplicaSet", "spec.template spec.selector.matchLabels"),
    ("Service", "spec.clusterIP"),
    ("EndpointSlice", "addressType"),
    ("PersistentVolume", "spec.accessModes spec.capacity"),
    ("PersistentVolumeClaim", "spec.accessModes spec.resources"),
    ("StorageClass", "provisioner"),
    ("ResourceQuota", "spec.hard"),
    ("LimitRange", "spec.limits"),
    ("PodDisruptionBudget", "status.disruptionsAllowed"),
    ("Lease", "spec.holderIdentity"),
    ("Namespace", "spec.finalizers status.phase"),
)


def kind_by_shape(fields: dict[str, Any]) -> Kind | None:
    if not _has(fields, "metadata.name"):
        return None
    names = (name for name, paths in _TELLTALES if all(_has(fields, path) for path in paths.split()))
    return KINDS.get(next(names, ""))


def _has(value: Any, path: str) -> bool:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value is not None
