from hashlib import sha256
from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.teams.models import Team, TeamQuerySet


class Topic(models.TextChoices):
    INCIDENT = "incident", "An incident opens, worsens or ends"
    RISK = "risk", "A risk appears or goes"
    FULL_NODE = "full-node", "Nodes stay over 90% requested, or ease"
    SILENT_AGENT = "silent-agent", "An agent falls silent, or is back"
    DIGEST = "digest", "A weekly digest of recommendations"


class Format(models.TextChoices):
    CHAT = "chat", "Text, for Slack and compatible tools"
    JSON = "json", "Signed JSON, for paging and ticket tools"


class Channel(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=60, blank=True, help_text="Optional, such as “#platform-oncall”.")
    address = models.CharField("Webhook URL or email address", max_length=500)
    format = models.CharField("A webhook gets", max_length=4, choices=Format, default=Format.CHAT)
    signing_secret = models.CharField(max_length=60, blank=True)
    topics = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["team", "address"], name="one_channel_an_address")]

    def __str__(self) -> str:
        return self.name or self.destination

    @property
    def destination(self) -> str:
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
    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, related_name="notices")
    key = models.CharField(max_length=200)
    event = models.CharField(max_length=40)  # such as "incident.opened"
    at = models.DateTimeField(default=timezone.now)  # when it happened
    subject = models.TextField()
    text = models.TextField()
    path = models.TextField()
    facts = models.JSONField(default=dict)  # further fields of the JSON webhook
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


class Condition(models.Model):
    """Something whose start a team was told of, so that it is told of its end too."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="conditions")
    topic = models.CharField(max_length=20)
    key = models.TextField(blank=True)
    is_active = models.BooleanField(default=False)
    is_flapping = models.BooleanField(default=False)  # it came back soon, so its next end must last
    seen_at = models.DateTimeField(null=True)
    path = models.TextField()
    # For a risk: its words, and the kinds that a snapshot must list to show that it has gone.
    summary = models.TextField(blank=True)
    kinds = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "topic", "key"], name="one_condition_a_key")
        ]

    def __str__(self) -> str:
        return f"{self.topic} {self.key}"

    @property
    def name(self) -> str:
        """The same in every message about it, for a paging tool to match its end to its start."""
        return sha256(f"{self.cluster_id} {self.topic} {self.key}".encode()).hexdigest()[:32]


class Watch(models.Model):
    """Since when each of a cluster's full nodes has been full, in Unix seconds."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True)
    full_nodes = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Watch on {self.cluster}"
