"""Events, with repeats collapsed."""

import re
from collections.abc import Container

from vacancy.cluster.events import Event
from vacancy.cluster.snapshot import Snapshot
from vacancy.timeline.digest import Signal
from vacancy.timeline.workloads import Census

MOST_SIGNALS, LONGEST_MESSAGE = 400, 400

# Normal events that say when something was done. They date a difference, and get no row of their own.
DATING = frozenset(
    {
        "ScalingReplicaSet",
        "RemovingNode",
        "DeletingNode",
        "NodeNotSchedulable",
        "NodeSchedulable",
        "NodeNotReady",
    }
)
AUTOSCALING = frozenset(
    """
    TriggeredScaleUp NotTriggerScaleUp ScaledUpGroup FailedToScaleUpGroup ScaleUpTimedOut FailedScaleUp
    ScaleDown MaxNodesTotalReached Nominated NoCompatibleInstanceTypes InsufficientCapacityError
    DisruptionTerminating
    """.split()  # noqa: SIM905
)
_TELLING = DATING | AUTOSCALING | {"Preempted", "Evicted", "SuccessfulRescale"}
_PREEMPTION = re.compile(r" (?:no new claims to deallocate, )?preemption: .*")
# Counts and generated names differ between repeats of one message.
_VARYING = re.compile(r"\S*\d\S*|\S+-[a-z]{5}\b\S*")


def signals(snapshot: Snapshot, census: Census, urgent: Container[str]) -> list[Signal]:
    found: dict[str, Signal] = {}
    for event in snapshot.all(Event):
        if (event.type == "Warning" or event.reason in _TELLING) and (signal := _signal(event, census)):
            key = f"{signal.subject} {signal.reason} {wording(signal)}"
            found[key] = _joined(found[key], signal) if key in found else signal
    ranked = sorted(found.values(), key=lambda signal: (signal.subject in urgent, signal.last), reverse=True)
    return ranked[:MOST_SIGNALS]


def wording(signal: Signal) -> str:
    """What repeats of a message have in common."""
    return signal.message if signal.reason in DATING else _VARYING.sub("", signal.message)


def _signal(event: Event, census: Census) -> Signal | None:
    if not (event.first_seen and event.last_seen):
        return None
    message = event.message.removeprefix("(combined from similar events): ")
    message = _PREEMPTION.sub("", message)
    return Signal(
        subject=census.workload_behind(event.about),
        reason=event.reason,
        message=message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…",
        first=event.first_seen,
        last=event.last_seen,
        times=event.times,
    )


def _joined(kept: Signal, repeat: Signal) -> Signal:
    earliest = min(kept, repeat, key=lambda signal: signal.first)
    earliest.last, earliest.times = max(kept.last, repeat.last), kept.times + repeat.times
    return earliest
