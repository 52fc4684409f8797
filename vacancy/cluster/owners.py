"""Who owns a pod. Owner references name each owner, so the last one need not have been collected."""

import re

from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import ROLLOUT_HASH, TEMPLATE_HASH, ReplicaSet, Workload

# One operator's resource often owns several of these, each with its own replicas, rollout and faults.
_LONG_LIVED = frozenset({"Deployment", "StatefulSet", "DaemonSet", "Rollout"})
_HASH_LABELS = {TEMPLATE_HASH: "Deployment", ROLLOUT_HASH: "Rollout"}
# A CronJob names each Job after its scheduled time in minutes since 1970: from 2019 to 2046 here.
_CRON_RUN = re.compile(r"(.+)-(?:2[6-9]|3\d)\d{6}")


def owner_chain(item: Resource, snapshot: Snapshot) -> list[ObjectRef]:
    """Its controller, that one's controller, and so on to the top, whatever their kinds."""
    chain: list[ObjectRef] = []
    ref = item.controller_ref
    while ref and ref.qualified_kind != "Node" and ref not in chain:
        chain.append(ref)
        found = snapshot.find(ref)
        ref = found.controller_ref if found else _named_after(ref, item)
    return chain


def workload_ref(pod: Pod, snapshot: Snapshot) -> ObjectRef:
    """What people call the pod's workload; a bare pod stands for itself.

    It is the top owner, such as a Job's CronJob or an executor's SparkApplication, unless a Deployment or
    the like comes first. Pods that a notebook's or a Job's pod creates are not made from its template, so
    they belong to that pod.
    """
    meta = pod.metadata
    known: dict[object, ObjectRef | None] = snapshot.remember("workload by owners", dict)
    if (key := (meta.namespace, meta.owner_references)) not in known:
        known[key] = _workload_among(owner_chain(pod, snapshot), snapshot)
    return known[key] or pod.ref


def _workload_among(chain: list[ObjectRef], snapshot: Snapshot) -> ObjectRef | None:
    if not chain:
        return None
    if chain[0].kind == "Pod" and isinstance(snapshot.find(chain[min(1, len(chain) - 1)]), Workload):
        return chain[0]
    for ref in chain:
        if ref.qualified_kind in _LONG_LIVED:
            return ref
    return chain[-1]


def template_ref(pod: Pod, snapshot: Snapshot) -> ObjectRef:
    """The controller that would replace the pod from its own template: a Job, not its CronJob."""
    chain = owner_chain(pod, snapshot) or [pod.ref]
    return chain[1] if len(chain) > 1 and chain[0].qualified_kind == "ReplicaSet" else chain[0]


def workload_of(pod: Pod, snapshot: Snapshot) -> Workload | None:
    """The object behind `template_ref`, if it was collected."""
    found = snapshot.find(template_ref(pod, snapshot))
    return found if isinstance(found, Workload) else None


def revisions(workload: Workload, snapshot: Snapshot) -> list[ReplicaSet]:
    """A Deployment's or a Rollout's ReplicaSets, oldest first."""
    found = list(snapshot.controlled_by(ReplicaSet, workload.ref))
    return sorted(found, key=lambda replica_set: replica_set.revision) if len(found) > 1 else found


def _named_after(ref: ObjectRef, item: Resource) -> ObjectRef | None:
    """The owner of a controller that was not collected, where the controller's name gives it away."""
    if ref.qualified_kind == "Job" and (run := _CRON_RUN.fullmatch(ref.name)):
        return ObjectRef.of("CronJob", run[1], ref.namespace)
    if ref.qualified_kind == "ReplicaSet":
        for label, kind in _HASH_LABELS.items():
            if (suffix := item.labels.get(label)) and ref.name.endswith(f"-{suffix}"):
                return ObjectRef.of(kind, ref.name.removesuffix(f"-{suffix}"), ref.namespace)
    return None
