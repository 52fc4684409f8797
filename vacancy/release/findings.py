"""What a pre-release check can find."""

from typing import Literal

from msgspec import Struct

from vacancy.cluster.reference import ObjectRef

Severity = Literal["violation", "warning"]

RULES: dict[str, Severity] = {
    "no-requests": "violation",
    "limitrange-default": "violation",
    "large-request": "violation",
    "request-typo": "violation",
    "will-not-fit": "violation",
    "pods-refused": "violation",
    "pdb-blocks-eviction": "violation",
    "partial-requests": "warning",
    "limit-as-request": "warning",
    "needs-new-nodes": "warning",
    "tight-fit": "warning",
    "preempts": "warning",
    "not-rehearsed": "warning",
    "pdb-at-minimum": "warning",
    "pdb-selects-nothing": "warning",
}


class Flaw(Struct):
    code: str  # a key of RULES
    object: ObjectRef  # in the release
    summary: str
    advice: str = ""
    container: str = ""
    file: str = ""
    line: int | None = None
    template: str = ""  # the chart's file, from Helm's `# Source:` comment
