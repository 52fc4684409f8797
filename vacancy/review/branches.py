"""A problem's causes as a tree, for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vacancy.causes.cause import Cause


@dataclass
class Branch:
    cause: Cause
    number: int
    role: str  # "Impact", "Because" or "Root cause"
    deeper: list["Branch"] = field(default_factory=list)
    shared: list["Branch"] = field(
        default_factory=list
    )  # deeper causes that are drawn under an earlier branch


def branches(causes: Sequence[Cause], most: int = 14) -> list[Branch]:
    """Each cause once, under the first that leads to it. Past `most` causes, no further branch is begun."""
    by_id = {cause.id: cause for cause in causes}
    drawn: dict[str, Branch] = {}

    def grow(cause: Cause, top: bool) -> Branch:
        because = [deeper for deeper in cause.because if deeper in by_id]
        role = "Impact" if top and because else "Because" if because else "Cause" if top else "Root cause"
        branch = drawn[cause.id] = Branch(cause, len(drawn) + 1, role)
        for deeper in because:
            if deeper in drawn:
                branch.shared.append(drawn[deeper])
            elif len(drawn) < most or not branch.deeper:
                branch.deeper.append(grow(by_id[deeper], top=False))
        return branch

    explained = {deeper for cause in causes for deeper in cause.because}
    return [grow(cause, top=True) for cause in causes if cause.id not in explained and len(drawn) < most]


def size(forest: Sequence[Branch]) -> int:
    return sum(1 + size(branch.deeper) for branch in forest)
