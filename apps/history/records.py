"""What history keeps of an analysis, for good."""

from collections import Counter
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import Struct

from vacancy.capacity.rollup import Rollup, rollup
from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.cluster.pod import Pod
from vacancy.findings.cause import Role
from vacancy.review.analysis import Analysis
from vacancy.review.report import Report

T = TypeVar("T")
# Past this, nothing is known of what happened between two captures.
LONGEST_WAIT = timedelta(days=1)


class Wait(Struct, array_like=True):
    namespace: str
    cause: str
    seconds: int
    pods: int


class Autoscaler(Struct):
    name: str
    state: str
    version: str = ""
    healthy: bool | None = None


class Record(Struct):
    capacity: Rollup
    waits: list[Wait] | None = None  # None where Pending pods were not looked at
    kubernetes: str = ""
    autoscalers: list[Autoscaler] = []
    format: int = 1


def record_of(analysis: Analysis, at: datetime) -> Record:
    report = analysis.report
    autoscalers = [
        Autoscaler(item.name, item.state, item.version, None if item.state == "unknown" else not item.down)
        for item in report.autoscaler.controllers
    ]
    waits = _waits(analysis, at) if report.unplaced or report.sees_waiting_pods else None
    return Record(rollup(analysis.cluster), waits, analysis.cluster.snapshot.server_version, autoscalers)


def _waits(analysis: Analysis, at: datetime) -> list[Wait]:
    causes = _nearest_causes(analysis.report)
    pods = (pod for shape in analysis.shapes for pod in shape.pods)
    counts = Counter((pod.namespace, causes.get(pod.key, "unexplained"), _age(pod, at)) for pod in pods)
    return [Wait(*key, pods) for key, pods in counts.items()]


def _nearest_causes(report: Report) -> dict[str, str]:
    """Causes run from impact to root, so a pod's first cause that is no impact is what blocks it."""
    found = (each for each in report.causes if each.cause.role is not Role.IMPACT)
    blockers = [each for each in found if each.code != BudgetBlocksEviction.code]
    return {pod: cause.code for cause in reversed(blockers) for pod in cause.pods}


def _age(pod: Pod, at: datetime) -> int:
    """In whole minutes' worth of seconds, so that replicas share an entry."""
    age = min(at - (pod.metadata.creation_timestamp or at), LONGEST_WAIT)
    return max(round(age.total_seconds() / 60), 0) * 60
