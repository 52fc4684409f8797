"""A month of history as a document."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from apps.export.document import Document, Figure, Section
from apps.history.capacity_charts import capacity_charts, reserved_by_group, reserved_over_time
from apps.history.charts import Chart, Grid, Row
from apps.history.drawing import chart_svg
from apps.history.history import History
from apps.history.models import Grain
from apps.history.overview import incident_times
from apps.history.reliability_charts import FIELDS, reliability_charts
from apps.history.scope import Scope, Span
from vacancy.capacity.rollup import GPU
from vacancy.cluster.quantity import MEMORY
from vacancy.review.markup import bullets, escape, figure, paragraphs, table

HEADLINES = ("course", "reserved", "cost", "pending", "recovery", "actions")


def month_span(month: date) -> Span:
    return Span.of(month, month.replace(day=monthrange(month.year, month.month)[1]), Grain.DAY)


def months_of(span: Span) -> list[date]:
    """The twelve months up to the end of a span, newest first."""
    months = [span.last_day.replace(day=1)]
    while len(months) < 12:
        months.append((months[-1] - timedelta(1)).replace(day=1))
    return months


def monthly_document(scope: Scope) -> Document:
    history = History(scope, (*FIELDS, "pool"))
    charts = dict(_charts(history))
    length = scope.span.end - scope.span.start
    times = [incident_times(incident, history) for incident in history.incidents]
    marks = [((start - scope.span.start) / length, (end - scope.span.start) / length) for start, end in times]
    return Document(
        title=f"Capacity of {scope.cluster or scope.team}, {scope.span.start:%B %Y}",
        facts=_facts(history),
        sections=[
            Section("summary", "In short", bullets(escape(charts[key].conclusion) for key in HEADLINES)),
            *(Section(key, chart.title, _body(key, chart)) for key, chart in charts.items()),
            Section("incidents", "Incidents", _table(_incidents(history)) or "None."),
        ],
        figures={
            key: Figure(chart_svg(chart, marks), f"{chart.title} ({chart.unit}). {chart.note}")
            for key, chart in charts.items()
            if chart.drawn
        },
    )


def _incidents(history: History) -> Grid:
    rows = [
        Row([f"{item.started_at:%Y-%m-%d %H:%M}", item.cluster.name, item.title, item.get_status_display()])
        for item in history.incidents
    ]
    return Grid(["Began (UTC)", "Cluster", "Incident", "Status"], rows)


def _charts(history: History) -> Iterator[tuple[str, Chart]]:
    by_pool, over_time, *rest = capacity_charts(history)
    yield from ((chart.slug, chart) for chart in (by_pool, over_time))
    for resource in (MEMORY, GPU):
        other = History(replace(history.scope, resource=resource), ("whole", "pool"))
        if (pools := reserved_by_group(other)).drawn:
            pools.grid = None
            yield from ((f"{chart.slug}-{resource}", chart) for chart in (pools, reserved_over_time(other)))
    yield "namespaces", reserved_by_group(History(replace(history.scope, by="namespace"), ["namespace"]))
    yield from ((chart.slug, chart) for chart in (*rest, *reliability_charts(history)))


def _facts(history: History) -> dict[str, str]:
    scope = history.scope
    facts = {
        "Team": scope.team.name,
        "Period": f"{scope.span.start:%Y-%m-%d} to {scope.span.last_day}, UTC",
        "Incidents": f"{len(history.incidents):,}" + (", marked in red" if history.incidents else ""),
    }
    if history.left_out:
        facts["Not counted"] = ", ".join(cluster.name for cluster in history.left_out)
    if history.generated:
        facts["Note"] = "Includes generated demo history, which no cluster produced."
    return facts


def _body(key: str, chart: Chart) -> str:
    # As a heading, the conclusion stays on the same page as its figure.
    drawing, grid = figure(key) if chart.drawn else "", _table(chart.grid) if chart.grid else ""
    return paragraphs(("### " if drawing else "") + escape(chart.conclusion), drawing, grid)


def _table(grid: Grid) -> str:
    rows = [[escape(cell) for cell in row.cells] for row in grid.shown]
    omitted = f"\n\nThe first {len(rows)} of {len(grid.rows):,}." if len(rows) < len(grid.rows) else ""
    return table(list(grid.headings), [*rows, *filter(None, [list(grid.total)])]) + omitted if rows else ""
