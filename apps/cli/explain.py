"""`vacancy explain`: why pods are Pending, and what will fix it."""

from typing import Annotated

import typer

from apps.cli.inputs import AsJson, Paths, load, print_json, progress
from vacancy.cluster.errors import InvalidInput
from vacancy.review.analysis import Analysis, analyse

Full = Annotated[bool, typer.Option("--full", help="Show the evidence, and cut no list short.")]
PodName = Annotated[
    str, typer.Option(metavar="NAME", help="List every blocker on every node for this pod or workload.")
]


def explain(paths: Paths, as_json: AsJson = False, full: Full = False, pod: PodName = "") -> Analysis:
    """Say why pods are Pending, why no node came, and what will fix it."""
    if as_json and pod:
        raise InvalidInput("--pod has no JSON form. Leave it out: the JSON report covers every waiting pod.")
    analysis = analyse(load(paths), progress)
    if as_json:
        print_json(analysis.report)
    else:
        _show(analysis, pod, full)
    return analysis


def _show(analysis: Analysis, pod: str, full: bool) -> None:
    # Imported late: scripts should not wait for rich.
    from apps.cli.explain_pod import show_pod
    from apps.cli.explain_text import Explanation

    progress("")
    if pod:
        show_pod(analysis, pod, full)
    else:
        Explanation(analysis.report, full).show()
