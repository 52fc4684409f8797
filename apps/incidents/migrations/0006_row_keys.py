"""Release 0.1.0 keyed most rows of a timeline by their words. Annotations move to keys made of facts."""

from typing import Any

from django.db import migrations


def move_annotations(apps: Any, schema_editor: Any) -> None:
    records = apps.get_model("incidents", "Record").objects.filter(incident__annotations__isnull=False)
    for incident_id in set(records.values_list("pk", flat=True)):
        from vacancy.timeline.annotations import former_keys
        from vacancy.timeline.history import IncidentHistory
        from vacancy.timeline.rows import timeline

        history = IncidentHistory.decode(records.filter(pk=incident_id).first().history_data)
        annotations = apps.get_model("incidents", "Annotation").objects.filter(incident=incident_id)
        for row in timeline(history):
            annotations.filter(row__in=former_keys(row)).update(row=row.key)


class Migration(migrations.Migration):
    dependencies = [("incidents", "0005_private_words")]

    operations = [migrations.RunPython(move_annotations, migrations.RunPython.noop)]
