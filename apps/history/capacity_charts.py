"""What was promised against what was used, each chart with its conclusion."""

from collections.abc import Callable, Iterator, Sequence
from math import isnan, nan

import numpy as np

from apps.history.charts import MOST_TABLE_ROWS, Chart, Grid, Row, Series, series
from apps.history.figures import measured_sum
from apps.history.history import Group, History
from apps.history.tables import known_sum
from vacancy.capacity.rollup import GPU
from vacancy.cluster.quantity import CPU, MEMORY, figure

UNITS = {CPU: ("cores", 1000), MEMORY: ("GiB", 2**30), GPU: ("GPUs", 1)}
_SUMMED = ("nodes", "allocatable", "requested", "monthly_cost")
_PODS_ONLY = " Usage is the pods' alone, without the nodes' own, so the total cost differs from the pools'."
_PROMISE = (("Allocatable", "allocatable"), ("Requested", "requested"), ("Used", "used"))


def capacity_charts(history: History) -> Iterator[Chart]:
    scope = history.scope
    if not scope.name:
        yield reserved_by_group(history)
    yield reserved_over_time(history)
    if scope.resource == GPU and not history.average["allocatable"] > 0:
        return
    if not (scope.name and scope.by == "namespace"):
        yield from (free_room(history), stranded(history), daemon_share(history), node_count(history))
    yield idle_cost(history)


def reserved_by_group(history: History) -> Chart:
    scope, groups = history.scope, _holding(history)
    unit, scale = UNITS[scope.resource]
    promise = _PROMISE[scope.by == "namespace" :]
    links = [scope.url("capacity", group.cluster, name=group.name) for group in groups[:MOST_TABLE_ROWS]]
    return Chart(
        slug="reserved",
        title=f"Reserved against used {scope.resource_name}, by {scope.by}",
        conclusion=_widest_gap(history, groups),
        kind="bars",
        axis=scope.by.capitalize(),
        labels=[_label(history, group) for group in groups],
        series=[series(name, (getattr(each, key) for each in groups), key, scale) for name, key in promise],
        unit=unit,
        captions=[_shares(group.allocatable, group.requested, group.used) for group in groups],
        links=links,
        extra=[
            series("Nodes", (group.nodes for group in groups)),
            series(f"Idle cost ({_money_unit(history)})", (group.monthly_cost for group in groups)),
        ],
        grid=_group_grid(history, groups, links),
        note="Averages over the range, the most waste first. Costs cover every priced resource."
        + (_PODS_ONLY if scope.by == "namespace" else ""),
    )


def _holding(history: History) -> list[Group]:
    """A group without this resource counts towards the total cost, if there is a table to show it in."""
    holding = [
        group for group in history.groups if group.allocatable > 0 or group.requested > 0 or group.used > 0
    ]
    return holding and [group for group in history.groups if group in holding or group.monthly_cost > 0]


def _label(history: History, group: Group) -> str:
    return f"{group.cluster} / {group.name}" if group.cluster and not history.scope.cluster else group.name


def _widest_gap(history: History, groups: Sequence[Group]) -> str:
    resource = history.scope.resource_name
    if not groups:
        return f"No {history.scope.by} with {resource} was recorded in this range."
    if any(isnan(group.requested) for group in groups):
        return (
            f"Requests for {resource} are unknown in part of this range's clusters, so none is singled out."
        )
    if not (measured := [group for group in groups if group.requested > group.used]):
        most = max(groups, key=lambda group: group.requested)
        ending = "and its usage was not measured" if isnan(most.used) else "and none of it sits idle"
        return f"The most {resource} is requested in {_label(history, most)}, {ending}."
    worst = max(measured, key=lambda group: group.requested - group.used)
    idle = _amount(history, worst.requested - worst.used)
    shares = _shares(worst.allocatable, worst.requested, worst.used, prose=True)
    gap = "measured gap" if any(isnan(group.used) for group in groups) else "gap"
    return f"The widest {gap} is {idle} in {_label(history, worst)}, where {shares}."


def _group_grid(history: History, groups: Sequence[Group], links: Sequence[str]) -> Grid:
    columns: dict[str, Callable[[Group], str]] = {
        history.scope.by.capitalize(): lambda group: _label(history, group),
        "Nodes": lambda group: _number(group.nodes),
        "Allocatable": lambda group: _figure(history, group.allocatable),
        "Requested": lambda group: _figure(history, group.requested),
        "Used": lambda group: _figure(history, group.used),
        "Idle cost, monthly": lambda group: _money(history, group.monthly_cost),
    }
    if history.scope.by == "namespace":
        del columns["Nodes"], columns["Allocatable"]
    if not history.preferences.prices:
        del columns["Idle cost, monthly"]
    rows = [
        Row([cell(group) for cell in columns.values()], link)
        for group, link in zip(groups, links, strict=False)
    ]
    used = measured_sum(*(np.array([getattr(each, key) for each in groups]) for key in ("used", "requested")))
    sums = {key: float(known_sum(np.array([getattr(each, key) for each in groups]))) for key in _SUMMED}
    total = Group("Total", None, used=float(used), **sums)
    return Grid(list(columns), rows, [cell(total) for cell in columns.values()] if len(groups) > 1 else ())


def reserved_over_time(history: History) -> Chart:
    name = history.scope.resource_name
    allocatable, requested, used = (history.average[key] for _, key in _PROMISE)
    if not (allocatable > 0 or requested > 0):
        conclusion = f"No requests for {name} were recorded in this range."
    else:
        whole = allocatable if allocatable > 0 else requested
        conclusion = (
            f"On average, of {_amount(history, whole)}, {_shares(allocatable, requested, used, prose=True)}."
        )
    return _lines(history, "course", f"Requested and used {name} over time", conclusion, _PROMISE)


def free_room(history: History) -> Chart:
    free, largest = (history.average[key] for key in ("free", "largest_free"))
    conclusion = (
        f"On average {_amount(history, free)} stood free, at most {_amount(history, largest)} on one node."
    )
    lines = (("Free in total", "free"), ("Largest free block", "largest_free"))
    return _lines(history, "free", "Largest free block", _if_known(largest, conclusion), lines)


def stranded(history: History) -> Chart:
    amount, share = history.average["stranded"], _share(history, "stranded", "free")
    conclusion = f"{_amount(history, amount)}, {share:.0%} of the free room, could take no typical pod."
    chart = _lines(
        history,
        "stranded",
        "Stranded capacity",
        _if_known(amount, conclusion if amount else "No free room was stranded."),
        [("Stranded", "stranded")],
    )
    chart.note = (
        "Free room on nodes that are out of service, or lack the CPU, memory or slot for a median pod."
    )
    return chart


def daemon_share(history: History) -> Chart:
    daemons, allocatable = history.course["daemons"], history.course["allocatable"]
    share = _share(history, "daemons", "allocatable")
    conclusion = f"DaemonSets requested {share:.0%} of the {history.scope.resource_name} on average."
    percent = np.divide(daemons * 100, allocatable, out=np.full(len(daemons), nan), where=allocatable > 0)
    lines = [series("DaemonSets", percent, "used")]
    return over_time(
        history, "daemons", "DaemonSet share", _if_known(share, conclusion), "% of allocatable", lines
    )


def node_count(history: History) -> Chart:
    nodes, unit = history.course["nodes"], history.scope.span.grain.label
    known = nodes[~np.isnan(nodes)].round()
    first, last, peak = (known[0], known[-1], known.max()) if known.size else (nan, nan, nan)
    conclusion = f"The node count began at {first:,.0f}, peaked at {peak:,.0f} and ended at {last:,.0f}."
    if (known == peak).all():
        conclusion = f"The node count was {peak:,.0f} in each of the {known.size:,} {unit}s with a capture."
    if known.size == 1:
        conclusion = f"The node count was {peak:,.0f} in the only {unit} with a capture."
    lines = [series("Nodes", nodes, "used")]
    return over_time(history, "nodes", "Node count", _if_known(peak, conclusion), "nodes", lines)


def idle_cost(history: History) -> Chart:
    costs = history.course["monthly_cost"]
    if not history.preferences.prices:
        conclusion = "Enter prices in the settings to see what idle reservations cost."
    elif isnan(cost := history.average["monthly_cost"]):
        conclusion = "No priced resource had its usage measured, so the cost is unknown."
    else:
        where = ", where usage was measured," if any(isnan(each.used) for each in _holding(history)) else ""
        conclusion = f"What was requested but not used{where} cost about {_money(history, cost)} a month."
    lines = [series("Idle cost", costs, "stranded")]
    chart = over_time(history, "cost", "Cost of idle reservations", conclusion, _money_unit(history), lines)
    chart.note = "All priced resources, counted only where usage was measured. A month is 730 hours."
    return chart


def over_time(
    history: History, slug: str, title: str, conclusion: str, unit: str, lines: list[Series]
) -> Chart:
    span = history.scope.span
    axis = f"{span.grain.label.capitalize()} (UTC)"
    return Chart(
        slug=slug,
        title=title,
        conclusion=conclusion,
        kind="lines",
        axis=axis,
        labels=span.labels,
        series=lines,
        unit=unit,
    )


def _lines(
    history: History, slug: str, title: str, conclusion: str, keys: Sequence[tuple[str, str]]
) -> Chart:
    unit, scale = UNITS[history.scope.resource]
    lines = [series(name, history.course[key], key, scale) for name, key in keys]
    chart = over_time(history, slug, title, conclusion, unit, lines)
    if not history.scope.cluster:
        chart.extra = [series("Clusters reporting", history.course["clusters"])]
    return chart


def _shares(allocatable: float, requested: float, used: float, prose: bool = False) -> str:
    was, then = (" was", " and") if prose else ("", ",")
    if isnan(requested):
        return "requests are unknown"
    if not allocatable > 0:
        known = requested > 0 and not isnan(used)
        return f"{used / requested:.0%} of the request{was} used" if known else f"usage{was} not measured"
    usage = f"usage{was} not measured" if isnan(used) else f"{used / allocatable:.0%} used"
    return f"{requested / allocatable:.0%}{was} requested{then} {usage}"


def _share(history: History, part: str, whole: str) -> float:
    return history.average[part] / history.average[whole] if history.average[whole] else nan


def _if_known(value: float, conclusion: str) -> str:
    return "Nothing in this range shows it." if isnan(value) else conclusion


def _number(value: float) -> str:
    return "unknown" if isnan(value) else f"{value:,.1f}".removesuffix(".0")


def _figure(history: History, value: float) -> str:
    return "unknown" if isnan(value) else figure(history.scope.resource, value)


def _amount(history: History, value: float) -> str:
    unit, scale = UNITS[history.scope.resource]
    return f"{_number(value / scale)} {unit}"


def _money(history: History, value: float) -> str:
    return "unknown" if isnan(value) else f"{value:,.0f} {history.preferences.currency}"


def _money_unit(history: History) -> str:
    return f"{history.preferences.currency} a month"
