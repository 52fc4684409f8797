"""Pods of a template that has since been corrected, which their controller will not replace."""

from vacancy.causes.families.drift import PodOutdated
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import REVISION_HASH, CronJob, StatefulSet
from vacancy.fixes.fix import Fix
from vacancy.remedies.catalog.templates import NO_KUBELET
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.registry import fix_for, fix_for_pods
from vacancy.remedies.workloads import deletions, waiting_pods, with_jobs_deleted, with_pods_deleted
from vacancy.simulate.changes import Restart
from vacancy.simulate.edits import pod_spec
from vacancy.simulate.mutations import written_spec


@fix_for_pods()
def delete_stale_pods(pending: PendingPods) -> Fix | None:
    """A StatefulSet waits for each pod to be ready before it updates any, even the one that is not."""
    item = pending.editable
    if not (isinstance(item, StatefulSet) and item.status.update_revision):
        return None
    kept = {
        f"{item.name}-{n}"
        for n in range(min(item.spec.update_strategy.rolling_update.partition, item.wanted))
    }
    pods = [
        pod
        for pod in waiting_pods(item.ref, pending.search.context.cluster)
        if pod.labels.get(REVISION_HASH) != item.status.update_revision and pod.name not in kept
    ]
    fix = Fix(
        kind="delete-stale",
        rank=0,
        summary=f"Delete {listed([pod.name for pod in pods], 3)}, left from an old template of {item.name}",
        objects=[item.ref],
        risk="Little: a waiting pod serves nothing, and its claims stay.",
    )
    return with_pods_deleted(fix, pods) if pods else None


@fix_for(PodOutdated)
def delete_failing_pod(cause: PodOutdated, search: ProblemSearch) -> Fix | None:
    pod = search.context.cluster.snapshot.find(cause.pod)
    if not isinstance(pod, Pod) or pod.unplaced:
        return None
    return Fix(
        kind="delete-stale",
        rank=0,
        summary=f"Delete {pod.name}, left from an old template of {cause.subject.name}",
        objects=[cause.subject],
        commands=deletions([pod]),
        risk="Little: the pod is not ready, and its claims stay.",
        unsimulated=[NO_KUBELET],
    )


@fix_for_pods()
def delete_stale_jobs(pending: PendingPods) -> Fix | None:
    item, cluster = pending.editable, pending.search.context.cluster
    if not isinstance(item, CronJob):
        return None
    written = [written_spec(pod, cluster.snapshot) for pod in waiting_pods(item.ref, cluster)]
    if not written or None in written or pod_spec(item) in written:
        return None
    summary = f"Delete the waiting Jobs of {item.name}, which were made from an earlier template"
    fix = Fix(kind="delete-stale", rank=1, summary=summary, objects=[item.ref], changes=[Restart(item.ref)])
    return with_jobs_deleted(fix, item, cluster)
