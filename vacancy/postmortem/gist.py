"""A blocker in one clause, for the summary. The root cause section has the detail."""

import re

from vacancy.causes.cause import Cause
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import CPU, MEMORY, resource_name
from vacancy.cluster.wording import listed, percent
from vacancy.postmortem.story import Story
from vacancy.review.tense import past
from vacancy.timeline.entry import clause

ROOM = "insufficient-resource"

# Why there was no room, from the most telling reason to the least.
_BECAUSE = {
    "resource-not-offered": "because it asked for something that no node offered",
    "request-typo": "because its request had the wrong unit",
    "limitrange-default": "because a LimitRange default had raised its request",
    "limit-as-request": "because its limit had become its request",
    "init-container-request": "because init containers or sidecars had raised its request",
    "pod-too-large": "and none would have had even if empty",
    "copied-default-request": "because many workloads reserved the same default amount and used little of it",
    "over-requested": "although much of what was reserved lay idle",
    "fragmentation": "although the nodes had enough between them",
    "daemonset-overhead": "once DaemonSets had taken their share",
}


def gist(story: Story, strand: list[Cause]) -> str:
    """`strand` is a blocker, followed by what explains it."""
    blocker, deeper = strand[0], {cause.code: cause for cause in strand[1:]}
    if blocker.code != ROOM:
        return opening_clause(blocker) + (", and there was no room there" if ROOM in deeper else "")
    lacking = [name for name in (CPU, MEMORY) if resource_name(name) in blocker.summary]
    lack = resource_name(lacking[0]) if len(lacking) == 1 else "room"
    reason = next((_reason(story, deeper[code]) for code in _BECAUSE if code in deeper), "")
    alike = (
        c for c in story.peak.causes if (c.code, c.problem) == (ROOM, blocker.problem) and " it" not in reason
    )
    who = listed(dict.fromkeys(short_name(cause.subject) for cause in (blocker, *alike)), 3, "or")
    return f"no node had enough {lack} left for {who}{reason and ', '}{reason}"


def opening_clause(cause: Cause) -> str:
    plain = re.sub(r" \([^()]*\)", "", past(cause.summary))
    if cause.code in ("pdb-blocks-eviction", "quota-exceeded"):
        return clause(plain.partition(". ")[0]).replace(": ", ", since ", 1)
    return clause(re.split(r"\. |: |, though |, whose ", plain)[0])


def _reason(story: Story, cause: Cause) -> str:
    words, sizes = _BECAUSE[cause.code], cause.comparison
    if cause.code == "over-requested" and "across the cluster" in cause.summary:
        totals = story.chronicle.point_at(story.peak.at).resources.get(short_name(cause.subject))
        if totals and totals.allocatable and totals.requested and totals.used is not None:
            requested, used = (percent(part, totals.allocatable) for part in (totals.requested, totals.used))
            return f"as {requested} of it was reserved, though only {used} was in use"
    if words.endswith("raised its request") and sizes and sizes.columns[1:3] == ["Old pod", "New pod"]:
        return f"{words} from {sizes.rows[-1][1]} to {sizes.rows[-1][2]} {sizes.columns[0].split()[-1]}"
    return words
