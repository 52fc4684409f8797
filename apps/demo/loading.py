"""A team that holds the recorded incidents."""

from pathlib import Path

from django.core.cache import cache
from django.core.files.base import ContentFile

from apps.clusters.models import Snapshot, Source
from apps.clusters.uploads import upload_accept
from apps.demo.history import generate_history
from apps.demo.showcase import finish_incident
from apps.jobs.runner import run_job
from apps.teams.models import Role, Team, User

INCIDENTS = Path(__file__).parent / "incidents"
LANDING = "demo-landing"


def demo_ensure(user: User) -> str:
    """Load the demo unless it is there, and return the path on which it opens."""
    # Its owner joins last, so a team with no member is one whose loading was interrupted.
    Team.objects.filter(is_demo=True, memberships=None).delete()
    if not (team := Team.objects.filter(is_demo=True).first()):
        team = Team.objects.create(name="Demo", is_demo=True)
        cache.set(LANDING, _load(team, user), timeout=None)
    team.memberships.get_or_create(user=user, defaults={"role": Role.OWNER})
    return cache.get(LANDING) or team.get_absolute_url()


def _load(team: Team, user: User) -> str:
    for stage in sorted(path for path in INCIDENTS.glob("*/*") if path.is_dir()):
        cluster, _ = team.clusters.get_or_create(name=stage.parent.name)
        snapshot = Snapshot(cluster=cluster, label=stage.name, source=Source.DEMO, created_by=user.email)
        upload_accept(snapshot, files_of(stage))
        run_job(snapshot.analysis.pk)
    generate_history(team)
    return finish_incident(team, user)


def files_of(folder: Path) -> list[ContentFile[bytes]]:
    return [ContentFile(path.read_bytes(), name=path.name) for path in sorted(folder.iterdir())]
