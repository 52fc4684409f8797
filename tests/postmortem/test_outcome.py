import pytest

from apps.export.postmortem import postmortem_document
from tests.review.telling import RECOVERED, STUCK, node, series_of, story_of, workload

ONCE = {"09:10": STUCK, "09:40": RECOVERED}
AGAIN = ONCE | {"09:55": [node("a"), workload(("a", ""), (None, "09:50"))]}
OVER = AGAIN | {"10:10": [node("a"), node("c"), workload(("a", ""), ("c", "10:00"))]}


def document_of(snapshots):
    series = series_of(snapshots)
    story = story_of(series)
    return postmortem_document(story, series.board(story), [], "title", {})


@pytest.mark.parametrize(
    ("snapshots", "outcome", "bands"),
    [
        (ONCE, "Recovered after 31 minutes", 1),
        (AGAIN, "Relapsed once; recovery not confirmed", 2),
        (OVER, "Relapsed once, then recovered. Pods were affected for 41 minutes in all", 2),
    ],
)
def test_the_healthy_time_between_relapses_is_not_counted_or_shaded(snapshots, outcome, bands):
    document = document_of(snapshots)
    assert document.facts["Outcome"] == outcome
    assert document.figures["timeline"].svg.count("fill-bad-soft") == bands
