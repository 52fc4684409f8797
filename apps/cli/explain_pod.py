"""Every blocker on every node, for one waiting pod."""

from apps.cli.terminal import Terminal
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.quantity import describe_all
from vacancy.cluster.wording import count, listed
from vacancy.fit.shapes import Shape
from vacancy.review.analysis import Analysis
from vacancy.review.wells.packing import pack
from vacancy.review.wells.survey import Survey

MOST_NODES = 30


def show_pod(analysis: Analysis, name: str, full: bool) -> None:
    out = Terminal()
    for shape in _named(analysis.shapes, name):
        survey = Survey(pack(analysis.cluster, [shape]), 0)
        out.say((shape.pods[0].key, "bold"), f" requests {describe_all(shape.verdict.requests)}.")
        for caveat in survey.caveats:
            out.say((caveat, "yellow"))
        rows = survey.nearest[: None if full else MOST_NODES]
        for row in rows:
            _show_node(out, survey, row)
        if left_out := len(survey.nearest) - len(rows):
            out.heading(f"… and {count(left_out, 'more node')}, none nearer; --full shows all.", "dim")
        out.blank()


def _named(shapes: list[Shape], name: str) -> list[Shape]:
    """A pod or its workload, with or without the namespace."""
    found = [
        shape
        for shape in shapes
        if any(f"/{ref}".endswith(f"/{name}") for ref in (shape.workload, *(pod.ref for pod in shape.pods)))
    ]
    if not found:
        waiting = listed(shape.pods[0].key for shape in shapes)
        hint = f"Waiting: {waiting}." if waiting else "The snapshot holds no waiting pod."
        raise InvalidInput(f"--pod: no pod or workload named {name!r} is waiting for a node. {hint}")
    return found


def _show_node(out: Terminal, survey: Survey, row: int) -> None:
    out.heading(survey.nodes.names[row])
    for reason in survey.reasons(row):
        out.say(reason.detail[:1].upper() + reason.detail[1:], first=("  ✗ ", "red"))
    if victims := survey.victims(row):
        out.say(f"{survey.fits} by preempting {listed(victims, 10)}.", first=("  ✓ ", "yellow"))
    elif not survey.reasons(row):
        out.say(f"{survey.unrefused}.", first=("  ? ", "yellow") if survey.caveats else ("  ✓ ", "green"))
