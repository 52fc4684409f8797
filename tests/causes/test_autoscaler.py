"""The autoscaler codes on a real control plane. No autoscaler runs, so its own objects are written here."""

import json
from datetime import UTC, datetime

import pytest

from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, A, B, C, group
from tests.causes.checks import diagnosed
from tests.lab import objects as k
from vacancy.cluster import serial
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

IMAGE = "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0"


@pytest.fixture
def dump(stage, tmp_path, monkeypatch):
    monkeypatch.setattr(m, "NOW", datetime.now(UTC))

    def with_objects(*items):
        # Without a uid, an object beside a real dump is taken for a manifest that was never applied.
        items = [
            item | {"metadata": {"uid": f"uid-{at}"} | item["metadata"]} for at, item in enumerate(items)
        ]
        folder = stage.dump(tmp_path)
        (folder / "autoscaler.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        )
        return folder

    return with_objects


def scaling_codes(folder, workload):
    causes = diagnosed(folder).causes
    own = (cause for cause in causes if any(pod.startswith(f"shop/{workload}-") for pod in cause.pods))
    return {cause.code.removeprefix("autoscaler-") for cause in own if cause.code.startswith("autoscaler-")}


def launch(stage, template):
    node = serial.to_builtins(template.node) | {"apiVersion": "v1"}
    node["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    stage.add(json.loads(json.dumps(node)))


def still_pending(stage):
    return {key.split("/")[1].split("-")[0] for key in stage.unplaced()}


def test_cluster_autoscaler(stage, dump):
    stage.add(k.node("a", labels={GROUP: "general"}), k.daemon_set("agent", cpu="500m"))
    stage.add(k.deployment("web", 2, cpu="2"), k.deployment("big", cpu="3800m"))
    assert scaling_codes(dump(), "web") == {"none"}

    stage.add(k.deployment("scaler", namespace="kube-system", image=IMAGE))
    for state, expected in [
        ({}, set()),
        ({"scale_up": "Backoff"}, {"cloud-failure"}),
        ({"scale_up": "InProgress", "target": 2}, {"scaling-up"}),
        ({"maximum": 1}, {"at-limit"}),
    ]:
        folder = dump(m.status(group("general", **state)))
        assert (scaling_codes(folder, "web"), scaling_codes(folder, "big")) == (
            expected,
            {"no-matching-group"},
        )

    launch(stage, analyse(read([folder])).report.autoscaler.templates[0])
    assert still_pending(stage) == {"big"}


def test_karpenter(stage, dump):
    stage.add(k.node("a"), k.daemon_set("agent", cpu="500m"), k.storage_class())
    stage.add(k.bound_claim("near", B), k.bound_claim("far", C))
    stage.add(k.deployment("web", cpu="7600m", claims=["near"]), k.deployment("db", claims=["far"]))
    settings = (m.pool("default", m.rule("karpenter.k8s.aws/instance-family", "m5")), m.node_class(A, B))
    assert scaling_codes(dump(*settings), "web") == {"controller-missing"}

    stage.add(
        k.deployment("karpenter", namespace="kube-system", image="example.com/karpenter/controller:1.8.1")
    )
    failed = m.node_claim(m.condition("Launched", "Unknown", "VCPULimitExceeded"))
    assert scaling_codes(dump(*settings, failed), "web") == {"cloud-failure"}
    folder = dump(*settings)
    assert (scaling_codes(folder, "web"), scaling_codes(folder, "db")) == (set(), {"no-matching-group"})

    templates = analyse(read([folder])).report.autoscaler.templates
    (template,) = (each for each in templates if each.node.zone == B)
    assert template.node.instance_type == "m5.4xlarge"
    launch(stage, template)
    assert still_pending(stage) == {"db"}
