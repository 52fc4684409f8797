import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.teams.models import Invitation, Role, Team, User

PASSWORD = "a long enough phrase"


def role_of(user, team):
    return team.memberships.filter(user=user).values_list("role", flat=True).first()


@pytest.fixture
def invite(team, owner, client_of):
    def link_for(email, role=Role.EDITOR):
        page = client_of(owner).post(reverse("teams:members", args=[team.pk]), {"email": email, "role": role})
        return re.search(r"/join/[\w-]+/", page.text)[0]

    return link_for


def test_an_invited_person_signs_up_and_joins_in_the_role_offered(invite, team, client):
    client.get(invite("New@Example.com", Role.VIEWER))
    page = client.post(
        reverse("account_signup"), {"email": "new@example.com", "password1": PASSWORD}, follow=True
    )
    assert "Join as new@example.com" in page.text
    client.post(reverse("teams:join"))
    assert role_of(User.objects.get(email="new@example.com"), team) == Role.VIEWER


def test_an_invitation_works_once(invite, team, outsider, client_of, client):
    link, visitor = invite(outsider.email), client_of(outsider)
    visitor.get(link)
    visitor.post(reverse("teams:join"))
    assert role_of(outsider, team) == Role.EDITOR
    assert client.get(link).status_code == 404


def test_an_invitation_expires_even_after_it_was_opened(invite, team, outsider, client_of):
    visitor = client_of(outsider)
    visitor.get(invite(outsider.email))
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    visitor.post(reverse("teams:join"))
    assert role_of(outsider, team) is None


def test_an_invitation_can_be_revoked(invite, owner, client_of, client):
    link = invite("new@example.com")
    client_of(owner).post(reverse("teams:invitation_revoke", args=[Invitation.objects.get().pk]))
    assert client.get(link).status_code == 404


def test_an_invitation_never_demotes_a_member(invite, team, owner, client_of):
    visitor = client_of(owner)
    visitor.get(invite(owner.email, Role.VIEWER))
    visitor.post(reverse("teams:join"))
    assert role_of(owner, team) == Role.OWNER


def test_an_invitation_is_emailed_where_email_is_set_up(invite, settings, mailoutbox):
    settings.EMAIL_IS_CONFIGURED = True
    link = invite("new@example.com")
    assert [(mail.to, link in mail.body) for mail in mailoutbox] == [(["new@example.com"], True)]


def test_an_owner_changes_a_role_and_removes_a_member(team, owner, viewer, client_of):
    membership, visitor = viewer.memberships.get(), client_of(owner)
    visitor.post(reverse("teams:member_role", args=[membership.pk]), {"role": Role.EDITOR})
    assert role_of(viewer, team) == Role.EDITOR
    visitor.post(reverse("teams:member_remove", args=[membership.pk]))
    assert client_of(viewer).get(team.get_absolute_url()).status_code == 404
    assert [entry.action for entry in team.audit_entries.all()] == ["member.removed", "member.changed"]


def test_the_last_owner_can_neither_leave_nor_step_down(team, owner, client_of):
    visitor = client_of(owner)
    visitor.post(reverse("teams:member_role", args=[owner.memberships.get().pk]), {"role": Role.VIEWER})
    page = visitor.post(reverse("teams:leave", args=[team.pk]), follow=True)
    assert "A team needs an owner" in page.text
    assert role_of(owner, team) == Role.OWNER


def test_whoever_creates_a_team_owns_it_and_starts_there(viewer, client_of):
    visitor = client_of(viewer)
    visitor.post(reverse("teams:list"), {"name": "Zeta"}, follow=True)
    team = Team.objects.get(name="Zeta")
    assert role_of(viewer, team) == Role.OWNER
    assert visitor.get("/").url == team.get_absolute_url()


def test_deleting_a_team_needs_its_name_and_removes_its_files(team, owner, snapshot, client_of, tmp_path):
    url = reverse("teams:delete", args=[team.pk])
    assert "nothing was deleted" in client_of(owner).post(url, {"confirm": "platform"}).text
    assert list(tmp_path.glob("files/**/*.gz"))
    client_of(owner).post(url, {"confirm": "Platform"})
    assert not Team.objects.exists()
    assert not [path for path in tmp_path.glob("files/**/*") if path.is_file()]
