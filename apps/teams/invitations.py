"""An invitation is a one-time link. It waits in the session while its holder signs in or up."""

import logging

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from apps.teams.audit import audit
from apps.teams.models import Invitation, Membership, User

logger = logging.getLogger(__name__)
SESSION_KEY = "invitation"


def invitation_issue(invitation: Invitation, inviter: User) -> str:
    """Replace any earlier invitation to the same address, and return the new link."""
    with transaction.atomic():
        invitation.team.invitations.filter(email=invitation.email).delete()
        secret = invitation.issue(inviter)
        audit(invitation.team, inviter, "member.invited", invitation)
    return settings.BASE_URL + reverse("teams:invitation_open", args=[secret])


def invitation_email(invitation: Invitation, inviter: User, link: str) -> bool:
    """Whether it was sent. The inviter sees the link either way."""
    if not settings.EMAIL_IS_CONFIGURED:
        return False
    body = f"{inviter} invited you to {invitation.team}. This link works once, for 7 days:\n\n{link}\n"
    try:
        send_mail("[Vacancy] You are invited to a team", body, None, [invitation.email])
    except OSError as error:
        logger.warning("Could not email an invitation: %s", error)
        return False
    return True


def invitation_find(digest: str) -> Invitation | None:
    return Invitation.objects.filter(digest=digest, expires_at__gt=timezone.now()).first()


def invitation_waiting(request: HttpRequest) -> Invitation | None:
    digest = request.session.get(SESSION_KEY)
    return invitation_find(digest) if digest else None


def invitation_for_account(request: HttpRequest) -> QuerySet[Invitation]:
    """The waiting invitation, unless it has already made the one account that it may."""
    waiting = invitation_waiting(request)
    return Invitation.objects.filter(pk__in=[waiting.pk] if waiting else [], made_account=False)


@transaction.atomic
def invitation_accept(invitation: Invitation, user: User) -> None:
    """It can promote a member, but never demotes one."""
    deleted, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if deleted:
        defaults = {"role": invitation.role}
        membership, _ = Membership.objects.get_or_create(team=invitation.team, user=user, defaults=defaults)
        membership.role = max(membership.role, invitation.role)
        membership.save(update_fields=["role"])
        audit(invitation.team, user, "member.joined", membership)
