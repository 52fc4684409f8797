"""A release check's result, for a terminal."""

from apps.cli.terminal import Terminal
from vacancy.release.check import ReleaseCheck
from vacancy.release.findings import Flaw
from vacancy.release.rehearsal import RolloutOutcome

_STYLES = {"completes": "green", "stalls": "red", "refused": "red", "unknown": "yellow"}


def show(result: ReleaseCheck) -> None:
    terminal = Terminal()
    terminal.say((result.summary, "bold green" if result.passed else "bold red"))
    _flaws(terminal, "Violations", result.violations, "red")
    _flaws(terminal, "Warnings", result.warnings, "yellow")
    if result.rollouts:
        terminal.heading("Rehearsal")
        columns = ("", "Outcome", "Wanted", "New", "Old", "Pending")
        terminal.table(columns, map(_row, result.rollouts), numeric=True)
    if result.gaps:
        terminal.heading("Not known")
    for gap in result.gaps:
        terminal.say(gap.summary, first="  ", rest="    ")


def _flaws(terminal: Terminal, title: str, flaws: list[Flaw], style: str) -> None:
    if flaws:
        terminal.heading(title)
    for flaw in flaws:
        place = f"{flaw.file}:{flaw.line}" if flaw.line else flaw.file
        terminal.say((flaw.code, style), f"  {flaw.object}  ", (place, "dim"), first="  ", rest="    ")
        terminal.say(f"{flaw.summary} {flaw.advice}", first="    ")


def _row(rollout: RolloutOutcome) -> list[str | tuple[str, str]]:
    counts = (f"{each:,}" for each in (rollout.wanted, rollout.new, rollout.old, rollout.pending))
    outcome = (
        "needs nodes" if rollout.outcome == "completes" and rollout.today else rollout.outcome,
        _STYLES[rollout.outcome],
    )
    return [rollout.workload, outcome, *counts]
