"""Record what this release stores, for every later one to open.

At each release: python -m tests.site.stored.record. Keep the earlier recordings.
"""

import json
import os
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import django
from django.contrib.auth.hashers import PBKDF2PasswordHasher, make_password
from django.core.management import call_command

PASSWORD = "only for this recording"
WRITTEN_UP = ("idle-but-full", "failed-node", "quota-then-memory", "pdb-blocks-drain")
NEVER = datetime(2999, 1, 1, tzinfo=UTC)


def record(target):
    from apps.clusters.models import Snapshot
    from apps.incidents.models import Incident, SharedLink
    from apps.teams.accounts import user_ensure
    from apps.teams.members import team_create
    from apps.teams.models import ApiToken, Scope
    from tests.site.walking import pages_for_members

    owner = user_ensure("owner@localhost")
    owner.password = make_password(PASSWORD, hasher=PBKDF2PasswordHasher())  # not the tests' quick one
    owner.save()
    team = team_create("Recorded", owner)
    analyse_stages(team, "limitrange-rollout")
    snapshot = Snapshot.objects.get(label="2-stuck")
    pages = pages_for_members(snapshot, owner)
    link = SharedLink(team=team, incident=Incident.objects.get(), expires_at=NEVER)
    facts = {
        "snapshot": str(snapshot.pk),
        "token": ApiToken(team=team, name="recorded", scope=Scope.READ).issue(),
        "shared": f"/s/{link.issue()}/",
        "pages": pages,
    }
    for name in WRITTEN_UP:
        analyse_stages(team, name)
    facts["incidents"] = [written_up(incident, owner) for incident in Incident.objects.all()]
    target.with_suffix(".json").write_text(json.dumps(facts, indent=2) + "\n")
    call_command("backup", target)


def analyse_stages(team, name):
    from apps.clusters.models import Snapshot
    from apps.clusters.uploads import upload_accept
    from tests.fixtures import files_of
    from tests.review.telling import RECORDED

    cluster = team.clusters.create(name=name)
    for stage in RECORDED[name]:
        upload_accept(Snapshot(cluster=cluster, label=stage.name), files_of(stage))


def written_up(incident, owner):
    """Annotate every row and hide every second one, edit a section, take up the actions and share it."""
    from django.test import Client

    from apps.incidents.models import SharedLink
    from apps.incidents.telling import story_of
    from apps.postmortems.writing import WorkingCopy

    client = Client()
    client.force_login(owner)
    client.post(f"{incident.get_absolute_url()}extend/")
    incident = type(incident).objects.get(pk=incident.pk)
    incident.notes.create(at=incident.started_at, text="A note for the team.", author=str(owner))
    incident.applied.create(at=incident.started_at, summary="A remedy by hand.", author=str(owner))
    rows = [
        {"kind": row.kind, "at": row.when.at.isoformat(), "text": f"Annotation {n}.", "hidden": n % 2 == 1}
        | {"key": row.key}
        for n, row in enumerate(story_of(incident).all_rows)
    ]
    for row in rows:
        incident.annotations.create(row=row.pop("key"), text=row["text"], hidden=row["hidden"])
    copy = WorkingCopy(incident)
    copy.save("summary", f"In our own words. {copy.text('summary')}", 0, owner, copy.basis("summary"))
    incident.action_items.update(owner=owner, is_edited=True)
    link = SharedLink(team=incident.cluster.team, incident=incident, expires_at=NEVER)
    return {
        "path": incident.get_absolute_url(),
        "shared": f"/s/{link.issue(owner)}/",
        "snapshots": [str(snapshot.pk) for snapshot in incident.snapshots()],
        "rows": rows,
        "summary": WorkingCopy(incident).text("summary"),
        "actions": [item.title for item in incident.action_items.all()],
    }


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)
    record(Path(__file__).with_name(f"{version('vacancy')}.zip"))
