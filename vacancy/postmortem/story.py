"""A chronicle as it is told: in one time zone, with what people added, citing its evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import chain
from typing import Self

from vacancy.causes.cause import Cause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.remedies.remedy import Remedy
from vacancy.review.exhibits import Exhibits
from vacancy.timeline.chronicle import Chronicle, Moment, Point
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import Entry, Mark, When, clause, sentence
from vacancy.timeline.rows import point_fact, timeline

SAME_MOMENT = timedelta(minutes=2)
LONGEST_TITLE = 110


@dataclass
class Story:
    chronicle: Chronicle
    peak: Moment
    start: When
    clock: Clock
    all_rows: list[Entry]
    exhibits: Exhibits = field(default_factory=Exhibits)

    @classmethod
    def of(
        cls,
        chronicle: Chronicle,
        zone: tzinfo,
        people: Iterable[Entry] = (),
        annotations: Mapping[str, tuple[str, bool]] | None = None,
    ) -> Self:
        """The chronicle must hold an impact. An annotation is a text, and whether its row is hidden."""
        assert chronicle.peak and chronicle.start
        rows = timeline(chronicle, people)
        for row in rows if annotations else ():
            row.annotation, row.hidden = (annotations or {}).get(row.key, ("", False))
        return cls(chronicle, chronicle.peak, chronicle.start, Clock(zone, chronicle.start.at), rows)

    @cached_property
    def rows(self) -> list[Entry]:
        return [row for row in self.all_rows if not row.hidden]

    @property
    def day(self) -> str:
        return self.clock.date(self.start.at)

    @property
    def diagnosis(self) -> Moment:
        """The latest while the problem lasts, and afterwards the worst."""
        return (
            self.chronicle.latest
            if self.chronicle.latest and self.chronicle.points[-1].blocked
            else self.peak
        )

    @property
    def codes(self) -> set[str]:
        return {sighting.cause.code for sighting in self.chronicle.sightings.values() if sighting.blocked_at}

    def marked(self, mark: Mark) -> list[Entry]:
        return [row for row in self.rows if row.mark == mark]

    @property
    def trigger(self) -> Entry | None:
        return next(iter(self.marked("trigger")), None)

    @property
    def trigger_word(self) -> str:
        trigger = self.trigger
        at_once = trigger and not trigger.when.after and self.start.at - trigger.when.at <= SAME_MOMENT
        return "when" if at_once or (trigger and trigger.text == self.peak.problems[0].trigger) else "after"

    @property
    def while_it_lasted(self) -> list[Entry]:
        end = self.chronicle.recovery.at if self.chronicle.recovery else self.chronicle.points[-1].at
        later = (row for row in self.rows if row.mark != "trigger" and row.when.at > self.start.at)
        return [row for row in later if self.start.earliest <= row.when.earliest < end]

    def told(self, row: Entry) -> str:
        when = self.clock.when(row.when)
        return sentence(f"{when[0].upper()}{when[1:]}, {clause(row.text)}")

    def cite(self, words: str, title: str, facts: Iterable[Evidence]) -> str:
        return self.exhibits.cite(words, title, facts)

    def cite_row(self, words: str, row: Entry) -> str:
        title = sentence(row.text.partition(": “")[0])
        return self.cite(
            words, title if len(title) <= LONGEST_TITLE else f"{title[:LONGEST_TITLE]}…", row.evidence
        )

    def narrate(self, row: Entry) -> str:
        """What a change of nodes did to a zone is told only if zones mattered."""
        aside = row.lane == "nodes" and self.codes.isdisjoint({"volume-zone", "topology-spread"})
        return self.cite_row(f"{self.told(row)} {'' if aside else row.detail}".strip(), row)

    def cite_point(self, words: str, point: Point) -> str:
        return self.cite(words, f"The snapshot of {self.clock.time(point.at)}", [point_fact(point)])

    def cite_remedy(self, words: str, remedy: Remedy) -> str:
        return self.cite(
            words,
            "A simulated remedy",
            [Evidence("", "what-if", f"{remedy.summary} {remedy.outcome}", "simulated")],
        )

    def cite_cause(self, words: str, *causes: Cause) -> str:
        facts = [fact for cause in causes for fact in cause.evidence[: max(2, 6 // len(causes))]]
        named = dict.fromkeys(f"{cause.code}{_of(cause)}" for cause in causes)
        when = f" at {self.clock.time(self._seen_at(causes[0]))}" if causes else ""
        return self.cite(words, f"Diagnosed{when}: {', '.join(named)}", facts)

    def _seen_at(self, cause: Cause) -> datetime:
        chronicle = self.chronicle
        sightings = chronicle.sightings.values()
        times = chain(
            (act.at for act in chronicle.acts if cause in act.causes),
            (each.blocked_at or each.first_seen for each in sightings if each.cause == cause),
            (chronicle.baseline.at for risk in chronicle.latent if risk == cause and chronicle.baseline),
        )
        return next(times, chronicle.points[-1].at)


def _of(cause: Cause) -> str:
    return f" ({short_name(cause.subject)})" if cause.subject else ""
