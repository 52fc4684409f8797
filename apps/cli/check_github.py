"""A release check's result, as GitHub Actions workflow commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from vacancy.release.check import ReleaseCheck
from vacancy.release.findings import Flaw
from vacancy.release.manifests import STANDARD_INPUT

_IN_MESSAGE = {ord(each): f"%{ord(each):02X}" for each in "%\r\n"}
_IN_PROPERTY = _IN_MESSAGE | {ord(each): f"%{ord(each):02X}" for each in ":,"}


def annotations(result: ReleaseCheck, chart: Path | None) -> Iterator[str]:
    for level, flaws in (("error", result.violations), ("warning", result.warnings)):
        for flaw in flaws:
            properties = _place(flaw, chart) | {"title": f"{flaw.code}: {flaw.object}"}
            yield _command(level, properties, f"{flaw.summary} {flaw.advice}".strip())
    for gap in result.gaps:
        yield _command("notice", {"title": gap.code}, gap.summary)


def _place(flaw: Flaw, chart: Path | None) -> dict[str, str]:
    """A template's lines are not those of what it renders, so only a rendered file gets one."""
    if chart and flaw.template:
        return {"file": (chart / flaw.template.partition("/")[2]).as_posix()}
    if flaw.file == STANDARD_INPUT:
        return {"file": flaw.template} if flaw.template else {}
    return {"file": flaw.file} | ({"line": str(flaw.line)} if flaw.line else {})


def _command(level: str, properties: dict[str, str], message: str) -> str:
    pairs = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    line = f"::{level} {pairs}::{message.translate(_IN_MESSAGE)}"
    return "".join(each if each.isprintable() else " " for each in line)


@contextmanager
def commands_paused(paused: bool) -> Iterator[None]:
    """The runner obeys any line that starts with `::`, and wrapping could put a manifest's text there."""
    token = uuid4().hex
    if paused:
        print(f"::stop-commands::{token}", flush=True)
    yield
    if paused:
        print(f"::{token}::")
