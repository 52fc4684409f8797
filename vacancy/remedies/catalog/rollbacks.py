"""Going back to the revision that runs, by the means of whoever rolled the new one out."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.causes.families.config import ConfigMissing, ContainerRefused
from vacancy.causes.families.crashes import ApplicationFailing
from vacancy.causes.families.images import ImagePullFailing
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.causes.families.refused import Refused
from vacancy.causes.families.requests import LimitRangeDefault
from vacancy.causes.families.rollouts import RolloutStalled
from vacancy.causes.families.sandbox import SandboxRefused, TinyMemoryLimit
from vacancy.causes.families.typos import RequestTypo
from vacancy.causes.families.unready import PodsNotReady
from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.owners import revisions
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import DaemonSet, Deployment, ReplicaSet, StatefulSet, Workload
from vacancy.findings.cause import Cause
from vacancy.fixes.fix import Fix, ObjectPatch
from vacancy.fixes.managers import Manager, helm, managers_of
from vacancy.fixes.patch import edits_between, with_commands
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.registry import fix_for, fix_for_pods
from vacancy.remedies.workloads import waiting_pods, with_stuck_replaced
from vacancy.simulate.admission import with_default_resources
from vacancy.simulate.apply import previous_revision
from vacancy.simulate.changes import RollBack
from vacancy.simulate.controllers.rollout import RolloutController
from vacancy.simulate.quotas import charges

# A snapshot holds only part of other fields, and a ReplicaSet has defaults that a Rollout lacks.
_SHOWN = {
    "name",
    "image",
    "resources",
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
}

_AFTER_THE_ROOT = 5  # the old pods serve, and the fault has a plain fix of its own


@fix_for_pods(RolloutStalled, use="first")
def withdraw_unplaced(pending: PendingPods) -> Fix | None:
    search, ref = pending.search, pending.workload
    stalled = any(each.code == RolloutStalled.code and each.subject == ref for each in search.causes)
    cluster = search.context.cluster
    return _withdraw(ref, waiting_pods(ref, cluster), cluster.snapshot) if stalled else None


@fix_for(RolloutStalled)
def withdraw_failing(cause: RolloutStalled, search: ProblemSearch) -> Fix | None:
    """For new pods that are refused or do not start, where the revision may be to blame."""
    ref, state = cause.subject, search.context.state
    pods = state.members(ref)
    running = {each.image for pod in pods if pod.ready for _, _, each in pod.spec.indexed()}
    roots = (each.cause for each in search.causes if ref in each.workloads and not each.because)
    ranks = [rank for root in roots if (rank := _urgency(root, running)) is not None]
    ranks += [0] if _outgrew_quota(ref, search) else []
    fix = _withdraw(ref, [pod for pod in pods if not pod.ready], state.snapshot)
    if cause.unplaced or not (ranks and fix):
        return None
    doubt = "The old pods run, but the snapshot does not show that new ones of that revision would."
    return replace(fix, rank=min(ranks), changes=[], unsimulated=[*fix.unsimulated, doubt])


def _outgrew_quota(ref: ObjectRef, search: ProblemSearch) -> bool:
    """Whether the new revision takes more of a full entry than the old did. A slip has its own fix."""
    snapshot = search.context.cluster.snapshot
    causes = (each.cause for each in search.causes if ref in each.workloads)
    entries = [each.entry for each in causes if isinstance(each, QuotaExceeded) and each.hard]
    if not entries or search.has(RequestTypo):
        return False
    new, old = search.context.state.workload(ref), previous_revision(ref, snapshot)
    if not (new and old):
        return False
    before, after = (
        charges(with_default_resources(each.spec.template.spec, ref.namespace, snapshot))
        for each in (old, new)
    )
    return any(after.get(entry, 0) > before.get(entry, 0) for entry in entries)


def _urgency(root: Cause, running: set[str]) -> int | None:
    match root:
        case ImagePullFailing():
            return None if root.image in running else 0
        case ApplicationFailing() | ContainerRefused() | SandboxRefused() | PodsNotReady():
            return 0
        case (
            ConfigMissing()
            | TinyMemoryLimit()
            | QuotaExceeded()
            | LimitRangeDefault()
            | Refused(lifted=False)
        ):
            return _AFTER_THE_ROOT
    return None


def _withdraw(ref: ObjectRef, stuck: Sequence[Pod], snapshot: Snapshot) -> Fix | None:
    item = snapshot.find(ref)
    if ref.qualified_kind == Rollout.qualified_kind:
        return _abort(ref, stuck, snapshot)
    managers = managers_of(item, snapshot) if item else []
    # An operator would write the new revision again at once.
    if any(manager.edit for manager in managers):
        return None
    if isinstance(item, StatefulSet | DaemonSet) and managers and (release := managers[-1].helm_release):
        fix = Fix(kind="roll-back", aim="restore", rank=0, summary="", objects=[ref], managers=managers)
        fix = _by_helm(replace(fix, temporary=True), release, just_before=True)
        return with_stuck_replaced(fix, item, stuck)
    return _roll_back(item, managers, snapshot) if isinstance(item, Deployment) else None


def _roll_back(deployment: Deployment, managers: list[Manager], snapshot: Snapshot) -> Fix | None:
    previous = previous_revision(deployment.ref, snapshot)
    if deployment.spec.paused or not (previous and previous.ready and previous.revision):
        return None
    fix = Fix(
        kind="roll-back",
        aim="restore",
        rank=0,
        summary=f"Roll {deployment.name} back to revision {previous.revision}",
        objects=[deployment.ref],
        changes=[RollBack(deployment.ref)],
        patches=_reverting(deployment, previous),
        risk="Everything else in the new revision is withdrawn too.",
        temporary=True,
    )
    if managers and (release := managers[-1].helm_release):
        just_before = revisions(deployment, snapshot)[-2:][0] is previous
        return _by_helm(replace(fix, managers=managers), release, just_before=just_before)
    words, namespace = ("rollout", "undo", f"deployment/{deployment.name}"), deployment.namespace
    command = kubectl(*words, f"--to-revision={previous.revision}", namespace=namespace)
    return with_commands(fix, deployment, [command], [kubectl(*words, namespace=namespace)], managers)


def _by_helm(fix: Fix, release: tuple[str, str], *, just_before: bool) -> Fix:
    """Helm numbers its revisions in Secrets, which are never read. A retried upgrade adds one."""
    rollback = helm(release, "rollback")
    doubt = (
        "A snapshot does not hold Helm's history. If the upgrade was retried, name the last good revision."
        if just_before
        else "More than one upgrade has failed: set HELM_REVISION to the last good one in the history."
    )
    return replace(
        fix,
        summary=f"Roll Helm release {release[1]} back",
        commands=[
            helm(release, "history"),
            rollback if just_before else f'{rollback} "${{HELM_REVISION:?}}"',
        ],
        undo=[rollback],
        unsimulated=[doubt],
        risk="Everything else that the upgrade changed is withdrawn too, and its rollback hooks run.",
    )


def _abort(ref: ObjectRef, stuck: Sequence[Pod], snapshot: Snapshot) -> Fix | None:
    # kubectl takes no options before a plugin's name.
    target = f"{shlex.quote(ref.name)} --context {CONTEXT} -n {shlex.quote(ref.namespace)}"
    fix = Fix(
        kind="abort-rollout",
        aim="restore",
        rank=0,
        summary=f"Abort the update of {ref.name}",
        objects=[ref],
        commands=[f"kubectl argo rollouts abort {target}"],
        undo=[f"kubectl argo rollouts retry rollout {target}"],
        unsimulated=["The snapshot does not show which ReplicaSet is the stable one."],
        risk="The Rollout stays Degraded until its template is put back or mended.",
        temporary=True,
    )
    if not isinstance(rollout := snapshot.find(ref), Rollout):
        return fix
    failing = {pod.labels.get(RolloutController.revision_label) for pod in stuck}
    if rollout.status.abort or failing == {rollout.status.stable_rs}:
        return None
    if rollout.spec.strategy.canary:
        fix.summary = f"Abort the canary of {ref.name}"
    # Aborting sets only its status, which nothing syncs, so no manager needs pausing.
    fix.managers = [replace(each, pause="", resume="", edit="") for each in managers_of(rollout, snapshot)]
    if stable := previous_revision(ref, snapshot):
        fix.changes, fix.unsimulated = [RollBack(ref)], []
        fix.patches = [] if rollout.spec.workload_ref else _reverting(rollout, stable)
    return fix


def _reverting(workload: Workload, previous: ReplicaSet) -> list[ObjectPatch]:
    template = replace(workload.spec.template, spec=previous.spec.template.spec)
    edits = edits_between(workload, replace(workload, spec=replace(workload.spec, template=template)))
    edits = [edit for edit in edits if _SHOWN.intersection(edit.path) and "volumes" not in edit.path]
    return [ObjectPatch(workload.ref, edits)] if any(edit.old != edit.new for edit in edits) else []
