"""A problem's causes as a tree, for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vacancy.causes.cause import Cause

_IMPACTS = frozenset({"rollout-stalled", "service-without-endpoints"})


@dataclass
class Branch:
    cause: Cause
    number: int
    role: str  # what the cause is to the chain, in a word or three
    deeper: list["Branch"] = field(default_factory=list)
    shared: list["Branch"] = field(
        default_factory=list
    )  # deeper causes that are drawn under an earlier branch


def branches(causes: Sequence[Cause], most: int = 14) -> list[Branch]:
    """Each cause once, under the first that leads to it. Past `most` causes, no further branch is begun."""
    by_id = {cause.id: cause for cause in causes}
    drawn: dict[str, Branch] = {}

    def grow(cause: Cause, above: Cause | None) -> Branch:
        because = [deeper for deeper in cause.because if deeper in by_id]
        role = _role(cause, above, [by_id[deeper] for deeper in because])
        branch = drawn[cause.id] = Branch(cause, len(drawn) + 1, role)
        for deeper in because:
            if deeper in drawn:
                branch.shared.append(drawn[deeper])
            elif len(drawn) < most or not branch.deeper:
                branch.deeper.append(grow(by_id[deeper], cause))
        return branch

    explained = {deeper for cause in causes for deeper in cause.because}
    return [grow(cause, None) for cause in causes if cause.id not in explained and len(drawn) < most]


def _role(cause: Cause, above: Cause | None, deeper: list[Cause]) -> str:
    """An autoscaler's failure to help is not what blocks the pod, so the blocker above it can be a root."""
    if above is None and cause.code in _IMPACTS:
        return "Impact"
    if _of_autoscaler(cause) and not (above and _of_autoscaler(above)):
        return "No new node" if cause.code != "autoscaler-scaling-up" else "On its way"
    if any(_of_autoscaler(each) == _of_autoscaler(cause) for each in deeper):
        return "Because" if above else "Blocker"
    return "Root cause"


def _of_autoscaler(cause: Cause) -> bool:
    return cause.code.startswith("autoscaler-")


def size(forest: Sequence[Branch]) -> int:
    return sum(1 + size(branch.deeper) for branch in forest)
