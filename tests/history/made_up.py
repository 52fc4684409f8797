"""Small clusters and readings whose figures are easy to check."""

import csv
import io
from datetime import UTC, datetime, timedelta

from django.urls import reverse

from apps.history.models import Reading
from apps.history.periods import refresh
from apps.history.records import Record
from tests import build
from tests.capacity.usage import node_metrics
from tests.lab import objects as k
from vacancy.capacity.rollup import rollup
from vacancy.review.codecs import BINARY

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def after(**length):
    return MONDAY + timedelta(**length)


def one_node(requested="2", used="1", pool="general", cpu="4"):
    node = k.node("a", cpu=cpu, labels={"karpenter.sh/nodepool": pool})
    usage = [node_metrics("a", cpu=used, memory="128Mi")] if used else []
    # With no system pod, the list would pass for one namespace's.
    system = build.running(k.pod("dns", "kube-system", resources={}), "a")
    return [node, system, *build.deployed(k.deployment("web", cpu=requested), "a"), *usage]


def add_readings(cluster, times, manifests):
    record = BINARY.encode(Record(rollup(build.cluster(manifests)), waits=[]))
    Reading.objects.bulk_create(Reading(cluster=cluster, at=at, record=record) for at in times)
    refresh(cluster.pk, min(times), max(times))


def page_of(owner, view="capacity"):
    return reverse(f"history:{type(owner).__name__.lower()}_{view}", args=[owner.pk])


def csv_rows(client, path, slug, **query):
    response = client.get(path, {"csv": slug, **query})
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))


def known_rows(client, path, slug, **query):
    return [row for row in csv_rows(client, path, slug, **query)[1:] if any(row[1:])]
