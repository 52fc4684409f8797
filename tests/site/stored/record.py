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
    analyse_stages(team.clusters.create(name="production"))
    snapshot = Snapshot.objects.get(label="2-stuck")
    pages = pages_for_members(snapshot, owner)
    link = SharedLink(team=team, incident=Incident.objects.get(), expires_at=datetime(2999, 1, 1, tzinfo=UTC))
    facts = {
        "snapshot": str(snapshot.pk),
        "token": ApiToken(team=team, name="recorded", scope=Scope.READ).issue(),
        "shared": f"/s/{link.issue()}/",
        "pages": pages,
    }
    target.with_suffix(".json").write_text(json.dumps(facts, indent=2) + "\n")
    call_command("backup", target)


def analyse_stages(cluster):
    from apps.clusters.models import Snapshot
    from apps.clusters.uploads import upload_accept
    from tests.fixtures import files_of

    for stage in ("1-before", "2-stuck", "3-fixed"):
        upload_accept(Snapshot(cluster=cluster, label=stage), files_of(f"limitrange-rollout/{stage}"))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)
    record(Path(__file__).with_name(f"{version('vacancy')}.zip"))
