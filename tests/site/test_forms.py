"""Every form of the site, sent twice and sent stale."""

from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.urls import reverse

from apps.teams.models import ApiToken
from tests.site.walking import pages_for_members

SAMPLES = {"email": "new@example.com", "address": "ops@example.com", "number": "3"}


class Forms(HTMLParser):
    """A page's forms, each as a browser would submit it untouched."""

    def __init__(self, url, html):
        super().__init__()
        self.url, self.found, self._form, self._open = url, [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind, form = given.get("name"), given.get("type", "text"), self._form
        if tag == "form" and given.get("method") == "post":
            action = given.get("action", "").partition("#")[0] or self.url
            self._form = {"action": action, "values": {}, "typed": {}, "choices": {}}
            self.found.append(self._form)
        elif form and tag == "option" and self._open:
            form["choices"][self._open].append(given["value"])
            if "selected" in given or not form["values"][self._open]:
                form["values"][self._open] = [given["value"]]
        elif form and tag == "select":
            self._open, form["values"][name], form["choices"][name] = name, [], []
        elif form and name and (tag == "textarea" or (tag == "input" and kind != "file")):
            if kind != "checkbox" or "checked" in given:
                form["values"].setdefault(name, []).append(given.get("value", "on" * (kind == "checkbox")))
            if kind in ("text", "email", "number"):
                form["typed"][name] = kind
            self._open = name if tag == "textarea" else None

    def handle_data(self, data):
        if self._form and self._open in self._form["typed"]:
            self._form["values"][self._open] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        self._open = self._open if tag == "option" else None
        self._form = None if tag == "form" else self._form


def forms_of(client, url):
    return Forms(url, client.get(url).text).found


def filled(form, words):
    typed = {name: SAMPLES.get(name, SAMPLES.get(kind, words)) for name, kind in form["typed"].items()}
    return form["values"] | typed


def rows():
    tables = (model for model in apps.get_models() if model._meta.app_label != "sessions")
    return {model._meta.label: model._default_manager.count() for model in tables}


@pytest.fixture
def every_form(snapshot, owner, client_of):
    """Each form once, with its page and its place there."""
    client, seen = client_of(owner), {}
    for url in [reverse("teams:list"), reverse("teams:account"), *pages_for_members(snapshot, owner)]:
        if client.get(url)["Content-Type"].startswith("text/html"):
            for place, form in enumerate(forms_of(client, url)):
                seen.setdefault((form["action"], *form["values"]), (url, place))
    return client, [each for (action, *_), each in seen.items() if action != reverse("account_logout")]


def test_a_form_sent_twice_acts_once_and_answers_alike(every_form):
    client, places = every_form
    acted = 0
    for url, place in places:
        with transaction.atomic():
            form, before = forms_of(client, url)[place], rows()
            first, after = client.post(form["action"], filled(form, "some words")), rows()
            again = client.post(form["action"], filled(form, "some words"))
            assert rows() == after, form["action"]
            assert again.status_code == first.status_code, form["action"]
            assert first.status_code >= 400 or again.content == first.content, form["action"]
            acted += before != after
            transaction.set_rollback(True)
    assert acted >= 12


def test_a_stale_form_undoes_nothing_and_loses_nothing(every_form):
    client, places = every_form
    edited = 0
    for url, place in places:
        with transaction.atomic():
            first, second, third = (forms_of(client, url)[place] for _ in range(3))
            change = {
                name: ["first words" if kind == "text" else "7"] for name, kind in first["typed"].items()
            }
            change = change or {name: choices[-1:] for name, choices in first["choices"].items()}
            saved = client.post(first["action"], first["values"] | change).status_code == 302

            def is_kept(url=url, place=place, change=change):
                return any(
                    change.items() <= form["values"].items() for form in forms_of(client, url)[place:][:1]
                )

            if change and saved and is_kept() and not change.items() <= second["values"].items():
                edited += 1
                client.post(second["action"], second["values"])
                assert is_kept(), f"{url} was undone by a form that changed nothing"
                if "text" in first["typed"].values():
                    refused = client.post(third["action"], filled(third, "other words"))
                    assert is_kept(), f"{url} was overwritten unseen"
                    assert "first words" in refused.text and "other words" in refused.text, url
                    again = Forms(url, refused.text).found[place]
                    assert client.post(again["action"], again["values"]).status_code == 302, url
                    assert "other words" in client.get(url).text
            transaction.set_rollback(True)
    assert edited >= 10


def test_two_clicks_at_once_show_the_same_token_which_is_stored_nowhere(team, owner, client_of):
    url = reverse("teams:tokens", args=[team.pk])
    values = filled(forms_of(client_of(owner), url)[-1], "ci")

    def click(client):
        try:
            return client.post(url, values).text
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(click, [client_of(owner), client_of(owner)])
    assert first == second and "vacancy_" in first and ApiToken.objects.count() == 1
    with connection.cursor() as cursor:
        cursor.execute("select value from site_cache")
        assert not any(b"vacancy_" in b64decode(value) for (value,) in cursor.fetchall())


def test_typed_text_comes_back_after_signing_in_again(team, owner, visit):
    owner.set_password("a long enough phrase")
    owner.save()
    page = visit(owner, reverse("teams:settings", args=[team.pk]))
    page.get_by_label("Name").fill("Half-typed")
    Session.objects.all().delete()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Email").fill(owner.email)
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_text("What you typed is back").wait_for()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.", exact=True).wait_for()
    team.refresh_from_db()
    assert team.name == "Half-typed"
    assert not page.get_by_text("What you typed is back").count()
