"""The FailedScheduling message, byte for byte."""

from collections.abc import Mapping

import numpy as np

from vacancy.fit.arrays import Mask
from vacancy.fit.release import Release

NO_NODES = "no nodes available to schedule pods"
NOT_HELPFUL = "Preemption is not helpful for scheduling"
NEVER = "not eligible due to preemptionPolicy=Never."
AWAITING = "not eligible due to a terminating pod on the nominated node."


def histogram(total: int, reasons: Mapping[str, Mask]) -> str:
    counts = ((np.count_nonzero(nodes), reason) for reason, nodes in reasons.items())
    # Upstream sorts the rendered strings, so "10 x" comes before "2 x".
    entries = sorted(f"{count} {reason}" for count, reason in counts if count)
    return refusal(total, ", ".join(entries)) if entries else f"0/{total} nodes are available:"


def refusal(total: int, reason: str) -> str:
    return f"0/{total} nodes are available: {reason}."


def post_filter(release: Release, preemption: str, *, claims: bool, deallocates: bool) -> str:
    """DynamicResources has its say before DefaultPreemption."""
    prefix = ""
    if deallocates:
        prefix = "deallocation of ResourceClaim completed, "
    elif release.reports_undone_deallocation:
        prefix = "still not schedulable, " if claims else "no new claims to deallocate, "
    return f"{prefix}preemption: {preemption}"


def preempting(node: str, victims: int) -> str:
    return f"preemption: found a potential placement for pod on node {node}, preempting {victims} victims"
