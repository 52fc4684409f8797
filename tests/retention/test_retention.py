from django.urls import reverse

from apps.clusters.models import Source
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
    cluster_row.incidents.create(title="Outage", started_at=after(hours=3), **during)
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
