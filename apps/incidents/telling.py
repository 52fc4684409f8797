"""An incident's story, with what people have added to it."""

from collections.abc import Iterator
from datetime import tzinfo

from apps.incidents.models import AppliedRemedy, Incident, Note
from vacancy.postmortem.story import Story
from vacancy.timeline.attempts import outcome_of
from vacancy.timeline.chronicle import Chronicle
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import Entry, When


def story_of(incident: Incident, zone: tzinfo | None = None) -> Story:
    chronicle, zone = incident.record.chronicle, zone or incident.zone
    clock = Clock(zone, incident.started_at)
    people = [_noted(note) for note in incident.notes.all()]
    people += (row for applied in incident.applied.all() for row in _applied(applied, chronicle, clock))
    annotations = {each.row: (each.text, each.hidden) for each in incident.annotations.all()}
    return Story.of(chronicle, zone, people, annotations)


def source_of(incident: Incident, row: str) -> Note | AppliedRemedy | None:
    """What a person recorded, if this row of the timeline shows it."""
    notes = {f"note-{note.pk}": note for note in incident.notes.all()}
    return notes.get(row) or {f"remedy-{each.pk}": each for each in incident.applied.all()}.get(row)


def _noted(note: Note) -> Entry:
    when, key = When(note.at), f"note-{note.pk}"
    return Entry(key=key, when=when, kind="note", lane="people", text=note.text, author=note.author)


def _applied(applied: AppliedRemedy, chronicle: Chronicle, clock: Clock) -> Iterator[Entry]:
    yield Entry(
        key=f"remedy-{applied.pk}",
        when=When(applied.at),
        kind="remedy",
        lane="people",
        text=f"a remedy was applied: “{applied.summary}”",
        detail=outcome_of(applied.at, chronicle, clock).words,
        author=applied.author,
    )
    if applied.undone_at:
        text = f"the override “{applied.summary}” was undone"
        yield Entry(
            key=f"undone-{applied.pk}", when=When(applied.undone_at), kind="undone", lane="people", text=text
        )
