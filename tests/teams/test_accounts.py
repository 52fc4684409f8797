import pytest
from django.contrib.auth import get_user
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from apps.teams.accounts import sign_in_link
from apps.teams.models import User

PASSWORD = "a long enough phrase"


@pytest.fixture
def with_password(owner):
    owner.set_password(PASSWORD)
    owner.save()
    return owner


def sign_in(email, password):
    client = Client()
    client.post(reverse("account_login"), {"login": email, "password": password})
    return get_user(client).is_authenticated


def test_a_password_signs_in_whatever_the_case_of_the_address(with_password):
    assert sign_in("Owner@Example.com", PASSWORD)
    assert not sign_in("owner@example.com", "something else")


def test_guessing_locks_even_the_right_password_out(with_password):
    for guess in range(5):
        sign_in(with_password.email, f"guess {guess}")
    assert not sign_in(with_password.email, PASSWORD)


@pytest.mark.parametrize("is_open", [False, True])
def test_sign_up_is_closed_unless_the_operator_opens_it(team, client, settings, is_open):
    if is_open:
        settings.OPEN_SIGNUP = True
    client.post(reverse("account_signup"), {"email": "new@example.com", "password1": PASSWORD})
    assert User.objects.exists() == is_open


def test_a_sign_in_link_works_once(owner, client):
    link = sign_in_link(owner, "/teams/")
    assert client.get(link).url == "/teams/"
    assert get_user(client) == owner
    assert Client().get(link).status_code == 404


@pytest.mark.parametrize("landing", ["https://elsewhere.example/", "//elsewhere.example", "teams:list"])
def test_a_sign_in_link_lands_only_on_this_site(owner, client, landing):
    assert client.get(sign_in_link(owner, landing)).url == "/"


def test_the_operator_lets_someone_set_a_new_password(with_password, client):
    client.get(call_command("sign_in_link", with_password.email, "--reset-password"))
    assert not sign_in(with_password.email, PASSWORD)
    client.post(
        reverse("account_set_password"), {"password1": "another phrase", "password2": "another phrase"}
    )
    assert sign_in(with_password.email, "another phrase")


def test_nobody_can_take_another_address(owner, client_of):
    client_of(owner).post("/accounts/email/", {"email": "boss@example.com", "action_add": ""})
    assert not owner.emailaddress_set.exists()
