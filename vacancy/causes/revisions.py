"""A workload's old and new pods."""

from collections.abc import Sequence

from vacancy.causes.state import ClusterState
from vacancy.cluster.meta import created
from vacancy.cluster.owners import workload_of
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import (
    REVISION_HASH,
    ROLLOUT_HASH,
    TEMPLATE_HASH,
    ReplicaSet,
    StatefulSet,
    Workload,
)

REVISION_LABELS = (TEMPLATE_HASH, REVISION_HASH, ROLLOUT_HASH)


def revision_of(pod: Pod) -> str:
    return next((pod.labels[label] for label in REVISION_LABELS if label in pod.labels), "")


def source_of(pod: Pod, snapshot: Snapshot) -> Workload | None:
    """The controller whose template the pod was made from."""
    owner = pod.controller
    found = snapshot.find(owner.ref(pod.namespace)) if owner else None
    if isinstance(found, StatefulSet) and found.status.update_revision not in ("", revision_of(pod)):
        return None
    if isinstance(found, Workload):
        return found
    # `kubectl get deployments,pods` leaves out the ReplicaSet between them.
    deployment = workload_of(pod, snapshot)
    return deployment if deployment and _images(deployment.spec.template.spec) <= _images(pod.spec) else None


def _images(spec: PodSpec) -> set[tuple[str, str]]:
    return {(container.name, container.image) for container in spec.containers}


def predecessor(pod: Pod, workload: ObjectRef, state: ClusterState) -> Pod | None:
    """A running pod of an older revision, if this pod is of its workload's newest."""
    if not (revision := revision_of(pod)):
        return None
    members = state.members(workload)
    others = [each for each in members if revision_of(each) != revision]
    running = [each for each in others if each.status.phase == "Running" and not each.terminating]
    return max(running, key=created) if running and _newest(pod, members, state) else None


def _newest(pod: Pod, members: Sequence[Pod], state: ClusterState) -> bool:
    owner = pod.controller
    stateful = state.snapshot.get(StatefulSet, owner.name, pod.namespace) if owner else None
    if stateful and stateful.status.update_revision:
        return stateful.status.update_revision == revision_of(pod)
    firsts = {revision_of(each): each for each in sorted(members, key=created, reverse=True)}
    sources = {revision: source_of(each, state.snapshot) for revision, each in firsts.items()}
    # A rollback renumbers an old ReplicaSet, so its number is a better guide than its pods' age.
    numbers = {revision: each.revision for revision, each in sources.items() if isinstance(each, ReplicaSet)}
    if len(numbers) == len(firsts) and all(numbers.values()):
        return numbers[revision_of(pod)] == max(numbers.values())
    return created(firsts[revision_of(pod)]) == max(map(created, firsts.values()))
