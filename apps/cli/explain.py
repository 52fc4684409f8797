"""`vacancy explain`: why pods are Pending, and what will fix it."""

import re
from pathlib import Path
from typing import Annotated

import typer

from apps.cli.inputs import AsJson, Context, Kubeconfig, load, print_json, progress
from apps.cli.narrowing import kind_named, narrowed
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.snapshot import Snapshot
from vacancy.review.analysis import Analysis, analyse

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH... | NAME]",
        help="Files, folders or archives that make one snapshot; - is standard input. "
        "Without any, the current cluster, or one pod or workload in it.",
    ),
]
Namespace = Annotated[str, typer.Option("--namespace", "-n", help="Only the problems in this namespace.")]
Full = Annotated[bool, typer.Option("--full", help="Show the evidence, and cut no list short.")]
PodName = Annotated[
    str, typer.Option(metavar="NAME", help="List every blocker on every node for this pod or workload.")
]


def explain(
    sources: Sources = None,
    namespace: Namespace = "",
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    as_json: AsJson = False,
    full: Full = False,
    pod: PodName = "",
) -> Analysis:
    """Say why pods are Pending, why no node came, and what will fix it."""
    if as_json and pod:
        raise InvalidInput("--pod has no JSON form. Leave it out: the JSON report covers every waiting pod.")
    words, is_live = sources or [], bool(context or kubeconfig)
    name = _name_in(words, is_live, namespace)
    if words and not name:
        if is_live:
            raise InvalidInput("--context and --kubeconfig read a live cluster, so they take no PATH.")
        snapshot, used = load(list(map(Path, words))), ""
    else:
        snapshot, used = _captured(kubeconfig, context, namespace, name)
    analysis = analyse(snapshot, progress)
    if namespace or name:
        analysis.report = narrowed(analysis.report, snapshot, namespace, name)
    if as_json:
        print_json(analysis.report)
    else:
        _show(analysis, pod, full, scope=name or namespace, context=used)
    return analysis


def _name_in(words: list[str], is_live: bool, namespace: str) -> str:
    """`web`, `deploy/web` or `deploy web`. A mistyped file name must not lead to reading a cluster."""
    if not words or words == ["-"] or (not is_live and Path(words[0]).exists()):
        return ""
    name = "/".join(words) if len(words) == 2 and kind_named(words[0]) else words[0] * (len(words) == 1)
    kind, _, bare = name.rpartition("/")
    dotted = "." in bare and not (kind or is_live or namespace)
    return (
        name
        if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", bare) and not dotted and (not kind or kind_named(kind))
        else ""
    )


def _captured(kubeconfig: str | None, context: str | None, namespace: str, name: str) -> tuple[Snapshot, str]:
    """And the name of the context that was read."""
    from apps.capture.api import Api
    from apps.capture.kubeconfig import NoKubeconfig
    from apps.capture.live import capture_from

    try:
        api = Api(kubeconfig, context, namespace)
    except NoKubeconfig as error:
        raise InvalidInput(
            f"{name}: no such file or folder. {error}" if name else f"Name a PATH. {error}"
        ) from None
    return capture_from(api, progress), api.context


def _show(analysis: Analysis, pod: str, full: bool, scope: str, context: str) -> None:
    # Imported late: scripts should not wait for rich.
    from apps.cli.explain_pod import show_pod
    from apps.cli.explain_text import Explanation

    progress("")
    if pod:
        show_pod(analysis, pod, full)
    else:
        Explanation(analysis.report, full, scope, context).show()
