"""What a year of five-minute captures stores with one forgotten pod, against the same cluster without it.

One capture a day goes through the whole pipeline, which gives the bytes of a snapshot, of a reading and of
the incident. The others are rows alone, enough for the real episodes and the real retention to choose from.
"""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.bench import Bench, apart
from benchmarks.figures import Figure

DAYS, A_DAY = 365, 24 * 60
START = datetime(2025, 3, 9, tzinfo=UTC)


def retention(bench: Bench) -> Iterator[Figure]:
    (calm_kept, calm, calm_readings), (kept, stored, readings) = apart(_measure)
    ratio = (stored + readings) / (calm + calm_readings)
    yield Figure("A year with a forgotten pod, over a healthy one", ratio, "×", at_most=1.2)
    yield Figure("  without the readings", stored / calm, "×")
    yield Figure("  snapshots kept", kept, "", note=f"{calm_kept:,} when healthy")


def _measure() -> list[tuple[int, float, float]]:
    import django
    from django.core.management import call_command

    with TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="apps.site.settings", VACANCY_DATA_DIR=folder)
        os.environ.update(VACANCY_LOG_LEVEL="error")
        django.setup()
        from apps.site.celery import app
        from apps.teams.models import Team

        app.conf.update(CELERY_TASK_ALWAYS_EAGER=True)
        call_command("migrate", verbosity=0)
        team = Team.objects.create(name="Bench")
        return [_year(team.clusters.create(name=name)) for name in ("calm", "chronic")]


def _year(cluster: Any) -> tuple[int, float, float]:
    """How many snapshots are kept, their bytes with the incident's, and the bytes of the readings."""
    from apps.history.models import Preferences
    from apps.incidents.models import Record
    from apps.retention.thinning import surplus

    _analyse_daily(cluster)
    each = mean(map(_bytes_of, cluster.snapshots.all()))
    reading = mean(len(row.record) for row in cluster.readings.all())
    records = Record.objects.filter(incident__cluster=cluster)
    _fill_in(cluster)
    taken = cluster.snapshots.count()
    kept = taken - len(surplus(cluster, START + timedelta(DAYS - Preferences.of(cluster.team).keep_days)))
    return (
        kept,
        kept * each + sum(len(row.history_data + row.boards_data) for row in records),
        taken * reading,
    )


def _analyse_daily(cluster: Any) -> None:
    from apps.clusters.models import Snapshot
    from apps.clusters.uploads import upload_accept
    from tests.fixtures import files_of
    from tests.lab.series import Series

    series = Series(START)
    for minute in range(0, DAYS * A_DAY, A_DAY):
        objects = [*series.calm(minute), *(series.forgotten() if cluster.name == "chronic" else ())]
        upload_accept(
            Snapshot(cluster=cluster, source="agent", created_at=series.at(minute)), files_of(objects)
        )


def _bytes_of(snapshot: Any) -> int:
    from django.core.files.storage import default_storage

    results, state = snapshot.analysis.results.all(), snapshot.problem_state
    rows = [*(result.data for result in results), state.seen_data, state.episodes_data]
    return default_storage.size(snapshot.stored_as) + sum(map(len, rows))


def _fill_in(cluster: Any) -> None:
    from apps.clusters.models import Snapshot
    from apps.incidents.episodes import advance, signature
    from apps.incidents.models import ProblemState

    states = []
    for day in cluster.problem_states.all():
        episodes, seen = day.episodes, day.seen
        for at in (day.at + timedelta(minutes=minute) for minute in range(5, A_DAY, 5)):
            episodes = advance(episodes, at, seen)
            row = Snapshot(cluster=cluster, source="agent", captured_at=at, created_at=at, analysed_at=at)
            states.append(ProblemState(snapshot=row, cluster=cluster, at=at, signature=signature(episodes)))
    Snapshot.objects.bulk_create([state.snapshot for state in states], batch_size=2000)
    ProblemState.objects.bulk_create(states, batch_size=2000)
