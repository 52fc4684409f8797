from datetime import timedelta
from decimal import Decimal
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Coalesce

from apps.clusters.models import Cluster, Snapshot
from apps.teams.models import Team
from vacancy.capacity.rollup import GPU
from vacancy.cluster.quantity import CPU, MEMORY


class Origin(models.TextChoices):
    CAPTURED = "captured"
    BACKFILLED = "backfilled"
    GENERATED = "generated"


class Reading(models.Model):
    """A cluster's capacity at one moment. Retention detaches it from its snapshot, so that it stays."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="readings")
    snapshot = models.OneToOneField(Snapshot, models.CASCADE, null=True, related_name="reading")
    at = models.DateTimeField()
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.CAPTURED)
    record = models.BinaryField()
    is_whole = models.BooleanField(default=True)  # it has every node and pod, unlike a pasted excerpt
    has_series = models.BooleanField(default=False)
    usage_sample = models.BinaryField(null=True)

    class Meta:
        indexes = [models.Index(fields=["cluster", "at"])]

    def __str__(self) -> str:
        return f"{self.cluster} at {self.at}"


def newest_of(readings: "models.QuerySet[Reading]", field: str) -> Coalesce:
    """A field of the newest whole reading, or of any if there is none, as a subquery."""
    ordered = readings.order_by("-at", "-pk").values(field)
    return Coalesce(models.Subquery(ordered.filter(is_whole=True)[:1]), models.Subquery(ordered[:1]))


class Grain(models.IntegerChoices):
    HOUR = 3600, "hour"
    DAY = 86400, "day"
    WEEK = 7 * 86400, "week"

    def floor(self, seconds: float) -> int:
        first_monday = 4 * 86400
        return int(seconds - (seconds - first_monday) % self.value)

    @property
    def length(self) -> timedelta:
        return timedelta(seconds=self.value)


class Period(models.Model):
    """Readings summed up over an hour, a day or a week, so that no page opens more than a few hundred."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="periods")
    grain = models.PositiveIntegerField(choices=Grain)
    start = models.BigIntegerField()  # Unix seconds
    backfilled = models.BooleanField()
    generated = models.BooleanField()

    # Each is an encoded `tables.Table`.
    whole = models.BinaryField()
    pending_causes = models.BinaryField()
    pending_namespaces = models.BinaryField()
    pool = models.BinaryField()
    zone = models.BinaryField()
    namespace = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "grain", "start"], name="one_period")]

    def __str__(self) -> str:
        return f"{self.cluster}, {self.get_grain_display()} from {self.start}"


class PrometheusServer(models.Model):
    """Only the operator's command says where it is."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="prometheus")
    url = models.TextField()
    credentials = models.TextField(blank=True)  # sealed

    def __str__(self) -> str:
        return f"Prometheus of {self.cluster}"


def _price(label: str) -> "models.DecimalField[Any, Decimal | None]":
    return models.DecimalField(
        label, max_digits=12, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(0)]
    )


class Preferences(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="preferences")
    currency = models.CharField(max_length=8, default="USD")
    cpu_price = _price("One CPU for an hour")
    memory_price = _price("One GiB of memory for an hour")
    gpu_price = _price("One GPU for an hour")
    keep_days = models.PositiveSmallIntegerField(
        "Days to keep every automatic capture",
        default=14,
        validators=[MinValueValidator(1), MaxValueValidator(3650)],
    )

    def __str__(self) -> str:
        return f"Preferences of {self.team}"

    @classmethod
    def of(cls, team: Team) -> Self:
        return cls.objects.filter(team=team).first() or cls(team=team)

    @property
    def prices(self) -> dict[str, float]:
        """For an hour of one millicore, byte or device."""
        entered = {CPU: (self.cpu_price, 1000), MEMORY: (self.memory_price, 2**30), GPU: (self.gpu_price, 1)}
        return {name: float(price) / unit for name, (price, unit) in entered.items() if price is not None}
