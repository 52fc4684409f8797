from __future__ import annotations

from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar
from uuid import UUID, uuid4

import msgspec
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from apps.jobs.models import Job, Result, State
from apps.teams.models import Team, TeamQuerySet
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.intake import stored
from vacancy.intake.assembly import with_usage
from vacancy.review.report import ENGINE, Report, Unplaced

T = TypeVar("T")
ANALYSIS = "apps.pipeline.analysis.analysis_run"  # the job that makes a snapshot's report
# Sent with `snapshot`, in the transaction that is about to delete it.
snapshot_withdrawn = Signal()


class Cluster(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="clusters")
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now)
    agent_seen_at = models.DateTimeField(null=True, blank=True)
    former_names = models.JSONField(default=list)  # case-folded
    is_tentative = models.BooleanField(default=False)  # named by an upload, and none has been analysed yet

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="one_cluster_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("clusters:detail", args=[self.pk])

    @property
    def is_abandoned(self) -> bool:
        """Only failed uploads have ever named it, so it is not listed."""
        alive = self.snapshots.exclude(jobs__state=State.FAILED)
        return self.is_tentative and not alive.exists() and not self.tokens.exists()

    @transaction.atomic
    def delete(self, *arguments: Any, **options: Any) -> tuple[int, dict[str, int]]:
        lock_cluster(self.pk)
        return super().delete(*arguments, **options)


def lock_cluster(cluster_id: UUID) -> bool:
    """Whether it still exists. Whatever writes a cluster's rows calls this first, so that none deadlock."""
    return Cluster.objects.select_for_update(no_key=True).filter(pk=cluster_id).first() is not None


class Connection(models.Model):
    """How the server itself reaches a cluster. Only the operator's command says where."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True)
    kubeconfig = models.TextField(blank=True)
    context = models.TextField(blank=True)
    every_minutes = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)

    team_path = "cluster__team"
    objects = TeamQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Connection to {self.cluster}"


class Source(models.TextChoices):
    UPLOAD = "upload", "Upload"
    API = "api", "API"
    AGENT = "agent", "Agent"
    CAPTURE = "capture", "Capture"
    SCHEDULE = "schedule", "Scheduled capture"
    DEMO = "demo", "Demo"


AUTOMATIC = (Source.AGENT, Source.SCHEDULE)
CAPTURED_BY_SERVER = (Source.CAPTURE, Source.SCHEDULE)


class SnapshotQuerySet(TeamQuerySet["Snapshot"]):
    def ready(self) -> Self:
        return self.filter(analysed_at__isnull=False, usage_for=None)

    def uncaptured(self) -> Self:
        """Captures by the server that are under way, or that failed."""
        return self.filter(source__in=CAPTURED_BY_SERVER, stored_as="")

    def automatic(self) -> Self:
        return self.filter(source__in=AUTOMATIC)


class Snapshot(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="snapshots")
    label = models.CharField(max_length=200, blank=True)
    source = models.CharField(max_length=10, choices=Source, default=Source.UPLOAD)
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.TextField(blank=True)
    captured_at = models.DateTimeField(default=timezone.now)
    time_corrected = models.BooleanField(default=False)
    push_key = models.CharField(max_length=64, blank=True)
    is_large = models.BooleanField(default=False)
    usage_for = models.ForeignKey("self", models.CASCADE, null=True, related_name="usage_uploads")

    # Names in storage: the raw files until intake ends, then what was kept of them.
    uploads = models.JSONField(default=list)
    stored_as = models.TextField(blank=True)

    # Copied from the report, so that lists need not open it.
    analysed_at = models.DateTimeField(null=True)
    engine = models.CharField(max_length=40, blank=True)
    headline = models.TextField(blank=True)
    nodes = models.PositiveIntegerField(null=True)
    pods = models.PositiveIntegerField(null=True)
    unplaced = models.PositiveIntegerField(null=True)
    problems = models.PositiveIntegerField(null=True)
    waits_by_design = models.BooleanField(default=False)  # true of all its problems

    team_path = "cluster__team"
    objects = SnapshotQuerySet.as_manager()

    class Meta:
        ordering = ["-captured_at", "-created_at"]
        indexes = [models.Index(fields=["cluster", "-captured_at", "-created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "push_key"], condition=~models.Q(push_key=""), name="one_snapshot_a_push"
            )
        ]

    def __str__(self) -> str:
        return f"{self.cluster} at {self.captured_at:%Y-%m-%d %H:%M %Z}"

    def get_absolute_url(self) -> str:
        return reverse("snapshots:detail" if self.analysed_at else "clusters:progress", args=[self.pk])

    @transaction.atomic
    def delete(self, *arguments: Any, **options: Any) -> tuple[int, dict[str, int]]:
        """With all that was drawn from it. Retention deletes querysets, which leaves that in place."""
        self.lock_cluster()
        snapshot_withdrawn.send(Snapshot, snapshot=self)
        return super().delete(*arguments, **options)

    def lock_cluster(self) -> bool:
        return lock_cluster(self.cluster_id)

    @property
    def audit_name(self) -> str:
        """Its time is known only after analysis, and can be corrected."""
        return f"{self.cluster}, snapshot {self.pk}"

    @property
    def is_automatic(self) -> bool:
        return self.source in AUTOMATIC

    @property
    def is_from_another_engine(self) -> bool:
        return self.engine not in ("", ENGINE)

    @cached_property
    def analysis(self) -> Job:
        return self.jobs.get(function=ANALYSIS)

    @cached_property
    def report(self) -> Report:
        """Without its list of unplaced pods, which can be huge. Requests share it: do not change it."""
        return _decoded_report(self, self.analysed_at)

    def full_report(self) -> Report:
        return msgspec.structs.replace(self.report, unplaced=self.result("unplaced", list[Unplaced]))

    def result(self, name: str, kind: type[T]) -> T:
        return Result.objects.filter(job__snapshot=self, job__function=ANALYSIS).read(self.pk, name, kind)

    def load(self) -> Content:
        """With the usage that was uploaded for it afterwards, which replaces any older measurement."""
        content = self.load_alone()
        for upload in reversed(self.usage_uploads.all()):
            content = with_usage(content, upload.load_alone())
        return content

    def load_alone(self) -> Content:
        with default_storage.open(self.stored_as) as file:
            return stored.load(file.read())


@lru_cache(maxsize=8)
def _decoded_report(snapshot: Snapshot, analysed_at: datetime | None) -> Report:
    return snapshot.result("report", Report)
