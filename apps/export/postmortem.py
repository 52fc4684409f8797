"""A story as a document, with its figures drawn."""

from collections.abc import Mapping, Sequence

from apps.export.document import Document, Figure, Section
from apps.export.figures.chain import chain_svg
from apps.export.figures.tetris import tetris_svg
from apps.export.figures.timeline import CAPTION, timeline_svg
from vacancy.cluster import serial
from vacancy.cluster.wording import count
from vacancy.postmortem.actions import Action
from vacancy.postmortem.draft import TITLES, draft, reported_rows
from vacancy.postmortem.harm import outcome
from vacancy.postmortem.story import Story
from vacancy.review.wells.view import Board
from vacancy.timeline.entry import Entry


def postmortem_document(
    story: Story, board: Board, actions: Sequence[Action], title: str, facts: Mapping[str, str]
) -> Document:
    sections = [Section(key, TITLES[key], markdown) for key, markdown in draft(story, actions).items()]
    rows, taken = reported_rows(story), f"at {story.clock.time(story.peak.at)} {story.clock.zone_name}"
    return Document(
        title=f"Postmortem: {title}",
        facts={"Cluster": story.cluster or "Not named", **facts, **_facts(story)},
        sections=sections,
        figures={
            "chain": Figure(chain_svg(story.peak.causes), f"The chain of causes, as diagnosed {taken}."),
            "nodes": Figure(tetris_svg(board), f"The nodes {taken}."),
            "timeline": Figure(timeline_svg(story, rows), CAPTION),
        },
        exhibits=story.exhibits.by_id,
        data={"timeline": list(map(_row, rows)), "actions": serial.to_builtins(actions)},
    )


def _facts(story: Story) -> dict[str, str]:
    clock, points = story.clock, story.history.points
    span = " to ".join(dict.fromkeys(clock.time(point.at) for point in (points[0], points[-1])))
    return {
        "Date": story.day,
        "Outcome": outcome(story),
        "Based on": f"{count(len(points), 'snapshot')}, {span} {clock.zone_name}",
    }


def _row(row: Entry) -> object:
    fields = {
        "at": row.when.at,
        "after": row.when.after,
        "lane": row.lane,
        "kind": row.kind,
        "mark": row.mark or None,
    }
    return serial.to_builtins(
        fields
        | {"text": row.sentence, "times": row.times, "author": row.author, "annotation": row.annotation}
    )
