"""Why one pod is unplaced: its findings, the most telling first."""

from collections.abc import Iterator, Sequence

import numpy as np

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker, closes
from vacancy.causes.families import (
    claims,
    fargate,
    held,
    reported,
    room,
    selector,
    size,
    terminating,
    typos,
    volumes,
)
from vacancy.causes.families.affinity import PodAffinityUnmet
from vacancy.causes.families.device_claims import DeviceClaimElsewhere
from vacancy.causes.families.nodes import TaintNotTolerated
from vacancy.causes.families.outlined import rank_of
from vacancy.causes.families.preemption import with_preemption
from vacancy.causes.families.spread import TopologySpreadUnmet
from vacancy.causes.pending_pod import PendingPod
from vacancy.findings.finding import Finding
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.volume_binding import NoStorageCapacity, NoVolume, VolumeElsewhere

# Rules that send a pod to certain nodes. What blocks those nodes is the deeper cause.
_STEERING = (TopologySpreadUnmet.code, PodAffinityUnmet.code, DeviceClaimElsewhere.code)


def explain(pending: PendingPod) -> list[Finding]:
    if pending.verdict.held == "deleting":
        return [held.deleting(pending)]
    if fargate.awaited(pending):
        return [fargate.explain(pending)]
    found = _simulated(pending)
    found += rules.unplaced.run(pending, found)
    holds = rules.held.run(pending, found)
    if not (pending.fully_known or holds):
        found += _only_reported(pending, found)
    found = holds + found or [held.fits(pending) if pending.fits else held.unexplained(pending)]
    _look_behind(pending, found)
    return found


def _look_behind(pending: PendingPod, found: Sequence[Finding]) -> None:
    """Once for each code. Where two findings of a chain share one, the deeper is the blocker itself."""
    blockers = {each.code: each for top in reversed(found) for each in top.walk() if not each.cause.restates}
    for blocker in blockers.values():
        blocker.links[:0] = rules.behind(blocker.cause).run(pending, blocker)


def _only_reported(pending: PendingPod, found: Sequence[Finding]) -> list[Finding]:
    """What the scheduler saw and the simulation could not. Blockers that it judged unimportant stay out."""
    seen = {each.code for finding in found for each in finding.walk()}
    seen |= {rejection.code for rejection in pending.verdict.rejections} if found else set()
    # The scheduler calls a claim unbound when its class is missing.
    seen |= {claims.ClaimUnbound.code} if claims.StorageClassMissing.code in seen else set()
    # Newer releases do not name the taint, which may be the cordon or the failure that is already known.
    seen |= {TaintNotTolerated.code} if any(map(closes, pending.verdict.rejections)) else set()
    return [finding for finding in reported.from_message(pending) if finding.code not in seen]


def _simulated(pending: PendingPod) -> list[Finding]:
    blockers, whole = pending.blockers, pending.state.sees_all_nodes
    found = [claims.refused(pending, refusal) for refusal in blockers.claims[:3]]
    if not pending.cluster.nodes.present.any():
        return found + ([room.no_nodes(pending)] if whole else [])
    if not whole and pending.recorded:
        return found
    if blockers.dead_ends:
        found += [cause for dead_end in blockers.dead_ends[:3] for cause in _dead_end(pending, dead_end)]
        found += size.not_offered(pending, blockers.shortages)
        found += (slip for each in blockers.shortages for slip in typos.oversized(pending, each.resource, 0))
    elif blockers.on_nodes:
        on_nodes = _on_nodes(pending, blockers.on_nodes)
        terminating.add_to(pending, on_nodes)
        found += _within_volumes(pending, [with_preemption(pending, on_nodes[0]), *on_nodes[1:]])
    assumption = "The nodes that were not collected are no better."
    return found if whole else [each.assuming(assumption) for each in found]


def _dead_end(pending: PendingPod, dead_end: Blocker) -> Iterator[Finding]:
    rule, scope = dead_end
    elsewhere = [each for each in pending.blockers.scoping if isinstance(each, VolumeElsewhere)]
    if isinstance(rule, VolumeElsewhere):
        yield volumes.zone(pending, rule, "other-volume")
    elif isinstance(rule, NoVolume | NoStorageCapacity):
        yield claims.no_volume(pending, rule)
    elif isinstance(rule, SelectorMismatch):
        unmet = selector.unmet(pending, rule, scope)
        jointly = elsewhere and (pending.cluster.nodes.present & ~rule.nodes).any()
        yield volumes.zone(pending, elsewhere[0], "selector").explained_by(unmet) if jointly else unmet


def _within_volumes(pending: PendingPod, found: list[Finding]) -> list[Finding]:
    """A volume is a cause if it keeps the pod from any node that its selector allows."""
    allowed = pending.cluster.nodes.present
    for rule in pending.blockers.scoping:
        allowed = allowed & ~rule.nodes if isinstance(rule, SelectorMismatch) else allowed
    for rule in pending.blockers.scoping:
        if isinstance(rule, VolumeElsewhere) and (rule.nodes & allowed).any():
            return [volumes.zone(pending, rule, "blocked").explained_by(*found)]
    return found


def _on_nodes(pending: PendingPod, mattering: Sequence[Blocker]) -> list[Finding]:
    """What stands in the pod's way on the nodes that it may use."""
    steering = [each for each in mattering if each.rejection.code in _STEERING]
    allowed = pending.blockers.scope & ~np.logical_or.reduce([each.rejection.nodes for each in steering])
    if not steering or not allowed.any():
        return _by_code(pending, mattering)
    first, *others = _by_code(pending, steering)
    there = [each for each in pending.blockers.within(allowed) if each.rejection.code not in _STEERING]
    return [first.explained_by(*_by_code(pending, there)), *others]


def _by_code(pending: PendingPod, blockers: Sequence[Blocker]) -> list[Finding]:
    groups: dict[str, list[Blocker]] = {}
    for blocker in blockers:
        groups.setdefault(blocker.rejection.code, []).append(blocker)
    return [
        finding
        for code in sorted(groups, key=rank_of)
        for finding in rules.rejection_rules(code).run(pending, groups[code])
        or [reported.from_rejection(pending, groups[code][0])]
    ]
