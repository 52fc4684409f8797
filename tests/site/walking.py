"""Every URL of the site, with arguments that lead somewhere.

They come from `arguments(snapshot, owner)` in tests/<its app>/walk.py, or an earlier app's.
"""

from importlib import import_module
from importlib.util import find_spec
from itertools import groupby

from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.urls.resolvers import RoutePattern

from apps.teams.access import ROLE_NEEDED, rule_for

LIBRARY_ARGUMENTS = {"key": "none", "uidb36": "0", "provider_id": "sso"}


def every_url(entries=None, namespace="", arguments=()):
    for entry in get_resolver().url_patterns if entries is None else entries:
        names = (*arguments, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from every_url(entry.url_patterns, entry.namespace or namespace, names)
        else:
            yield namespace, entry, names


def address(namespace, pattern, names, values):
    if not pattern.name:
        assert isinstance(pattern.pattern, RoutePattern) and not names, f"name {pattern}"
        return f"/{pattern.pattern}"
    assert set(names) <= set(values), f"tests/{namespace}/walk.py gives no value for one of {names}"
    name = f"{namespace}:{pattern.name}" if namespace else pattern.name
    return reverse(name, kwargs={each: values[each] for each in names})


def arguments_of(namespace, snapshot, owner):
    cluster = snapshot.cluster
    values = {"team_id": cluster.team_id, "cluster_id": cluster.pk, "snapshot_id": snapshot.pk}
    module = f"tests.{namespace}.walk"
    if namespace not in ("", "api") and find_spec(module):
        values |= import_module(module).arguments(snapshot, owner)
    return LIBRARY_ARGUMENTS | values


def every_address(snapshot, owner):
    """Each URL's view, its arguments' names and its address."""
    values = {}
    for namespace, urls in groupby(every_url(), lambda url: url[0]):
        values |= arguments_of(namespace, snapshot, owner)
        for _, pattern, names in urls:
            yield pattern.callback, names, address(namespace, pattern, names, values)


def pages_for_members(snapshot, owner):
    client = Client()
    client.force_login(owner)
    urls = [url for view, _, url in every_address(snapshot, owner) if rule_for(view, "GET") in ROLE_NEEDED]
    return [url for url in urls if client.get(url).status_code == 200 and not url.startswith("/jobs/")]
