from datetime import timedelta

from django.urls import reverse

from apps.clusters.models import Source
from apps.history.models import Reading
from apps.retention.thinning import thin
from tests.history.made_up import after, known_rows, one_node, page_of


def test_old_automatic_captures_thin_to_one_a_day_and_the_charts_do_not_change(load, cluster_row, manager):
    def captured(hours, source=Source.AGENT, **fields):
        at = after(hours=hours)
        return load(
            one_node(requested=f"{hours + 1}m"), source=source, captured_at=at, created_at=at, **fields
        )

    thinned = [captured(0), captured(5)]
    kept = [
        captured(1, Source.UPLOAD),
        captured(2, label="before"),
        captured(3),
        captured(6),
        captured(200),
        captured(201),
    ]
    during = {"first_snapshot_at": after(hours=3), "last_snapshot_at": after(hours=4)}
    cluster_row.incidents.create(
        title="Outage", started_at=after(hours=3), blocked_from=after(hours=3), **during
    )
    before = known_rows(manager, page_of(cluster_row), "course", start="2026-03-02", end="2026-03-02")
    thin(after(days=16))
    assert set(cluster_row.snapshots.all()) == set(kept)
    assert cluster_row.readings.count() == len(kept + thinned)
    assert known_rows(manager, page_of(cluster_row), "course", start="2026-03-02", end="2026-03-02") == before


def test_the_settings_page_states_the_teams_own_period(client_of, owner, team):
    client, path = client_of(owner), reverse("history:settings", args=[team.pk])
    assert "kept for <strong>14 days" in client.post(path, {"currency": "EUR", "keep_days": 0}).text
    assert (
        "kept for <strong>3 days" in client.post(path, {"currency": "EUR", "keep_days": 3}, follow=True).text
    )


def test_the_days_usage_series_stays(push, series, cluster_row):
    first, with_series, _, last = push((minute, series.calm(minute)) for minute in (0, 60, 120, 180))
    Reading.objects.filter(snapshot__in=[first, with_series]).update(has_series=True)
    thin(series.at(0) + timedelta(days=16))
    assert list(cluster_row.snapshots.all()) == [last, with_series]


def test_the_follow_up_snapshots_that_an_incident_offers_stay(push, series, cluster_row):
    push([*series.flap(1), *((minute, series.calm(minute)) for minute in range(120, 2000, 300))])
    offered = list(cluster_row.incidents.get().aftermath())
    thin(series.at(0) + timedelta(days=20))
    assert len(offered) == 5 and list(cluster_row.incidents.get().aftermath()) == offered


def test_a_long_incident_that_people_work_on_keeps_its_first_day(push, series, cluster_row):
    snapshots = push(series.chronic(range(0, 2 * 24 * 60, 6 * 60)))
    cluster_row.incidents.get().notes.create(text="Looking")
    thin(series.at(0) + timedelta(days=20))
    assert list(cluster_row.snapshots.reverse()) == [*snapshots[:5], *snapshots[6:]]
