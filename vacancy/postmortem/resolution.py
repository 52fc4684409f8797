"""What was tried, what ended it, what was repaired afterwards and what was not."""

from collections.abc import Iterator
from itertools import pairwise

from vacancy.cluster.wording import count
from vacancy.postmortem.chain import factors
from vacancy.postmortem.story import SAME_MOMENT, Story
from vacancy.remedies.remedy import Remedy
from vacancy.review.markup import bullets, escape, paragraphs, prompt
from vacancy.timeline.entry import Entry, minute
from vacancy.timeline.faults import is_general
from vacancy.timeline.rows import HELPFUL

MOST_STEPS, MOST_REMEDIES, MOST_FINDINGS = 8, 3, 4
_OUTCOMES = ("fault", "autoscaler-back")


def resolution(story: Story) -> str:
    tried = [row for row in story.while_it_lasted if row.kind in HELPFUL and not row.foreign]
    if story.history.recovery is None:
        return paragraphs(_attempts(story, tried), _unresolved(story))
    last_blocked = max(point.at for point in story.history.points if point.blocked)
    fixes = [row for row in story.marked("mitigation") if row.when.at > last_blocked] or story.marked(
        "mitigation"
    )[-1:]
    ending = [*map(story.narrate, fixes[-MOST_STEPS:])] or [
        "No change in the snapshots explains the recovery."
    ]
    return paragraphs(
        _attempts(story, [row for row in tried if row not in fixes]),
        " ".join([*ending, *_recoveries(story, fixes)]),
        _question(story, fixes),
        _follow_up(story),
        _remaining(story),
    )


def _question(story: Story, fixes: list[Entry]) -> str:
    """Only what neither the snapshots nor the responders have recorded."""
    if any(row.kind == "remedy" for row in story.while_it_lasted):
        return ""
    if not fixes:
        return prompt("What ended it?")
    scales = any(not controller.down for controller in story.peak.controllers)
    by_hand = not scales and any(row.kind == "node-joined" for row in fixes)
    return prompt("Who or what added the nodes?") if by_hand else ""


def _attempts(story: Story, steps: list[Entry]) -> str:
    """Each step, and after the last of those that one snapshot shows, what became of the pods."""
    firsts = {row.kind: row for row in reversed(steps)}
    shown = [row for row in steps if row.mark or row.kind == "remedy" or row is firsts[row.kind]][:MOST_STEPS]
    said = []
    for row, following in zip(shown, [*shown[1:], None], strict=False):
        said.append(story.narrate(row))
        if row.kind != "remedy":
            said += _effect(story, row, following)
    if others := len(steps) - len(shown):
        said.append(f"The timeline has {count(others, 'further change')} that did not end it.")
    return " ".join(said)


def _effect(story: Story, row: Entry, following: Entry | None) -> list[str]:
    after = next((point for point in story.history.points if point.at >= row.when.at), None)
    if after is None or not after.blocked or (following and following.when.at <= after.at):
        return []
    pods = f"{count(after.pending, 'pod')} {'was' if after.pending == 1 else 'were'}" if after.pending else ""
    left = f"{pods} Pending" if pods else "the problem remained"
    verdict = "This helped, but" if row.mark else "This was not enough:"
    return [
        story.cite_point(
            f"{verdict} {left} at {story.clock.time(after.at)}.",
            after,
        )
    ]


def _recoveries(story: Story, fixes: list[Entry]) -> Iterator[str]:
    since = fixes[-1].when if fixes else None
    for row in [row for row in story.rows if row.kind == "recovery"][-3:]:
        same_time = since is not None and minute(since) == minute(row.when)
        lead = "In the same period" if row.when.after else "Within a minute"
        yield story.cite_row(f"{lead}, {row.clause(story.voice)}." if same_time else story.told(row), row)
        since = None


def _unresolved(story: Story) -> str:
    last = story.history.points[-1]
    taken = f"at {story.clock.time(last.at)}, when the last snapshot was taken"
    if not last.blocked:
        return story.cite_point(f"Recovery could not be confirmed {taken}.", last)
    lead, fixes = _proven(story.diagnosis.remedies)
    items = (story.cite_remedy(f"{fix.summary} {fix.outcome}", fix) for fix in fixes)
    return paragraphs(
        f"{story.cite_point(f'It was still going on {taken}.', last)} {lead}".strip(),
        bullets(dict.fromkeys(items)),
    )


def _proven(remedies: list[Remedy]) -> tuple[str, list[Remedy]]:
    """The alternatives for a lone problem, or the best fix for each of several."""
    proven = [remedy for remedy in remedies if remedy.proven]
    best = list({remedy.problem: remedy for remedy in reversed(proven)}.values())[::-1]
    if len(best) > 1:
        return "In simulation, these end the problems:", best
    which = {0: "", 1: "this", 2: "either of these"}.get(len(proven), "any one of these")
    return which and f"In simulation, {which} ends it:", proven[:MOST_REMEDIES]


def follow_up_rows(story: Story) -> list[Entry]:
    recovery = story.history.recovery
    later = (row for row in story.rows if recovery and row.when.earliest >= recovery.at and not row.mark)
    return [row for row in later if row.kind in ("setting", "rollout", "remedy", "undone") or _is_repair(row)]


def _is_repair(row: Entry) -> bool:
    return row.lane == "autoscaler" and row.kind != "event"


def _follow_up(story: Story) -> str:
    """One bullet for each change, with what the controller then did."""
    rows = follow_up_rows(story)[: 2 * MOST_STEPS]
    steps = [[story.narrate(row)] for row in rows[:1]]
    for previous, row in pairwise(rows):
        if row.kind not in _OUTCOMES or previous.kind in _OUTCOMES:
            steps.append([story.narrate(row)])
        elif row.when.after or previous.when.after or row.when.at - previous.when.at > SAME_MOMENT:
            steps[-1].append(story.narrate(row))
        else:
            steps[-1].append(story.cite_row(row.sentence, row))
    return paragraphs("### Follow-up work", bullets(" ".join(step) for step in steps)) if steps else ""


def _remaining(story: Story) -> str:
    central = story.codes - {cause.code for cause in factors(story)}
    standing = (each.latest for each in story.history.causes.values() if each.gone_by is None)
    left = [cause for cause in standing if cause.code in central or not is_general(cause)][:MOST_FINDINGS]
    lead = escape(f"The last snapshot, at {story.clock.time(story.history.points[-1].at)}, still shows this:")
    items = (story.cite_cause(cause.summary, cause) for cause in left)
    return paragraphs("### What remains", lead, bullets(items)) if left else ""
