"""Where the parts of the node views are kept: among a job's results."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from apps.clusters.jobs import job_start, question
from apps.clusters.loaded import cluster_of
from apps.clusters.models import Snapshot
from apps.jobs.models import Job, Outdated
from vacancy.cluster.pod import Pod
from vacancy.fit.shapes import shape_of
from vacancy.review.analysis import Analysis
from vacancy.review.codecs import BINARY
from vacancy.review.wells.packing import MOST_SHAPES, judgement, pack
from vacancy.review.wells.parts import judgement_name


class StoredParts:
    """A snapshot's parts, under those of a job that changed or added some."""

    def __init__(self, snapshot: Snapshot, job: Job | None) -> None:
        self._snapshot, self._job = snapshot, job

    def __getitem__(self, name: str) -> bytes:
        if self._job:
            with suppress(Outdated):
                return self._job.result(name, bytes)
        return self._snapshot.result(name, bytes)


def parts_of(snapshot: Snapshot, job: Job | None = None) -> StoredParts:
    return StoredParts(snapshot, job)


def wells_results(snapshot: Snapshot, analysis: Analysis) -> Mapping[str, object]:
    return pack(analysis.cluster, analysis.shapes)


def late_shape_job(snapshot: Snapshot, shape: int | None) -> Job | None:
    """The job that judges a shape beyond those packed with the report."""
    return None if shape is None or shape < MOST_SHAPES else job_start(snapshot, pack_shape, str(shape))


@question
def pack_shape(snapshot: Snapshot, argument: str, progress: Callable[[str], None]) -> Mapping[str, object]:
    index, report = int(argument), snapshot.full_report()
    progress("Judging this pod on every node")
    cluster = cluster_of(snapshot)
    pod = cluster.snapshot.get(Pod, next(each.pod for each in report.unplaced if each.shape == index))
    assert pod
    return {judgement_name(index): BINARY.encode(judgement(shape_of([pod], cluster), cluster))}
