from datetime import timedelta

import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, POOL
from tests.lab import objects as k
from vacancy.autoscaler.karpenter.cron import fired_within

SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCRATCH = {"volumes": [{"name": "tmp", "emptyDir": {}}]}


def tenant(annotations=None, namespace="shop", cpu="1", **spec):
    *owners, pod = build.deployed(k.deployment("web", namespace=namespace, cpu=cpu, **spec), "a")
    return [*owners, m.with_meta(pod, annotations=annotations or {}, creationTimestamp=m.before(600))]


def budget(allowed, namespace="shop", name=None):
    return k.budget("web", namespace, name) | {"status": {"disruptionsAllowed": allowed}}


def grouped(*flags, minimum=0, **options):
    nodes = [k.node(name, labels={GROUP: "general"}) for name in "ab"]
    return [
        *m.cluster_autoscaler(*flags, **options),
        *nodes,
        m.status(m.group("general", 2, minimum=minimum)),
    ]


def pooled(**disruption):
    nodes = [k.node(name, labels={POOL: "default"}) for name in "ab"]
    return [*m.karpenter(), *nodes, m.pool(disruption=disruption)]


def holds(*manifests, node="a"):
    return [hold.code for kept in m.examined(*manifests).kept if kept.node == node for hold in kept.holds]


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        (tenant(), []),
        (tenant(cpu="2"), ["utilisation"]),
        (tenant(**SCRATCH), ["local-storage"]),
        (tenant({SAFE: "true"}, **SCRATCH), []),
        (tenant({f"{SAFE}-local-volumes": "x,tmp"}, **SCRATCH), []),
        (tenant(volumes=[{"name": "tmp", "emptyDir": {"medium": "Memory"}}]), []),
        (tenant({SAFE: "false"}), ["not-safe-to-evict"]),
        (tenant({SAFE: "false"}, priority=-20), []),
        ([build.running(k.pod("bare"), "a")], ["not-replicated"]),
        (tenant()[2:], ["orphan"]),
        (tenant(namespace="kube-system"), ["system-pod"]),
        ([*tenant(namespace="kube-system"), budget(1, "kube-system")], []),
        ([*tenant(), budget(0)], ["budget"]),
        (tenant(nodeSelector={k.HOST: "a"}), ["no-room"]),
        (build.deployed(k.daemon_set("agent", **SCRATCH), "a"), []),
    ],
)
def test_cluster_autoscalers_pod_rules(pods, expected):
    assert holds(grouped(), pods) == expected


def test_cluster_autoscalers_settings_and_releases():
    assert holds(grouped(minimum=2)) == ["minimum-size"]
    assert holds(grouped("--scale-down-enabled=false")) == ["disabled"]
    assert holds(grouped("--skip-nodes-with-local-storage=false"), tenant(**SCRATCH)) == []
    assert holds(grouped(version="v1.35.0"), tenant(cpu="2", namespace="kube-system")) == []
    assert holds(grouped(), node="system") == ["unmanaged"]


def test_daemon_sets_can_be_left_out_of_utilisation():
    agent = build.deployed(k.daemon_set("agent", cpu="3"), "a")
    assert holds(grouped(), agent) == ["utilisation"]
    assert holds(grouped("--ignore-daemonsets-utilization"), agent) == []


@pytest.mark.parametrize(
    ("disruption", "pods", "expected"),
    [
        ({}, tenant({SAFE: "false"}, cpu="3", **SCRATCH), []),
        ({}, tenant({"karpenter.sh/do-not-disrupt": "true"}), ["not-safe-to-evict"]),
        ({}, tenant({"karpenter.sh/do-not-disrupt": "1h"}), []),
        ({}, [*tenant(), budget(0)], ["budget"]),
        ({}, [*tenant(), budget(1), budget(1, name="second")], ["budget"]),
        ({"consolidateAfter": "Never"}, [], ["disabled"]),
        ({"consolidationPolicy": "WhenEmpty"}, tenant(), ["policy"]),
        ({"consolidationPolicy": "WhenEmpty"}, [], []),
        ({"budgets": [{"nodes": "0"}]}, [], ["pool-budget"]),
        ({"budgets": [{"nodes": "0", "reasons": ["Drifted"]}]}, [], []),
        ({"budgets": [{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}]}, [], ["pool-budget"]),
        ({"budgets": [{"nodes": "0", "schedule": "0 9 * * sat", "duration": "8h"}]}, [], []),
        ({"budgets": [{"nodes": "5", "schedule": "whenever", "duration": "8h"}]}, [], ["pool-budget"]),
    ],
)
def test_karpenters_rules(disruption, pods, expected):
    assert holds(pooled(**disruption), pods) == expected


@pytest.mark.parametrize(
    ("schedule", "hours", "fired"),
    [
        ("@daily", 12, False),
        ("@daily", 13, True),
        ("*/20 11 * * *", 1, True),
        ("0 0 1 * 1", 13, True),
        ("0 0 * feb *", 48, False),
    ],
)
def test_schedules_at_noon_on_a_monday(schedule, hours, fired):
    assert fired_within(schedule, timedelta(hours=hours), m.NOW) is fired
