"""Which row each annotation belongs to, although a row's key changes when its time is narrowed."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vacancy.cluster.voice import PAST, Voice
from vacancy.timeline.changes import Deployed, Scaled, SettingChange
from vacancy.timeline.diagnosed import AutoscalerFault
from vacancy.timeline.entry import Entry, checksum, same_change
from vacancy.timeline.format1 import WordedEntry
from vacancy.timeline.rows import ImpactEntry

_FORMER_KEY = re.compile("[0-9a-f]{16}")
_MOST_ALIKE = 20


class RowAnnotation(NamedTuple):
    text: str
    hidden: bool = False


def annotate(rows: Sequence[Entry], annotations: Mapping[str, RowAnnotation], voice: Voice) -> None:
    keys = annotating(rows, annotations)
    # Someone hid a row under 0.1.0 that cannot be told from its key, so a link shows none that it could be.
    unmatched = annotations.keys() - {key for own in keys.values() for key in own}
    wary = voice.is_shared and any(
        _FORMER_KEY.fullmatch(key) and annotations[key].hidden for key in unmatched
    )
    for row in rows:
        own = [annotations[key] for key in keys[row.key]]
        row.annotation = " ".join(each.text for each in own if each.text)
        row.hidden = any(each.hidden for each in own) if own else wary and not former_keys(row)


def annotating(rows: Sequence[Entry], annotated: Collection[str]) -> dict[str, list[str]]:
    """For each row's key, the keys of its annotations: its own, or else those that it had at other times."""
    by_key = {row.key: row for row in rows}
    loose = [key for key in annotated if key not in by_key]
    return {key: [key] if key in annotated else keys_of(row, loose) for key, row in by_key.items()}


def keys_of(row: Entry, keys: Collection[str]) -> list[str]:
    """Those that are the row's key, or can once have been."""
    own, former = row.key, former_keys(row) if any(map(_FORMER_KEY.fullmatch, keys)) else []
    return [key for key in keys if key == own or key in former or same_change(key, own)]


def former_keys(row: Entry) -> list[str]:
    """Release 0.1.0 keyed a row by a checksum of its words, to which a test holds these clauses.

    Empty where the row's facts cannot give those words.
    """
    if isinstance(row, WordedEntry):
        return [row.former_key]
    if isinstance(row, ImpactEntry):
        return [checksum(row.kind, row.subject, row.outages[0].start.at.timestamp())]
    if isinstance(row, SettingChange) or (isinstance(row, AutoscalerFault) and not row.crashed):
        return []
    if isinstance(row, Scaled):
        row = replace(row, rescale=None)
    if isinstance(row, Deployed) and not row.when.after:
        row = replace(row, autoscaler="")
    # A row with a range had its turn among its like in place of a time.
    turns = range(_MOST_ALIKE if row.when.after else 0)
    return [checksum(row.kind, row.clause(PAST), each) for each in (row.when.at.timestamp(), *turns)]
