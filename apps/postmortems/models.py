from __future__ import annotations

from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from apps.export.document import Document
from apps.incidents.models import Incident, OfIncident
from apps.teams.models import TeamQuerySet, User
from vacancy.cluster import serial
from vacancy.findings.advice import Material
from vacancy.postmortem.checks import ActionCheck
from vacancy.review.codecs import JSON
from vacancy.review.exhibits import Exhibit

LONGEST_SECTION = 50_000


class Revision(OfIncident):
    """One saved text of one section. The draft itself is never stored: it follows the snapshots."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="revisions")
    section = models.CharField(max_length=30)
    number = models.PositiveIntegerField()
    markdown = models.TextField(blank=True)
    follows_draft = models.BooleanField(default=False)  # the author went back to the draft
    draft = models.TextField(blank=True)  # as it stood, to tell when it has moved on
    cited = models.JSONField(default=dict)  # the evidence that it cites, which a later draft may not have
    author = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["incident", "section", "number"], name="one_revision_a_number")
        ]

    def __str__(self) -> str:
        return f"revision {self.number} of {self.section}"

    @property
    def exhibits(self) -> dict[str, Exhibit]:
        return serial.convert(self.cited, dict[str, Exhibit])


class Publication(OfIncident):
    """The whole document as it stood, figures and evidence included."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="publications")
    number = models.PositiveIntegerField()
    data = models.BinaryField()
    author = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["incident", "number"], name="one_version_a_number")]

    def __str__(self) -> str:
        return f"version {self.number} of {self.incident}"

    def get_absolute_url(self) -> str:
        return reverse("postmortems:version", args=[self.incident_id, self.number])

    @cached_property
    def document(self) -> Document:
        return JSON.decode(self.data, Document)


class State(models.TextChoices):
    OPEN = "open"
    DONE = "done"
    VERIFIED = "verified"
    REGRESSED = "regressed"
    DROPPED = "dropped"


class ActionQuerySet(TeamQuerySet["ActionItem"]):
    def outstanding(self) -> Self:
        """A suggestion counts once someone has taken it up, or published it."""
        published = Exists(Publication.objects.filter(incident=OuterRef("incident")))
        return self.filter(Q(is_edited=True) | published, state__in=(State.OPEN, State.REGRESSED))


class ActionItem(OfIncident):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="action_items")
    key = models.TextField(blank=True)  # of the suggestion that it came from, if any
    position = models.PositiveSmallIntegerField(default=100)
    title = models.CharField("Action", max_length=500)
    why = models.TextField(blank=True)
    material_data = models.JSONField(null=True, blank=True)
    check_data = models.JSONField(null=True, blank=True)
    owner = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    due_on = models.DateField("Due")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    is_edited = models.BooleanField(default=False)  # then a new draft leaves it alone
    done_at = models.DateTimeField(null=True, blank=True)
    checked_at = models.DateTimeField(null=True, blank=True)  # the time of the last snapshot that could tell

    objects = ActionQuerySet.as_manager()

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("postmortems:actions", args=[self.incident_id])

    @property
    def material(self) -> Material | None:
        return serial.convert(self.material_data, Material) if self.material_data else None

    @property
    def snapshot_check(self) -> ActionCheck | None:
        return serial.convert(self.check_data, ActionCheck) if self.check_data else None

    @property
    def is_overdue(self) -> bool:
        return self.state in (State.OPEN, State.REGRESSED) and self.due_on < timezone.localdate()
