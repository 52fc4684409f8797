"""Open every URL as every kind of visitor."""

from itertools import product

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import get_resolver, path, reverse

from apps.teams.access import ROLE_NEEDED, Rule, rule_for
from apps.teams.models import ApiToken, Role, Scope
from tests.site.walking import address, arguments_of, every_address, every_url

ROLES = {"owner": Role.OWNER, "editor": Role.EDITOR, "viewer": Role.VIEWER}
SIGNED_IN = {*ROLES, "outsider"}
WRONG_METHOD = 405


def bearer(team):
    secret = ApiToken(team=team, name="walk", scope=Scope.BOTH).issue()
    return Client(headers={"Authorization": f"Bearer {secret}"})


@pytest.fixture
def visitors(snapshot, owner, editor, viewer, outsider, client_of):
    people = {"owner": owner, "editor": editor, "viewer": viewer, "outsider": outsider}
    holder = Client()
    link = reverse("incidents:shared", args=[arguments_of("incidents", snapshot, owner)["token"]])
    assert holder.get(link).status_code == 200
    return {name: client_of(user) for name, user in people.items()} | {
        "token": bearer(snapshot.cluster.team),
        "outsider's token": bearer(outsider.memberships.get().team),
        "link holder": holder,
        "anonymous": Client(),
    }


def answer(client, method, url):
    """What a request gets, leaving the database and the visitor's session as they were."""
    cookies = client.cookies.copy()
    with transaction.atomic():
        response = client.generic(method, url)
        transaction.set_rollback(True)
    client.cookies = type(client.cookies)(cookies)
    return response


def is_right(rule, visitor, names, response):
    status = response.status_code
    is_sent_to_sign_in = status == 302 and response.url.startswith(reverse("account_login"))
    is_let_in = status not in (401, 403, 404) and status < 500 and not is_sent_to_sign_in
    if rule in (Rule.PUBLIC, Rule.ACCOUNT):
        return status < 500 and b"production" not in response.content
    if rule is Rule.LINK:
        return is_let_in
    if rule is Rule.TOKEN:
        if visitor == "outsider's token":
            return status in (404, WRONG_METHOD) if names else b"production" not in response.content
        if visitor == "token" and b"may not add notes" in response.content:
            return status == 403
        return is_let_in if visitor == "token" else status in (401, WRONG_METHOD)
    if visitor not in SIGNED_IN:
        return is_sent_to_sign_in
    if rule is Rule.SIGNED_IN:
        return is_let_in and (visitor != "outsider" or b"production" not in response.content)
    if visitor == "outsider":
        return status in (404, WRONG_METHOD)
    return is_let_in if ROLES[visitor] >= ROLE_NEEDED[rule] else status in (403, WRONG_METHOD)


def test_every_url_declares_a_rule():
    assert [str(pattern) for _, pattern, _ in every_url() if not rule_for(pattern.callback, "GET")] == []


def test_every_url_admits_exactly_those_whom_its_rule_names(visitors, snapshot, owner):
    wrong, tried = [], 0
    for view, names, url in every_address(snapshot, owner):
        for method, (visitor, client) in product(("GET", "POST"), visitors.items()):
            rule, response, tried = rule_for(view, method), answer(client, method, url), tried + 1
            if not is_right(rule, visitor, names, response):
                wrong.append(f"{method} {url} ({rule.name}) gave {visitor} {response.status_code}")
    assert not wrong, "\n".join(wrong)
    assert tried > 1000


def test_a_link_with_the_wrong_secret_leads_nowhere(snapshot, owner, client):
    links = [url for url in every_url() if rule_for(url[1].callback, "GET") is Rule.LINK]
    for namespace, pattern, names in links:
        values = arguments_of(namespace, snapshot, owner) | {"token": "x" * 43}
        assert client.get(address(namespace, pattern, names, values)).status_code == 404, pattern
    assert links


def test_a_view_with_no_rule_is_refused(owner, client_of, settings):
    class Urls:
        urlpatterns = [path("forgotten/", lambda request: HttpResponse("open")), *get_resolver().url_patterns]

    settings.ROOT_URLCONF = Urls
    assert client_of(owner).get("/forgotten/").status_code == 404
