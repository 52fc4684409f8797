"""What people add to a timeline. Their words can name anything, so a link shows only those ticked for it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.timeline.clock import Clock, duration
from vacancy.timeline.entry import Entry, Lane, checksum
from vacancy.timeline.history import IncidentHistory

GRACE = timedelta(minutes=15)  # for a node to boot and its pods to start


class PersonalEntry(Entry, kw_only=True):
    lane: Lane = "people"
    id: int
    text: str
    shared: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.id}"

    def quotation(self, voice: Voice) -> str:
        return f": “{self.text}”" if self.shared or not voice.is_shared else ""


class NoteEntry(PersonalEntry, kw_only=True):
    kind: str = "note"

    def clause(self, voice: Voice) -> str:
        return "a note was added"

    def words(self, voice: Voice, aside: str = "") -> str:
        return self.text if self.quotation(voice) else ""


class Aftermath(NamedTuple):
    """What followed a remedy. Snapshots can show that it did not work, but never that it did."""

    failed: bool
    words: str


class RemedyEntry(PersonalEntry, kw_only=True):
    kind: str = "remedy"
    aftermath: Aftermath = Aftermath(False, "")

    def clause(self, voice: Voice) -> str:
        return "a remedy was applied"

    def gist(self, voice: Voice) -> str:
        return self.clause(voice) + self.quotation(voice)

    def detail(self, voice: Voice) -> str:
        return self.aftermath.words


class UndoneEntry(PersonalEntry, kw_only=True):
    kind: str = "undone"

    def clause(self, voice: Voice) -> str:
        return "an override was undone"


class AlertEntry(PersonalEntry, kw_only=True):
    """`text` is the alert's name, which a team chose."""

    kind: str = "alert"
    instances: int = 1

    @property
    def key(self) -> str:
        return f"{self.kind}-{checksum(self.text)}"

    def clause(self, voice: Voice) -> str:
        return "an alert fired"

    def detail(self, voice: Voice) -> str:
        return f"It fired {self.instances:,} times in all." if self.instances > 1 else ""


def aftermath_of(applied_at: datetime, history: IncidentHistory, clock: Clock) -> Aftermath:
    recovery = history.recovery
    later = [point for point in history.points if point.at > applied_at and point.pending is not None]
    if recovery and recovery.at <= applied_at:
        return Aftermath(False, "It came after the recovery.")
    if not later:
        return Aftermath(False, "The next snapshot will check it.")
    if recovery and not recovery.after and recovery.at - applied_at > GRACE:
        return Aftermath(True, f"The impact went on for another {duration(recovery.at - applied_at)}.")
    soon = [point for point in later if point.at <= applied_at + GRACE] or later[:1]
    point = next((point for point in soon if not point.blocked), soon[-1])
    snapshot = f"the snapshot of {clock.time(point.at)}"
    if not point.blocked:
        return Aftermath(False, f"Nothing is blocked in {snapshot}, which cannot tell whether this is why.")
    left = f"{count(point.pending, 'pod')} Pending" if point.pending else "the problem"
    return Aftermath(True, f"It had not worked by {snapshot}, which still shows {left}.")
