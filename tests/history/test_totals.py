"""However clusters are captured, a total is the sum of its rows on the page, in the CSV and in the report."""

import random
import re
from dataclasses import replace
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from apps.history.credentials import unsealed
from apps.history.models import Preferences, PrometheusServer, Reading
from apps.history.monthly import month_span, monthly_document
from apps.history.scope import ScopeForm
from tests.history.made_up import MONDAY, add_readings, after, known_rows, one_node, page_of
from tests.lab import objects as k

MIGRATION = "apps.history.migrations.0004_mark_excerpts_and_seal_passwords"


@pytest.fixture
def priced(team):
    Preferences.objects.create(team=team, cpu_price=Decimal("0.5"), memory_price=Decimal("0.01"))


def headline(text):
    cores, cost = re.search(r"of ([\d.]+) cores", text), re.search(r"cost about ([\d,]+) USD", text)
    return float(cores[1]), float(cost[1].replace(",", ""))


@pytest.mark.parametrize("seed", range(5))
def test_totals_are_the_sum_of_their_rows_for_any_pattern_of_captures(seed, team, manager, priced):
    dice = random.Random(seed)
    for number in range(dice.randint(2, 4)):
        cluster = team.clusters.create(name=f"c{number}")
        for hour in dice.sample(range(28 * 24), dice.choice([1, 2, 9])):
            sizes = {
                name: str(dice.randint(low, high))
                for name, low, high in (("cpu", 8, 16), ("requested", 1, 8))
            }
            node = one_node(used=str(dice.randint(1, 4)), pool=dice.choice("ab"), **sizes)
            add_readings(cluster, [after(hours=hour)], node)
    march = {"start": "2026-03-01", "end": "2026-03-31"}
    for query in (march, march | {"by": "zone"}, {"days": 1}, {"days": 7}, {"days": 365}):
        cores, cost = headline(manager.get(page_of(team), query).text)
        rows = known_rows(manager, page_of(team), "reserved", **query)
        assert cores == pytest.approx(sum(float(row[1]) for row in rows), abs=0.06)
        assert cost == pytest.approx(sum(float(row[-1]) for row in rows), abs=0.6)
        for slug, total in (("course", cores), ("cost", cost)):
            points = [float(row[1]) for row in known_rows(manager, page_of(team), slug, **query)]
            assert sum(points) / len(points) == pytest.approx(total, abs=0.6)
    whole = headline(manager.get(page_of(team), march).text)
    each = [headline(manager.get(page_of(cluster), march).text) for cluster in team.clusters.all()]
    assert whole == pytest.approx([sum(column) for column in zip(*each, strict=True)], abs=2.5)
    report = monthly_document(replace(ScopeForm({}).scope(team, None), span=month_span(MONDAY.date())))
    assert headline(report.sections[0].markdown.replace("\\", "")) == whole


def test_a_weekly_cluster_counts_in_the_day_as_in_the_week(team, cluster_row, manager, priced):
    add_readings(cluster_row, [after(days=day) for day in range(7)], one_node())
    add_readings(team.clusters.create(name="weekly"), [MONDAY], one_node(cpu="8"))
    add_readings(team.clusters.create(name="retired"), [after(days=-90)], one_node())
    pages = [manager.get(page_of(team), {"days": days}).text for days in (1, 7)]
    assert [headline(page)[0] for page in pages] == [12, 12]
    assert all("Not counted: retired." in page for page in pages)


def test_a_pasted_pod_replaces_neither_the_figures_nor_the_plan(load, cluster_row, manager):
    whole = load(one_node(), captured_at=MONDAY)
    load([k.pod("pasted")], captured_at=after(days=60))
    for _ in range(2):
        page = manager.get(page_of(cluster_row)).text
        assert "<strong>50%</strong>" in page and "was 1 in the only day with a capture" in page
        assert str(whole.pk) in manager.get(reverse("rightsizing:cluster", args=[cluster_row.pk])).url
        Reading.objects.update(is_whole=True)  # as an earlier release left them
        import_module(MIGRATION).mark_excerpts(apps, None)


def test_a_stored_prometheus_password_is_sealed_and_still_usable(cluster_row):
    url = 'https://reader:s3cr%40t@metrics.example/base#cluster="prod"'
    PrometheusServer.objects.create(cluster=cluster_row, url=url)
    import_module(MIGRATION).seal_passwords(apps, None)
    server = PrometheusServer.objects.get()
    assert "s3cr" not in server.url + server.credentials
    assert unsealed(server.url, server.credentials) == url


def test_a_password_that_is_already_stored_still_opens(settings):
    settings.SECRET_KEY = "a key that once sealed this"
    stored = (
        "gAAAAABrOOJ6aQ-MmEpf-OX-N8t7PlTK9LjYwVL74DcMKR-i5z8MQojpNT3Gch_o-tqXPlCvy3gBkaALKrZf3gIU4eTj1kbP7g=="
    )
    assert unsealed("https://metrics.example/", stored) == "https://reader:pw@metrics.example/"
