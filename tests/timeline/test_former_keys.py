"""A row that was hidden under 0.1.0 stays hidden, even if it was not on the timeline at the upgrade."""

import json
from pathlib import Path

import pytest

from tests.review.telling import story_of
from vacancy.cluster.voice import Voice
from vacancy.timeline.annotations import RowAnnotation, former_keys

# The kind of each row that 0.1.0 made of each recorded incident, by its key.
KEYS = json.loads(Path(__file__).with_name("keys-0.1.0.json").read_text())
HIDDEN = RowAnnotation("", hidden=True)


@pytest.mark.parametrize("incident", KEYS)
def test_each_row_is_hidden_by_its_former_key(incident):
    for key, kind in KEYS[incident].items():
        story = story_of(incident, annotations={key: HIDDEN}, voice=Voice(True, frozenset()))
        hidden = [row for row in story.all_rows if row.hidden]
        assert kind in [row.kind for row in hidden], key
        assert len(hidden) == 1 or not any(map(former_keys, hidden))


def test_members_still_see_the_rows_that_a_link_withholds():
    story = story_of("idle-but-full", annotations={"0" * 16: HIDDEN})
    assert story.rows == story.all_rows
