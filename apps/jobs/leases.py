"""A worker's hold on a job. Every write goes through it, so a replaced worker changes nothing."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID, uuid4

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone

from apps.jobs.models import Job, Result, State

logger = logging.getLogger(__name__)
PROGRESS_SECONDS = 0.3
Progress = Callable[[str], None]
job_failed = Signal()


class LeaseLost(Exception):
    """The job was given to another worker, asked for again, or deleted."""


class Postponed(Exception):
    """The work waits for something outside it. That uses up no attempt, so it must end its own waiting."""

    def __init__(self, wait: timedelta) -> None:
        self.wait = wait


def one_lease_on() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


class Lease:
    def __init__(self, job: Job, key: UUID) -> None:
        self.job, self.key = job, key
        self._row = Job.objects.filter(pk=job.pk, lease=key)
        self._progress = ""
        self.is_queued_again = False

    @classmethod
    def claim(cls, job_id: int) -> Self | None:
        key = uuid4()
        Job.objects.filter(pk=job_id, state=State.QUEUED).update(
            state=State.RUNNING,
            lease=key,
            due_at=one_lease_on(),
            attempts=F("attempts") + 1,
            progress="",
            is_asked_again=False,
        )
        job = Job.objects.select_related("snapshot__cluster__team").filter(pk=job_id, lease=key).first()
        return cls(job, key) if job else None

    def report(self, progress: str) -> None:
        self._progress = progress

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        stop = threading.Event()
        keeper = threading.Thread(target=self._keep_alive, args=[stop], daemon=True)
        keeper.start()
        try:
            yield
        finally:
            stop.set()
            keeper.join()

    @contextmanager
    def held(self) -> Iterator[None]:
        """A transaction that happens only while the job is still ours."""
        with transaction.atomic():
            if self.job.snapshot:
                self.job.snapshot.lock_cluster()
            if not self._row.update(due_at=one_lease_on()):
                raise LeaseLost
            yield

    @contextmanager
    def finishing(self, values: Mapping[str, object]) -> Iterator[None]:
        """Store the results and end the job, in one transaction with whatever the block does."""
        results = [Result.of(self.job, name, value) for name, value in values.items()]
        with self.held():
            self.job.results.all().delete()
            Result.objects.bulk_create(results, batch_size=500)
            self._row.update(state=State.DONE, lease=None, progress="", error="")
            yield

    @transaction.atomic
    def release(self) -> None:
        """End a job that stores no results."""
        if not self._yield_to_request():
            self._row.delete()

    @transaction.atomic
    def postpone(self, wait: timedelta) -> None:
        if not self._yield_to_request():
            self._row.update(state=State.POSTPONED, lease=None, attempts=0, due_at=timezone.now() + wait)

    def fail(self, error: str) -> None:
        self._row.update(state=State.FAILED, lease=None, error=error)
        job_failed.send(Job)

    def abandon(self, error: str) -> None:
        """Leave the job to the next sweep, which tries it again or makes this error final."""
        self._row.update(due_at=timezone.now(), error=error)

    def _yield_to_request(self) -> bool:
        """Queue the job if it was asked for again. The lock keeps a request from slipping in afterwards."""
        if self._row.select_for_update().values_list("is_asked_again", flat=True).first():
            self._row.update(state=State.QUEUED, lease=None, attempts=0, queued_at=timezone.now())
            self.is_queued_again = True
        return self.is_queued_again

    def _keep_alive(self, stop: threading.Event) -> None:
        written, renew_at = "", 0.0
        while not stop.wait(PROGRESS_SECONDS):
            progress = self._progress
            if (progress != written or time.monotonic() > renew_at) and self._renew(progress):
                written, renew_at = progress, time.monotonic() + settings.LEASE_SECONDS / 4
        connection.close()

    def _renew(self, progress: str) -> bool:
        try:
            self._row.update(due_at=one_lease_on(), progress=progress)
        except Error as error:
            logger.warning("Could not renew the lease on %s: %s", self.job, error)
            connection.close()
            return False
        return True
