"""What a year of five-minute captures stores with one forgotten pod, against the same cluster without it.

One capture a month goes through the whole pipeline, which gives the bytes of a snapshot, of a reading and of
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
from benchmarks.shapes import generated
from tests.lab.series import Series

NODES, DAYS = 100, 365
EVERY, MONTH = timedelta(minutes=5), timedelta(days=31)
START = datetime(2025, 3, 9, tzinfo=UTC)


def retention(bench: Bench) -> Iterator[Figure]:
    (calm_kept, calm, calm_readings), (kept, stored, readings) = apart(_measure, bench.seed)
    work = f"A year of {NODES} nodes with a forgotten pod"
    yield Figure(work, stored + readings, "B", "when healthy", calm + calm_readings, ratio_at_most=1.2)
    yield Figure("  snapshots kept", kept, "", "when healthy", calm_kept)


def _measure(seed: int) -> list[tuple[int, float, float]]:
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
        calm = [
            item for item in generated(NODES, seed) if item["kind"] != "Pod" or "nodeName" in item["spec"]
        ]
        clusters = {"calm": calm, "chronic": [*calm, *Series(START).forgotten()]}
        return [_year(team.clusters.create(name=name), objects) for name, objects in clusters.items()]


def _year(cluster: Any, objects: list[dict[str, Any]]) -> tuple[int, float, float]:
    """How many snapshots are kept, their bytes with the incident's, and the bytes of the readings."""
    from apps.history.models import Preferences
    from apps.incidents.models import Record
    from apps.retention.thinning import surplus

    _analyse_monthly(cluster, objects)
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


def _analyse_monthly(cluster: Any, objects: list[dict[str, Any]]) -> None:
    from apps.clusters.models import Snapshot
    from apps.clusters.uploads import upload_accept
    from tests.fixtures import files_of

    for at in (START + month * MONTH for month in range(12)):
        times = {"created_at": at, "captured_at": at, "time_corrected": True}
        upload_accept(Snapshot(cluster=cluster, source="agent", **times), files_of(objects))
    assert cluster.incidents.count() == (cluster.name == "chronic")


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
    for month in cluster.problem_states.all():
        episodes, seen, at = month.episodes, month.seen, month.at
        while (at := at + EVERY) < min(month.at + MONTH, START + timedelta(DAYS)):
            episodes = advance(episodes, at, seen)
            row = Snapshot(cluster=cluster, source="agent", captured_at=at, created_at=at, analysed_at=at)
            states.append(ProblemState(snapshot=row, cluster=cluster, at=at, signature=signature(episodes)))
    Snapshot.objects.bulk_create([state.snapshot for state in states], batch_size=2000)
    ProblemState.objects.bulk_create(states, batch_size=2000)
