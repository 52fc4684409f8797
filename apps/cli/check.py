"""`vacancy check`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from apps.cli.check_github import annotations, commands_paused
from apps.cli.inputs import AsJson, load, print_json, progress
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.quantity import CPU, MEMORY, amount
from vacancy.cluster.wording import listed
from vacancy.intake.files import File, Walk
from vacancy.release.check import THRESHOLDS, Policy, ReleaseCheck, check_release
from vacancy.release.findings import RULES
from vacancy.release.manifests import STANDARD_INPUT, read_manifests

PIPE = Path("-")


def check(
    manifests: Annotated[
        list[Path],
        typer.Argument(
            metavar="MANIFEST...", help="Rendered manifests: files, folders, or - for standard input."
        ),
    ],
    against: Annotated[
        Path, typer.Option(metavar="SNAPSHOT", help="The cluster to rehearse the release on.")
    ],
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="For objects that state none. Inferred if left out.")
    ] = "",
    max_cpu: Annotated[str, typer.Option(help="A container that requests more needs a reason.")] = THRESHOLDS[
        CPU
    ],
    max_memory: Annotated[str, typer.Option(help="The same, for memory.")] = THRESHOLDS[MEMORY],
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Report this violation as a warning. Repeatable.")
    ] = None,
    github: Annotated[
        bool, typer.Option(envvar="GITHUB_ACTIONS", help="Also write GitHub annotations.")
    ] = False,
    chart: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Point annotations at this chart's templates.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test rendered manifests before a release. Exits with 1 if it finds a violation."""
    if [*manifests, against].count(PIPE) > 1:
        raise InvalidInput(
            "standard input can be read only once: give - for the manifests or for the snapshot"
        )
    thresholds = {CPU: _threshold(CPU, max_cpu), MEMORY: _threshold(MEMORY, max_memory)}
    policy = Policy(namespace, thresholds, _known_codes(allow or []))
    rendered = read_manifests(_files(manifests))
    snapshot = load([against])
    progress("Rehearsing the release")
    result = check_release(rendered, snapshot, policy)
    with commands_paused(github and not as_json):
        (print_json if as_json else _show)(result)
    for line in annotations(result, chart) if github else ():
        # The runner reads both streams, and JSON must have one to itself.
        print(line, file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(0 if result.passed else 1)


def _threshold(resource: str, text: str) -> int:
    try:
        return amount(resource, text)
    except ValueError as error:
        raise InvalidInput(f"--max-{resource}: {error}") from None


def _known_codes(codes: list[str]) -> list[str]:
    violations = [code for code, severity in RULES.items() if severity == "violation"]
    if unknown := [code for code in codes if code not in violations]:
        raise InvalidInput(f"--allow {unknown[0]}: choose from {listed(violations, len(violations), 'or')}")
    return codes


def _files(paths: list[Path]) -> Iterator[File]:
    """Each under the path that leads to it from the working folder, which annotations need."""
    walk = Walk()
    for path in paths:
        if path == PIPE:
            yield File(STANDARD_INPUT, sys.stdin.buffer.read(), bundled=False)
            continue
        for file in walk.files(path):
            yield file._replace(name=(path / file.name.partition("/")[2]).as_posix())


def _show(result: ReleaseCheck) -> None:
    from apps.cli.check_text import show  # rich takes a tenth of a second to import

    progress("")
    show(result)
