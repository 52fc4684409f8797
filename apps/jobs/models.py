from datetime import timedelta
from typing import Self, TypeVar, cast
from uuid import UUID

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.teams.models import Team, TeamQuerySet
from vacancy.review.codecs import JSON

T = TypeVar("T")


class Outdated(Exception):
    """A result that this release needs was not stored, or was stored in a form that it cannot read."""

    def __init__(self, snapshot_id: UUID, name: str) -> None:
        super().__init__(f"Snapshot {snapshot_id} has no usable {name}")
        self.snapshot_id = snapshot_id


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    POSTPONED = "postponed"
    DONE = "done"
    FAILED = "failed"


PENDING = (State.QUEUED, State.RUNNING)
QUESTIONS = "?"  # it ends the name of a line whose jobs may be slow, however small their snapshot


class Job(models.Model):
    """Background work. This row is the truth about it, whatever the broker holds."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="jobs")
    # A job about a snapshot stays, with its results, as long as the snapshot. Any other goes once it is done.
    snapshot = models.ForeignKey("clusters.Snapshot", models.CASCADE, null=True, related_name="jobs")
    function = models.CharField(max_length=200)  # the import path of a function that takes the lease
    argument = models.TextField(blank=True)
    argument_digest = models.CharField(max_length=64)
    # Jobs in one line run one at a time, so that however many there are, they take up one worker.
    line = models.CharField(max_length=50, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    lease = models.UUIDField(null=True)
    is_asked_again = models.BooleanField(default=False)  # while it ran
    # When the sweep steps in: it sends a waiting job, and takes a running one from its worker.
    due_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    progress = models.TextField(blank=True)
    error = models.TextField(blank=True)

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"], name="jobs_due")]
        constraints = [
            models.UniqueConstraint(
                fields=["snapshot", "function", "argument_digest"], name="one_job_a_question"
            ),
            models.UniqueConstraint(
                fields=["function", "argument_digest"],
                condition=models.Q(snapshot=None),
                name="one_job_a_task",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.function} of {self.snapshot_id or self.argument}"

    @property
    def queue(self) -> str:
        """Large snapshots have their own workers, so that they never hold up a small one."""
        return "large" if self.snapshot and self.snapshot.is_large else "small"

    @property
    def seconds_allowed(self) -> int:
        """A small upload takes a second or two, and the rest of its line waits for it."""
        limit: int = settings.CELERY_TASK_SOFT_TIME_LIMIT
        is_upload = self.line and not self.line.endswith(QUESTIONS)
        return max(limit // 10, 1) if is_upload and self.queue == "small" else limit

    def first_in_line(self) -> "Job | None":
        waiting = Job.objects.filter(line=self.line, state__in=PENDING)
        return waiting.order_by("queued_at", "pk").first() if self.line else self

    @property
    def is_pending(self) -> bool:
        return not (self.is_done or self.is_failed)

    @property
    def is_done(self) -> bool:
        return self.state == State.DONE

    @property
    def is_failed(self) -> bool:
        return self.state == State.FAILED

    @property
    def is_waiting_long(self) -> bool:
        return timezone.now() - self.queued_at > timedelta(seconds=15)

    def result(self, name: str, kind: type[T]) -> T:
        assert self.snapshot_id
        return Result.objects.filter(job=self).read(self.snapshot_id, name, kind)


class ResultQuerySet(models.QuerySet["Result"]):
    def read(self, snapshot_id: UUID, name: str, kind: type[T]) -> T:
        try:
            return self.get(name=name).value(kind)
        except (Result.DoesNotExist, msgspec.ValidationError) as error:
            raise Outdated(snapshot_id, name) from error


class Result(models.Model):
    """One thing that a job worked out. As a row, it appears in the same instant as the job ends."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="results")
    name = models.CharField(max_length=200)
    data = models.BinaryField()

    objects = ResultQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_result_of_a_name")]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, job: Job, name: str, value: object) -> Self:
        data = value if isinstance(value, bytes) else JSON.encode(value)
        return cls(job=job, name=name, data=data)

    def value(self, kind: type[T]) -> T:
        if kind is bytes:
            return cast(T, bytes(self.data))
        return JSON.decode(self.data, kind)
