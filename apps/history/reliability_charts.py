"""How often capacity hurt, why, and what is being done about it."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from statistics import median

import numpy as np
from django.utils import timezone

from apps.history.capacity_charts import over_time
from apps.history.charts import MOST_BARS, Chart, Grid, Row, series
from apps.history.history import History, Latest
from apps.history.tables import known_sum
from apps.postmortems.models import ActionItem
from vacancy.cluster.wording import count, listed

MOST_SERIES = 6
FIELDS = ("whole", "pending_causes", "pending_namespaces")


def reliability_charts(history: History) -> Iterator[Chart]:
    yield from (pending_by_cause(history), pending_by_namespace(history))
    yield from (recurring_causes(history), time_to_recover(history), action_items(history))
    yield from (autoscaler_health(history), versions(history))


def pending_by_cause(history: History) -> Chart:
    hours = history.pending_hours("pending_causes")
    columns = [series(cause, values) for cause, values in list(hours.items())[: MOST_SERIES - 1]]
    rest = list(hours.items())[MOST_SERIES - 1 :]
    if rest:
        columns.append(series("other causes", known_sum(np.array([values for _, values in rest]))))
    totals = {cause: float(np.nansum(values)) for cause, values in hours.items()}
    chart = over_time(
        history, "pending", "Pending time by cause", _waited(history, totals, "for"), "pod-hours", columns
    )
    chart.kind = "columns"
    chart.extra = [series(f"of other causes, {cause} (pod-hours)", values) for cause, values in rest]
    chart.note = "A pod that waited only between two captures is not counted."
    return chart


def pending_by_namespace(history: History) -> Chart:
    totals = {
        name: float(np.nansum(values)) for name, values in history.pending_hours("pending_namespaces").items()
    }
    return Chart(
        slug="pending-namespaces",
        title="Pending time by namespace",
        conclusion=_waited(history, totals, "in"),
        kind="bars",
        axis="Namespace",
        labels=list(totals),
        series=[series("Pending", totals.values(), "used")],
        unit="pod-hours",
        captions=[f"{hours:,.1f} pod-hours" for hours in totals.values()],
    )


def _waited(history: History, totals: dict[str, float], preposition: str) -> str:
    if not totals:
        if history.watched.any():
            return "No capture found a pod that had waited as long as a minute."
        return "No capture falls in this range."
    (name, most), total = next(iter(totals.items())), sum(totals.values())
    return f"Pods waited {total:,.1f} pod-hours, {most / total:.0%} of them {preposition} {name}."


def recurring_causes(history: History) -> Chart:
    counts = dict(
        Counter(code for item in history.incidents for code in sorted(set(item.root_codes))).most_common()
    )
    code, times = next(iter(counts.items()), ("", 0))
    if times > 1:
        conclusion = f"{code} was at the root of {times} of {count(len(history.incidents), 'incident')}."
    else:
        conclusion = (
            "No root cause came up twice." if history.incidents else "No incident falls in this range."
        )
    return Chart(
        slug="causes",
        title="Recurring causes",
        conclusion=conclusion,
        kind="bars",
        axis="Root cause",
        labels=list(counts),
        series=[series("Root of", counts.values(), "used")],
        unit="incidents",
        captions=[count(number, "incident") for number in counts.values()],
    )


def time_to_recover(history: History) -> Chart:
    took = {item: item.recovered_at - item.started_at for item in history.incidents if item.recovered_at}
    slowest = sorted(took, key=took.__getitem__, reverse=True)
    if took:
        typical = timedelta(seconds=median(length.total_seconds() for length in took.values()))
        lengths = _length(typical)
        if len(took) > 1:
            lengths = f"a median of {lengths} and at worst {_length(took[slowest[0]])}"
        conclusion = f"{len(took):,} of {count(len(history.incidents), 'incident')} recovered, in {lengths}."
    else:
        conclusion = "No incident in this range has recovered."
    return Chart(
        slug="recovery",
        title="Time to recover",
        conclusion=conclusion,
        kind="bars",
        axis="Incident",
        labels=[f"{item.cluster}, {item.started_at:%Y-%m-%d}: {item.title}" for item in slowest],
        series=[series("Time to recover", (took[item].total_seconds() for item in slowest), "used", 3600)],
        unit="hours",
        captions=[_length(took[item]) for item in slowest],
        links=[item.get_absolute_url() for item in slowest[:MOST_BARS]],
    )


def _length(length: timedelta) -> str:
    hours, minutes = divmod(round(length.total_seconds() / 60), 60)
    return f"{hours:,} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")


def action_items(history: History) -> Chart:
    today = timezone.localdate()
    outstanding = ActionItem.objects.outstanding().filter(incident__cluster__in=history.scope.clusters)
    items = list(outstanding.select_related("incident", "owner").order_by("due_on", "pk"))
    late = {item for item in items if item.due_on and item.due_on < today}
    rows = [
        Row(
            [
                item.title,
                item.incident.title,
                str(item.owner or "nobody"),
                str(item.due_on or ""),
                "overdue" if item in late else "open",
            ],
            item.get_absolute_url(),
        )
        for item in items
    ]
    number = count(len(items), "action item is", "action items are")
    conclusion = f"As of today, {number} open and {len(late):,} overdue."
    return Chart(
        slug="actions",
        title="Action items",
        conclusion=conclusion if items else "None is open. Suggestions count once assigned or published.",
        kind="table",
        grid=Grid(["Action", "Incident", "Owner", "Due", "State"], rows),
    )


def autoscaler_health(history: History) -> Chart:
    shares = {cluster.name: float(np.nanmean(row)) for cluster, row in history.autoscaler_health().items()}
    shares = dict(sorted(shares.items(), key=lambda item: (item[1], item[0])))
    if ailing := [name for name, share in shares.items() if share < 1]:
        worst = _percent(shares[ailing[0]])
        conclusion = (
            f"The autoscaler was down at times in {listed(ailing)}, at worst running {worst} of the time."
        )
    else:
        conclusion = "Every autoscaler ran in every capture." if shares else "No capture shows an autoscaler."
    return Chart(
        slug="autoscalers",
        title="Autoscaler health",
        conclusion=conclusion,
        kind="bars",
        axis="Cluster",
        labels=list(shares),
        series=[series("Running", shares.values(), "used", 0.01)],
        unit="% of the time",
        captions=[f"running {_percent(share)} of the time" for share in shares.values()],
    )


def _percent(share: float) -> str:
    """An outage, however short, never rounds to 100%."""
    return f"{share if share == 1 else min(share, 0.999):.1%}".replace(".0%", "%")


def versions(history: History) -> Chart:
    seen: dict[str, set[str]] = {}
    for latest in history.latest:
        for product, version in _versions(latest):
            seen.setdefault(product, set()).add(version)
    differing = [f"{product} ({listed(sorted(found))})" for product, found in seen.items() if len(found) > 1]
    if differing:
        conclusion = f"The clusters differ in {listed(differing)}."
    elif len(history.latest) > 1 and seen:
        conclusion = "The clusters run the same versions, as far as they are known."
    else:
        running = [f"{product} {min(found)}" for product, found in seen.items()]
        conclusion = f"It runs {listed(running)}." if running else "No capture shows a version."
    headings = ["Cluster", "Kubernetes", "Autoscaler", "Captured (UTC)"]
    grid = Grid(headings, [_version_row(history, latest) for latest in history.latest])
    return Chart(slug="versions", title="Versions", conclusion=conclusion, kind="table", grid=grid)


def _versions(latest: Latest) -> Iterator[tuple[str, str]]:
    if kubernetes := latest.record.kubernetes:
        yield "Kubernetes", ".".join(kubernetes.removeprefix("v").split(".")[:2])
    yield from ((item.name, item.version) for item in latest.record.autoscalers if item.version)


def _version_row(history: History, latest: Latest) -> Row:
    autoscalers = [
        " ".join(filter(None, (item.name, item.version, f"({item.state})")))
        for item in latest.record.autoscalers
    ]
    cells = [
        latest.record.kubernetes or "unknown",
        ", ".join(autoscalers) or "none detected",
        f"{latest.at:%Y-%m-%d %H:%M}",
    ]
    return Row([latest.cluster.name, *cells], history.scope.url("reliability", latest.cluster))
