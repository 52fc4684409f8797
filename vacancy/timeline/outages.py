"""Each workload's time in trouble, from its pods' conditions."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.problem import Problem
from vacancy.timeline.digest import Digest, Transition, WorkloadState
from vacancy.timeline.entry import When, stamp
from vacancy.timeline.interval import Interval

# From the worst to the mildest. "unstarted" never ran, and "stunted" lost nothing but could not grow.
# "waiting" serves in full but cannot start new pods; "held" has pods that cannot be evicted.
Harm = Literal["down", "short", "unstarted", "stunted", "waiting", "held"]
HARMS: tuple[Harm, ...] = ("down", "short", "unstarted", "stunted", "waiting", "held")
Ending = Literal["ready", "stopped", "gone", "worsened"]

# Pods on a failed node are unready for five minutes before their replacements are created.
EVICTION_DELAY = timedelta(minutes=10)
FROM_THE_START = timedelta(minutes=2)


class Outage(Struct, kw_only=True, omit_defaults=True, gc=False):
    workload: ObjectRef
    harm: Harm
    start: When
    dated: bool  # otherwise `start` is only when it was first seen
    wanted: int
    ready: int  # when first seen, as is `pending`
    pending: int
    fewest_ready: int
    most_pending: int
    missing: int = 0  # pods that it already lacked beforehand, which recovery does not wait for
    back: When | None = None  # when a workload that was down first had a ready pod again
    end: When | None = None
    ending: Ending = "ready"
    ready_after: int = 0
    evidence: list[Evidence] = []
    proof: list[Evidence] = []  # of its worst, and of its end


def begin(ref: ObjectRef, problem: Problem, interval: Interval, held: bool) -> Outage:
    state, before = interval.after.workloads.get(ref, WorkloadState()), interval.before.workloads.get(ref)
    start, facts = _start(ref, state, problem, interval)
    seen_before = before is not None and interval.before.knows("Pod", ref.namespace) and not before.unplaced
    return Outage(
        workload=ref,
        harm="held" if held and state.ready >= state.wanted else _harm(ref, state, before, start),
        start=start,
        dated=start != When(interval.end) or bool(facts),
        wanted=state.wanted,
        ready=state.ready,
        pending=state.unplaced,
        fewest_ready=state.ready,
        most_pending=state.unplaced,
        missing=max(0, before.wanted - before.ready) if before and seen_before and before.ready else 0,
        evidence=[_tally(ref, state, interval.end), *facts],
    )


def _start(
    ref: ObjectRef, state: WorkloadState, problem: Problem, interval: Interval
) -> tuple[When, list[Evidence]]:
    first, condition = state.waiting, "PodScheduled"
    if state.unready and (first is None or timedelta(0) < first.at - state.unready.at <= EVICTION_DELAY):
        first, condition = state.unready, "Ready"
    before = interval.before.workloads.get(ref)
    was_well = before is not None and not before.unplaced and before.ready >= before.wanted
    moment = first.at if first else problem.since
    if moment is None or (was_well and moment <= interval.start):
        return (interval.when() if interval.before.known else When(interval.end)), []
    facts = [condition_fact(ref, first, condition, False)] if first else []
    if before and (failure := _failure_under(before, moment, interval)):
        return When(failure[0]), [*facts, failure[1]]
    return When(min(moment, interval.end)), facts


def _failure_under(
    before: WorkloadState, noticed: datetime, interval: Interval
) -> tuple[datetime, Evidence] | None:
    """A pod stops serving when its node fails, not when it is replaced."""
    for name in interval.before.hosts_of(before):
        node = interval.after.nodes.get(name)
        failed = node.ready_changed if node and not node.ready else None
        if failed and interval.holds(failed) and timedelta(0) < noticed - failed <= EVICTION_DELAY:
            return failed, Evidence(
                ObjectRef.of("Node", name), "Ready condition", f"False since {stamp(failed)}"
            )
    return None


def _harm(ref: ObjectRef, state: WorkloadState, before: WorkloadState | None, start: When) -> Harm:
    if state.ready >= state.wanted:
        return "waiting" if state.wanted else "unstarted"
    is_new = state.created is not None and start.earliest - state.created <= FROM_THE_START
    was_smaller = before is not None and before.wanted <= state.ready
    if is_new or was_smaller or ref.kind in ("CronJob", "Job", "Pod"):
        return "stunted" if state.ready else "unstarted"
    # Without its controller or an earlier snapshot, nothing says that it ever ran.
    has_run = state.created is not None or (before is not None and before.ready > 0)
    return "short" if state.ready else "down" if has_run else "unstarted"


def follow(outage: Outage, interval: Interval, blocked: bool) -> Outage | None:
    """Bring an open outage up to date. Only pods that were seen can end it.

    If the workload has gone down altogether, that is a new outage, which is returned.
    """
    ref, state = outage.workload, interval.after.workloads.get(outage.workload)
    listed = interval.after.knows("Pod", ref.namespace)
    if state is None:
        if listed and not blocked:
            _finish(outage, "gone", interval.when(), [interval.departure(ref)])
        return None
    if outage.harm == "down" and state.ready and outage.back is None:
        outage.back = interval.when(state.first_ready.at if state.first_ready else None)
    if not blocked and _is_well(outage, state, interval.after):
        _recover(outage, state, interval)
    elif listed and state.wanted and not state.ready and (outage.fewest_ready or outage.back):
        return _worsen(outage, state, interval)
    elif listed and (state.ready < outage.fewest_ready or state.unplaced > outage.most_pending):
        outage.fewest_ready = min(outage.fewest_ready, state.ready)
        outage.most_pending = max(outage.most_pending, state.unplaced)
        outage.proof = [_tally(ref, state, interval.end)]
    return None


def _worsen(outage: Outage, state: WorkloadState, interval: Interval) -> Outage:
    when, tally = interval.when(), _tally(outage.workload, state, interval.end)
    down = replace(outage, harm="down", start=when, dated=True, back=None, evidence=[tally], proof=[])
    down.wanted, down.pending, down.most_pending = state.wanted, state.unplaced, state.unplaced
    down.ready = down.fewest_ready = 0
    _finish(outage, "worsened", when, [tally])
    return down


def _is_well(outage: Outage, state: WorkloadState, digest: Digest) -> bool:
    if outage.harm == "held" and not (digest.knows("Node") and digest.knows("PodDisruptionBudget")):
        return all(
            name in digest.nodes and not digest.nodes[name].cordoned for name in digest.hosts_of(state)
        )
    pods_seen = bool(state.hosts) or not state.wanted
    return (
        pods_seen
        and not state.unplaced
        and state.ready >= max(state.wanted - outage.missing, min(state.wanted, 1))
    )


def _recover(outage: Outage, state: WorkloadState, interval: Interval) -> None:
    last = state.last_ready if state.last_ready and interval.holds(state.last_ready.at) else None
    proof = [_tally(outage.workload, state, interval.end)]
    proof += [condition_fact(outage.workload, last, "Ready", True)] if last else []
    outage.ready_after = state.ready
    _finish(outage, "ready" if state.wanted else "stopped", interval.when(last.at if last else None), proof)


def _finish(outage: Outage, ending: Ending, end: When, proof: list[Evidence]) -> None:
    outage.ending, outage.end, outage.proof = ending, end, [*outage.proof, *proof]


def _tally(ref: ObjectRef, state: WorkloadState, at: datetime) -> Evidence:
    return Evidence(
        ref, f"pods at {stamp(at)}", f"{state.ready} of {state.wanted} ready, {state.unplaced} Pending"
    )


def condition_fact(ref: ObjectRef, transition: Transition, kind: str, status: bool) -> Evidence:
    pod = ObjectRef.of("Pod", transition.pod, ref.namespace)
    return Evidence(pod, f"{kind} condition", f"{status} since {stamp(transition.at)}")
