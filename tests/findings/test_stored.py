"""A stored finding gives its cause back, whichever release wrote it."""

from dataclasses import dataclass

import pytest

from vacancy.cluster import serial
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import PAST, PRESENT, Voice
from vacancy.findings.cause import Cause, RecordedCause, Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem

OFFERS = ObjectRef("Deployment/shop/offers")
SHARED_LINK = Voice(involved=frozenset({OFFERS}))


@dataclass(frozen=True)
class Example(Cause):
    rivals: tuple[ObjectRef, ...]

    code = "example"
    role = Role.IMPACT
    nodes_help = True
    advice = ()
    lesson = "Share."

    def summary(self, voice):
        return f"{self.clause(voice)}."

    brief = summary

    def clause(self, voice):
        return f"{voice.name(self.subject)} {voice.pick('waits', 'waited')} for {voice.names(self.rivals)}"


EXAMPLE = Example(OFFERS, (ObjectRef("Deployment/bank/ledger"),))


@pytest.mark.parametrize(
    ("write", "read"), [(serial.to_json, serial.from_json), (serial.to_msgpack, serial.from_msgpack)]
)
def test_a_later_reader_words_the_cause_in_its_own_voice(write, read):
    found = read(write(Finding.of(EXAMPLE, [], because=[Finding.of(EXAMPLE, [])])), Finding)
    assert found.cause == found.deeper[0].cause == EXAMPLE
    assert found.summary == "offers waits for ledger."
    assert found.cause.summary(PAST) == "offers waited for ledger."
    assert found.cause.summary(SHARED_LINK) == "offers waits for another workload."


@pytest.mark.parametrize(
    "facts", [None, {"type": "Unheard", "fields": {}}, {"type": "Example", "fields": {"subject": 1}}]
)
def test_unreadable_facts_leave_the_recorded_sentence_and_the_traits_of_its_code(facts):
    stored = {"code": "example", "summary": "offers waits for ledger.", "because": ["c2"], "facts": facts}
    found = serial.convert(stored, Finding)
    assert isinstance(found.cause, RecordedCause) and found.because == ["c2"]
    assert (found.cause.code, found.cause.role, found.cause.lesson) == ("example", Role.IMPACT, "Share.")
    assert found.cause.summary(PRESENT) == "offers waits for ledger."
    assert found.cause.summary(PAST) == "“offers waits for ledger.”"
    assert found.cause.summary(SHARED_LINK) == found.cause.clause(SHARED_LINK) == ""


def test_a_problem_without_facts_keeps_its_sentences_off_a_shared_link():
    old = Problem(id="p1", key=OFFERS, impact="offers is down.", trigger="ledger grew", why=["It is big."])
    assert (old.impact_in(PRESENT), old.why_in(PAST)) == ("offers is down.", ["“It is big.”"])
    assert (old.impact_in(SHARED_LINK), old.trigger_in(SHARED_LINK), old.why_in(SHARED_LINK)) == ("", "", [])
