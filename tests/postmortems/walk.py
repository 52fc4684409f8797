from apps.incidents.opening import incident_open
from apps.postmortems.writing import WorkingCopy


def arguments(snapshot, owner):
    incident = incident_open(snapshot, snapshot.report.problems[0], str(owner))
    incident.refresh_from_db()
    return {
        "number": WorkingCopy(incident).publish(owner).number,
        "section": "summary",
        "suffix": "md",
        "item_id": incident.action_items.first().pk,
    }
