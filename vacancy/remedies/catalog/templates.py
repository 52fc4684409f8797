"""Changing the pods of a workload that are refused or do not start, so that none is waiting for a node."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.cluster.observe import show
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import CronJob, Job, Workload
from vacancy.findings.cause import Cause
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.managers import helm, managers_of
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.workloads import (
    Holder,
    OperatorPods,
    holder,
    keeps_stuck_pods,
    with_edits,
    with_stuck_replaced,
)

NO_KUBELET = "Vacancy cannot start containers, and something else may stop the pods next."


def holder_of(workload: ObjectRef, search: ProblemSearch) -> Holder | None:
    """Nothing if its template was not collected."""
    state = search.context.state
    found = holder(workload, state.snapshot, (pod for pod in state.members(workload) if not pod.ready))
    return None if isinstance(found, Workload) and not found.spec.template.spec.containers else found


def pods_of(cause: Cause, search: ProblemSearch) -> list[Pod]:
    keys = (key for finding in search.causes if finding.cause == cause for key in finding.pods)
    return list(filter(None, (search.context.cluster.snapshot.get(Pod, key) for key in keys)))


def with_template(
    fix: Fix, item: Holder, edits: Sequence[Edit], search: ProblemSearch, stuck: Sequence[Pod] = ()
) -> Fix:
    """The fix, with commands that make the edits, and replace the `stuck` pods where nothing else would."""
    fix = with_edits(fix, item, edits, search.context.cluster.snapshot)
    if isinstance(item, CronJob):
        return replace(fix, warning="Jobs that it has already made keep the old template: delete them.")
    return with_stuck_replaced(fix, item, stuck)


def by_hand(fix: Fix, workload: ObjectRef, search: ProblemSearch) -> Fix:
    """The fix, with the way to a template whose right values only a person knows."""
    snapshot, item = search.context.cluster.snapshot, holder_of(workload, search)
    managed = item.sample if isinstance(item, OperatorPods) else item
    # Nothing is changed behind a manager's back, so none needs pausing.
    managers = (
        [replace(each, pause="", resume="") for each in managers_of(managed, snapshot)] if managed else []
    )
    command, how = show(workload, "-o", "yaml"), ""
    if not managers and isinstance(item, Job | Pod):
        how = f"The {workload.kind} cannot be edited: correct its manifest, delete it and create it again."
    elif not managers or managers[-1].edit:
        command = managers[-1].edit if managers else show(workload, verb="edit")
    elif release := managers[-1].helm_release:
        command = helm(release, "get values")
        how = "Change the release's values and upgrade it. After kubectl edit, Helm 4's next upgrade fails."
    else:
        how = f"Make the change in the source of {managers[-1].name}, which would revert an edit."
    if item and not isinstance(item, CronJob) and keeps_stuck_pods(item):
        how += " Then delete its stuck pods, which it will not replace."
    return replace(
        fix,
        objects=list(dict.fromkeys([*fix.objects, workload])),
        managers=[replace(each, edit="") for each in managers],
        commands=[*fix.commands, command],
        warning=f"{fix.warning} {how.strip()}".strip(),
    )
