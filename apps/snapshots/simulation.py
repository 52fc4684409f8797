"""A what-if: the changes that a URL names, and the job that simulates them."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from apps.clusters.jobs import job_start, question
from apps.clusters.loaded import cluster_of
from apps.clusters.models import Snapshot
from apps.jobs.models import Job
from apps.snapshots.focus import index_in
from vacancy.capacity.growth import simulate_growing
from vacancy.cluster import serial
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.shapes import alike, shape_of
from vacancy.review.report import Report
from vacancy.review.wells.packing import MOST_SHAPES, pack
from vacancy.simulate.changes import AnyChange
from vacancy.simulate.describe import describe
from vacancy.simulate.options import parse_change
from vacancy.simulate.whatif import WhatIf

MOST_STEPS = 30
MOST_KEPT = 40  # of one snapshot; an older link is simulated again


class Step(Struct):
    """One `change` of the URL."""

    text: str
    words: str
    changes: list[AnyChange]
    unsimulated: list[str] = []
    commands: list[str] = []


class Waiting(Struct):
    """A shape that is Pending afterwards."""

    workload: ObjectRef
    pods: int
    message: str


class Simulation(Struct):
    result: WhatIf
    waiting: list[Waiting]  # in the order of the stored shapes


def step_of(text: str, report: Report) -> Step:
    """`KIND:TARGET=VALUE`, or one of the report's own fixes as `remedy:0` or `rejected:0`."""
    kind, _, rest = text.partition(":")
    remedies = {"remedy": report.remedies, "rejected": report.rejected_remedies}.get(kind)
    if remedies is None:
        change = parse_change(kind, rest)
        return Step(text, describe(change), [change])
    if (index := index_in(rest, len(remedies))) is None:
        raise InvalidInput(
            "This report has no such fix. It may have been computed again since the link was made."
        )
    fix = remedies[index]
    return Step(text, fix.summary, fix.changes, fix.unsimulated, fix.commands if kind == "remedy" else [])


def simulation_start(snapshot: Snapshot, steps: list[Step]) -> Job:
    if snapshot.nodes is None:
        raise InvalidInput("This snapshot has no nodes, so nothing can be simulated.")
    if len(steps) > MOST_STEPS:
        raise InvalidInput(f"A what-if takes at most {MOST_STEPS} changes.")
    changes = [change for step in steps for change in step.changes]
    job = job_start(snapshot, run_simulation, serial.to_json(changes).decode())
    others = snapshot.jobs.filter(function=job.function).exclude(pk=job.pk)
    if stale := list(others.order_by("-queued_at").values_list("pk", flat=True)[MOST_KEPT - 1 :]):
        others.filter(pk__in=stale).delete()
    return job


@question
def run_simulation(
    snapshot: Snapshot, argument: str, progress: Callable[[str], None]
) -> Mapping[str, object]:
    changes = serial.from_json(argument, list[AnyChange])
    progress("Simulating")
    before = cluster_of(snapshot)
    world, result = simulate_growing(before, changes)
    after = world.cluster
    shapes = [shape_of(pods, after) for pods in alike(after.waiting())[:MOST_SHAPES]]
    waiting = [
        Waiting(each.workload, len(each.pods), result.final.pending[each.pods[0].key]) for each in shapes
    ]
    return {"simulation": Simulation(result, waiting), **pack(after, shapes, before)}
