"""Copies of large snapshots that any worker loads quickly. The stored file stays the record."""

import gc
import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event

from celery.signals import task_postrun, task_prerun
from django.db import connection, transaction

from apps.clusters.models import ANALYSIS, Snapshot
from apps.jobs.models import Result
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.intake import columnar

logger = logging.getLogger(__name__)
MOST_COPIES = 5  # of one cluster's snapshots
_PREFIX = "columns of"
_thread, _idle = ThreadPoolExecutor(1), Event()
_idle.set()
_writing: list[Future[None]] = []


def copy_read(snapshot: Snapshot) -> Content | None:
    copy = Result.objects.filter(job__snapshot=snapshot, name=_name(snapshot)).first()
    return columnar.unpack(copy.value(bytes)) if copy else None


def copy_start(snapshot: Snapshot, content: Content) -> None:
    """Writing takes a second, and collecting the analysis's garbage half, so both wait for an idle worker."""
    # This files every object as old, or the collector would look at them all as soon as the job ends.
    gc.freeze()
    gc.unfreeze()
    _writing.append(_thread.submit(_write, snapshot, content))


@task_prerun.connect
def copying_pause(**_: object) -> None:
    _idle.clear()


@task_postrun.connect
def copying_resume(**_: object) -> None:
    _idle.set()


def copies_finish() -> None:
    """A copy that is being written holds its snapshot in memory."""
    copying_resume()
    wait(_writing)
    _writing.clear()


def _write(snapshot: Snapshot, content: Content) -> None:
    try:
        _save(snapshot, columnar.pack(content, pause=_idle.wait))
    except Exception:
        logger.exception("Could not keep a copy of snapshot %s", snapshot.pk)
    finally:
        connection.close()
        _idle.wait()
        gc.collect()


@transaction.atomic
def _save(snapshot: Snapshot, data: bytes) -> None:
    snapshot.lock_cluster()
    if job := snapshot.jobs.filter(function=ANALYSIS).first():
        Result.of(job, _name(snapshot), data).save()
    copies = Result.objects.filter(job__snapshot__cluster=snapshot.cluster_id, name__startswith=_PREFIX)
    older = list(copies.order_by("-pk").values_list("pk", flat=True)[MOST_COPIES:])
    Result.objects.filter(pk__in=older).delete()


def _name(snapshot: Snapshot) -> str:
    """A copy that outlives its analysis is never read."""
    return f"{_PREFIX} {snapshot.analysed_at and snapshot.analysed_at.timestamp()}"
