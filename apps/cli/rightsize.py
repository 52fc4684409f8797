"""`vacancy rightsize`: requests that match usage, and the nodes that they free."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent
from typing import Annotated

import typer

from apps.cli.inputs import AsJson, Paths, load, print_json, progress
from apps.cli.terminal import Terminal, Words
from vacancy.capacity.advice import RequestAdvice
from vacancy.capacity.patches import script
from vacancy.capacity.plan import Plan
from vacancy.capacity.plan import rightsize as plan_for
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.quantity import figure, resource_name
from vacancy.cluster.wording import count, listed, percent
from vacancy.fit.cluster import Cluster

MOST_SHOWN = 10
Patches = Annotated[bool, typer.Option("--patches", help="Print only the patches, as a shell script.")]
Full = Annotated[bool, typer.Option("--full", help="Show every workload, with each reason for abstaining.")]


def rightsize(paths: Paths, as_json: AsJson = False, patches: Patches = False, full: Full = False) -> None:
    """Recommend requests from usage, and count the whole nodes that this frees."""
    if as_json and patches:
        raise InvalidInput("Choose --json or --patches. The JSON includes the patches.")
    plan = plan_for(Cluster.of(load(paths)), progress)
    progress("")
    if as_json:
        print_json(plan)
    elif patches:
        print(script(plan.patches), end="")
    else:
        _show(plan, Terminal(), None if full else MOST_SHOWN)


def _show(plan: Plan, terminal: Terminal, most: int | None) -> None:
    terminal.say((plan.summary, "bold"))
    for name, now in plan.resources.items():
        if now.allocatable and now.requested is not None:
            used = "not measured" if now.used is None else f"{percent(now.used, now.allocatable)} used"
            requested = percent(now.requested, now.allocatable)
            terminal.say(f"Now, {resource_name(name)} is {requested} requested and {used}.")
    _show_pools(plan, terminal, most)
    _show_advice(plan, terminal, most)
    _show_patches(plan, terminal, most)
    if plan.gaps:
        terminal.heading("Not known")
    for gap in plan.gaps:
        terminal.say(gap.summary, first="  - ")
        if gap.command:
            terminal.command(gap.command)


def _show_pools(plan: Plan, terminal: Terminal, most: int | None) -> None:
    if plan.pools:
        terminal.heading("Nodes, simulated with a spare in each pool that shrinks")
    for pool in plan.pools:
        shed = f"{pool.before:,} to {pool.after:,}; drain {listed(pool.shed, 4 if most else len(pool.shed))}"
        terminal.say(
            (pool.name, "bold"), f": {shed if pool.shed else f'stays at {pool.before:,}'}.", first="  "
        )
        for note in pool.notes:
            terminal.say(note, first="    ")
    outcomes = {
        "Places": plan.unblocked,
        "Still Pending": plan.still_pending,
        "Loses its room": plan.displaced,
    }
    for words, pods in outcomes.items():
        if pods:
            terminal.say(f"{words}: {listed(pods, 4 if most else len(pods))}.", first="  ")


def _show_advice(plan: Plan, terminal: Terminal, most: int | None) -> None:
    terminal.heading("Requests")
    terminal.say(f"{plan.window} {plan.formula}", first="  ")
    if rows := list(_changes(plan, most)):
        terminal.blank()
        terminal.table(["Workload, container", "Pods", "Request", "Usage", "Advice"], rows, numeric=True)
    if reasons := Counter(reason for _, reason in _reasons(plan)):
        terminal.heading("Left alone or bounded")
    for reason, number in reasons.most_common(most) if most else ():
        terminal.say(f"{count(number, 'request')}: {reason}", first="  - ")
    for subject, reason in () if most else _reasons(plan):
        terminal.say(f"{subject}: {reason}", first="  - ")


def _changes(plan: Plan, most: int | None) -> Iterator[list[Words]]:
    for sizing in [sizing for sizing in plan.workloads if sizing.requests()][:most]:
        for advice in (advice for advice in sizing.advice if advice.changes):
            usage = advice.measured.value if advice.measured else 0
            figures = (
                figure(advice.resource, value or 0) for value in (advice.current, usage, advice.recommended)
            )
            yield [_subject(sizing.workload, advice), f"{sizing.pods:,}", *figures]


def _reasons(plan: Plan) -> Iterator[tuple[str, str]]:
    for sizing in plan.workloads:
        yield from ((_subject(sizing.workload, each), each.reason) for each in sizing.advice if each.reason)


def _subject(workload: str, advice: RequestAdvice) -> str:
    container = "" if workload.endswith(f"/{advice.container}") else f", {advice.container}"
    return f"{workload.partition('/')[2]}{container} {resource_name(advice.resource)}"


def _show_patches(plan: Plan, terminal: Terminal, most: int | None) -> None:
    notes = {str(sizing.workload): sizing.notes for sizing in plan.workloads}
    if plan.patches:
        terminal.heading("Patches")
    for patch in plan.patches[:most]:
        for edit in patch.edits:
            terminal.say((edit, "dim"), first="  ")
        if patch.managed_by:
            terminal.say(patch.instruction, first="  ")
        terminal.command(indent(patch.diff, "  ").lstrip() or patch.command, indent=2)
        for note in notes[patch.workload]:
            terminal.say((note, "dim"), first="    ")
    if most and len(plan.patches) > most:
        terminal.say(
            f"The largest {most} of {len(plan.patches):,}. --full shows all, and --patches prints a script.",
            first="  ",
        )
