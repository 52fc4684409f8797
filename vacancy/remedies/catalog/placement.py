"""Fixes that relax the rules by which a pod chooses its node."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from vacancy.causes.families.affinity import PodAffinityUnmet, PodAntiAffinityUnmet
from vacancy.causes.families.nodes import TaintNotTolerated
from vacancy.causes.families.schedulers import SchedulerMissing
from vacancy.causes.families.selector import NodeSelectorUnmet
from vacancy.causes.families.spread import TopologySpreadUnmet
from vacancy.cluster.quantity import amount
from vacancy.cluster.selectors import Toleration
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import Deployment
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.pod_affinity import AffinityUnmet, AntiAffinity, RepelledByOthers
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import MissingTopologyKey, SpreadSkew
from vacancy.fit.filters.taints import UntoleratedTaint
from vacancy.fit.profile import passing
from vacancy.fit.rejection import Rejection
from vacancy.fixes.fix import Fix
from vacancy.remedies.catalog.taints import PLATFORM_LABELS, names_hardware, tolerable, uses_devices
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.simulate import changes as c
from vacancy.simulate.describe import describe
from vacancy.simulate.edits import pod_spec

R = TypeVar("R", bound=Rejection)
_RELAXABLE = (SelectorMismatch, AffinityUnmet, AntiAffinity, RepelledByOthers, MissingTopologyKey, SpreadSkew)
_LOOK_ALIKE = ("zone", "region", "instance", "hostname", "accelerator", "gpu")


@fix_for_pods(TaintNotTolerated)
def tolerate(pending: PendingPods) -> Fix | None:
    taints = [blocker.taint for blocker in _obstacles(pending, UntoleratedTaint)]
    added = [Toleration(t.key, "Equal" if t.value else "Exists", t.value, t.effect) for t in taints]
    fix = Fix(
        kind="tolerate",
        rank=6,
        summary=f"Let {pending.workload.name} tolerate {' and '.join(map(str, taints))}",
        changes=[c.Tolerate(pending.workload, toleration) for toleration in added],
        risk="Someone tainted those nodes to keep them for other work.",
    )
    return pending.patched(fix)


@fix_for_pods(NodeSelectorUnmet)
def widen_selector(pending: PendingPods) -> Fix | None:
    blockers = _obstacles(pending, SelectorMismatch)
    if not (blockers and blockers[0].alternatives):
        return None
    node = _closest(pending, blockers)
    unmet = (
        {each.requirement.key for each in clauses if not each.nodes[node]}
        for clauses in blockers[0].alternatives
    )
    keys = min(unmet, key=len)
    if not keys.isdisjoint(PLATFORM_LABELS):
        return None
    risk = "The pods may then run on nodes that lack whatever that label stood for."
    labels = {key: _likely_value(key, pending) for key in sorted(keys)}
    if all(labels.values()):
        risk = "Confirm that these are the nodes meant."
    fix = _relaxation("widen-selector", c.SetSelector(pending.workload, labels), risk)
    asked = (each.requirement for clauses in blockers[0].alternatives for each in clauses)
    dropped = [each for each in asked if each.key in keys and not labels[each.key]]
    on_devices = uses_devices(pending.pod, pending.verdict.requests)
    if doubted := sorted({r.key for r in dropped if on_devices or names_hardware(r.key, *r.values)}):
        fix.unsimulated = [f"The program may need the hardware or system that {listed(doubted)} selects."]
    return pending.patched(fix)


def _likely_value(key: str, pending: PendingPods) -> str | None:
    """The label that a misspelt or renumbered one stands for. Zones and types all look alike."""
    written, values = (
        (pending.pod.spec.node_selector or {}).get(key),
        pending.cluster.nodes.column(key).values,
    )
    if not written or written in values or any(word in key for word in _LOOK_ALIKE):
        return None
    close = get_close_matches(written, values[:200], 2, 0.8)
    return close[0] if len(close) == 1 else None


@fix_for_pods(TopologySpreadUnmet)
def relax_spread(pending: PendingPods) -> Fix | None:
    blockers: list[SpreadSkew | MissingTopologyKey] = [
        *_obstacles(pending, SpreadSkew),
        *_obstacles(pending, MissingTopologyKey),
    ]
    if not (blockers and pending.editable):
        return None
    key = blockers[0].constraint.topology_key
    if not any(
        each.hard and each.topology_key == key
        for each in pod_spec(pending.editable).topology_spread_constraints
    ):
        return None
    risk = "Replicas may bunch up, so that one failure takes more of them."
    return pending.patched(_relaxation("relax-spread", c.SetSpread(pending.workload, key), risk))


@fix_for_pods(PodAntiAffinityUnmet)
def relax_anti_affinity(pending: PendingPods) -> Fix | None:
    if not _obstacles(pending, AntiAffinity):
        return None
    risk = "Replicas may share a node or a zone, and fail together."
    fix = _relaxation("relax-affinity", c.RelaxAffinity(pending.workload), risk)
    rolling = isinstance(pending.editable, Deployment) and pending.editable.spec.strategy.type != "Recreate"
    if rolling and _repelled(pending):
        # Seen on 1.34: a pod refused for another's anti-affinity is not requeued when that one goes.
        fix.unsimulated = [
            "The scheduler can take five minutes to retry the new pods once an old one has gone."
        ]
    return pending.patched(fix)


@fix_for_pods(PodAntiAffinityUnmet)
def free_the_rollout(pending: PendingPods) -> Fix | None:
    """Old pods keep their anti-affinity, so one more must go before any new one can land."""
    deployment, controller = pending.editable, pending.trial.world.controllers.get(pending.workload)
    rolling_out = controller and controller.edited and controller.old
    if not (isinstance(deployment, Deployment) and rolling_out and _repelled(pending)):
        return None
    change = c.SetUnavailable(deployment.ref, deployment.wanted - deployment.ready + 1)
    risk = "One running pod stops before its replacement starts. Put maxUnavailable back afterwards."
    return pending.patched(replace(_relaxation("free-rollout", change, risk), temporary=True))


@fix_for_pods(PodAffinityUnmet)
def relax_affinity(pending: PendingPods) -> Fix | None:
    risk = "The pods may run far from those that they were meant to be near."
    fix = _relaxation("relax-affinity", c.RelaxAffinity(pending.workload, anti=False), risk)
    return pending.patched(fix) if _obstacles(pending, AffinityUnmet) else None


@fix_for_pods(SchedulerMissing)
def use_default_scheduler(pending: PendingPods) -> Fix | None:
    if not (pending.verdict.held == "other-scheduler" and pending.search.has(SchedulerMissing)):
        return None
    name = pending.pod.spec.scheduler_name
    risk = f"Whatever {name} would have done, such as starting pods as a gang, is lost."
    fix = _relaxation("default-scheduler", c.UseDefaultScheduler(pending.workload), risk)
    return pending.patched(replace(fix, aim="restore", rank=3))


def _relaxation(kind: str, change: c.AnyChange, risk: str) -> Fix:
    return Fix(kind=kind, rank=5, summary=describe(change), changes=[change], risk=risk)


def _repelled(pending: PendingPods) -> bool:
    return any(isinstance(each, RepelledByOthers) for each in pending.verdict.rejections)


def _obstacles(pending: PendingPods, kind: type[R]) -> list[R]:
    """The blockers of one kind on the node that is closest to taking the pod.

    They must be a cause of the problem, or have come to light through an earlier fix.
    """
    controller = pending.trial.world.controllers.get(pending.workload)
    later = bool(controller and controller.edited) or len(pending.cluster.nodes) > len(
        pending.search.context.cluster.nodes
    )
    blockers = [
        each
        for each in pending.verdict.rejections
        if isinstance(each, kind) and (each.code in pending.search.codes or later)
    ]
    node = _closest(pending, blockers) if blockers else -1
    return [each for each in blockers if node >= 0 and each.nodes[node]]


def _closest(pending: PendingPods, blockers: Sequence[Rejection]) -> int:
    """Of the nodes that these refuse, the one with the least in the way; -1 if all are out of reach."""
    verdict = pending.verdict
    cost = np.zeros(len(verdict.present))
    reachable = verdict.present & ~passing(blockers, verdict.present) & _same_platform(pending)
    for each in verdict.rejections:
        cost += each.nodes
        if isinstance(each, Insufficient):
            reachable &= each.allocatable >= each.needs
        elif isinstance(each, SelectorMismatch) and each.alternatives:
            unmet = [np.sum([~clause.nodes for clause in clauses], axis=0) for clauses in each.alternatives]
            cost += np.min(unmet, axis=0) / 100
        elif not _relaxable(each, pending):
            reachable &= ~each.nodes
    return int(np.where(reachable, cost, np.inf).argmin()) if reachable.any() else -1


def _relaxable(rejection: Rejection, pending: PendingPods) -> bool:
    if not isinstance(rejection, UntoleratedTaint):
        return isinstance(rejection, _RELAXABLE)
    pod, requests = pending.pod, pending.verdict.requests
    # Whatever such a taint is called, it keeps a GPU node for pods that use its GPUs.
    first = pending.cluster.nodes.items[int(rejection.nodes.argmax())]
    has_gpus = any("gpu" in name and amount(name, size) for name, size in first.status.allocatable.items())
    return tolerable(rejection.taint, pod, requests, pending.cluster.snapshot) and (
        uses_devices(pod, requests) or not has_gpus
    )


def _same_platform(pending: PendingPods) -> Mask:
    """Nodes of the system and architecture that the pod selects, or else that most nodes have."""
    nodes, selector = pending.cluster.nodes, pending.pod.spec.node_selector or {}
    same = nodes.present.copy()
    for label in PLATFORM_LABELS[:2]:
        column = nodes.column(label)
        if label not in selector and len(column.values) > 1:
            usual = column.code_of.get("linux", np.bincount(column.codes[column.present]).argmax())
            same &= (column.codes == usual) | ~column.present
    return same
