"""From an upload or a live cluster, through the stored snapshot, to a published report."""

import logging

import msgspec
from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from apps.clusters import loaded
from apps.clusters.captures import capture_run
from apps.clusters.copies import copy_start
from apps.clusters.files import on_disk
from apps.clusters.models import ANALYSIS, CAPTURED_BY_SERVER, Cluster, Snapshot
from apps.jobs.leases import Lease
from apps.pipeline import steps
from apps.pipeline.storing import storing
from apps.pipeline.usage import host_for, usage_join
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.intake.read import read
from vacancy.review.analysis import Analysis, analyse
from vacancy.review.report import Report

logger = logging.getLogger(__name__)
LARGE_PODS = 10_000


def analysis_run(lease: Lease) -> None:
    snapshot = lease.job.snapshot
    assert snapshot
    loaded.forget()
    content = _obtain(snapshot, lease)
    with storing(snapshot, content, lease):
        analysis = analyse(content, progress=lease.report)
        lease.report("Preparing the pages")
        results = _results(snapshot, analysis)
    with lease.finishing(results):
        snapshot.jobs.exclude(function=ANALYSIS).delete()
        _summarise(snapshot, analysis.report)
        Cluster.objects.filter(pk=snapshot.cluster_id, is_tentative=True).update(is_tentative=False)
        if host := snapshot.usage_for or host_for(snapshot, content):
            usage_join(snapshot, host)
        else:
            _follow_up(snapshot, analysis)
    loaded.remember(snapshot, analysis.cluster)
    if snapshot.is_large:
        copy_start(snapshot, content)


def _obtain(snapshot: Snapshot, lease: Lease) -> Content:
    lease.report("Reading the snapshot")
    if snapshot.stored_as:
        return snapshot.load()
    if snapshot.source in CAPTURED_BY_SERVER:
        return capture_run(snapshot.cluster, lease.report)
    if not snapshot.uploads:
        raise InvalidInput("The uploaded files have been deleted. Upload them again.")
    with on_disk(snapshot.uploads) as paths:
        return read(paths, progress=lease.report)


def _results(snapshot: Snapshot, analysis: Analysis) -> dict[str, object]:
    report = analysis.report
    results = {"report": msgspec.structs.replace(report, unplaced=[]), "unplaced": report.unplaced}
    for step in steps.RESULTS:
        results.update(step(snapshot, analysis))
    return results


def _summarise(snapshot: Snapshot, report: Report) -> None:
    findings = [each.impact for each in report.problems] or [each.summary for each in report.risks]
    summary = {
        "analysed_at": timezone.now(),
        "engine": report.engine,
        "headline": findings[0] if findings else "",
        "nodes": report.cluster.nodes,
        "pods": report.cluster.pods,
        "unplaced": len(report.unplaced) if report.unplaced or not report.doubt else None,
        "problems": len(report.problems),
        "waits_by_design": bool(report.problems) and all(each.is_by_design for each in report.problems),
        "is_large": (report.cluster.pods or 0) > LARGE_PODS,
    }
    Snapshot.objects.filter(pk=snapshot.pk).update(**summary)
    snapshot.refresh_from_db(fields=summary)


def _follow_up(snapshot: Snapshot, analysis: Analysis) -> None:
    """During an outage, a fault in the bookkeeping must not cost anyone the diagnosis."""
    for step in steps.FOLLOW_UPS:
        try:
            with transaction.atomic():
                step(snapshot, analysis)
        except (InterfaceError, OperationalError):
            raise
        except Exception:
            logger.exception("%s failed for snapshot %s", step.__name__, snapshot.pk)
