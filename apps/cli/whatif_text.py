"""A what-if's result, for a terminal."""

from collections.abc import Sequence

from apps.cli.terminal import Terminal
from vacancy.cluster.quantity import CPU, MEMORY, figure
from vacancy.cluster.wording import listed
from vacancy.simulate.replicas import Replicas, WorkloadOutcome
from vacancy.simulate.whatif import Standing, WhatIf

MOST_LINES = 20
_COLOURS = {"resolves": "green", "safe": "green", "harms": "red"}


def show(today: WhatIf) -> None:
    terminal, result = Terminal(), today.final
    terminal.say(f"What if: {'; '.join(result.changes)}.")
    terminal.say((result.summary, f"bold {_COLOURS.get(result.effect, 'yellow')}"))
    if result.summary != today.summary:
        terminal.say(f"With today's nodes: {today.summary}")
    if today.autoscaler:
        terminal.say(today.autoscaler)
    for warning in result.warnings:
        terminal.say(("Check the change: ", "bold yellow"), warning)
    terminal.blank()
    standings = [("Before", *_standing(result.before)), ("After", *_standing(result.after))]
    terminal.table(("", "Nodes", "Pending", "CPU requested", "Memory requested"), standings, numeric=True)
    if changed := [each for each in result.workloads if _is_notable(each)]:
        terminal.heading("Workloads")
        rows = [(each.workload.key, _replicas(each.before), _replicas(each.after)) for each in changed]
        terminal.table(("", "Before", "After"), rows[:MOST_LINES])
        _more(terminal, rows)
    _section(terminal, "Still Pending", [f"{listed(pods, 3)}: {why}" for why, pods in _group(result.pending)])
    _section(terminal, "Refused", result.refused)
    _section(terminal, "Would not come back", result.lost)
    _section(terminal, "Placed", [f"{node}: {listed(pods, 3)}" for node, pods in _group(result.placed)])
    _section(terminal, "Not known", [gap.summary for gap in result.gaps])


def _is_notable(each: WorkloadOutcome) -> bool:
    return bool(each.after.missing) or _replicas(each.before) != _replicas(each.after)


def _standing(standing: Standing) -> list[str]:
    shares = (
        f"{figure(name, standing.requested[name])} of {figure(name, standing.allocatable[name])}"
        for name in (CPU, MEMORY)
    )
    return [f"{standing.nodes:,}", f"{standing.pending:,}", *shares]


def _replicas(replicas: Replicas) -> str:
    old = f" ({replicas.old} old)" if replicas.old else ""
    pending = f", {replicas.pending} Pending" if replicas.pending else ""
    return f"{replicas.placed} of {replicas.wanted} placed{old}{pending}"


def _group(values: dict[str, str]) -> list[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for pod, value in values.items():
        groups.setdefault(value, []).append(pod)
    return list(groups.items())


def _section(terminal: Terminal, title: str, lines: Sequence[str]) -> None:
    if lines:
        terminal.heading(title)
    for line in lines[:MOST_LINES]:
        terminal.say(line, first="  ", rest="    ")
    _more(terminal, lines)


def _more(terminal: Terminal, lines: Sequence[object]) -> None:
    if len(lines) > MOST_LINES:
        terminal.say((f"and {len(lines) - MOST_LINES:,} more; --json lists them all", "dim"), first="  ")
