import logging

from apps.teams.models import AuditEntry, Team, User

logger = logging.getLogger(__name__)


def audit(team: Team, actor: User | str, action: str, subject: object) -> None:
    """Record who did what. It is also logged, since a team's entries are deleted with it."""
    fields = {
        "actor": actor.email if isinstance(actor, User) else actor,
        "action": action,
        "subject": str(subject),
    }
    AuditEntry.objects.create(team=team, **fields)
    logger.info("audit", extra={"fields": {"team": team.pk, **fields}})
