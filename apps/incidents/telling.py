"""An incident's story, with what people have added to it."""

from collections.abc import Iterator
from datetime import tzinfo

from apps.incidents.alerts import alert_rows
from apps.incidents.models import AppliedRemedy, Incident, Note
from vacancy.cluster.voice import Voice
from vacancy.postmortem.story import Story
from vacancy.timeline.annotations import RowAnnotation
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import When
from vacancy.timeline.history import IncidentHistory
from vacancy.timeline.people import NoteEntry, PersonalEntry, RemedyEntry, UndoneEntry, aftermath_of


def story_of(incident: Incident, zone: tzinfo | None = None) -> Story:
    zone, history = zone or incident.zone, incident.record.history
    annotations = {each.row: RowAnnotation(each.text, each.hidden) for each in incident.annotations.all()}
    return Story.of(history, zone, _people(incident, history, zone), annotations, incident.cluster.name)


def shared_story_of(incident: Incident) -> Story:
    """For whoever holds a link: no authors, and of what people wrote, only what they ticked for it."""
    history = incident.record.history
    written = _people(incident, history, incident.zone)
    people = [row for row in written if row.shared or not isinstance(row, NoteEntry)]
    for row in people:
        row.author = ""
    annotations = {
        each.row: RowAnnotation(each.text if each.shared else "", each.hidden)
        for each in incident.annotations.all()
    }
    # A cluster that is named after its EKS context has its account number in front.
    cluster = incident.cluster.name.rpartition(":cluster/")[2]
    return Story.of(history, incident.zone, people, annotations, cluster, Voice(True, history.nameable))


def source_of(incident: Incident, row: str) -> Note | AppliedRemedy | None:
    """What a person recorded, if this row of the timeline shows it."""
    notes = {f"note-{note.pk}": note for note in incident.notes.all()}
    return notes.get(row) or {f"remedy-{each.pk}": each for each in incident.applied.all()}.get(row)


def _people(incident: Incident, history: IncidentHistory, zone: tzinfo) -> Iterator[PersonalEntry]:
    yield from alert_rows(incident)
    for note in incident.notes.all():
        yield NoteEntry(
            id=note.pk, when=When(note.at), text=note.text, author=note.author, shared=note.shared
        )
    for each in incident.applied.all():
        aftermath = aftermath_of(each.at, history, Clock(zone, incident.started_at))
        yield RemedyEntry(
            id=each.pk,
            when=When(each.at),
            text=each.summary,
            author=each.author,
            shared=each.shared,
            aftermath=aftermath,
        )
        if each.undone_at:
            yield UndoneEntry(id=each.pk, when=When(each.undone_at), text=each.summary, shared=each.shared)
