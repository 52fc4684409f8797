"""A report, worded for a terminal."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TypeVar

from apps.cli.terminal import Terminal, Words
from vacancy.autoscaler.results import OUTCOME_LABELS, Prospect
from vacancy.cluster.quantity import CPU, describe_all, figure, resource_name
from vacancy.cluster.wording import count, listed
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.remedies.remedy import Remedy
from vacancy.review.branches import Branch, branches, size
from vacancy.review.report import Report, ShapeSummary

T = TypeVar("T")
_ROLE_STYLES = {"Impact": "red", "Root cause": "bold"}


class Explanation:
    """Without `full`, every list is cut short and evidence is left out."""

    def __init__(self, report: Report, full: bool, scope: str = "", context: str = "") -> None:
        """`scope` is what the report was narrowed to, and `context` the one that it was read from."""
        self.report, self.full, self.out = report, full, Terminal()
        self.scope, self.context = scope, context
        self._said: set[object] = set()

    def show(self) -> None:
        for number, problem in enumerate(self._first(self.report.problems, 5, "problem"), 1):
            self._problem(number, problem)
        if not self.report.problems:
            self._all_clear()
        self.out.blank()
        self._totals()
        self._autoscaler()
        self._risks()
        self._harmless()
        self._gaps()
        if any(remedy.commands for remedy in self.report.remedies):
            name = shlex.quote(self.context or "NAME")
            self.out.heading(
                f"Name the cluster before running a command: export VACANCY_CONTEXT={name}", "dim"
            )
        if not self.full and (self.report.problems or self.report.risks):
            self.out.heading("--full adds the evidence; --pod NAME lists every blocker on every node.", "dim")

    def _first(self, items: Sequence[T], most: int, noun: str) -> Iterator[T]:
        shown = items if self.full else items[:most]
        yield from shown
        if left_out := len(items) - len(shown):
            self.out.say((f"… and {count(left_out, f'more {noun}')}; --full shows all.", "dim"), first="  ")

    def _is_new(self, words: object) -> bool:
        """Whether this has yet to be said. From now on it has been."""
        is_new = words not in self._said
        self._said.add(words)
        return is_new

    def _totals(self) -> None:
        report, totals = self.report, self.report.cluster
        facts = [
            count(n, noun) for n, noun in ((totals.nodes, "node"), (totals.pods, "pod")) if n is not None
        ]
        facts += [f"{len(report.unplaced):,} Pending"] if report.unplaced else []
        facts += [f"Kubernetes {report.kubernetes}"] if report.kubernetes else []
        facts += [f"captured {report.captured_at:%Y-%m-%d %H:%M %Z}"] if report.captured_at else []
        self.out.say((" · ".join(facts) or "No nodes or pods", "bold"))
        rows = [
            [
                resource_name(name),
                _share(name, total.allocatable, None),
                _share(name, total.requested, total.allocatable),
                _share(name, total.used, total.allocatable),
                _share(name, total.largest_free, None),
            ]
            for name, total in totals.resources.items()
            if total.allocatable and (total.requested != 0 or total.used or self.full)
        ]
        if rows:
            self.out.blank()
            self.out.table(["", "Allocatable", "Requested", "Used", "Largest free"], rows, numeric=True)
        if totals.partial:
            self.out.say(
                ("Only some pods were collected, so requests are a lower bound.", "yellow"), first="  "
            )

    def _all_clear(self) -> None:
        if doubt := self.report.doubt:
            seen = f"No problem shows in {self.scope}, but this" if self.scope else "This"
            self.out.say((f"{seen} snapshot has too little to judge: see the gaps.", "bold yellow"))
            self.out.say(doubt)
        else:
            self.out.say((f"No pod in {self.scope or 'this snapshot'} is waiting or missing.", "bold green"))

    def _problem(self, number: int, problem: Problem) -> None:
        """It opens with three lines: the impact, the cause and the action."""
        total = len(self.report.problems)
        causes = [cause for cause in self.report.causes if cause.problem == problem.id]
        remedies = [each for each in self.report.remedies if each.problem == problem.id]
        if number > 1:
            self.out.heading(f"PROBLEM {number} of {total:,}")
        others = f"  [1 of {total:,} problems]" if number == 1 and total > 1 else ""
        tone = "bold red" if problem.is_fault else "bold yellow"
        self.out.line(("Impact  ", tone), (problem.impact, "bold"), (others, "dim"))
        self.out.line(
            ("Cause   ", tone), " ".join(problem.why) or (causes[-1].summary if causes else "Unknown.")
        )
        if remedies:
            self.out.line(("Do      ", tone), remedies[0].summary, " ", _verdict(remedies[0]))
            self._steps(remedies[0])
        else:
            self.out.line(("Do      ", tone), "No fix was found." if problem.is_fault else "Nothing: wait.")
        if problem.since:
            trigger = f", when {problem.trigger}" if problem.trigger else ""
            self.out.say(f"{problem.since:%Y-%m-%d %H:%M %Z}{trigger}.", first=("Since   ", "dim"))
        self._chain(causes)
        for signal in filter(self._is_new, problem.misleading):
            self.out.blank()
            self.out.say(signal, first=("  Note: ", "dim"))
        self._waiting(self.report.shapes_of(problem))
        self._alternatives(problem, remedies[1:])

    def _chain(self, causes: list[Finding]) -> None:
        self.out.heading("  Why")
        forest = branches(causes, len(causes)) if self.full else branches(causes)
        for branch in forest:
            self._branch(branch, "  ", "  ")
        if left_out := len(causes) - size(forest):
            self.out.say((f"… and {count(left_out, 'more cause')}; --full shows all.", "dim"), first="  ")

    def _branch(self, branch: Branch, first: str, rest: str) -> None:
        bullet = f"{branch.number}. "
        hanging = rest + ("│" if branch.deeper else " ").ljust(len(bullet))
        self._cause(
            branch.cause,
            first + bullet,
            hanging,
            _ROLE_STYLES.get(branch.role, "") if branch.cause.problem else "",
        )
        if shared := listed(str(other.number) for other in branch.shared):
            self.out.say((f"Follows from {shared}.", "dim"), first=(hanging, "dim"))
        for deeper in branch.deeper:
            elbow, stem = ("└─ ", "   ") if deeper is branch.deeper[-1] else ("├─ ", "│  ")
            self._branch(deeper, rest + elbow, rest + stem)

    def _cause(self, cause: Finding, first: str, rest: str, style: str = "") -> None:
        margin = (rest, "dim")
        self._said.add(cause.summary)
        tag = f" [{cause.code}]" if cause.basis == "observed" else f" [{cause.code}, {cause.basis}]"
        self.out.say((cause.summary, style), (tag, "dim"), first=(first, "dim"), rest=margin)
        if cause.assumption and self._is_new(cause.assumption):
            self.out.say(("Assumption: ", "yellow"), cause.assumption, first=margin, rest=margin)
        if cause.comparison:
            self.out.table(cause.comparison.columns, cause.comparison.rows, margin)
        for fact in cause.evidence if self.full else ():
            self.out.say(
                (f"{fact.object} {fact.field} = {fact.value} ({fact.basis})", "dim"),
                first=margin,
                rest=margin,
            )

    def _waiting(self, shapes: list[int]) -> None:
        prospects = self.report.autoscaler.prospects
        for index in self._first(shapes, 4, "Pending workload"):
            self._shape(self.report.shapes[index])
            if index < len(prospects):
                self._prospect(prospects[index])

    def _shape(self, shape: ShapeSummary) -> None:
        size = f"  {count(len(shape.pods), 'pod')}"
        if shape.requests:  # a pod that is known only from its events shows none, whatever it asks for
            size += f", requesting {describe_all(shape.requests)}"
        self.out.blank()
        self.out.say(("Pending: ", "bold"), shape.workload, (size, "dim"), first="  ")
        if shape.feasible:
            self.out.say((f"Fits on {count(shape.feasible, 'node')}.", "green"), first="    ")
        for blocker in self._first(shape.blockers, 6, "blocker"):
            where = f" on {count(blocker.nodes, 'node')}"
            self.out.say(
                (blocker.label, "yellow"),
                where,
                (blocker.detail and f": {blocker.detail}", "dim"),
                first="    ",
            )
        if shape.message:
            self.out.say(shape.message, first=("    Computed   ", "dim"))
        if shape.recorded_message:
            same = shape.recorded_message == shape.message
            self.out.say(
                ("the same", "green") if same else shape.recorded_message, first=("    Recorded   ", "dim")
            )
        if shape.cross_check:
            self.out.say((shape.cross_check, "yellow"), first=" " * 15)

    def _prospect(self, prospect: Prospect) -> None:
        if self._is_new(prospect.summary):
            self.out.say(prospect.summary, first=("    Autoscaler ", "dim"))
        rows: list[list[Words]] = [
            [
                option.group,
                (OUTCOME_LABELS[option.outcome], "green" if option.fits else "yellow"),
                " ".join([*(reason.summary for reason in option.reasons), option.note]).strip()
                or option.node,
            ]
            for option in prospect.options[: None if self.full else 6]
        ]
        if rows and self._is_new(repr(rows)):
            self.out.table(["Group", "A new node", "Why"], rows, " " * 6)
        if left_out := prospect.omitted + len(prospect.options) - len(rows):
            self.out.say((f"… and {count(left_out, 'more group')}.", "dim"), first=" " * 6)
        if prospect.agrees is False:
            self.out.say(
                (f"It recorded: {prospect.recorded} {prospect.cross_check}", "yellow"), first=" " * 6
            )

    def _alternatives(self, problem: Problem, remedies: list[Remedy]) -> None:
        for number, remedy in enumerate(remedies, 2):
            self.out.heading(f"  Fix {number}: {remedy.aim_label.lower()}")
            mark = ("  ✓ ", "green") if remedy.proven else ("  ? ", "yellow")
            self.out.say(remedy.summary, " ", _verdict(remedy), first=mark)
            self._steps(remedy)
        if rejected := [each for each in self.report.rejected_remedies if each.problem == problem.id]:
            self.out.heading("  Will not work")
        for remedy in rejected:
            self.out.say(remedy.summary, " ", (remedy.outcome, "dim"), first=("  ✗ ", "red"))

    def _steps(self, remedy: Remedy) -> None:
        if remedy.unsimulated:
            self.out.say(("Not proven: ", "yellow"), " ".join(remedy.unsimulated), first="    ")
        if remedy.managed_by:
            self.out.say(("Managed by: ", "dim"), listed(remedy.managed_by), first="    ")
        for edit in self._first(remedy.edits, 6, "edit"):
            self.out.say((edit, "bold"), first="    ")
        for command in self._first(remedy.commands, 6, "command"):
            self.out.command(command)
        for label, words in (("Risk", remedy.risk), ("Warning", remedy.warning)):
            if words:
                self.out.say((f"{label}: ", "yellow"), words, first="    ")
        if remedy.diff and (remedy.managed_by or self.full):
            self.out.say(("The lasting change, for a pull request:", "dim"), first="    ")
            for line in self._first(remedy.diff.splitlines(), 24, "line"):
                self.out.command(line, indent=6)
        for label, commands in (("Verify", remedy.verify), ("Undo", remedy.undo)):
            if commands and self._is_new((remedy.problem, label, *commands)):
                self.out.say((f"{label}:", "dim"), first="    ")
                for command in self._first(commands, 3, "command"):
                    self.out.command(command, indent=6)

    def _autoscaler(self) -> None:
        autoscaling = self.report.autoscaler
        if autoscaling.summary and self._is_new(autoscaling.summary):
            self.out.heading("AUTOSCALER")
            self.out.say(autoscaling.summary, first="  ")
        for repair in (repair for controller in autoscaling.controllers for repair in controller.repairs):
            self.out.say(
                ("To repair it: ", "bold"), f"{repair.summary}. ", (repair.risk, "yellow"), first="  "
            )
            for command in repair.commands:
                self.out.command(command)
        # A refusal that the autoscaler recorded is news; the other reasons are routine.
        refused = [kept for kept in autoscaling.kept if any(hold.code == "recorded" for hold in kept.holds)]
        if shown := autoscaling.kept if self.full else refused[:5]:
            rows = [
                [
                    kept.node,
                    f"{kept.utilisation:.0%}",
                    " ".join(hold.summary for hold in kept.holds) or kept.summary,
                ]
                for kept in shown
            ]
            self.out.table(["Node", "Requested", "Why it is not removed"], rows)

    def _risks(self) -> None:
        if self.report.risks:
            self.out.heading("RISKS", "bold yellow")
        for branch in self._first(branches(self.report.risks, len(self.report.risks)), 8, "risk"):
            self._branch(branch, "  ", "  ")

    def _harmless(self) -> None:
        if self.report.harmless:
            self.out.heading("HARMLESS")
        for sentence in self._first(self.report.harmless, 5, "note"):
            self.out.say(sentence, first=("  • ", "dim"))

    def _gaps(self) -> None:
        if self.report.gaps:
            self.out.heading("GAPS")
        for gap in self._first(self.report.gaps, 12, "gap"):
            self.out.say(gap.summary, first=("  • ", "dim"))
            if gap.command:
                self.out.command(gap.command)


def _verdict(remedy: Remedy) -> Words:
    return remedy.outcome or "Not proven.", "green" if remedy.proven else "yellow"


def _share(resource: str, value: int | None, whole: int | None) -> str:
    if value is None:
        return "unknown"
    amount = f"{value / 1000:,.2f} cores" if resource == CPU else figure(resource, value)
    return f"{amount} {f'({value / whole:.0%})':>6}" if whole else amount
