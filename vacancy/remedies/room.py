"""Nodes that refuse a pod for lack of room alone."""

import numpy as np

from vacancy.cluster.quantity import Amounts
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.verdict import Verdict


def nearest_misses(verdict: Verdict, most: int) -> list[tuple[int, Amounts]]:
    """Node rows, closest first, each with how much it lacks."""
    short = [each for each in verdict.rejections if isinstance(each, Insufficient)]
    usable = verdict.passing(Insufficient) & ~verdict.feasible
    distance = np.zeros(len(usable))
    for each in short:
        usable &= each.allocatable >= each.needs
        distance += np.maximum(each.needs - each.free, 0) / each.needs
    rows = np.flatnonzero(usable)
    return [
        (row, {each.resource: each.needs - int(each.free[row]) for each in short if each.nodes[row]})
        for row in rows[np.argsort(distance[rows], kind="stable")[:most]].tolist()
    ]
