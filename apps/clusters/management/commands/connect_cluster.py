from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management import BaseCommand, CommandError
from django.db.models import Q
from django.utils import timezone

from apps.clusters.forms import INTERVALS
from apps.clusters.models import Connection
from apps.teams.audit import audit
from apps.teams.models import Team


class Command(BaseCommand):
    help = "Let a team capture a cluster through this server's own credentials."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("team", help="Its name, or the id in its address.")
        parser.add_argument("cluster", help="Its name in Vacancy. It is created if it is new.")
        parser.add_argument("--kubeconfig", type=Path, help="A path that the workers can read.")
        parser.add_argument("--context", default="")
        parser.add_argument(
            "--every", type=int, choices=dict(INTERVALS), default=15, help="Minutes; 0 is never."
        )
        parser.add_argument("--disconnect", action="store_true")

    def handle(self, team: str, cluster: str, **options: Any) -> str:
        owner = _find_team(team)
        if options["disconnect"]:
            if not Connection.objects.filter(cluster__team=owner, cluster__name=cluster).delete()[0]:
                raise CommandError(f"{owner} has no connected cluster called {cluster}.")
            audit(owner, "operator", "cluster.disconnected", cluster)
            return f"Disconnected {cluster}."
        settings = {
            "kubeconfig": _existing(options["kubeconfig"]),
            "context": options["context"],
            "every_minutes": options["every"],
            "due_at": timezone.now(),
        }
        row, _ = owner.clusters.get_or_create(name=cluster)
        Connection.objects.update_or_create(cluster=row, defaults=settings)
        audit(owner, "operator", "cluster.connected", cluster)
        return f"Connected {cluster} to {owner}."


def _find_team(name_or_id: str) -> Team:
    """Anyone can name a team as they like, so a name counts only while it is unique."""
    wanted = Q(name=name_or_id)
    with suppress(ValueError):
        wanted = Q(pk=UUID(name_or_id))
    teams = list(Team.objects.filter(wanted))
    if len(teams) != 1:
        raise CommandError(f"{len(teams)} teams match {name_or_id}. Give the id in the team's address.")
    return teams[0]


def _existing(kubeconfig: Path | None) -> str:
    if kubeconfig and not kubeconfig.is_file():
        raise CommandError(f"{kubeconfig} is not a file.")
    return str(kubeconfig.absolute()) if kubeconfig else ""
