"""Changing the pods of a workload that are refused or do not start, so that none is waiting for a node."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import CronJob, Job, StatefulSet, Workload
from vacancy.findings.cause import Cause
from vacancy.fixes.fix import Edit, Fix, ObjectPatch
from vacancy.fixes.managers import managers_of
from vacancy.fixes.patch import patch_command, with_commands, with_patch
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.workloads import NO_WAIT

Holder = Workload | CronJob | Pod
NO_KUBELET = "Vacancy cannot start containers, and something else may stop the pods next."
_JOB_UIDS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_MOST_NAMED = 20


def holder_of(workload: ObjectRef, search: ProblemSearch) -> Holder | None:
    """The object that holds the pods' spec."""
    found = search.context.cluster.snapshot.find(workload)
    if isinstance(found, Workload):
        return found if found.spec.template.spec.containers else None
    return found if isinstance(found, CronJob) or (isinstance(found, Pod) and not found.controller) else None


def pods_of(cause: Cause, search: ProblemSearch) -> list[Pod]:
    keys = (key for finding in search.causes if finding.cause == cause for key in finding.pods)
    return list(filter(None, (search.context.cluster.snapshot.get(Pod, key) for key in keys)))


def deletions(pods: Sequence[Pod]) -> list[str]:
    names: dict[str, list[str]] = {}
    for pod in pods[:_MOST_NAMED]:
        names.setdefault(pod.namespace, []).append(pod.name)
    return [
        kubectl("delete", "pod", *each, "--ignore-not-found", NO_WAIT, namespace=namespace)
        for namespace, each in names.items()
    ]


def with_template(
    fix: Fix, item: Holder, edits: Sequence[Edit], search: ProblemSearch, stuck: Sequence[Pod] = ()
) -> Fix:
    """The fix, with commands that make the edits, and replace the `stuck` pods where nothing else would."""
    snapshot = search.context.cluster.snapshot
    if isinstance(item, Job | Pod):
        edited = patch_command(item, [*edits, *_unbinding(item)], "--dry-run=client", "-o", "json")
        command = f"{edited} | {kubectl('replace', '--force', '-f', '-', namespace=item.namespace)}"
        risk = f"{fix.risk} The {item.ref.kind} cannot be edited, so it is deleted and created again.".strip()
        fix = replace(fix, patches=[ObjectPatch(item.ref, list(edits))], risk=risk)
        return with_commands(fix, item, [command], [], managers_of(item, snapshot))
    fix = with_patch(fix, item, edits, snapshot)
    if isinstance(item, CronJob):
        return replace(fix, warning="Jobs that it has already made keep the old template: delete them.")
    stalls = isinstance(item, StatefulSet) or item.spec.update_strategy.type == "OnDelete"
    return replace(fix, commands=[*fix.commands, *deletions(stuck)]) if stalls else fix


def _unbinding(item: Job | Pod) -> list[Edit]:
    """The API server wrote a Job's uid into its selector and labels, and refuses that in a new one."""
    if isinstance(item, Pod):
        return []
    labels = item.spec.template.metadata.labels
    edits = [
        Edit(("spec", "template", "metadata", "labels", key), labels[key], None)
        for key in _JOB_UIDS
        if key in labels
    ]
    own = [
        Edit(("metadata", "labels", key), item.labels[key], None) for key in _JOB_UIDS if key in item.labels
    ]
    return [Edit(("spec", "selector"), item.spec.selector, None), *edits, *own] if edits else []
