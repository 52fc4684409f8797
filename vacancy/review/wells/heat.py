"""A large cluster at a glance: each group's nodes counted by how near they come to taking the pod."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from vacancy.cluster.quantity import describe
from vacancy.fit.arrays import Ints
from vacancy.review.wells.survey import Fit, Survey
from vacancy.review.wells.view import verdict

# From the nearest to the furthest, and from the fullest to the emptiest.
LEVELS = {
    "fits": "fit it",
    "unsure": "have room, which may not be enough",
    "preempts": "fit it by preempting",
    "near": "short by up to 25%",
    "half": "short by 25–75%",
    "far": "short by over 75%",
    "refused": "refuse it for other reasons",
    "full": "over 90% requested",
    "busy": "50–90% requested",
    "roomy": "under 50% requested",
}
_RANK = {level: rank for rank, level in enumerate(LEVELS)}


@dataclass
class HeatCell:
    name: str
    levels: dict[str, int]  # in the order of LEVELS
    best: str  # its nearest miss, or the most room that it has

    @property
    def nodes(self) -> int:
        return sum(self.levels.values())


def heat_map(survey: Survey, grouping: str) -> list[HeatCell]:
    """The group with the nearest miss comes first."""
    names, ranks = survey.groups(grouping), _ranks(survey)
    members: dict[str, list[int]] = {}
    for row in survey.nearest:
        members.setdefault(names[row], []).append(row)
    return [HeatCell(name, _levels(ranks[rows]), _best(survey, rows)) for name, rows in members.items()]


def _ranks(survey: Survey) -> Ints:
    if not survey.pod:
        return np.select(
            [survey.fullness > 0.9, survey.fullness >= 0.5], [_RANK["full"], _RANK["busy"]], _RANK["roomy"]
        )
    missing = survey.short / max(survey.needs, 1)
    tests = {
        "fits": survey.fit == Fit.FITS,
        "unsure": survey.fit == Fit.UNSURE,
        "preempts": survey.fit == Fit.PREEMPTS,
        "refused": survey.fit == Fit.REFUSED,
        "near": missing <= 0.25,
        "half": missing <= 0.75,
    }
    return np.select(list(tests.values()), [_RANK[level] for level in tests], _RANK["far"])


def _levels(ranks: Ints) -> dict[str, int]:
    tally = Counter(ranks.tolist())
    return {level: tally[rank] for level, rank in _RANK.items() if tally[rank]}


def _best(survey: Survey, rows: list[int]) -> str:
    if not survey.pod:
        return f"At most {describe(survey.resource, max(survey.free[rows].max(), 0))} free on a node"
    row = min(rows, key=survey.fit.__getitem__)
    if survey.fit[row] == Fit.REFUSED:
        return "Nearest: " + "; ".join(reason.label for reason in survey.reasons(row))
    return f"Nearest: {verdict(survey, row)}"
