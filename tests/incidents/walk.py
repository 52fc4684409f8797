from apps.incidents.models import SharedLink
from apps.incidents.opening import incident_open
from apps.incidents.telling import story_of


def arguments(snapshot, owner):
    incident = incident_open(snapshot, snapshot.report.problems[0], str(owner))
    incident.refresh_from_db()
    token = SharedLink(team=snapshot.cluster.team, incident=incident).issue()
    revocable = SharedLink(team=snapshot.cluster.team, incident=incident)
    revocable.issue()
    note = incident.notes.create(text="Paged", author="owner")
    return {
        "note_id": note.pk,
        "incident_id": incident.pk,
        "token": token,
        "link_id": revocable.pk,
        "applied_id": incident.applied.create(summary="Added a node").pk,
        "mute_id": snapshot.cluster.mutes.create(keys=["elsewhere"]).pk,
        "row": story_of(incident).rows[0].key,
    }
