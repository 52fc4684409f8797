from apps.teams.accounts import SignInTokens, user_ensure
from apps.teams.models import ApiToken, Invitation, Role, secret_digest


def arguments(snapshot, owner):
    team, guest = snapshot.cluster.team, user_ensure("guest@example.com")
    membership, _ = team.memberships.get_or_create(user=guest, role=Role.VIEWER)
    # One secret serves as both a sign-in link and an invitation.
    secret = f"{guest.pk}.{SignInTokens().make_token(guest)}"
    invitation, _ = Invitation.objects.get_or_create(
        team=team, email="new@example.com", digest=secret_digest(secret)
    )
    token = ApiToken(team=team, name="spare")
    token.issue()
    return {
        "token": secret,
        "membership_id": membership.pk,
        "invitation_id": invitation.pk,
        "token_id": token.pk,
    }
