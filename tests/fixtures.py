"""A team with one member in each role, an outsider, and snapshots analysed by the real pipeline."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.test import Client

from tests.corpus import INCIDENTS
from tests.lab.series import Series
from tests.receiver import Receiver


@pytest.fixture
def team(transactional_db, settings, tmp_path, caplog):
    """Transactions are real, so that work queued after a commit runs as it does in production."""
    from apps.teams.models import Team

    storage = settings.STORAGES["default"]
    location = {**storage, "OPTIONS": {**storage["OPTIONS"], "location": tmp_path / "files"}}
    settings.STORAGES = {**settings.STORAGES, "default": location}
    cache.clear()
    yield Team.objects.create(name="Platform")
    # The pipeline logs a failed follow-up and carries on, which a test must not.
    faults = [r for r in caplog.get_records("setup") + caplog.get_records("call") if _is_failed_follow_up(r)]
    assert not faults, logging.Formatter().format(faults[0])


def _is_failed_follow_up(record):
    return record.name == "apps.pipeline.analysis" and record.levelno >= logging.ERROR


def member(team, name, role):
    from apps.teams.accounts import user_ensure
    from apps.teams.models import Role

    user = user_ensure(f"{name}@example.com")
    team.memberships.create(user=user, role=Role[role])
    return user


@pytest.fixture
def owner(team):
    return member(team, "owner", "OWNER")


@pytest.fixture
def editor(team):
    return member(team, "editor", "EDITOR")


@pytest.fixture
def viewer(team):
    return member(team, "viewer", "VIEWER")


@pytest.fixture
def outsider(team):
    """The owner of another team."""
    return member(type(team).objects.create(name="Elsewhere"), "outsider", "OWNER")


@pytest.fixture
def cluster_row(team):
    return team.clusters.create(name="production")


@pytest.fixture
def client_of():
    def signed_in(user):
        client = Client(headers={"Accept": "text/html,*/*"})
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def manager(client_of, viewer):
    return client_of(viewer)


@pytest.fixture
def receiver(settings):
    with Receiver() as receiver:
        settings.WEBHOOK_HOSTS = [receiver.url.removeprefix("http://")]
        yield receiver


def files_of(content):
    """A corpus stage by name, a file or folder, or a list of Kubernetes objects, as uploaded files."""
    if isinstance(content, list):
        listing = {"apiVersion": "v1", "kind": "List", "items": content}
        return [ContentFile(json.dumps(listing).encode(), name="cluster.json")]
    path = content if isinstance(content, Path) else INCIDENTS / content
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    return [ContentFile(each.read_bytes(), name=each.name) for each in paths]


@pytest.fixture
def load(cluster_row):
    from apps.clusters.models import Snapshot
    from apps.clusters.uploads import upload_accept

    def analysed(content, cluster=cluster_row, **fields):
        row = Snapshot(cluster=cluster, time_corrected="captured_at" in fields, **fields)
        snapshot = Snapshot.objects.get(pk=upload_accept(row, files_of(content)).pk)
        assert snapshot.analysed_at, snapshot.analysis.error
        return snapshot

    return analysed


@pytest.fixture
def snapshot(load):
    return load("limitrange-rollout/2-stuck")


@pytest.fixture
def heard(team, receiver):
    """Subscribe a webhook to some topics. Gives a function that lists the messages so far."""

    def subscribe(*topics, **fields):
        team.channels.create(address=f"{receiver.url}/T0/secret", topics=topics, **fields)
        return lambda: [json.loads(each.body)["text"] for each in receiver.received]

    return subscribe


@pytest.fixture
def clock(monkeypatch):
    """Sets the server's time, which stands still in between."""
    from django.utils import timezone

    return lambda moment: monkeypatch.setattr(timezone, "now", lambda: moment)


@pytest.fixture
def series():
    return Series(datetime(2026, 3, 9, 9, tzinfo=UTC))


@pytest.fixture
def push(load, clock, series):
    """Captures arrive from an agent, each a moment after it was taken."""

    def pushed(captures, **fields):
        snapshots = []
        for minute, objects in captures:
            clock(arrival := series.at(minute + 0.1))
            snapshots.append(load(objects, source="agent", created_at=arrival, **fields))
        return snapshots

    return pushed
