"""Any two snapshots of a cluster, side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from vacancy.cluster.quantity import CPU, MEMORY, figure, resource_name
from vacancy.findings.finding import Finding
from vacancy.review.report import Report
from vacancy.timeline.changes import ReadinessChange
from vacancy.timeline.compare import compare
from vacancy.timeline.digest import Observation
from vacancy.timeline.entry import Entry
from vacancy.timeline.faults import cause_key
from vacancy.timeline.interval import Interval

UNKNOWN = "unknown"


class Contrast(NamedTuple):
    figures: list[tuple[str, str, str]]  # a name, then the earlier and the later value
    appeared: list[Finding]  # causes and risks
    cleared: list[Finding]
    changes: list[Entry]


def contrast(before: Observation, after: Observation) -> Contrast:
    was, now = dict(_figures(before.report)), dict(_figures(after.report))
    old, new = (
        {cause_key(c): c for c in (*each.report.risks, *each.report.causes)} for each in (before, after)
    )
    interval = Interval(before.digest, after.digest, before.at, after.at)
    changes = [*compare(interval), *_readiness(interval)]
    return Contrast(
        figures=[(name, was.get(name, UNKNOWN), now.get(name, UNKNOWN)) for name in was | now],
        appeared=[cause for key, cause in new.items() if key not in old],
        cleared=[cause for key, cause in old.items() if key not in new],
        changes=sorted(changes, key=lambda entry: (entry.lane == "workloads", entry.when.at)),
    )


def _readiness(interval: Interval) -> Iterator[Entry]:
    """Workloads that lack more or fewer of their pods than they did."""
    for ref, new in interval.after.workloads.items():
        old = interval.before.workloads.get(ref)
        if not old or max(0, old.wanted - old.ready) == max(0, new.wanted - new.ready):
            continue
        if all(side.knows("Pod", ref.namespace) for side in (interval.before, interval.after)):
            was, now = (old.ready, old.wanted), (new.ready, new.wanted)
            yield ReadinessChange(when=interval.when(), objects=[ref], before=was, after=now)


def _figures(report: Report) -> Iterator[tuple[str, str]]:
    totals = report.cluster
    pending = sum(len(shape.pods) for shape in report.shapes)
    counts = {
        "Nodes": totals.nodes,
        "Pods": totals.pods,
        "Pods with no node": pending if pending or report.sees_waiting_pods else None,
        "Problems": len(report.problems) if report.problems or report.sees_waiting_pods else None,
    }
    yield from ((name, UNKNOWN if number is None else f"{number:,}") for name, number in counts.items())
    for resource in (name for name in (CPU, MEMORY) if name in totals.resources):
        for part in ("allocatable", "requested", "used"):
            amount = getattr(totals.resources[resource], part)
            yield (
                f"{part.capitalize()} {resource_name(resource)}",
                UNKNOWN if amount is None else figure(resource, amount),
            )
