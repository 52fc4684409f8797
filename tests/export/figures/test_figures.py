from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.export.figures.chain import chain_svg
from apps.export.figures.heat import patch_svg
from apps.export.figures.svg import shorten, text_width, wrap
from apps.export.figures.tetris import tetris_svg
from apps.export.figures.well import Scale, draw_well
from vacancy.findings.finding import Finding
from vacancy.review.wells.heat import HeatCell
from vacancy.review.wells.survey import Fit
from vacancy.review.wells.view import Board, PodBlock, Well, WellGroup

MARKUP = '</text><script>alert("x")</script> & 節點 \x1b[31m'


def board_of(needs, blocks, name="a"):
    free = 4000 - sum(block.request for block in blocks)
    short = max(needs - free, 0)
    well = Well(name, "", 4000, free, Fit.SHORT if short else Fit.FITS, short, "", [name], blocks)
    return Board("cpu", name, needs, name, [WellGroup(name, "", [well])], 0)


def rectangles(board, fill):
    drawn = ElementTree.fromstring(f"<g>{draw_well(board.wells[0], board, Scale.of(board))}</g>")
    found = [each for each in drawn.iter("rect") if f"fill-{fill}" in each.get("class", "").split()]
    return [{side: float(each.get(side)) for side in ("y", "width", "height")} for each in found]


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_the_pending_pod_and_its_overshoot_are_at_true_scale():
    board = board_of(3000, [PodBlock("pod", 2000, used=500)])
    (block,), (used,), (pod,), (over,) = (
        rectangles(board, fill) for fill in ("block", "fill", "bad-soft", "bad")
    )
    assert pod["height"] / block["height"] == pytest.approx(3 / 2, abs=0.02)
    assert over["height"] / pod["height"] == pytest.approx(1 / 3, abs=0.01)
    assert used["width"] / block["width"] == pytest.approx(1 / 4)


def test_a_pod_far_larger_than_any_node_leaves_the_wells_visible():
    board = board_of(500_000, [PodBlock("pod", 4000)])
    assert rectangles(board, "block")[0]["height"] > 60
    assert "500 over" in words_in(tetris_svg(board))


def test_pods_too_thin_to_see_are_drawn_as_one():
    board = board_of(0, [PodBlock("pod", 10)] * 200)
    assert len(rectangles(board, "block")) == 1
    assert "200 small pods: requests 2" in words_in(tetris_svg(board))


def test_markup_and_control_characters_stay_text():
    cause = Finding(id="c1", problem="p1", code="fragmentation", summary=MARKUP)
    for svg in (
        tetris_svg(board_of(3000, [PodBlock("pod", 2000, None, MARKUP, MARKUP)], MARKUP)),
        chain_svg([cause]),
    ):
        assert "<script>alert" in words_in(svg)
        assert "<script" not in svg


@pytest.mark.parametrize("forks", [2, 6])
def test_the_boxes_of_a_chain_never_overlap(forks):
    roots = [Finding(id=f"r{n}", problem="p1", code="root", summary="word " * 20 * n) for n in range(forks)]
    top = Finding(id="top", problem="p1", code="impact", summary="Down.", links=[root.id for root in roots])
    _, *frames = ElementTree.fromstring(chain_svg([top, *roots])).iter("{http://www.w3.org/2000/svg}rect")
    boxes = [[float(frame.get(side)) for side in ("x", "y", "width", "height")] for frame in frames]
    assert len(boxes) == forks + 1
    for place, (x, y, width, height) in enumerate(boxes):
        assert all(left >= x + width or top >= y + height for left, top, _, _ in boxes[place + 1 :])


def test_a_heat_map_has_one_cell_for_each_node():
    refused = ElementTree.fromstring(patch_svg(HeatCell("pool", {"near": 25, "refused": 40}, ""), cell=10))[1]
    assert refused.get("d") == "M250 0h50v10h-50zM0 10h300v10h-300zM0 20h50v10h-50z"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text("abW節 /-=.", max_size=200))
def test_wrapping_loses_nothing_and_fits(words):
    lines = wrap(words, 100, 12)
    assert "".join(lines).replace(" ", "") == words.replace(" ", "")
    assert all(text_width(line, 12) <= 100 for line in [*lines, shorten(words, 100, 12)])
