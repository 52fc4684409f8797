"""What the commands share: their paths, progress and JSON output."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from vacancy.cluster import serial
from vacancy.cluster.snapshot import Snapshot
from vacancy.intake.read import read

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...", help="Files, folders or archives that make one snapshot; - is standard input."
    ),
]
Kubeconfig = Annotated[str | None, typer.Option(help="By default KUBECONFIG, or ~/.kube/config.")]
Context = Annotated[str | None, typer.Option(help="By default the kubeconfig's current context.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def load(paths: Sequence[Path]) -> Snapshot:
    if Path("-") not in paths:
        return read(paths, progress)
    with TemporaryDirectory() as folder:
        piped = Path(folder, "standard input")
        with piped.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        return read([piped if path == Path("-") else path for path in paths], progress)


def progress(text: str) -> None:
    """Show one line on a terminal, replacing the last. Empty text clears it."""
    if sys.stderr.isatty():
        shown = "".join(filter(str.isprintable, text))[: shutil.get_terminal_size().columns - 1]
        print(f"\r\x1b[K{shown}", end="", file=sys.stderr, flush=True)


def print_json(result: object) -> None:
    progress("")
    sys.stdout.buffer.write(serial.to_json(result))
    sys.stdout.buffer.write(b"\n")
