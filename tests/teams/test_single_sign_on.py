"""Against a local OpenID Connect provider."""

from urllib.parse import urlsplit

import pytest
import requests
from django.contrib.auth import get_user
from django.test import Client

from apps.site.single_sign_on import provider_settings
from apps.teams.models import Invitation
from tests.deployments import BIN
from tests.lab.controlplane import free_ports
from tests.services import Service


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    [port] = free_ports(1)
    command = [BIN / "oidc-provider-mock", "--port", str(port)]
    with Service(command, tmp_path_factory.mktemp("oidc") / "log", port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def arrive(issuer, team, settings):
    settings.SOCIALACCOUNT_PROVIDERS = provider_settings(issuer, "Acme", "vacancy", "secret")

    def through_the_provider(subject, email, verified=True, client=None):
        claims = {"email": email, "email_verified": verified, "name": "From Provider"}
        requests.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        client = client or Client()
        assert "Continue with Acme" in client.get("/accounts/login/").text
        consent = client.post("/accounts/oidc/sso/login/").url
        callback = urlsplit(
            requests.post(consent, {"sub": subject}, allow_redirects=False).headers["Location"]
        )
        client.get(f"{callback.path}?{callback.query}")
        return get_user(client)

    return through_the_provider


def test_a_member_is_known_by_their_verified_address(arrive, owner):
    owner.set_password("chosen by whoever claimed the address first")
    owner.save()
    user = arrive("1", owner.email)
    assert user == owner and not user.has_usable_password()


def test_an_unverified_address_opens_nobodys_account(arrive, owner):
    assert not arrive("2", owner.email, verified=False).is_authenticated


def test_a_second_identity_with_the_same_address_does_not_get_the_account(arrive, owner):
    assert arrive("3", owner.email) == owner
    assert not arrive("4", owner.email).is_authenticated


def test_a_stranger_gets_an_account_only_if_the_operator_allows_it(arrive, settings):
    assert not arrive("5", "new@example.com").is_authenticated
    settings.OIDC_SIGNUP = True
    user = arrive("5", "new@example.com")
    assert (user.email, user.name, user.memberships.count()) == ("new@example.com", "From Provider", 0)


def test_an_invitation_lets_a_stranger_in(arrive, team, client):
    client.get(f"/join/{Invitation(team=team, email='new@example.com').issue()}/")
    assert arrive("6", "new@example.com", client=client).email == "new@example.com"


def test_an_issuer_may_end_in_a_slash(arrive, issuer, owner, settings):
    settings.SOCIALACCOUNT_PROVIDERS = provider_settings(f"{issuer}/", "Acme", "vacancy", "secret")
    assert arrive("7", owner.email) == owner


def test_an_outage_of_the_provider_is_named(team, client, settings):
    [port] = free_ports(1)
    settings.SOCIALACCOUNT_PROVIDERS = provider_settings(
        f"http://127.0.0.1:{port}", "Acme", "vacancy", "secret"
    )
    page = client.post("/accounts/oidc/sso/login/", follow=True)
    assert page.status_code == 503 and "single sign-on provider is not answering" in page.text
