"""An incident's history as it is told: to one audience, in one time zone, citing its evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import chain
from typing import Self

from vacancy.causes.families.rollouts import RolloutStalled
from vacancy.causes.words import capital
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.voice import PAST, Voice
from vacancy.findings.finding import Finding
from vacancy.remedies.remedy import Remedy
from vacancy.review.exhibits import Exhibits
from vacancy.timeline.annotations import RowAnnotation, annotate
from vacancy.timeline.changes import NodeChange
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import Entry, Mark, When, ended
from vacancy.timeline.history import IncidentHistory, Moment, Point
from vacancy.timeline.people import AlertEntry
from vacancy.timeline.rows import InferredTrigger, point_fact, timeline

SAME_MOMENT = timedelta(minutes=2)


@dataclass
class Story:
    history: IncidentHistory
    peak: Moment
    start: When
    clock: Clock
    all_rows: list[Entry]
    cluster: str = ""  # its name, which no snapshot holds
    voice: Voice = PAST
    exhibits: Exhibits = field(default_factory=Exhibits)

    @classmethod
    def of(
        cls,
        history: IncidentHistory,
        zone: tzinfo,
        people: Iterable[Entry] = (),
        annotations: Mapping[str, RowAnnotation] | None = None,
        cluster: str = "",
        voice: Voice = PAST,
    ) -> Self:
        """The history must hold an impact."""
        assert history.peak and history.start
        rows = timeline(history, people)
        annotate(rows, annotations or {}, voice)
        return cls(history, history.peak, history.start, Clock(zone, history.start.at), rows, cluster, voice)

    @cached_property
    def rows(self) -> list[Entry]:
        return [row for row in self.all_rows if not row.hidden]

    @property
    def day(self) -> str:
        return self.clock.date(self.start.at)

    @property
    def diagnosis(self) -> Moment:
        """The latest while the problem lasts, and afterwards the worst."""
        return self.history.latest if self.history.latest and self.history.points[-1].blocked else self.peak

    @cached_property
    def blockers(self) -> list[Finding]:
        """Every finding that was at some time a cause, and not only a risk."""
        return [each.first for each in self.history.causes.values() if each.blocked_at]

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.blockers}

    @property
    def is_rollout(self) -> bool:
        return RolloutStalled.code in self.codes

    @property
    def zones_matter(self) -> bool:
        return any(finding.cause.zonal for finding in self.blockers)

    @property
    def alerts(self) -> list[Entry]:
        return [row for row in self.rows if isinstance(row, AlertEntry)]

    def marked(self, mark: Mark) -> list[Entry]:
        return [row for row in self.rows if row.mark == mark]

    @property
    def trigger(self) -> Entry | None:
        return next(iter(self.marked("trigger")), None)

    @property
    def trigger_word(self) -> str:
        row = self.trigger
        at_once = row and not row.when.after and self.start.at - row.when.at <= SAME_MOMENT
        # The diagnosis may have dated a change that the snapshots place only within a range.
        dated = row and self.peak.problems[0].trigger and row.when.after and not self.start.after
        return "when" if at_once or dated or isinstance(row, InferredTrigger) else "after"

    @property
    def while_it_lasted(self) -> list[Entry]:
        end = self.history.recovery.at if self.history.recovery else self.history.points[-1].at
        later = (row for row in self.rows if row.mark != "trigger" and row.when.at > self.start.at)
        return [row for row in later if self.start.earliest <= row.when.earliest < end]

    def told(self, row: Entry) -> str:
        when = capital(self.clock.when(row.when))
        return ended(f"{when}, {row.clause(self.voice)}{row.quotation(self.voice)}")

    def narrate(self, row: Entry) -> str:
        """What a change of nodes did to a zone is told only if zones mattered."""
        aside = isinstance(row, NodeChange) and not (row.reasons or self.zones_matter)
        return self.cite_row(f"{self.told(row)} {'' if aside else row.detail(self.voice)}".strip(), row)

    def recount(self, finding: Finding, lead: str = "") -> str:
        """A cause in full, with what it takes for granted."""
        assumed = f"(Assumption: {finding.assumption})" if finding.assumption else ""
        words = " ".join(filter(None, (lead, finding.cause.summary(self.voice), assumed)))
        return self.cite_cause(words, finding)

    def cite(self, words: str, title: str, facts: Iterable[Evidence]) -> str:
        return self.exhibits.cite(words, title, facts)

    def cite_row(self, words: str, row: Entry) -> str:
        return self.cite(words, row.headline(self.voice), row.evidence)

    def cite_point(self, words: str, point: Point) -> str:
        return self.cite(words, f"The snapshot of {self.clock.time(point.at)}", [point_fact(point)])

    def cite_remedy(self, words: str, remedy: Remedy) -> str:
        fact = Evidence(CLUSTER, "what-if", f"{remedy.summary} {remedy.outcome}", "simulated")
        return self.cite(words, "A simulated remedy", [fact])

    def cite_cause(self, words: str, *findings: Finding) -> str:
        facts = [fact for each in findings for fact in each.evidence[: max(2, 6 // len(findings))]]
        named = dict.fromkeys(each.code + (each.subject and f" ({each.subject.name})") for each in findings)
        when = f" at {self.clock.time(self._seen_at(findings[0]))}" if findings else ""
        return self.cite(words, f"Diagnosed{when}: {', '.join(named)}", facts)

    def _seen_at(self, finding: Finding) -> datetime:
        history = self.history
        times = chain(
            (stage.at for stage in history.stages if finding in stage.causes),
            (each.blocked_at or each.first_seen for each in history.causes.values() if each.first == finding),
            (history.baseline.at for risk in history.latent if risk == finding and history.baseline),
        )
        return next(times, history.points[-1].at)
