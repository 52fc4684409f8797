"""Changes of membership. A team always keeps an owner."""

from django.apps import apps
from django.db import transaction
from django.utils import timezone

from apps.teams.audit import audit
from apps.teams.models import HashedSecret, Membership, Role, Team, User


class LastOwner(Exception):
    def __str__(self) -> str:
        return "A team needs an owner. Make someone else an owner first, or delete the team."


@transaction.atomic
def team_create(name: str, owner: User) -> Team:
    team = Team.objects.create(name=name)
    team.memberships.create(user=owner, role=Role.OWNER)
    audit(team, owner, "team.created", team)
    return team


@transaction.atomic
def membership_change(membership: Membership, role: Role | None, actor: User) -> None:
    """Give a member a role, or with None remove them."""
    # The lock keeps two owners from each removing the other.
    team = Team.objects.select_for_update(no_key=True).get(pk=membership.team_id)
    if role != Role.OWNER and not team.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk).exists():
        raise LastOwner
    if role != Role.OWNER:  # only owners invite, and a spare invitation would be a way back in
        team.invitations.filter(issued_by=membership.user).delete()
    if role:
        membership.role = role
        membership.save(update_fields=["role"])
    else:
        membership.delete()
    audit(team, actor, "member.changed" if role else "member.removed", membership)


def left_behind(team: Team) -> list[HashedSecret]:
    """Tokens and links that still work, although whoever made them has left."""
    members = team.memberships.values("user")
    grants = (
        grant
        for model in apps.get_models()
        if issubclass(model, HashedSecret)
        for grant in model._default_manager.filter(team=team, issued_by__isnull=False)
        .exclude(issued_by__in=members)
        .select_related("issued_by")
    )
    now = timezone.now()
    return [grant for grant in grants if getattr(grant, "expires_at", now) >= now]
