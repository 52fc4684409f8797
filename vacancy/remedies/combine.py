"""Several fixes as one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Fix
from vacancy.simulate.changes import AnyChange

T = TypeVar("T")


def combined(fixes: Sequence[Fix]) -> Fix:
    managers = list(dict.fromkeys(manager for fix in fixes for manager in fix.managers))
    pauses = [manager.pause for manager in managers if manager.pause]
    commands = (command for fix in fixes for command in fix.commands if command not in pauses)
    first, *others = dict.fromkeys(_summaries(fixes))
    parts = [first, *(text[0].lower() + text[1:] for text in others)]
    with_choices = len(parts) <= 4 and any(", or " in each for each in parts)
    return Fix(
        kind=" + ".join(dict.fromkeys(fix.kind for fix in fixes)),
        aim=fixes[0].aim,
        rank=max(fix.rank for fix in fixes),
        summary="; ".join(parts) if with_choices else listed(parts, 4, "and"),
        objects=list(dict.fromkeys(ref for fix in fixes for ref in fix.objects)),
        changes=changes_of(fixes),
        patches=[patch for fix in fixes for patch in fix.patches],
        managers=managers,
        commands=[*pauses, *_last_of_each(commands)],
        undo=_last_of_each(command for fix in reversed(fixes) for command in fix.undo),
        unsimulated=list(dict.fromkeys(text for fix in fixes for text in fix.unsimulated)),
        risk=" ".join(dict.fromkeys(fix.risk for fix in fixes if fix.risk)),
        warning=" ".join(list(dict.fromkeys(fix.warning for fix in fixes if fix.warning))[:3]),
        temporary=any(fix.temporary for fix in fixes),
        plural=fixes[0].plural if len({fix.plural for fix in fixes}) == 1 else "",
    )


def _summaries(fixes: Sequence[Fix]) -> Iterator[str]:
    for plural, group in groupby(fixes, lambda fix: fix.plural):
        alike = list(group)
        if plural and len(alike) > 1:
            yield plural.format(listed((ref.name for fix in alike for ref in fix.objects), 3))
        else:
            yield from (fix.summary for fix in alike)


def changes_of(fixes: Iterable[Fix]) -> list[AnyChange]:
    return _last_of_each(change for fix in fixes for change in fix.changes)


def _last_of_each(items: Iterable[T]) -> list[T]:
    """Two edits of a StatefulSet each end by deleting its stuck pod, which needs doing only once."""
    every = list(items)
    return [item for index, item in enumerate(every) if item not in every[index + 1 :]]
