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
    person = maker if isinstance(maker, User) else None
    audit(team, person or str(maker), "incident.shared", incident)
    return str(settings.BASE_URL) + reverse("incidents:shared", args=[link.issue(person)])
