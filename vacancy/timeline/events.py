"""Events, with repeats collapsed."""

import re
from collections.abc import Container

from vacancy.cluster.events import Event
from vacancy.cluster.snapshot import Snapshot
from vacancy.timeline.changes import DEPARTURES
from vacancy.timeline.digest import EventGroup
from vacancy.timeline.workloads import WorkloadIndex

MOST_SERIES, LONGEST_MESSAGE = 400, 400

# Normal events that say when something was done. They date a difference, and get no row of their own.
DATING = frozenset(
    {
        "ScalingReplicaSet",
        "SuccessfulRescale",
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
_TELLING = DATING | AUTOSCALING | {"Preempted", "Evicted", *DEPARTURES}
_PREEMPTION = re.compile(r" (?:no new claims to deallocate, )?preemption: .*")
# Counts and generated names differ between repeats of one message.
_VARYING = re.compile(r"\S*\d\S*|\S+-[a-z]{5}\b\S*")


def event_groups(snapshot: Snapshot, index: WorkloadIndex, urgent: Container[str]) -> list[EventGroup]:
    found: dict[str, EventGroup] = {}
    for event in snapshot.all(Event):
        if (event.type == "Warning" or event.reason in _TELLING) and (series := _series(event, index)):
            key = f"{series.subject} {series.reason} {wording(series)}"
            found[key] = _joined(found[key], series) if key in found else series
    ranked = sorted(found.values(), key=lambda series: (series.subject in urgent, series.last), reverse=True)
    return ranked[:MOST_SERIES]


def wording(series: EventGroup) -> str:
    """What repeats of a message have in common."""
    return series.message if series.reason in DATING else _VARYING.sub("", series.message)


def _series(event: Event, index: WorkloadIndex) -> EventGroup | None:
    if not (event.first_seen and event.last_seen):
        return None
    message = event.message.removeprefix("(combined from similar events): ")
    message = _PREEMPTION.sub("", message)
    return EventGroup(
        subject=index.workload_behind(event),
        reason=event.reason,
        message=message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…",
        first=event.first_seen,
        last=event.last_seen,
        times=event.times,
        scaler=event.about if event.reason == "SuccessfulRescale" else None,
    )


def _joined(kept: EventGroup, repeat: EventGroup) -> EventGroup:
    earliest = min(kept, repeat, key=lambda series: series.first)
    earliest.last, earliest.times = max(kept.last, repeat.last), kept.times + repeat.times
    return earliest
