"""Which workload a pod belongs to."""

from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Deployment, ReplicaSet, Workload


def workload_ref(pod: Pod, snapshot: Snapshot) -> ObjectRef:
    """The `ref` of the pod's top controller, collected or not; a bare pod stands for itself."""
    owner = pod.controller
    if owner is None or owner.kind == "Node":
        return pod.ref
    if owner.kind == "ReplicaSet":
        if replica_set := snapshot.get(ReplicaSet, owner.name, pod.namespace):
            owner = replica_set.controller or owner
        elif (suffix := pod.labels.get("pod-template-hash")) and owner.name.endswith(f"-{suffix}"):
            return ObjectRef.of("Deployment", owner.name.removesuffix(f"-{suffix}"), pod.namespace)
    return ObjectRef.of(owner.kind, owner.name, pod.namespace)


def workload_of(pod: Pod, snapshot: Snapshot) -> Workload | None:
    found = snapshot.find(workload_ref(pod, snapshot))
    return found if isinstance(found, Workload) else None


def revisions(deployment: Deployment, snapshot: Snapshot) -> list[ReplicaSet]:
    """A Deployment's ReplicaSets, oldest first."""
    owned = (rs for rs in snapshot.within(ReplicaSet, deployment.namespace) if _controls(deployment, rs))
    return sorted(owned, key=lambda replica_set: replica_set.revision)


def short_name(ref: str) -> str:
    return ref.rpartition("/")[2]


def _controls(parent: Resource, child: Resource) -> bool:
    owner = child.controller
    return owner is not None and (owner.kind, owner.name) == (type(parent).__name__, parent.name)
