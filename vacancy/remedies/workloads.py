"""Changing a workload's pods: by patching its template, or by replacing a pod that has none."""

from collections.abc import Iterable, Iterator, Sequence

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


Holder = Workload | CronJob | Pod
Editable = Deployment | StatefulSet | DaemonSet | Rollout | CronJob | Job | Pod | OperatorPods
_JOB_UIDS = ("controller-uid", "batch.kubernetes.io/controller-uid")
# A StatefulSet recreates a pod or claim of the same name at once, and kubectl can then wait for ever.
NO_WAIT = "--wait=false"
_MOST_NAMED = 20


def holder(ref: ObjectRef, snapshot: Snapshot, stuck: Iterable[Pod]) -> Holder | None:
    """The object that holds the pods' spec. For an operator's resource, a `stuck` pod stands in."""
    item = snapshot.find(ref)
    if isinstance(item, Holder):
        return None if isinstance(item, Pod) and item.controller else item
    if ref.qualified_kind in KINDS or not (pod := next(iter(stuck), None)):
        return None
    metadata, spec = replace(pod.metadata, name=ref.name), WorkloadSpec(template=template_of(pod))
    return OperatorPods(metadata=metadata, spec=spec, owner=ref, sample=pod)


def editable(ref: ObjectRef, cluster: Cluster) -> Editable | None:
    """The holder, if a change to it can be simulated and loses no work."""
    item = holder(ref, cluster.snapshot, _waiting(ref, cluster))
    match item:
        case Pod():
            return item if item.unplaced else None
        case Rollout():
            return None if item.spec.workload_ref else item
        case Job():
            # Making it again would throw away the work of pods that have run.
            begun = item.status.succeeded or len(waiting_pods(ref, cluster)) < len(members(cluster, ref))
            return None if begun else item
    return item if isinstance(item, Editable) else None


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


def with_edits(fix: Fix, item: Holder, edits: Sequence[Edit], snapshot: Snapshot) -> Fix:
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
    return list(_waiting(workload, cluster))


def _waiting(workload: ObjectRef, cluster: Cluster) -> Iterator[Pod]:
    yield from (
        cluster.pods.items[row] for row in members(cluster, workload) if cluster.node_of[row] == WAITING
    )


def deletions(pods: Sequence[Pod], most: int | None = _MOST_NAMED) -> list[str]:
    names: dict[str, list[str]] = {}
    for pod in pods[:most]:
        names.setdefault(pod.namespace, []).append(pod.name)
    return [
        kubectl("delete", "pod", *each, "--ignore-not-found", NO_WAIT, namespace=namespace)
        for namespace, each in names.items()
    ]


def with_stuck_replaced(fix: Fix, item: Workload | Pod, stuck: Sequence[Pod]) -> Fix:
    """For pods that have a node, so that deleting them is not simulated."""
    return replace(fix, commands=[*fix.commands, *deletions(stuck)]) if keeps_stuck_pods(item) else fix


def with_pods_deleted(fix: Fix, pods: list[Pod]) -> Fix:
    """The fix, followed by deleting these pods so that they are made again. A proof needs every one named."""
    changes = [*fix.changes, *(Evict(pod.key) for pod in pods)]
    return replace(fix, changes=changes, commands=[*fix.commands, *deletions(pods, None)])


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
