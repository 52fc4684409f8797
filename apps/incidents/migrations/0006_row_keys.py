"""Release 0.1.0 keyed most rows of a timeline by their words. Annotations move to keys made of facts."""

from typing import Any

from django.db import migrations


def former_key(row: Any) -> str:
    from vacancy.cluster.wording import count, listed
    from vacancy.timeline.entry import checksum

    if row.kind == "impact":
        return checksum("impact", row.subject, row.outages[0].start.at.timestamp())
    if row.kind == "inferred":
        return checksum("inferred", row.problem.trigger, row.when.at.timestamp())
    if row.kind != "recovery":
        return str(getattr(row, "former_key", row.key))
    first, was = row.outages[0], "were" if row.outages[1:] else "was"
    ready = count(sum(outage.ready_after for outage in row.outages), "pod")
    ending = {
        "ready": "no longer held up the drain" if first.harm == "held" else f"recovered, with {ready} ready",
        "stopped": f"{was} scaled to zero",
        "gone": f"{was} gone, finished or deleted",
    }[first.ending]
    names = listed(dict.fromkeys(ref.name for ref in row.objects))
    return checksum("recovery", f"{names} {ending}", row.when.at.timestamp())


def move_annotations(apps: Any, schema_editor: Any) -> None:
    records = apps.get_model("incidents", "Record").objects.filter(incident__annotations__isnull=False)
    for incident_id in set(records.values_list("pk", flat=True)):
        from vacancy.timeline.history import IncidentHistory
        from vacancy.timeline.rows import timeline

        history = IncidentHistory.decode(records.filter(pk=incident_id).first().history_data)
        annotations = apps.get_model("incidents", "Annotation").objects.filter(incident=incident_id)
        for row in timeline(history):
            annotations.filter(row=former_key(row)).update(row=row.key)


class Migration(migrations.Migration):
    dependencies = [("incidents", "0005_private_words")]

    operations = [migrations.RunPython(move_annotations, migrations.RunPython.noop)]
