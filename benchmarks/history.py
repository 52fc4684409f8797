"""History pages for a team of 20 clusters, each with a year of 15-minute captures."""

import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.bench import Bench, apart
from benchmarks.figures import Figure, percentile_95
from vacancy.capacity.rollup import RESOURCES, Figures, Rollup, Room
from vacancy.review.codecs import BINARY

CLUSTERS, DAYS, POOLS, ZONES, NAMESPACES, INCIDENTS = 20, 365, 6, 3, 50, 12
END = datetime(2026, 3, 9, tzinfo=UTC)
TIMES = [END - timedelta(minutes=15 * step) for step in range(DAYS * 96, 0, -1)]
VISITS = 20
VIEWS = [
    ("capacity", ""),
    ("capacity", "&by=namespace"),
    ("capacity", "&by=namespace&name=team-1"),
    ("reliability", ""),
]


def history(bench: Bench) -> Iterator[Figure]:
    pages = apart(_measure, bench.cpu_time)
    worst = max(pages, key=lambda page: pages[page][0])
    yield Figure("History, p95 of the slowest page", pages[worst][0], "s", at_most=0.2, note=worst)
    yield Figure("  most queries on a page", max(queries for _, queries in pages.values()), "")


def _measure(cpu_time: bool) -> dict[str, tuple[float, int]]:
    import django
    from django.core.management import call_command

    with TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="apps.site.settings", VACANCY_DATA_DIR=folder)
        os.environ.update(VACANCY_URL="http://testserver", VACANCY_LOG_LEVEL="error")
        django.setup()
        call_command("migrate", verbosity=0)
        return dict(_visit(_team(), time.process_time if cpu_time else time.perf_counter))


def _team() -> Any:
    from apps.history.models import Preferences
    from apps.teams.accounts import user_ensure
    from apps.teams.models import Role, Team

    team = Team.objects.create(name="Bench")
    team.memberships.create(user=user_ensure("bench@example.com"), role=Role.VIEWER)
    Preferences.objects.create(team=team, cpu_price=1, memory_price=1)
    first, *others = clusters = [team.clusters.create(name=f"cluster-{index}") for index in range(CLUSTERS)]
    _record_a_year(first)
    for cluster in others:
        _copy_history(first, cluster)
    for cluster in clusters:
        for at in TIMES[:: len(TIMES) // INCIDENTS]:
            times = {"started_at": at, "first_snapshot_at": at, "recovered_at": at + timedelta(hours=1)}
            cluster.incidents.create(title="Pods are Pending", root_codes=["fragmentation"], **times)
    return team


def _record_a_year(cluster: Any) -> None:
    from apps.history.models import Reading
    from apps.history.periods import refresh
    from apps.history.records import Record, Wait

    dice = Random(1)
    waits = ([Wait(f"team-{index}", "fragmentation", 300, 2)] for index in range(NAMESPACES))
    records = [BINARY.encode(Record(_rollup(dice), each, "v1.34.3")) for each in waits]
    Reading.objects.bulk_create(Reading(cluster=cluster, at=at, record=dice.choice(records)) for at in TIMES)
    refresh(cluster.pk, TIMES[0], TIMES[-1])


def _rollup(dice: Random) -> Rollup:
    def of_nodes() -> Figures:
        return Figures(10, {name: Room(10**6, *dice.sample(range(10**6), 7)) for name in RESOURCES})

    def of_pods() -> Figures:
        return Figures(None, {name: Room(None, *dice.sample(range(10**5), 3)) for name in RESOURCES})

    return Rollup(
        of_nodes(),
        {f"pool-{index}": of_nodes() for index in range(POOLS)},
        {f"zone-{index}": of_nodes() for index in range(ZONES)},
        {f"team-{index}": of_pods() for index in range(NAMESPACES)},
    )


def _copy_history(source: Any, target: Any) -> None:
    """Recording each cluster's year afresh would take most of an hour."""
    from django.db import connection

    from apps.history.models import Period, Reading

    for model in (Reading, Period):
        table = model._meta.db_table
        columns = ", ".join(
            str(field.column) for field in model._meta.fields if field.name not in ("id", "cluster")
        )
        rows = f"SELECT %s, {columns} FROM {table} WHERE cluster_id = %s"
        copy = f"INSERT INTO {table} (cluster_id, {columns}) {rows}"
        connection.cursor().execute(copy, [target.pk.hex, source.pk.hex])


def _visit(team: Any, clock: Any) -> Iterator[tuple[str, tuple[float, int]]]:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext
    from django.urls import reverse

    client = Client()
    client.force_login(team.memberships.get().user)
    for kind, owner in (("team", team), ("cluster", team.clusters.first())):
        for view, cut in VIEWS:
            for days in (1, 7, 30, 50, 90, 365):
                path, times = f"{reverse(f'history:{kind}_{view}', args=[owner.pk])}?days={days}{cut}", []
                with CaptureQueriesContext(connection) as queries:
                    assert client.get(path).status_code == 200
                    count = len(queries)
                for _ in range(VISITS):
                    started = clock()
                    client.get(path)
                    times.append(clock() - started)
                yield (
                    f"{kind} {view}{cut}, {days} days",
                    (percentile_95(times), count),
                )
