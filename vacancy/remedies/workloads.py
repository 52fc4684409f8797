"""Changing a workload's pods: by patching its template, or by replacing a pod that has none."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, Job, StatefulSet, Workload, WorkloadSpec
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fixes.fix import Edit, Fix, ObjectPatch
from vacancy.fixes.managers import managers_of
from vacancy.fixes.patch import edits_of, patch_command, with_commands, with_patch
from vacancy.simulate.changes import Evict
from vacancy.simulate.members import members
from vacancy.simulate.pod_template import template_of


class OperatorPods(Workload, kw_only=True):
    """Stands in for the template of pods that an operator makes from its own resource."""

    owner: ObjectRef
    sample: Pod

    @property
    def ref(self) -> ObjectRef:
        return self.owner


Editable = Deployment | StatefulSet | DaemonSet | Rollout | CronJob | Job | Pod | OperatorPods
_JOB_UIDS = ("controller-uid", "batch.kubernetes.io/controller-uid")
# A StatefulSet recreates a pod or claim of the same name at once, and kubectl can then wait for ever.
NO_WAIT = "--wait=false"


def editable(ref: ObjectRef, cluster: Cluster) -> Editable | None:
    item = cluster.snapshot.find(ref)
    match item:
        case Pod():
            return item if item.unplaced and not item.controller else None
        case Rollout():
            return None if item.spec.workload_ref else item
        case Job():
            # Making it again would throw away the work of pods that have run.
            begun = item.status.succeeded or len(waiting_pods(ref, cluster)) < len(members(cluster, ref))
            return None if begun else item
    return item if isinstance(item, Editable) else operator_pods(ref, waiting_pods(ref, cluster))


def operator_pods(ref: ObjectRef, pods: Sequence[Pod]) -> OperatorPods | None:
    if ref.qualified_kind in KINDS or not pods:
        return None
    metadata, spec = replace(pods[0].metadata, name=ref.name), WorkloadSpec(template=template_of(pods[0]))
    return OperatorPods(metadata=metadata, spec=spec, owner=ref, sample=pods[0])


def with_rollout(fix: Fix, item: Editable, cluster: Cluster) -> Fix | None:
    """The fix, with the commands that make its changes. None if they change nothing."""
    if not (edits := edits_of(item, fix.changes)):
        return None
    fix = with_edits(fix, item, edits, cluster.snapshot)
    if isinstance(item, Rollout):
        fix.unsimulated.append(f"The steps of {item.name}, such as pauses and analysis, are taken to pass.")
    if isinstance(item, CronJob):
        return with_jobs_deleted(fix, item, cluster)
    return with_pods_deleted(fix, waiting_pods(item.ref, cluster)) if keeps_stuck_pods(item) else fix


def keeps_stuck_pods(item: Workload | Pod) -> bool:
    """A StatefulSet waits for a pod that has never started, and OnDelete says not to replace it."""
    on_delete = isinstance(item, Workload) and item.spec.update_strategy.type == "OnDelete"
    return on_delete or isinstance(item, StatefulSet)


def with_edits(fix: Fix, item: Workload | CronJob | Pod, edits: Sequence[Edit], snapshot: Snapshot) -> Fix:
    """The fix, with the commands that make these edits to the pods' spec, wherever that is held."""
    if isinstance(item, OperatorPods):
        # Where its resource keeps these fields is the operator's own affair, so there is no patch to show.
        fix = with_commands(fix, item, [], [], managers_of(item.sample, snapshot))
        return replace(fix, warning="If the operator does not replace its stuck pods then, delete them.")
    if isinstance(item, Job | Pod):
        return recreated(replace(fix, patches=[ObjectPatch(item.ref, list(edits))]), item, edits, snapshot)
    return with_patch(fix, item, edits, snapshot)


def recreated(fix: Fix, item: Job | Pod, edits: Sequence[Edit], snapshot: Snapshot, *filters: str) -> Fix:
    """`filters` are commands that edit its JSON further."""
    edited = patch_command(item, [*edits, *_unbinding(item)], "--dry-run=client", "-o", "json")
    command = " | ".join(
        [edited, *filters, kubectl("replace", "--force", "-f", "-", namespace=item.namespace)]
    )
    risk = f"{fix.risk} The {item.ref.kind} cannot be edited, so it is deleted and created again.".strip()
    return with_commands(replace(fix, risk=risk), item, [command], [], managers_of(item, snapshot))


def _unbinding(item: Job | Pod) -> list[Edit]:
    """The API server wrote a Job's uid into its selector and labels, and refuses that in a new one."""
    if isinstance(item, Pod):
        return []
    places = {
        ("spec", "template", "metadata"): item.spec.template.metadata.labels,
        ("metadata",): item.labels,
    }
    edits = [
        Edit((*path, "labels", key), labels[key], None)
        for path, labels in places.items()
        for key in _JOB_UIDS
        if key in labels
    ]
    return [Edit(("spec", "selector"), item.spec.selector, None), *edits] if edits else []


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
