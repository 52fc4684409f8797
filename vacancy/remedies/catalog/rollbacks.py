"""Going back to the revision that runs, by the means of whoever rolled the new one out."""

import shlex

from msgspec.structs import replace

from vacancy.causes.families.rollouts import RolloutStalled
from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.owners import revisions
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import Deployment, ReplicaSet, Workload
from vacancy.fixes.fix import Fix, ObjectPatch
from vacancy.fixes.managers import helm, managers_of
from vacancy.fixes.patch import edits_between, with_commands
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.simulate.apply import previous_revision
from vacancy.simulate.changes import RollBack
from vacancy.simulate.controllers.rollout import RolloutController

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


@fix_for_pods(RolloutStalled, use="first")
def roll_back(pending: PendingPods) -> Fix | None:
    snapshot, deployment = pending.cluster.snapshot, pending.editable
    previous = previous_revision(pending.workload, snapshot)
    if not (isinstance(deployment, Deployment) and previous and previous.ready and previous.revision):
        return None
    if deployment.spec.paused:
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
    managers = managers_of(deployment, snapshot)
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


@fix_for_pods(RolloutStalled, use="first")
def abort_rollout(pending: PendingPods) -> Fix | None:
    snapshot = pending.cluster.snapshot
    rollout = snapshot.find(pending.workload)
    if not isinstance(rollout, Rollout) or rollout.status.abort:
        return None
    stable = previous_revision(rollout.ref, snapshot)
    if rollout.status.stable_rs in ("", pending.pod.labels.get(RolloutController.revision_label)):
        return None
    # kubectl takes no options before a plugin's name.
    target = f"{shlex.quote(rollout.name)} --context {CONTEXT} -n {shlex.quote(rollout.namespace)}"
    return Fix(
        kind="abort-rollout",
        aim="restore",
        rank=0,
        summary=f"Abort the {'canary' if rollout.spec.strategy.canary else 'update'} of {rollout.name}",
        objects=[rollout.ref],
        patches=_reverting(rollout, stable) if stable and not rollout.spec.workload_ref else [],
        # Aborting sets only its status, which nothing syncs, so no manager needs pausing.
        managers=[replace(each, pause="", resume="") for each in managers_of(rollout, snapshot)],
        commands=[f"kubectl argo rollouts abort {target}"],
        undo=[f"kubectl argo rollouts retry rollout {target}"],
        changes=[RollBack(rollout.ref)] if stable else [],
        unsimulated=[] if stable else ["The snapshot does not hold the stable ReplicaSet."],
        risk="The Rollout stays Degraded until its template is put back or mended.",
        temporary=True,
    )


def _reverting(workload: Workload, previous: ReplicaSet) -> list[ObjectPatch]:
    template = replace(workload.spec.template, spec=previous.spec.template.spec)
    edits = edits_between(workload, replace(workload, spec=replace(workload.spec, template=template)))
    edits = [edit for edit in edits if _SHOWN.intersection(edit.path) and "volumes" not in edit.path]
    return [ObjectPatch(workload.ref, edits)] if any(edit.old != edit.new for edit in edits) else []
