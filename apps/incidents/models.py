from __future__ import annotations

from datetime import datetime, timedelta
from functools import cached_property
from typing import Self
from uuid import uuid4
from zoneinfo import ZoneInfo

import msgspec
from django.db import models
from django.db.models import OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from apps.clusters.models import Cluster, Snapshot, SnapshotQuerySet
from apps.incidents.episodes import Episode, Seen
from apps.incidents.severity import Severity
from apps.teams.models import HashedSecret, Team, TeamQuerySet, User
from vacancy.cluster import serial
from vacancy.cluster.reference import ObjectRef
from vacancy.review.codecs import JSON
from vacancy.review.wells.view import Board
from vacancy.timeline.history import IncidentHistory, Scope

OPEN_AFTER_MINUTES = 10
AFTERMATH = timedelta(days=1)


class Status(models.TextChoices):
    ONGOING = "ongoing"
    RECOVERED = "recovered"
    CLOSED = "closed"


class Scoped(models.Model):
    """Something that applies to a problem of a cluster, in whichever snapshots it appears."""

    keys = models.JSONField(default=list)
    workloads = models.JSONField(default=list)

    team_path = "cluster__team"

    class Meta:
        abstract = True

    @cached_property
    def scope(self) -> Scope:
        return Scope(frozenset(self.keys), frozenset(map(ObjectRef, self.workloads)))


class IncidentQuerySet(TeamQuerySet["Incident"]):
    def covering(self, moment: datetime | OuterRef) -> Self:
        not_over = Q(last_snapshot_at__isnull=True) | Q(last_snapshot_at__gte=moment)
        return self.filter(not_over, first_snapshot_at__lte=moment)


class Incident(Scoped):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="incidents")
    title = models.CharField(max_length=200)
    title_is_own = models.BooleanField(default=False)
    severity = models.CharField(max_length=4, choices=Severity, default=Severity.MINOR)
    severity_is_own = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.ONGOING)
    time_zone = models.CharField(max_length=64, default="UTC")
    opened_at = models.DateTimeField(default=timezone.now)
    opened_by = models.TextField(blank=True)  # empty if it opened by itself
    is_pinned = models.BooleanField(default=False)  # it stays, whether or not its episode deserves it

    # Copied from its episode, if it has one.
    episode = models.TextField(blank=True)
    origin = models.JSONField(default=list)  # the workloads that its history starts from
    blocked_from = models.DateTimeField(default=timezone.now)
    blocked_until = models.DateTimeField(null=True)
    worsened_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)  # by then nothing had blocked its pods for a while

    # It takes in snapshots until one confirms recovery, and further if people say so.
    extended_until = models.DateTimeField(null=True, blank=True)
    keeps_following = models.BooleanField(default=False)
    closed_at = models.DateTimeField(null=True, blank=True)

    # Copied from the history, so that lists need not open it.
    first_snapshot_at = models.DateTimeField()
    last_snapshot_at = models.DateTimeField(null=True)  # None while later snapshots still join
    started_at = models.DateTimeField()
    recovered_at = models.DateTimeField(null=True)
    impact = models.TextField(blank=True)
    root_codes = models.JSONField(default=list)

    # Counts every change that a reader could see.
    edition = models.PositiveIntegerField(default=0)

    objects = IncidentQuerySet.as_manager()

    class Meta:
        ordering = ["-started_at", "-opened_at"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("incidents:detail", args=[self.pk])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def takes_in(self, moment: datetime, recovered: bool) -> bool:
        if self.extended_until and moment <= self.extended_until:
            return True
        if self.closed_at:
            return False
        if self.keeps_following or (self.blocked_until and moment <= self.blocked_until):
            return True
        return not recovered and (self.ends_at is None or moment <= self.ends_at)

    def is_worked_on(self) -> bool:
        """Whether deleting it would lose something that a person did."""
        choices = (self.title_is_own, self.severity_is_own, self.extended_until, self.closed_at)
        relations = (each for each in self._meta.related_objects if each.one_to_many)
        rows = (getattr(self, each.get_accessor_name() or "").all() for each in relations)
        # Suggestions are nobody's work until they are edited.
        own = (each.filter(is_edited=True) if hasattr(each.model, "is_edited") else each for each in rows)
        return any(choices) or any(each.exists() for each in own)

    def snapshots(self) -> SnapshotQuerySet:
        found = Snapshot.objects.ready().filter(
            cluster=self.cluster_id, captured_at__gte=self.first_snapshot_at
        )
        return found.filter(captured_at__lte=self.last_snapshot_at) if self.last_snapshot_at else found

    def aftermath(self) -> SnapshotQuerySet:
        """The snapshots that may show follow-up work, unless someone has already said where it ends."""
        later = Snapshot.objects.ready().filter(cluster=self.cluster_id)
        if (
            self.status != Status.RECOVERED
            or self.extended_until
            or not (self.recovered_at and self.last_snapshot_at)
        ):
            return later.none()
        day_after = self.recovered_at + AFTERMATH
        return later.filter(captured_at__gt=self.last_snapshot_at, captured_at__lte=day_after)

    def touch(self) -> None:
        Incident.objects.filter(pk=self.pk).update(edition=models.F("edition") + 1)


class ProblemState(models.Model):
    """What a snapshot shows of its cluster's problems, and the episodes as they stood after it."""

    snapshot = models.OneToOneField(Snapshot, models.CASCADE, related_name="problem_state")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="problem_states")
    at = models.DateTimeField()
    seen_data = models.BinaryField()
    episodes_data = models.BinaryField(null=True)  # None until they are worked out, or worked out again
    signature = models.CharField(max_length=16, blank=True)

    class Meta:
        ordering = ["at", "pk"]
        indexes = [models.Index(fields=["cluster", "at"], name="problem_states_in_order")]

    def __str__(self) -> str:
        return f"problems of {self.snapshot_id}"

    @property
    def seen(self) -> Seen:
        return serial.from_msgpack(bytes(self.seen_data), Seen)

    @property
    def episodes(self) -> list[Episode]:
        return serial.from_msgpack(bytes(self.episodes_data), list[Episode]) if self.episodes_data else []


class Boards(msgspec.Struct):
    """The nodes at the worst moment, and as last diagnosed: for members, and for link holders."""

    peak: Board
    current: Board
    shared: Board


class Record(models.Model):
    """What the snapshots have shown of an incident. Pages read this, never the snapshots."""

    incident = models.OneToOneField(Incident, models.CASCADE, primary_key=True)
    history_data = models.BinaryField()
    boards_data = models.BinaryField()
    is_outdated = models.BooleanField(default=False)  # a snapshot in it has changed, so it starts again

    def __str__(self) -> str:
        return f"record of {self.incident_id}"

    @property
    def history(self) -> IncidentHistory:
        """Not cached: this row and its incident form a cycle, so a later request would pay to free it."""
        return IncidentHistory.decode(self.history_data)

    @cached_property
    def boards(self) -> Boards:
        return JSON.decode(self.boards_data, Boards)


class OfIncident(models.Model):
    team_path = "incident__cluster__team"

    class Meta:
        abstract = True


class Written(OfIncident):
    """A person's words can name anything, so they stay within the team unless ticked."""

    shared = models.BooleanField("Show these words on shared links, exactly as written", default=False)

    class Meta:
        abstract = True


class Note(Written):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="notes")
    at = models.DateTimeField("When", default=timezone.now)
    text = models.CharField("Note", max_length=2000)
    author = models.TextField()

    objects = TeamQuerySet.as_manager()

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("incidents:note", args=[self.incident_id, self.pk])


class AppliedRemedy(Written):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="applied")
    at = models.DateTimeField("When", default=timezone.now)
    summary = models.CharField("What was done", max_length=1000)
    author = models.TextField()
    undo = models.TextField("How to undo it", blank=True, max_length=20_000)
    # Only a temporary override has these.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    expires_at = models.DateTimeField("Expires", null=True, blank=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["at"]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return reverse("incidents:apply", args=[self.incident_id, self.pk])

    @property
    def is_in_force(self) -> bool:
        return self.expires_at is not None and self.undone_at is None

    @property
    def is_overdue(self) -> bool:
        return self.is_in_force and self.expires_at is not None and self.expires_at < timezone.now()


class Annotation(Written):
    """An author's word on one row of the timeline."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="annotations")
    row = models.CharField(max_length=40)
    text = models.CharField("Annotation", max_length=1000, blank=True)
    hidden = models.BooleanField("Hide this row from the postmortem and from shared links", default=False)

    objects = TeamQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["incident", "row"], name="one_annotation_a_row")]

    def __str__(self) -> str:
        return self.text


class Alert(models.Model):
    """One firing of an alert. Its other labels and its annotations could hold anything, and are not kept."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="alerts")
    name = models.CharField(max_length=253)
    namespace = models.CharField(max_length=253, blank=True)
    subject = models.CharField(max_length=253, blank=True)  # a workload or pod
    started_at = models.DateTimeField()
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "started_at", "name", "namespace", "subject"], name="one_row_a_firing"
            )
        ]

    def __str__(self) -> str:
        return self.name


def link_expiry() -> datetime:
    return timezone.now() + timedelta(days=7)


class LinkQuerySet(TeamQuerySet["SharedLink"]):
    def live(self) -> Self:
        return self.filter(expires_at__gt=timezone.now(), team__sharing_enabled=True)


class SharedLink(HashedSecret):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="links")
    created_by = models.TextField()
    expires_at = models.DateTimeField(default=link_expiry)

    objects = LinkQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    @property
    def revoke_url(self) -> str:
        return reverse("incidents:revoke", args=[self.incident_id, self.pk])

    def __str__(self) -> str:
        return f"link to {self.incident}"


class MuteQuerySet(TeamQuerySet["Mute"]):
    def in_force(self) -> Self:
        return self.filter(Q(until__isnull=True) | Q(until__gt=timezone.now()))


class Mute(Scoped):
    """A known problem that opens no incident by itself."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="mutes")
    impact = models.TextField()
    reason = models.CharField(max_length=200, blank=True)
    created_by = models.TextField()
    until = models.DateTimeField(null=True, blank=True)

    objects = MuteQuerySet.as_manager()

    def __str__(self) -> str:
        return self.impact


class Policy(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="incident_policy")
    open_after_minutes = models.PositiveSmallIntegerField(
        "Open an incident after (minutes)",
        default=OPEN_AFTER_MINUTES,
        null=True,
        blank=True,
        help_text="How long a problem must last. Empty: only by hand.",
    )

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    def __str__(self) -> str:
        return f"incident policy of {self.team}"

    @classmethod
    def of(cls, team: Team) -> Policy:
        return cls.objects.filter(team=team).first() or cls(team=team)
