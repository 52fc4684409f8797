"""What every cause must have, and how its words must behave, over all the recorded incidents."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

from tests.causes.checks import Result
from vacancy.cluster import serial
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.voice import PAST, PRESENT, Voice
from vacancy.findings.cause import TRAITS, Cause, KnownByCode, type_with
from vacancy.findings.facts import subtypes
from vacancy.findings.problem import Problem
from vacancy.intake.read import read

ROOT = Path(__file__).parents[2]
FAMILIES = [each for each in subtypes(Cause) if each.__module__.startswith("vacancy.")]
# A base that only shares code has subclasses.
TYPES = [each for each in FAMILIES if not (each.__subclasses__() and inspect.isabstract(each))]
TYPES = [each for each in TYPES if not issubclass(each, KnownByCode)]


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: kind.__name__)
def test_a_cause_has_every_part(kind):
    assert not inspect.isabstract(kind)
    assert "__dataclass_fields__" in vars(kind), "it needs @dataclass(frozen=True)"
    assert not [
        part for part in ("code", "role", "nodes_help", "advice", "lesson") if not hasattr(kind, part)
    ]
    assert not {field.name for field in dataclasses.fields(kind)} & set(TRAITS)
    assert type_with(kind.code).role is kind.role
    manual = (ROOT / "docs/diagnosis.md").read_text() + (ROOT / "docs/autoscalers.md").read_text()
    assert f"`{kind.code}`" in manual


@pytest.fixture(scope="module")
def incidents():
    snapshots = [read([path]) for path in sorted((ROOT / "apps/demo/incidents").glob("*/*/"))]
    return [(snapshot, Result(snapshot)) for snapshot in snapshots]


def test_stored_facts_give_a_problem_the_same_sentences(incidents):
    for _, result in incidents:
        for problem in result.problems:
            stored = serial.from_msgpack(serial.to_msgpack(problem), Problem)
            assert (stored.impact_in(PRESENT), stored.why_in(PRESENT)) == (problem.impact, problem.why)
            assert stored.trigger_in(PRESENT) == problem.trigger


def words(result, voice):
    for finding in result.causes + result.risks:
        if not finding.cause.role.of_autoscaler:
            yield from (finding.cause.summary(voice), finding.cause.brief(voice), finding.cause.clause(voice))
    for problem in result.problems:
        yield from (problem.impact_in(voice), problem.trigger_in(voice))
        yield from (signal.words(voice) for signal in problem.signals)


def test_a_shared_link_names_no_stranger(incidents):
    for snapshot, result in incidents:
        # Only names that are not also words of ours can be told apart.
        names = {workload_ref(pod, snapshot).name for pod in snapshot.all(Pod)} - {
            "batch",
            "worker",
            "scheduler",
        }
        said = set(re.findall(r"[\w-]+", " ".join(words(result, Voice(involved=frozenset())))))
        assert not said & names


def test_the_past_has_no_verb_left_in_the_present(incidents):
    for _, result in incidents:
        for finding in result.causes:
            if not finding.cause.role.of_autoscaler:
                clause = finding.cause.clause(PAST)
                assert clause and not re.search(r" (is|are|has|needs|cannot|does) |\.$", clause), clause
