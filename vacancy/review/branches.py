"""A problem's causes as a tree, for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding


@dataclass
class Branch:
    cause: Finding
    number: int
    role: str  # what the cause is to the chain, in a word or three
    deeper: list["Branch"] = field(default_factory=list)
    shared: list["Branch"] = field(
        default_factory=list
    )  # deeper causes that are drawn under an earlier branch


def branches(causes: Sequence[Finding], most: int = 14) -> list[Branch]:
    """Each cause once, under the first that leads to it. Past `most` causes, no further branch is begun."""
    by_id = {cause.id: cause for cause in causes}
    drawn: dict[str, Branch] = {}

    def grow(cause: Finding, above: Finding | None) -> Branch:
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


def _role(cause: Finding, above: Finding | None, deeper: list[Finding]) -> str:
    """An autoscaler's failure to help is not what blocks the pod, so the blocker above it can be a root."""
    if above is None and cause.cause.role is Role.IMPACT:
        return "Impact"
    if _of_autoscaler(cause) and not (above and _of_autoscaler(above)):
        return "On its way" if cause.cause.transient else "No new node"
    if any(_of_autoscaler(each) == _of_autoscaler(cause) for each in deeper):
        return "Because" if above else "Blocker"
    return "Root cause"


def _of_autoscaler(cause: Finding) -> bool:
    return cause.cause.role.of_autoscaler


def size(forest: Sequence[Branch]) -> int:
    return sum(1 + size(branch.deeper) for branch in forest)
