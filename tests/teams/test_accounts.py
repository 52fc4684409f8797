import re

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from django.contrib.auth import get_user
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from apps.teams.accounts import sign_in_link
from apps.teams.models import User
from tests.lab.controlplane import free_ports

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


def test_a_reset_link_that_is_never_used_costs_nobody_their_password(with_password):
    call_command("sign_in_link", with_password.email, "--reset-password")
    assert sign_in(with_password.email, PASSWORD)


def test_a_mistyped_address_resets_nothing_and_makes_no_account(owner):
    with pytest.raises(CommandError, match="No account"):
        call_command("sign_in_link", "onwer@example.com", "--reset-password")
    assert User.objects.count() == 1


def test_the_link_leads_to_the_address_that_serve_chose(owner, settings, tmp_path):
    settings.SERVED_AT = tmp_path / "served-at"
    settings.SERVED_AT.write_text("http://127.0.0.1:8123")
    assert call_command("sign_in_link", owner.email).startswith("http://127.0.0.1:8123/welcome/")


@pytest.fixture
def mail_port(settings):
    [port] = free_ports(1)
    settings.EMAIL_IS_CONFIGURED, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    return port


def test_a_real_mail_server_delivers_a_reset_link_that_works(with_password, client, mail_port, tmp_path):
    server = Controller(Mailbox(tmp_path / "mail"), "127.0.0.1", mail_port, ready_timeout=60)
    server.start()
    try:
        client.post(reverse("account_reset_password"), {"email": with_password.email})
    finally:
        server.stop()
    [mail] = server.handler.mailbox
    link = re.search(r"http\S+/reset/key/\S+", mail.get_payload(decode=True).decode())[0]
    client.post(client.get(link).url, {"password1": "another phrase", "password2": "another phrase"})
    assert sign_in(with_password.email, "another phrase")


@pytest.mark.parametrize("email", ["owner@example.com", "nobody@example.com"])
def test_a_mail_outage_is_named_alike_for_every_address(with_password, client, mail_port, email):
    page = client.post(reverse("account_reset_password"), {"email": email})
    assert page.status_code == 503 and "The mail server is not answering" in page.text
