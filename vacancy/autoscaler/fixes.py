"""Fixes that are the same for any autoscaler's group."""

from vacancy.autoscaler.interface import NodeGroup
from vacancy.findings.finding import Finding
from vacancy.fixes.fix import Fix

LIMIT_RISK = "New nodes cost money, and the limit may have been set for a reason."


def clear_failure(group: NodeGroup, failure: Finding) -> Fix:
    return Fix(
        kind="clear-cloud-failure",
        rank=5,
        summary=f"Clear what keeps {group.title} from launching nodes",
        unsimulated=[f"Whether its nodes then launch cannot be simulated. {failure.summary}"],
    )
