"""The postmortem's sections, in Markdown."""

from collections.abc import Callable, Sequence

from vacancy.cluster.wording import count
from vacancy.postmortem import autoscaling, chain, harm, signs
from vacancy.postmortem.actions import Action
from vacancy.postmortem.resolution import resolution
from vacancy.postmortem.story import Story
from vacancy.postmortem.summary import summary
from vacancy.postmortem.trigger import trigger
from vacancy.review.markup import code_block, escape, figure, paragraphs, table
from vacancy.timeline.entry import MARKS, Entry

MOST_ROWS = 60
TIMELINE, ACTIONS = "timeline", "actions"

TITLES = {
    "summary": "Summary",
    "impact": "Impact",
    "trigger": "Trigger",
    "root-cause": "Root cause",
    "contributing": "Contributing factors",
    "autoscaler": "Why the autoscaler did not help",
    "misleading": "Misleading signals",
    "detection": "Detection",
    "resolution": "Resolution",
    TIMELINE: "Timeline",
    ACTIONS: "Action items",
    "lessons": "Lessons",
}
# The other two sections are made from rows, which authors change instead.
PROSE: dict[str, Callable[[Story], str]] = {
    "summary": summary,
    "impact": harm.impact,
    "trigger": trigger,
    "root-cause": chain.root_cause,
    "contributing": chain.contributing,
    "autoscaler": autoscaling.why_no_node,
    "misleading": signs.misleading,
    "detection": signs.detection,
    "resolution": resolution,
    "lessons": chain.lessons,
}


def draft(story: Story, actions: Sequence[Action]) -> dict[str, str]:
    """Writing it fills `story.exhibits`."""
    written = {key: write(story) for key, write in PROSE.items()}
    written |= {TIMELINE: _timeline(story), ACTIONS: _actions(actions)}
    return {key: written[key] for key in TITLES}


def reported_rows(story: Story) -> list[Entry]:
    """A report has room for only so many. What people marked or wrote comes first."""

    def rank(row: Entry) -> tuple[bool, bool, bool]:
        return (
            not (row.mark or row.annotation or row.lane == "people"),
            row.foreign,
            row.lane == "nodes" and not row.affects,
        )

    wanted = max(MOST_ROWS, sum(not rank(row)[0] for row in story.rows if row.mark != "mitigation"))
    kept = {id(row) for row in sorted(story.rows, key=rank)[:wanted]}
    return [row for row in story.rows if id(row) in kept]


def _timeline(story: Story) -> str:
    rows = reported_rows(story)
    notes = [f"Times are {story.clock.zone_name}."]
    notes += ["A range means that the change happened between two snapshots."] * any(
        row.when.after for row in rows
    )
    if left_out := len(story.rows) - len(rows):
        notes.append(f"The table leaves out {count(left_out, 'minor row')}.")
    cells = [[story.clock.cell(row.when), _happened(story, row)] for row in rows]
    return paragraphs(figure("timeline"), escape(" ".join(notes)), table(("Time", "What happened"), cells))


def _happened(story: Story, row: Entry) -> str:
    repeats = (
        f", {'twice' if row.times == 2 else f'{row.times:,} times'}{_until(story, row)}"
        if row.times > 1
        else ""
    )
    author = f" ({row.author})" if row.author else ""
    parts = (
        f"**{MARKS[row.mark]}.**" if row.mark else "",
        story.cite_row(row.words(story.voice, repeats) + author, row),
        f"*{escape(row.annotation).strip()}*" if row.annotation.strip() else "",
    )
    return " ".join(filter(None, parts))


def _until(story: Story, row: Entry) -> str:
    later = row.until and story.clock.time(row.until) != story.clock.time(row.when.at)
    return f" until {story.clock.time(row.until)}" if row.until and later else ""


def _actions(actions: Sequence[Action]) -> str:
    kept = [action for action in actions if action.state != "dropped"]
    rows = [
        [
            f"A{number}",
            escape(a.title),
            escape(a.owner or "Unassigned"),
            f"{a.due_on.day} {a.due_on:%b %Y}",
            a.state.capitalize(),
        ]
        for number, a in enumerate(kept, 1)
    ]
    details = (
        _material(number, action) for number, action in enumerate(kept, 1) if action.material or action.why
    )
    return paragraphs(
        table(("Item", "Action", "Owner", "Due", "State"), rows) if rows else "",
        *details,
    )


def _material(number: int, action: Action) -> str:
    ready = code_block(action.material.text, action.material.language) if action.material else ""
    return paragraphs(f"### A{number}. {escape(action.title)}", escape(action.why), ready)
