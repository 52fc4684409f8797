from typing import Any

from django.db import migrations


def name_issuers(apps: Any, _: Any) -> None:
    """The audit log says who made each link."""
    entries, users = apps.get_model("teams", "AuditEntry").objects, apps.get_model("teams", "User").objects
    for link in apps.get_model("incidents", "SharedLink").objects.all():
        shared = entries.filter(team=link.team_id, action="incident.shared")
        nearest = min(shared, key=lambda entry: abs(entry.at - link.created_at), default=None)
        link.issued_by = nearest and users.filter(email=nearest.actor).first()
        link.save(update_fields=["issued_by"])


class Migration(migrations.Migration):
    dependencies = [("incidents", "0002_issuers")]
    operations = [migrations.RunPython(name_issuers, migrations.RunPython.noop)]
