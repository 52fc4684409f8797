"""What a postmortem advises for a cause, and the ready material that comes with it."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from vacancy.cluster.kubectl import CONTEXT
from vacancy.cluster.quantity import Amounts

if TYPE_CHECKING:
    from vacancy.findings.cause import Cause

SOON, LATER = 7, 30  # days
NEXT_LINE = "\n" + " " * 12  # of an alert's expression
CAPTURE = f"vacancy capture --context {CONTEXT} -o snapshot.json.gz"

# How a later snapshot shows that the advice was followed.
Verification = Literal[
    "autoscaler-runs",
    "autoscaler-added",
    "group-has-room",
    "requests-stated",
    "node-usable",
    "zone-has-room",
    "finding-gone",
    "pods-run",
    "no-relapse",
]


class Material(Struct):
    language: str
    text: str


class Setting(NamedTuple):
    """What material is fitted to."""

    cause: "Cause"
    average_node: Amounts  # allocatable
    product: str = ""  # the autoscaler's, if there is one
    deployment: str = ""  # the name of its Deployment, if one was seen
    repairs: str = ""  # a shell script of the repairs that it still needs


class Advice(NamedTuple):
    """`key` and `title` may name the cause's {subject}, its {workload} and the {autoscaler}."""

    key: str  # identifies the action item for good, however the title is reworded
    title: str
    test: Verification | None = None
    days: int = SOON
    material: Callable[[Setting], Material | None] | None = None
    why: str = ""


def alert(name: str, expression: str, wait: str, summary: str) -> Material:
    slug = re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower()
    return Material(
        "yaml",
        f"""apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{name: {slug}}}
spec:
  groups:
    - name: {slug}
      rules:
        - alert: {name}
          expr: |-
            {expression}
          for: {wait}
          labels: {{severity: warning}}
          annotations:
            summary: {json.dumps(summary)}""",
    )
