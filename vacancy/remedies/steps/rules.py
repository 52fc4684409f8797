"""Steps that relax the rules by which a pod chooses its node."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from vacancy.cluster.placement import PREFERRED, REQUIRED, PreferredPods
from vacancy.cluster.pod import DEFAULT_SCHEDULER
from vacancy.cluster.selectors import Taint, Toleration
from vacancy.cluster.workloads import Deployment
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.pod_affinity import AffinityUnmet, AntiAffinity, RepelledByOthers
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import MissingTopologyKey, SpreadSkew
from vacancy.fit.filters.taints import UntoleratedTaint
from vacancy.fit.profile import passing
from vacancy.fit.rejection import Rejection
from vacancy.remedies.case import Stuck
from vacancy.remedies.manifest import Edit, Manifest, patch_command, pointer
from vacancy.remedies.step import Step
from vacancy.simulate import changes as c
from vacancy.simulate.describe import describe
from vacancy.simulate.edits import edited
from vacancy.simulate.nodes import transient

R = TypeVar("R", bound=Rejection)
_RELAXABLE = (SelectorMismatch, AffinityUnmet, AntiAffinity, RepelledByOthers, MissingTopologyKey, SpreadSkew)
# Nodes that are not for ordinary pods, or that are not ready for them yet.
_RESERVED = ("node-role.kubernetes.io/", "node.kubernetes.io/", "node.cloudprovider.", "CriticalAddonsOnly")
# A pod that selects these cannot run elsewhere.
_PLATFORM = ("kubernetes.io/arch", "kubernetes.io/os", "beta.kubernetes.io/arch", "beta.kubernetes.io/os")


def tolerate(stuck: Stuck) -> Step | None:
    manifest, blockers = _obstacles(stuck, UntoleratedTaint)
    if not (manifest and blockers):
        return None
    taints = [blocker.taint for blocker in blockers]
    added = [Toleration(t.key, "Equal" if t.value else "Exists", t.value, t.effect) for t in taints]
    changes = [c.Tolerate(stuck.workload, toleration) for toleration in added]
    old = manifest.spec.tolerations
    summary = f"Let {manifest.item.name} tolerate {' and '.join(map(str, taints))}"
    risk = "Someone tainted those nodes to keep them for other work."
    return manifest.step(
        "tolerate", 6, summary, changes, [Edit("/tolerations", old or None, [*old, *added])], risk
    )


def widen_selector(stuck: Stuck) -> Step | None:
    manifest, blockers = _obstacles(stuck, SelectorMismatch)
    if not (manifest and blockers and blockers[0].alternatives):
        return None
    node = _closest(stuck, blockers)
    unmet = (
        {each.requirement.key for each in clauses if not each.nodes[node]}
        for clauses in blockers[0].alternatives
    )
    keys = min(unmet, key=len)
    if not keys.isdisjoint(_PLATFORM):
        return None
    change = c.SetSelector(stuck.workload, dict.fromkeys(sorted(keys)))
    old, new = manifest.spec, edited(manifest.spec, change)
    edits = [
        Edit("/nodeSelector", old.node_selector or None, new.node_selector or None),
        Edit(
            pointer("affinity", "nodeAffinity", REQUIRED),
            old.affinity.node_affinity.required,
            new.affinity.node_affinity.required,
        ),
    ]
    if not (edits := [edit for edit in edits if edit.old != edit.new]):
        return None
    risk = "The pods may then run on nodes that lack whatever that label stood for."
    return manifest.step("widen-selector", 5, describe(change), [change], edits, risk)


def relax_spread(stuck: Stuck) -> Step | None:
    manifest, skewed = _obstacles(stuck, SpreadSkew)
    unlabelled = _obstacles(stuck, MissingTopologyKey)[1]
    keys = {each.constraint.topology_key for each in skewed} | {
        each.constraint.topology_key for each in unlabelled
    }
    for index, constraint in enumerate(manifest.spec.topology_spread_constraints if manifest else ()):
        if manifest and constraint.hard and constraint.topology_key in keys:
            path = pointer("topologySpreadConstraints", index)
            edits = [
                Edit(f"{path}/topologyKey", constraint.topology_key, constraint.topology_key),
                Edit(f"{path}/whenUnsatisfiable", constraint.when_unsatisfiable, "ScheduleAnyway"),
                *(
                    [Edit(f"{path}/minDomains", constraint.min_domains, None)]
                    if constraint.min_domains
                    else []
                ),
            ]
            change = c.SetSpread(stuck.workload, constraint.topology_key)
            risk = "Replicas may bunch up, so that one failure takes more of them."
            return manifest.step("relax-spread", 5, describe(change), [change], edits, risk)
    return None


def relax_anti_affinity(stuck: Stuck) -> Step | None:
    risk = "Replicas may share a node or a zone, and fail together."
    step = _relax_affinity(stuck, risk, anti=True) if _obstacles(stuck, AntiAffinity)[1] else None
    deployment = stuck.cluster.snapshot.find(stuck.workload)
    rolling = isinstance(deployment, Deployment) and deployment.spec.strategy.type != "Recreate"
    if step and rolling and any(isinstance(each, RepelledByOthers) for each in stuck.verdict.rejections):
        # Seen on 1.34: a pod refused for another's anti-affinity is not requeued when that one goes.
        step.unsimulated.append(
            "The scheduler can take five minutes to retry the new pods once an old one has gone."
        )
    return step


def free_the_rollout(stuck: Stuck) -> Step | None:
    """Old pods keep their anti-affinity, so one more must go before any new one can land."""
    world, deployment = stuck.trial.world, stuck.cluster.snapshot.find(stuck.workload)
    controller = world.controllers.get(stuck.workload)
    repelled = any(isinstance(each, RepelledByOthers) for each in stuck.verdict.rejections)
    if not (
        isinstance(deployment, Deployment)
        and controller
        and controller.edited
        and controller.old
        and repelled
    ):
        return None
    change = c.SetUnavailable(deployment.ref, deployment.wanted - deployment.ready + 1)
    old = deployment.spec.strategy.rolling_update.max_unavailable
    edit = Edit("/spec/strategy/rollingUpdate/maxUnavailable", old, change.pods)
    return Step(
        kind="free-rollout",
        aim="root",
        rank=5,
        summary=describe(change),
        changes=[change],
        commands=[patch_command(deployment, [edit])],
        undo=[patch_command(deployment, [edit.reversed()])],
        risk="One running pod stops before its replacement starts. Put maxUnavailable back afterwards.",
        temporary=True,
    )


def relax_affinity(stuck: Stuck) -> Step | None:
    risk = "The pods may run far from those that they were meant to be near."
    return _relax_affinity(stuck, risk, anti=False) if _obstacles(stuck, AffinityUnmet)[1] else None


def _relax_affinity(stuck: Stuck, risk: str, *, anti: bool) -> Step | None:
    if not (manifest := Manifest.of(stuck.workload, stuck.case.shop.cluster)):
        return None
    affinity = manifest.spec.affinity
    rules, field = (
        (affinity.pod_anti_affinity, "podAntiAffinity") if anti else (affinity.pod_affinity, "podAffinity")
    )
    preferred = [*rules.preferred, *(PreferredPods(100, term) for term in rules.required)]
    edits = [
        Edit(pointer("affinity", field, REQUIRED), rules.required, None),
        Edit(pointer("affinity", field, PREFERRED), rules.preferred or None, preferred),
    ]
    change = c.RelaxAffinity(stuck.workload, anti)
    return (
        manifest.step("relax-affinity", 5, describe(change), [change], edits, risk)
        if rules.required
        else None
    )


def use_default_scheduler(stuck: Stuck) -> Step | None:
    manifest = Manifest.of(stuck.workload, stuck.case.shop.cluster)
    if not (manifest and stuck.verdict.held == "other-scheduler" and "scheduler-missing" in stuck.case.codes):
        return None
    change, name = c.UseDefaultScheduler(stuck.workload), manifest.spec.scheduler_name
    risk = f"Whatever {name} would have done, such as starting pods as a gang, is lost."
    edits = [Edit("/schedulerName", name, DEFAULT_SCHEDULER)]
    return manifest.step("default-scheduler", 3, describe(change), [change], edits, risk, "restore")


def tolerable(taint: Taint) -> bool:
    return not (transient(taint) or taint.key.startswith(_RESERVED) or "not-ready" in taint.key)


def _obstacles(stuck: Stuck, kind: type[R]) -> tuple[Manifest | None, list[R]]:
    """The blockers of one kind on the node that is closest to taking the pod.

    They must be a cause of the problem, or have come to light through an earlier step.
    """
    controller = stuck.trial.world.controllers.get(stuck.workload)
    later = bool(controller and controller.edited) or len(stuck.cluster.nodes) > len(
        stuck.case.shop.cluster.nodes
    )
    blockers = [
        each
        for each in stuck.verdict.rejections
        if isinstance(each, kind) and (each.code in stuck.case.codes or later)
    ]
    node = _closest(stuck, blockers) if blockers else -1
    here = [each for each in blockers if node >= 0 and each.nodes[node]]
    return Manifest.of(stuck.workload, stuck.case.shop.cluster), here


def _closest(stuck: Stuck, blockers: Sequence[Rejection]) -> int:
    """Of the nodes that these refuse, the one with the least in the way; -1 if all are out of reach."""
    verdict = stuck.verdict
    cost = np.zeros(len(verdict.present))
    reachable = verdict.present & ~passing(blockers, verdict.present)
    for each in verdict.rejections:
        cost += each.nodes
        if isinstance(each, Insufficient):
            reachable &= each.allocatable >= each.needs
        elif isinstance(each, SelectorMismatch) and each.alternatives:
            unmet = [np.sum([~clause.nodes for clause in clauses], axis=0) for clauses in each.alternatives]
            cost += np.min(unmet, axis=0) / 100
        elif not (
            isinstance(each, _RELAXABLE) or (isinstance(each, UntoleratedTaint) and tolerable(each.taint))
        ):
            reachable &= ~each.nodes
    return int(np.where(reachable, cost, np.inf).argmin()) if reachable.any() else -1
