import re
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.incidents.opening import incident_open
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


def test_a_removed_owner_cannot_return_by_their_own_invitation(invite, team, owner, editor, client_of):
    link = invite("spare@example.com", Role.OWNER)
    editor.memberships.update(role=Role.OWNER)
    client_of(editor).post(reverse("teams:member_remove", args=[owner.memberships.get().pk]))
    assert client_of(owner).get(link).status_code == 404


def test_the_tokens_and_links_of_someone_who_left_are_listed_for_revoking(
    team, snapshot, owner, editor, client_of
):
    incident = incident_open(snapshot, snapshot.report.problems[0], str(owner))
    leaver, stayer = client_of(owner), client_of(editor)
    leaver.post(reverse("teams:tokens", args=[team.pk]), {"name": "laptop", "scope": "read"})
    leaver.post(reverse("incidents:share", args=[incident.pk]), {"days": 7})
    editor.memberships.update(role=Role.OWNER)
    assert "laptop" not in stayer.get(reverse("teams:members", args=[team.pk])).text
    page = stayer.post(reverse("teams:member_remove", args=[owner.memberships.get().pk]), follow=True)
    for url in re.findall(r'action="([^"]+/revoke/)"', page.text):
        stayer.post(url)
    assert not team.apitokens.exists() and not incident.links.exists()


def test_one_invitation_makes_one_account(invite):
    link, visitors = invite("new@example.com"), [Client(), Client()]
    for visitor in visitors:
        visitor.get(link)
    for number, visitor in enumerate(visitors):
        visitor.post(reverse("account_signup"), {"email": f"new{number}@example.com", "password1": PASSWORD})
    assert [user.email for user in User.objects.filter(email__startswith="new")] == ["new0@example.com"]


def test_an_invitation_promotes_a_member(invite, team, viewer, client_of):
    visitor = client_of(viewer)
    visitor.get(invite(viewer.email, Role.OWNER))
    visitor.post(reverse("teams:join"))
    assert role_of(viewer, team) == Role.OWNER


def test_grants_made_before_issuers_were_recorded_get_them_from_the_audit_log(
    invite, team, owner, editor, client_of
):
    invite("spare@example.com")
    client_of(owner).post(reverse("teams:tokens", args=[team.pk]), {"name": "laptop", "scope": "read"})
    for grants in (team.invitations, team.apitokens):
        grants.update(issued_by=None)
    owner.memberships.all().delete()
    import_module("apps.teams.migrations.0003_issuers_from_audit").name_issuers(apps, None)
    assert team.apitokens.get().issued_by == owner
    assert not team.invitations.exists()
