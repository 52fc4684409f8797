from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.teams.models import Team, TeamQuerySet


class Topic(models.TextChoices):
    INCIDENT = "incident", "An incident opens or recovers"
    RISK = "risk", "A new risk appears"
    FULL_NODE = "full-node", "A node stays over 90% requested"
    SILENT_AGENT = "silent-agent", "An agent falls silent"
    DIGEST = "digest", "A weekly digest of recommendations"


class Channel(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="channels")
    address = models.CharField("Webhook URL or email address", max_length=500)
    topics = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["team", "address"], name="one_channel_an_address")]

    def __str__(self) -> str:
        """A webhook's path is its secret."""
        return f"Webhook at {urlsplit(self.address).hostname}" if self.is_webhook else self.address

    @property
    def is_webhook(self) -> bool:
        return "://" in self.address

    @property
    def topic_labels(self) -> list[str]:
        return [topic.label for topic in Topic if topic in self.topics]


class Notice(models.Model):
    """Something worth telling a team. Its key keeps it from being told twice."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="notices")
    key = models.CharField(max_length=200)
    subject = models.TextField()
    text = models.TextField()
    path = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "key"], name="one_notice_a_key")]

    def __str__(self) -> str:
        return self.subject


class Delivery(models.Model):
    notice = models.ForeignKey(Notice, models.CASCADE, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    is_pending = models.BooleanField(default=True)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.notice} to {self.channel}"


class Watch(models.Model):
    """What a cluster's alerts remember from one snapshot to the next. Times are Unix seconds."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True)
    risks = models.JSONField(default=dict)  # risk -> when it was last seen
    full_nodes = models.JSONField(default=dict)  # node -> since when, or null once the team has been told

    def __str__(self) -> str:
        return f"Watch on {self.cluster}"
