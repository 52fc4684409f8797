"""Snapshot in, report out."""

from collections.abc import Callable
from dataclasses import dataclass

from vacancy.autoscaler.analysis import examine
from vacancy.capacity.totals import totals
from vacancy.causes.diagnosis import diagnose
from vacancy.causes.gaps import unknown_refusals
from vacancy.causes.state import ClusterState
from vacancy.cluster.snapshot import BlindSpot, Snapshot
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape, judge_waiting
from vacancy.remedies.search import find_remedies
from vacancy.review.report import Report
from vacancy.review.waiting import describe_waiting


@dataclass
class Analysis:
    report: Report
    cluster: Cluster
    shapes: list[Shape]


def analyse(snapshot: Snapshot, progress: Callable[[str], None] = lambda _: None) -> Analysis:
    progress("Judging every waiting pod against every node")
    cluster = Cluster.of(snapshot)
    shapes = judge_waiting(cluster)
    unplaced, summaries = describe_waiting(cluster, shapes)
    progress("Examining the autoscaler")
    autoscaling = examine(cluster, shapes)
    progress("Tracing causes")
    diagnosis = diagnose(cluster, shapes, autoscaling)
    refusals = list(unknown_refusals(ClusterState(cluster)))
    blind_spots = [*snapshot.blind_spots(), *([BlindSpot.WORKLOADS] if refusals else [])]
    progress("Proving fixes")
    remedies = find_remedies(cluster, shapes, diagnosis, autoscaling)
    release = cluster.release
    unknowns = (gap for shape in shapes for gap in shape.verdict.unknowns)
    gaps = (
        *refusals,
        *snapshot.gaps,
        *diagnosis.gaps,
        *unknowns,
        *autoscaling.gaps,
        *remedies.gaps,
        *(release.gaps() if shapes else ()),
    )
    report = Report(
        captured_at=snapshot.captured_at,
        kubernetes=None if release.source == "assumed" else str(release),
        cluster=totals(cluster),
        unplaced=unplaced,
        shapes=summaries,
        problems=diagnosis.problems,
        causes=diagnosis.causes,
        risks=diagnosis.risks,
        harmless=diagnosis.harmless,
        remedies=remedies.accepted,
        rejected_remedies=remedies.rejected,
        autoscaler=autoscaling,
        gaps=list(dict.fromkeys(gaps)),
        blind_spots=list(dict.fromkeys(blind_spots)),
    )
    return Analysis(report, cluster, shapes)
