"""`vacancy postmortem`: a draft from a series of snapshots."""

import os
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Annotated
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from apps.cli.inputs import load, progress
from apps.export import markdown, pdf
from apps.export.document import Document
from apps.export.formats import FORMATS
from apps.export.postmortem import postmortem_document
from apps.export.tree import Node
from vacancy.cluster.errors import InvalidInput
from vacancy.postmortem import harm
from vacancy.postmortem.series import SnapshotSeries
from vacancy.postmortem.story import Story


def postmortem(
    snapshots: Annotated[
        list[Path],
        typer.Argument(metavar="SNAPSHOT...", help="One file, folder or archive each, in any order."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Its suffix picks .md, .html, .pdf, .docx or .json.")
    ],
    workload: Annotated[
        list[str] | None,
        typer.Option(help="Keep to the problems of this NAME or NAMESPACE/NAME. Repeatable."),
    ] = None,
    title: Annotated[str, typer.Option(help="Instead of the title that is drafted.")] = "",
    time_zone: Annotated[str, typer.Option(help="Such as Europe/Berlin.")] = "UTC",
    figures: Annotated[
        Path | None,
        typer.Option(help="For Markdown: write figures to this folder instead of embedding them."),
    ] = None,
    cluster: Annotated[str, typer.Option(help="The cluster's name, which snapshots do not hold.")] = "",
) -> None:
    """Write a postmortem draft from a series of snapshots of one cluster."""
    suffix, zone = _suffix(output, snapshots, figures), _zone(time_zone)
    series = _read(snapshots)
    story = Story.of(series.history(workload or ()), zone, cluster=cluster)
    document = postmortem_document(
        story, series.board(story), series.actions(story), title or harm.title(story), {}
    )
    progress("")
    try:
        output.write_bytes(
            _linking(document, output, figures) if figures else FORMATS[suffix].render(document)
        )
    except OSError as error:
        raise InvalidInput(f"{error.filename or output}: {error.strerror}") from error
    if suffix == "pdf" and (notice := pdf.undrawable(document)):
        typer.echo(notice, err=True)
    typer.echo(f"Wrote {output}. Look for “To fill in”: those are the things that snapshots cannot tell.")


def _suffix(output: Path, snapshots: Sequence[Path], figures: Path | None) -> str:
    suffix = output.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InvalidInput(
            f"{output.name}: the name must end in one of {', '.join(f'.{each}' for each in FORMATS)}"
        )
    if figures and suffix != "md":
        raise InvalidInput("--figures is for Markdown only: the other formats hold their figures")
    if output.resolve() in (path.resolve() for path in snapshots):
        raise InvalidInput(f"{output.name}: writing the draft there would overwrite a snapshot")
    return suffix


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InvalidInput(f"{name!r} is not a time zone (such as UTC or Europe/Berlin)") from error


def _read(paths: Sequence[Path]) -> SnapshotSeries:
    series = SnapshotSeries()
    for path in paths:
        series.add(str(path), load([path]), progress)
    return series


def _linking(document: Document, output: Path, folder: Path) -> bytes:
    def saved(figure: Node) -> str:
        file = folder / f"{output.stem}-{figure.number}.svg"
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(figure.target, "utf-8")
        return quote(Path(os.path.relpath(file, output.parent)).as_posix())

    return markdown.render(document, saved)
