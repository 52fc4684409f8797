"""Changing a workload's pods: by patching its template, or by replacing a pod that has none."""

from msgspec.structs import replace

from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fixes.fix import Fix, ObjectPatch
from vacancy.fixes.managers import managers_of
from vacancy.fixes.patch import edits_of, patch_command, with_commands, with_patch
from vacancy.simulate.changes import Evict
from vacancy.simulate.members import members

Editable = Deployment | StatefulSet | DaemonSet | Rollout | CronJob | Pod
# A StatefulSet recreates a pod or claim of the same name at once, and kubectl can then wait for ever.
NO_WAIT = "--wait=false"


def editable(ref: ObjectRef, cluster: Cluster) -> Editable | None:
    item = cluster.snapshot.find(ref)
    match item:
        case Pod():
            return item if item.unplaced and not item.controller else None
        case Rollout():
            return None if item.spec.workload_ref else item
    return item if isinstance(item, Editable) else None


def with_rollout(fix: Fix, item: Editable, cluster: Cluster) -> Fix | None:
    """The fix, with the commands that make its changes. None if they change nothing."""
    if not (edits := edits_of(item, fix.changes)):
        return None
    if isinstance(item, Pod):
        edited = patch_command(item, edits, "--dry-run=client", "-o", "json")
        command = f"{edited} | {kubectl('replace', '--force', '-f', '-', namespace=item.namespace)}"
        risk = f"{fix.risk} The waiting pod is deleted and created again.".strip()
        fix = replace(fix, patches=[ObjectPatch(item.ref, edits)], risk=risk)
        return with_commands(fix, item, [command], [], managers_of(item, cluster.snapshot))
    fix = with_patch(fix, item, edits, cluster.snapshot)
    if isinstance(item, Rollout):
        fix.unsimulated.append(f"The steps of {item.name}, such as pauses and analysis, are taken to pass.")
    if isinstance(item, CronJob):
        return with_jobs_deleted(fix, item, cluster)
    # These two do not replace a pod that has never started: one waits for it, the other is told not to.
    stalls = isinstance(item, StatefulSet) or item.spec.update_strategy.type == "OnDelete"
    return with_pods_deleted(fix, waiting_pods(item.ref, cluster)) if stalls else fix


def waiting_pods(workload: ObjectRef, cluster: Cluster) -> list[Pod]:
    return [cluster.pods.items[row] for row in members(cluster, workload) if cluster.node_of[row] == WAITING]


def with_pods_deleted(fix: Fix, pods: list[Pod]) -> Fix:
    """The fix, followed by deleting these pods of one namespace so that they are made again."""
    if not pods:
        return fix
    names, evictions = [pod.name for pod in pods], [Evict(pod.key) for pod in pods]
    delete = kubectl("delete", "pod", *names, "--ignore-not-found", NO_WAIT, namespace=pods[0].namespace)
    return replace(fix, changes=[*fix.changes, *evictions], commands=[*fix.commands, delete])


def with_jobs_deleted(fix: Fix, cron_job: CronJob, cluster: Cluster) -> Fix | None:
    """A Job's template cannot change, so the waiting runs must go. None if that would stop a running pod."""
    pods = [cluster.pods.items[row] for row in members(cluster, cron_job.ref)]
    jobs = {pod.controller.name for pod in pods if pod.unplaced and pod.controller}
    if any(pod.controller and pod.controller.name in jobs and not pod.unplaced for pod in pods):
        return None
    delete = kubectl("delete", "job", *sorted(jobs), "--ignore-not-found", namespace=cron_job.namespace)
    risk = (
        "The waiting runs are dropped. The next starts on schedule, "
        f"or at once with kubectl create job --from=cronjob/{cron_job.name}."
    )
    return replace(fix, commands=[*fix.commands, delete], risk=f"{fix.risk} {risk}".strip()) if jobs else fix
