from decimal import Decimal

import pytest
from django.urls import reverse

from apps.history.models import Preferences, PrometheusServer, Reading
from apps.rightsizing.savings import Savings
from tests.capacity.usage import pod_metrics, steady
from tests.history.made_up import MONDAY, after, one_node


def plan_page(client, cluster, **query):
    return client.get(client.get(reverse("rightsizing:cluster", args=[cluster.pk])).url, query)


def test_the_page_gives_the_node_count_the_formula_and_the_patches(load, cluster_row, manager):
    load("copied-default/1-stuck")
    page = plan_page(manager, cluster_row, q="edge-proxy").text
    assert "takes 38 nodes to 16 and places 3 Pending pods" in page
    assert "95th percentile" in page
    assert page.count("patch deployment/") == page.count("patch deployment/edge-proxy") == 1
    assert plan_page(manager, cluster_row, download="").text.count("\nkubectl --context") == 45


def test_the_teams_list_starts_with_the_most_idle_cluster(load, team, manager):
    load(one_node(requested="2"))
    load(one_node(requested="3"), cluster=team.clusters.create(name="staging"))
    page = manager.get(reverse("rightsizing:team", args=[team.pk])).text
    assert page.index("2 CPU idle") < page.index("1 CPU idle")


def test_hourly_point_samples_add_up_to_cpu_advice(load, cluster_row, manager):
    snapshots = [
        load([*one_node(), pod_metrics("web-0", memory="20Mi")], captured_at=after(hours=4 * step))
        for step in range(24)
    ]
    load([*one_node(), pod_metrics("web-0", memory="20Mi")], captured_at=after(hours=92, minutes=15))
    assert Reading.objects.exclude(usage_sample=None).count() == 24
    assert "Too little data" in manager.get(reverse("rightsizing:plan", args=[snapshots[5].pk])).text
    assert '{"cpu":"115m"}' in plan_page(manager, cluster_row, download="").text


def test_usage_uploaded_earlier_outlasts_a_newer_capture_and_a_broken_prometheus(
    load, cluster_row, manager, receiver
):
    load(one_node(), captured_at=MONDAY)
    load([*one_node(), *steady("web-0", ends=after(days=1))], captured_at=after(days=1))
    load(one_node(), captured_at=after(days=2))
    receiver.status = 502
    PrometheusServer.objects.create(cluster=cluster_row, url=receiver.url)
    page = plan_page(manager, cluster_row).text
    assert "↓ 115m" in page
    assert "answered HTTP 502" in page


def test_the_saving_of_pools_and_of_namespaces_is_the_same_money(load, team, cluster_row, manager):
    load("copied-default/1-stuck")
    assert "until prices are entered" in plan_page(manager, cluster_row).text
    Preferences.objects.create(team=team, cpu_price=Decimal("0.05"))
    page = plan_page(manager, cluster_row)
    savings, plan = page.context["savings"], page.context["plan"]
    cores = (
        plan.resources["cpu"].allocatable / plan.nodes.before * (plan.nodes.before - plan.nodes.after) / 1000
    )
    assert savings.total == pytest.approx(cores * 0.05 * 730)
    assert sum(each.saving for each in savings.namespaces) == pytest.approx(savings.total)
    assert f"{savings.total:,.0f} USD" in page.text
    released = [row[-1] for row in page.context["rows"]]
    assert released == sorted(released, reverse=True)

    cheap = Savings(plan, {"general": {"cpu": 1000}}, {"cpu": 1e-9})  # each workload releases far under 1 USD
    assert sum(each.saving for each in cheap.namespaces) == pytest.approx(cheap.total)
