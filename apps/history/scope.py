"""What a history page is about: which clusters, when, and cut which way."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import OuterRef, QuerySet
from django.urls import reverse
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.history.models import Grain, Reading, newest_of
from apps.teams.models import Team
from vacancy.capacity.rollup import CUTS, GPU
from vacancy.cluster.quantity import CPU, MEMORY

RESOURCE_NAMES = {CPU: "CPU", MEMORY: "memory", GPU: "GPUs"}
DEFAULT_DAYS = 30
# A page reads a row for each cluster and point, so these bound its time whatever the range.
MOST_POINTS, MOST_ROWS = 200, 1000
EARLIEST, LATEST = date(2014, 1, 1), date(2100, 1, 1)
LONGEST_DAYS = 3660


@dataclass(frozen=True)
class Span:
    """Whole periods, in UTC."""

    grain: Grain
    starts: range

    @classmethod
    def of(cls, first: date, last: date, grain: Grain) -> "Span":
        start, end = (datetime.combine(day, time(), UTC).timestamp() for day in (first, last + timedelta(1)))
        return cls(grain, range(grain.floor(start), grain.floor(end - 1) + grain, grain))

    @classmethod
    def fitting(cls, first: date, last: date, clusters: int) -> "Span":
        spans = [cls.of(first, last, grain) for grain in Grain]
        most = min(MOST_POINTS, MOST_ROWS // max(clusters, 1))
        return next((span for span in spans if len(span.starts) <= most), spans[-1])

    @property
    def start(self) -> datetime:
        return datetime.fromtimestamp(self.starts.start, UTC)

    @property
    def end(self) -> datetime:
        return datetime.fromtimestamp(self.starts.stop, UTC)

    @property
    def last_day(self) -> date:
        return (self.end - timedelta(1)).date()

    @cached_property
    def labels(self) -> list[str]:
        layout = "%Y-%m-%d %H:%M" if self.grain is Grain.HOUR else "%Y-%m-%d"
        return [datetime.fromtimestamp(start, UTC).strftime(layout) for start in self.starts]


@dataclass(frozen=True)
class Scope:
    team: Team
    cluster: Cluster | None  # None for the whole team
    clusters: list[Cluster]
    span: Span
    resource: str = CPU
    by: str = "pool"
    name: str = ""  # one pool, zone or namespace
    range_query: tuple[tuple[str, str], ...] = ()

    @property
    def resource_name(self) -> str:
        return RESOURCE_NAMES[self.resource]

    def url(self, view: str, cluster: Cluster | None = None, **changes: str) -> str:
        """The same range and cut on another page, or with something changed."""
        cluster = cluster or self.cluster
        name, owner = (f"cluster_{view}", cluster) if cluster else (f"team_{view}", self.team)
        query = {
            **dict(self.range_query),
            "resource": self.resource,
            "by": self.by,
            "name": self.name,
            **changes,
        }
        chosen = {key: value for key, value in query.items() if value and value != _DEFAULTS.get(key)}
        return f"{reverse(f'history:{name}', args=[owner.pk])}?{urlencode(chosen)}".removesuffix("?")


_DEFAULTS = {"resource": CPU, "by": "pool"}


def _day_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        validators=[MinValueValidator(EARLIEST), MaxValueValidator(LATEST)],
        widget=forms.DateInput({"type": "date"}),
    )


class ScopeForm(forms.Form):
    start = _day_field("From")
    end = _day_field("To")
    days = forms.IntegerField(required=False, min_value=1, max_value=LONGEST_DAYS)
    resource = forms.ChoiceField(required=False, choices=list(RESOURCE_NAMES.items()))
    by = forms.ChoiceField(required=False, choices=[(cut, cut) for cut in CUTS])
    name = forms.CharField(required=False, max_length=253)

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and start > end:
            raise forms.ValidationError("The range ends before it starts.")
        if start and ((end or timezone.now().date()) - start).days > LONGEST_DAYS:
            raise forms.ValidationError("A range may cover ten years at most.")
        return self.cleaned_data

    def scope(self, team: Team, cluster: Cluster | None) -> Scope:
        """With no dates, the range ends at the newest reading, so that an old upload is not an empty page."""
        chosen = self.cleaned_data if self.is_valid() else {}
        clusters = list(clusters_of(team, cluster))
        newest = max(
            filter(None, (getattr(each, "newest", None) for each in clusters)), default=timezone.now()
        )
        last = chosen.get("end") or min(max(newest.date(), chosen.get("start") or EARLIEST), LATEST)
        first = chosen.get("start") or last - timedelta((chosen.get("days") or DEFAULT_DAYS) - 1)
        return Scope(
            team,
            cluster,
            clusters,
            Span.fitting(first, last, len(clusters)),
            range_query=tuple((key, str(chosen[key])) for key in ("start", "end", "days") if chosen.get(key)),
            **{key: chosen[key] for key in ("resource", "by", "name") if chosen.get(key)},
        )


def clusters_of(team: Team, cluster: Cluster | None) -> QuerySet[Cluster]:
    clusters = team.clusters.filter(pk=cluster.pk) if cluster else team.clusters.all()
    return clusters.annotate(newest=newest_of(Reading.objects.filter(cluster=OuterRef("pk")), "at"))
