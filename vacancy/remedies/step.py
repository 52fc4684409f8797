"""One thing that a person can do. A remedy is a few of these, proven together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from vacancy.cluster.wording import listed
from vacancy.remedies.remedy import Aim, Remedy
from vacancy.simulate.changes import AnyChange

T = TypeVar("T")


@dataclass(kw_only=True)
class Step:
    kind: str
    aim: Aim
    rank: int  # from 0, the quickest and safest, to 9, a last resort
    summary: str  # an instruction, with no full stop
    changes: list[AnyChange]
    # How several steps of this kind read as one: a pattern with {} for their subjects, and this step's.
    together: tuple[str, list[str]] | None = None
    commands: list[str] = field(default_factory=list)
    undo: list[str] = field(default_factory=list)
    unsimulated: list[str] = field(default_factory=list)
    risk: str = ""
    warning: str = ""
    temporary: bool = False


def combined(steps: Sequence[Step]) -> Remedy:
    """The steps as one remedy, not yet simulated."""
    first, *others = _summaries(steps)
    return Remedy(
        kind=" + ".join(dict.fromkeys(step.kind for step in steps)),
        aim=steps[0].aim,
        summary=listed([first, *(text[0].lower() + text[1:] for text in others)], 4, "and") + ".",
        changes=changes_of(steps),
        commands=_last_of_each(command for step in steps for command in step.commands),
        undo=[command for step in reversed(steps) for command in step.undo],
        unsimulated=[text for step in steps for text in step.unsimulated],
        risk=" ".join(dict.fromkeys(step.risk for step in steps if step.risk)),
        warning=" ".join(list(dict.fromkeys(step.warning for step in steps if step.warning))[:3]),
        temporary=any(step.temporary for step in steps),
    )


def _summaries(steps: Sequence[Step]) -> Iterator[str]:
    for pattern, group in groupby(steps, lambda step: step.together and step.together[0]):
        alike = list(group)
        subjects = [subject for step in alike if step.together for subject in step.together[1]]
        if pattern and len(subjects) > 1:
            yield pattern.format(listed(subjects, 3))
        else:
            yield from (step.summary for step in alike)


def changes_of(steps: Iterable[Step]) -> list[AnyChange]:
    return _last_of_each(change for step in steps for change in step.changes)


def _last_of_each(items: Iterable[T]) -> list[T]:
    """Two edits of a StatefulSet each end by deleting its stuck pod, which needs doing only once."""
    every = list(items)
    return [item for index, item in enumerate(every) if item not in every[index + 1 :]]
