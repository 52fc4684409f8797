"""Links that open an incident without an account."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils import timezone

from apps.incidents.models import Incident, SharedLink
from apps.teams.audit import audit
from apps.teams.models import ApiToken, User


def link_issue(incident: Incident, lifetime: timedelta, maker: User | ApiToken) -> str:
    team = incident.cluster.team
    if not team.sharing_enabled:
        raise PermissionDenied(f"Shared links are switched off for {team}.")
    link = SharedLink(
        team=team, incident=incident, created_by=str(maker), expires_at=timezone.now() + lifetime
    )
    audit(team, maker if isinstance(maker, User) else str(maker), "incident.shared", incident)
    # A token's links are its maker's, to be listed for revoking if that person leaves.
    secret = link.issue(maker if isinstance(maker, User) else maker.issued_by)
    return str(settings.BASE_URL) + reverse("incidents:shared", args=[secret])
