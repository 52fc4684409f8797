"""Which workload a pod belongs to."""

from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Deployment, ReplicaSet, Workload


def workload_ref(pod: Pod, snapshot: Snapshot) -> ObjectRef:
    """The `ref` of the pod's top controller, collected or not; a bare pod stands for itself."""
    owner = pod.controller
    if owner is None or owner.qualified_kind == "Node":
        return pod.ref
    if owner.qualified_kind == "ReplicaSet":
        if replica_set := snapshot.get(ReplicaSet, owner.name, pod.namespace):
            owner = replica_set.controller or owner
        elif (suffix := pod.labels.get("pod-template-hash")) and owner.name.endswith(f"-{suffix}"):
            return ObjectRef.of("Deployment", owner.name.removesuffix(f"-{suffix}"), pod.namespace)
    return owner.ref(pod.namespace)


def workload_of(pod: Pod, snapshot: Snapshot) -> Workload | None:
    found = snapshot.find(workload_ref(pod, snapshot))
    return found if isinstance(found, Workload) else None


def revisions(deployment: Deployment, snapshot: Snapshot) -> list[ReplicaSet]:
    """A Deployment's ReplicaSets, oldest first."""
    ref = deployment.ref
    owned = (rs for rs in snapshot.within(ReplicaSet, deployment.namespace) if rs.controller_ref == ref)
    return sorted(owned, key=lambda replica_set: replica_set.revision)


def short_name(ref: str) -> str:
    return ref.rpartition("/")[2]
