from typing import Any

from django.db import migrations

OWNER = 3


def name_issuers(apps: Any, _: Any) -> None:
    """The audit log says who made each invitation and token."""
    entries, users = apps.get_model("teams", "AuditEntry").objects, apps.get_model("teams", "User").objects
    kinds = (
        ("Invitation", "member.invited", "{0.email} as "),
        ("ApiToken", "token.created", "token {0.name}: "),
    )
    for model, action, subject in kinds:
        for grant in apps.get_model("teams", model).objects.all():
            made = entries.filter(
                team=grant.team_id, action=action, subject__startswith=subject.format(grant)
            )
            nearest = min(made, key=lambda entry: abs(entry.at - grant.created_at), default=None)
            grant.issued_by = nearest and users.filter(email=nearest.actor).first()
            grant.save(update_fields=["issued_by"])
    for invitation in apps.get_model("teams", "Invitation").objects.filter(issued_by__isnull=False):
        if not invitation.team.memberships.filter(user=invitation.issued_by, role=OWNER).exists():
            invitation.delete()


class Migration(migrations.Migration):
    dependencies = [("teams", "0002_issuers")]
    operations = [migrations.RunPython(name_issuers, migrations.RunPython.noop)]
