"""Changes of membership. A team always keeps an owner."""

from django.db import transaction

from apps.teams.audit import audit
from apps.teams.models import Membership, Role, Team, User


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
    if role:
        membership.role = role
        membership.save(update_fields=["role"])
    else:
        membership.delete()
    audit(team, actor, "member.changed" if role else "member.removed", membership)
