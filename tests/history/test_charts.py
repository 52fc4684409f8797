import subprocess
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.clusters.jobs import analysis_start
from apps.history.charts import Chart, Series, spreadsheet
from apps.history.models import Period, Preferences
from tests.corpus import CANARY
from tests.history.made_up import MONDAY, add_readings, after, csv_rows, known_rows, one_node, page_of
from tests.lab import objects as k
from tests.programs import find


def test_the_copied_default_shows_92_percent_requested_against_18_used(load, manager, team, cluster_row):
    load("copied-default/1-stuck")
    for owner in (team, cluster_row):
        page = manager.get(page_of(owner)).text
        assert "92% was requested and 18% used" in page
        assert CANARY not in page


def test_a_gap_stays_empty_and_missing_usage_is_not_zero(cluster_row, manager):
    add_readings(cluster_row, [MONDAY], one_node())
    add_readings(cluster_row, [after(days=2)], one_node(requested="3", used=None))
    assert csv_rows(manager, page_of(cluster_row), "course")[-3:] == [
        ["2026-03-02", "4.0", "2.0", "1.0"],
        ["2026-03-03", "", "", ""],
        ["2026-03-04", "4.0", "3.0", ""],
    ]


def test_a_burst_of_captures_does_not_outweigh_the_rest_of_its_day(cluster_row, manager):
    add_readings(cluster_row, [after(minutes=minute) for minute in range(10)], one_node(requested="3"))
    add_readings(cluster_row, [after(hours=12)], one_node(requested="1"))
    assert known_rows(manager, page_of(cluster_row), "course") == [["2026-03-02", "4.0", "2.0", "1.0"]]


def test_a_pool_that_is_gone_counts_as_empty(cluster_row, manager):
    add_readings(cluster_row, [MONDAY], one_node(pool="old"))
    add_readings(cluster_row, [after(days=1)], one_node(pool="new"))
    assert [row[1] for row in known_rows(manager, page_of(cluster_row), "nodes", name="old")] == [
        "1.0",
        "0.0",
    ]


def test_a_team_sums_its_clusters_and_does_not_guess_at_usage(team, cluster_row, manager):
    staging = team.clusters.create(name="staging")
    add_readings(cluster_row, [MONDAY, after(days=1)], one_node())
    add_readings(staging, [MONDAY], one_node(cpu="8"))
    add_readings(staging, [after(days=1)], one_node(cpu="8", used=None))
    assert known_rows(manager, page_of(team), "course") == [
        ["2026-03-02", "12.0", "4.0", "2.0", "2.0"],
        ["2026-03-03", "12.0", "4.0", "", "2.0"],
    ]
    assert known_rows(manager, page_of(team), "free")[0][1:3] == ["8.0", "6.0"]
    assert [row[0] for row in known_rows(manager, page_of(team), "reserved")] == [
        "production / general",
        "staging / general",
    ]
    assert known_rows(manager, page_of(team), "reserved", by="namespace")[0][:2] == ["shop", "4.0"]


def test_idle_reservations_cost_what_the_team_pays(team, cluster_row, manager):
    add_readings(cluster_row, [MONDAY], one_node(requested="3"))
    assert "Enter prices" in manager.get(page_of(team)).text
    Preferences.objects.create(team=team, currency="EUR", cpu_price=Decimal("0.05"))
    assert "cost about 73 EUR a month" in manager.get(page_of(team)).text
    assert "No pool with GPUs" in manager.get(page_of(team), {"resource": "gpu"}).text


def test_pending_time_is_counted_once_in_whatever_order_snapshots_arrive(load, cluster_row, manager):
    waiting = k.pod("big", cpu="3") | {
        "status": {"conditions": [{"type": "PodScheduled", "status": "False"}]}
    }
    waiting["metadata"]["creationTimestamp"] = after(minutes=30).isoformat()
    for hours in (3, 1, 2):
        load([*one_node(), waiting], captured_at=after(hours=hours))
    path = page_of(cluster_row, "reliability")
    assert known_rows(manager, path, "pending-namespaces") == [["shop", "2.5"]]
    assert csv_rows(manager, path, "pending")[0][1:] == ["insufficient-resource (pod-hours)"]


def test_history_follows_a_corrected_time_and_a_deleted_snapshot(load, cluster_row, manager):
    snapshot = load(one_node(), captured_at=MONDAY)
    snapshot.captured_at = after(days=9)
    snapshot.save()
    analysis_start(snapshot)
    assert [row[0] for row in known_rows(manager, page_of(cluster_row), "course")] == ["2026-03-11"]
    snapshot.delete()
    assert not Period.objects.exists()


def test_reliability_shows_recovery_autoscaler_health_and_versions(load, team, manager):
    for stage in ("1-before", "2-outage", "3-restored", "6-autoscaling-back"):
        load(f"idle-but-full/{stage}")
    load("helm-image-drift/1-upgraded", cluster=team.clusters.create(name="staging"))
    page = manager.get(page_of(team, "reliability")).text
    assert "1 of 1 incident recovered" in page
    assert "The autoscaler was down at times in production" in page
    assert "differ in Karpenter (1.6.3 and 1.8.1)" in page


@pytest.mark.parametrize("manifests", [[k.pod("alone")], [k.node("bare")], one_node(used=None), None])
def test_every_view_of_thin_data_reads_as_words(load, team, cluster_row, manager, manifests):
    if manifests:
        load(manifests)
    queries = [{}, {"resource": "gpu"}, {"by": "namespace", "name": "shop"}, {"name": "gone"}, {"days": 3660}]
    for query in queries:
        for view in ("capacity", "reliability"):
            response = manager.get(page_of(cluster_row, view), query)
            assert response.status_code == 200
            assert not [chart for chart, _ in response.context["charts"] if "nan" in chart.conclusion]
    assert manager.get(page_of(team, "monthly")).content.startswith(b"%PDF")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"start": "2026-03-09", "end": "2026-03-01"}, "ends before it starts"),
        ({"start": "2014-01-01", "end": "2090-01-01"}, "ten years at most"),
        ({"end": "9999-12-31"}, "End:"),
        ({"days": "0"}, "Days:"),
        ({"by": "whole", "csv": "course"}, "By:"),
    ],
)
def test_a_bad_range_is_named(team, manager, query, message):
    response = manager.get(page_of(team), query)
    assert response.status_code == 400
    assert message in response.text


@pytest.mark.parametrize("view", ["history:team_capacity", "history:team_reliability", "rightsizing:team"])
def test_the_number_of_queries_does_not_grow(team, cluster_row, manager, view):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            manager.get(reverse(view, args=[team.pk]), {"days": 365})
        return len(captured)

    add_readings(cluster_row, [MONDAY], one_node())
    few = queries()
    for name in "abc":
        cluster = team.clusters.create(name=name)
        add_readings(cluster, [after(days=-day) for day in range(0, 100, 5)], one_node(pool=name))
        cluster.incidents.create(title=name, started_at=MONDAY, first_snapshot_at=MONDAY)
    assert queries() == few


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'@SUM(A1)"),
        ("a;+1", "a;'+1"),
        ("a\r\n-1", "a -1"),
        ("zażółć", "zażółć"),
    ],
)
def test_a_spreadsheet_runs_no_name_as_a_formula(name, cell):
    chart = Chart(slug="", title="", conclusion="", kind="bars", labels=[name], series=[Series("n", [-1.5])])
    assert spreadsheet(chart, generated=False).decode("utf-8-sig").splitlines()[1] == f"{cell},-1.5"


@pytest.mark.needs("pdftoppm")
def test_a_month_exports_as_a_pdf_in_which_names_stay_text(team, cluster_row, manager):
    add_readings(cluster_row, [MONDAY, after(days=1)], one_node(pool="#read(*a*)<b>"))
    add_readings(cluster_row, [after(days=40)], one_node(requested="4"))
    pdf = manager.get(page_of(team, "monthly"), {"month": "2026-03"}).content
    text = subprocess.run(
        [find("pdftotext"), "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout.decode()
    assert "Capacity of Platform, March 2026" in text
    assert "of 4 cores, 50% was requested and 25% used" in text
    assert "#read(*a*)<b>" in text
    assert manager.get(page_of(team, "monthly"), {"month": "March"}).status_code == 400
