"""The time between two snapshots, and how a change within it is dated."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import ObjectRef
from vacancy.timeline.digest import Digest, EventGroup, ObjectState
from vacancy.timeline.entry import When, stamp


@dataclass
class Interval:
    before: Digest
    after: Digest
    start: datetime
    end: datetime

    def holds(self, moment: datetime | None) -> bool:
        return moment is not None and self.start < moment <= self.end

    def when(self, moment: datetime | None = None) -> When:
        return When(moment) if moment and self.holds(moment) else When(self.end, self.start)

    def events(self, ref: ObjectRef, reasons: Collection[str]) -> list[EventGroup]:
        return [each for each in self._events.get(ref, ()) if each.reason in reasons]

    def announced(self, ref: ObjectRef, reasons: Collection[str]) -> datetime | None:
        """When an event first told of it."""
        told = self.events(ref, reasons)
        return min((at for each in told for at in (each.first, each.last) if self.holds(at)), default=None)

    def is_new(self, ref: ObjectRef, state: ObjectState) -> bool:
        """Of an object that the earlier snapshot lacks, perhaps only because its kind was not collected."""
        return self.holds(state.created) or self.before.would_list(ref)

    def arrival(self, ref: ObjectRef, state: ObjectState) -> Evidence:
        if state.created:
            return Evidence(ref, "metadata.creationTimestamp", stamp(state.created))
        return self.change(ref, "existence", "absent", "present")

    def departure(self, ref: ObjectRef) -> Evidence:
        return self.change(ref, "existence", "present", "absent")

    def change(self, ref: ObjectRef, field: str, old: object, new: object) -> Evidence:
        return Evidence(ref, field, f"{old} at {stamp(self.start)}; {new} at {stamp(self.end)}")

    @cached_property
    def compared_labels(self) -> list[str]:
        """A digest keeps only the node labels that pods select by, so others cannot be compared."""
        return sorted(set(self.before.selected) & set(self.after.selected))

    @cached_property
    def _events(self) -> dict[ObjectRef, list[EventGroup]]:
        by_subject = defaultdict(list)
        for series in self.after.events:
            by_subject[series.subject].append(series)
        return by_subject
