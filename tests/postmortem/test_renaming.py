"""No logic reads a sentence, so a workload can be called anything."""

import re
from datetime import UTC
from itertools import count

import pytest
from msgspec.structs import replace

from apps.cli.explain import explain
from tests.review.renaming import renamed, workloads_of
from tests.review.telling import RECORDED, story_of
from vacancy.cluster import serial
from vacancy.cluster.voice import Voice
from vacancy.intake.read import read
from vacancy.postmortem.briefing import brief
from vacancy.postmortem.draft import draft
from vacancy.postmortem.harm import title
from vacancy.postmortem.series import SnapshotSeries
from vacancy.postmortem.story import Story

WORDS = [
    "offers",
    "rules",
    "memory",
    "node",
    "needs",
    "quota",
    "holds",
    "budget",
    "usage",
    "pods",
    "requests",
    "revision",
    "cannot",
]


def outputs(stages, capsys):
    series = SnapshotSeries()
    for stage in stages:
        series.add(stage.name, read([stage]))
    story = story_of(series)
    link = Story.of(story.history, UTC, voice=Voice(True, story.history.nameable))
    shared = brief(link)
    explain([next(stage for stage in stages if stage.name == story.peak.snapshot)])
    return {
        "explain": " ".join(capsys.readouterr().out.split()),
        "reports": serial.to_json([seen.report for seen in series.observations]).decode(),
        "timeline": "\n".join(row.sentence for row in story.rows),
        "postmortem": "\n".join([title(story), *draft(story, series.actions(story)).values()]),
        "link": serial.to_json([replace(shared, rows=[]), [row.words for row in shared.rows]]).decode(),
    }


@pytest.mark.parametrize("incident", RECORDED)
def test_naming_workloads_after_ordinary_words_changes_only_their_names(incident, tmp_path, capsys):
    hit = {ref.name for ref in story_of(incident).history.scope.workloads}
    names = sorted({ref.name for ref in workloads_of(incident)}, key=lambda name: (name not in hit, name))
    words = dict(zip(names, (f"{word}{n or ''}" for n in count() for word in WORDS), strict=False))
    # Each word's twin means nothing, but is as long and sorts alike, so it can be swapped back in the output.
    twins = {word: word[:-1] + "q" for word in WORDS}
    neutral = {name: re.sub("[a-z]+", lambda word: twins[word[0]], word) for name, word in words.items()}
    expected = outputs(list(renamed(incident, neutral, tmp_path / "neutral")), capsys)
    actual = outputs(list(renamed(incident, words, tmp_path / "words")), capsys)
    assert any(twin in expected["postmortem"] for twin in twins.values())
    for output, text in expected.items():
        for word, twin in twins.items():
            text = text.replace(twin, word)
        assert sentences(actual[output]) == sentences(text), output


def sentences(text):
    """A citation's id is a checksum of its evidence, names included."""
    return re.sub(r"\(#e\w+\)", "", text).split(". ")
