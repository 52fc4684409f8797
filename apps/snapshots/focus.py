"""Which problem and which Pending pod a URL asks about."""

from dataclasses import dataclass
from functools import cached_property

from django.http import QueryDict

from vacancy.autoscaler.results import Prospect
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.remedies.remedy import Remedy
from vacancy.review.report import Report, ShapeSummary

MOST_CHOICES = 200
MOST_TABLES = 5


@dataclass
class Focus:
    """`shape` wins over `workload`, which wins over `problem`. With none of them, it is the worst problem."""

    report: Report
    query: QueryDict

    @cached_property
    def shape(self) -> int | None:
        if "shape" in self.query:
            return index_in(self.query.get("shape", ""), len(self.report.shapes))
        shapes = self.report.shapes
        if workload := self.query.get("workload"):
            return next((index for index, shape in enumerate(shapes) if shape.workload == workload), None)
        return next(iter(self.report.shapes_of(self._asked)), None) if self._asked else None

    @property
    def summary(self) -> ShapeSummary | None:
        return None if self.shape is None else self.report.shapes[self.shape]

    @property
    def workload(self) -> str:
        return self.summary.workload if self.summary else self.query.get("workload", "")

    @cached_property
    def _asked(self) -> Problem | None:
        problems = self.report.problems
        return next(
            (each for each in problems if each.id == self.query.get("problem")), next(iter(problems), None)
        )

    @cached_property
    def problem(self) -> Problem | None:
        candidates = filter(None, [self._asked, *self.report.problems])
        return next(filter(self._concerns, candidates), self._asked)

    def _concerns(self, problem: Problem) -> bool:
        return self.summary.pods[0] in problem.pods if self.summary else self.workload in problem.workloads

    @cached_property
    def shapes(self) -> list[int]:
        return self.report.shapes_of(self.problem) if self.problem else []

    @property
    def choices(self) -> list[tuple[int, ShapeSummary]]:
        """For the pod menu: this problem's first."""
        chosen = [] if self.shape is None else [self.shape]
        nearby = [*self.shapes, *range(len(self.report.shapes))]
        indexes = dict.fromkeys([*list(dict.fromkeys(nearby))[:MOST_CHOICES], *chosen])
        return [(index, self.report.shapes[index]) for index in indexes]

    @property
    def causes(self) -> list[Finding]:
        """The chosen pod's come first, since a long chain is cut short."""
        ours = [cause for cause in self.report.causes if self.problem and cause.problem == self.problem.id]
        return sorted(
            ours, key=lambda cause: self.summary is not None and self.summary.pods[0] not in cause.pods
        )

    @cached_property
    def remedies(self) -> list[tuple[int, Remedy]]:
        return self._for_problem(self.report.remedies)

    @cached_property
    def rejected(self) -> list[tuple[int, Remedy]]:
        return self._for_problem(self.report.rejected_remedies)

    def _for_problem(self, remedies: list[Remedy]) -> list[tuple[int, Remedy]]:
        return [
            (at, each) for at, each in enumerate(remedies) if self.problem and each.problem == self.problem.id
        ]

    @property
    def prospects(self) -> list[Prospect]:
        """The autoscaler's tables for this problem, the chosen pod's first."""
        ours = set(self.shapes)
        found = [each for each in self.report.autoscaler.prospects if each.shape in ours]
        return sorted(found, key=lambda each: each.shape != self.shape)[:MOST_TABLES]


def index_in(text: str, length: int) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 and int(text) < length else None
