"""The simulator against a real kube-scheduler, on random clusters.

$VACANCY_TEST_SEEDS sets how many clusters each installed release judges.
"""

import json
import os
import re

import pytest

from tests.lab.controlplane import ControlPlane, installed_releases
from tests.lab.random_cluster import RandomCluster
from tests.lab.verdicts import populate, record
from vacancy.cluster.quantity import amount
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read

SEEDS = range(1000, 1000 + int(os.environ.get("VACANCY_TEST_SEEDS", "1")))


def simulated(snapshot):
    cluster = Cluster.of(snapshot)
    for shape in judge_waiting(cluster):
        verdict = shape.verdict
        answer = {"feasible_nodes": sorted(cluster.nodes.named(verdict.feasible))}
        if verdict.victims:
            answer["victims"] = {node: sorted(pods) for node, pods in verdict.victims.items()}
        elif not answer["feasible_nodes"]:
            answer["message"] = verdict.message
        yield from ((pod.key, answer) for pod in shape.pods)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("release", installed_releases())
def test_every_verdict_is_the_real_schedulers(release, seed, tmp_path):
    snapshot, answers = record(tmp_path, release, seed * 100 + int(release.partition(".")[2]))
    assert dict(simulated(read([snapshot]))) == json.loads(answers.read_text())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["--devices", "--device-gates"])
def test_every_verdict_on_device_claims_is_the_real_schedulers(mode, seed, tmp_path):
    snapshot, answers = record(tmp_path, "1.34", seed, mode)
    assert dict(simulated(read([snapshot]))) == json.loads(answers.read_text())


def test_node_totals_are_those_of_kubectl_describe(tmp_path):
    with ControlPlane() as plane:
        objects = RandomCluster(7, plane.version).objects(probes=0)
        populate(plane, (as_kubectl_sees(each) for each in objects))
        (tmp_path / "cluster.json").write_text(plane.kubectl("get", "nodes,pods", "-A", "-o", "json"))
        described = plane.kubectl("describe", "nodes").split("\nName:")
    cluster = Cluster.of(read([tmp_path]))
    assert len(described) == len(cluster.nodes) > 3
    for row, text in enumerate(described):
        totals = re.findall(r"^  (cpu|memory|ephemeral-storage) +(\S+) \(", text, re.MULTILINE)
        assert len(totals) == 3
        for resource, quantity in totals:
            # The scheduler rounds each pod up to a whole byte, and kubectl only the sum.
            rounding = 0 if resource == "cpu" else len(cluster.rows_on(row))
            assert 0 <= cluster.requested(resource)[row] - amount(resource, quantity) <= rounding


def as_kubectl_sees(obj):
    """Unlike the scheduler, kubectl describe ignores pod-level resources and a resize under way."""
    if obj["kind"] == "Pod":
        obj["spec"].pop("resources", None)
    for field in ("containerStatuses", "initContainerStatuses"):
        obj.get("status", {}).pop(field, None)
    return obj
