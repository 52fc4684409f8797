"""Every proven remedy works when run as printed, and every rejected one fails."""

import os
import subprocess
import time

import pytest

from tests.lab import objects as k
from tests.lab.controlplane import object_path, wait_for
from tests.lab.stage import Stage
from tests.remedies.incidents import INCIDENTS
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

pytestmark = pytest.mark.needs("kubernetes")
BACKOFF_SECONDS = 1.3


@pytest.fixture(scope="module")
def stage():
    with Stage() as running:
        yield running


def add_nodes(stage, remedy):
    nodes = []
    for order in remedy.add_nodes:
        model = stage.request("GET", object_path(k.node(order.like)))
        taints = [
            each for each in model["spec"].get("taints", []) if "node.kubernetes.io/" not in each["key"]
        ]
        for _ in range(order.count):
            name = f"added-{len(nodes)}"
            labels = model["metadata"]["labels"] | {k.HOST: name} | order.labels
            nodes.append(k.node(name, labels=labels, taints=taints, offers=model["status"]["allocatable"]))
    stage.add(*nodes)


def carry_out(stage, remedy):
    path = f"{stage.bin}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"KUBECONFIG": str(stage.kubeconfig), "VACANCY_CONTEXT": "lab", "PATH": path}
    for command in remedy.commands:
        run = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], env=environment, capture_output=True, text=True
        )
        assert run.returncode == 0, f"{command}\n{run.stderr}"
    if remedy.add_nodes:
        add_nodes(stage, remedy)


def recovered(stage, report, remedy):
    """The promised pods are placed or gone, and their workloads have every pod, on the newest revision."""
    if set(remedy.places) & set(stage.unplaced()):
        return False
    refs = next(problem.workloads for problem in report.problems if problem.id == remedy.problem)
    for workload in stage.objects(["/apis/apps/v1/deployments", "/apis/apps/v1/statefulsets"]):
        meta, status = workload["metadata"], workload["status"]
        counts = {status.get(name, 0) for name in ("replicas", "readyReplicas", "updatedReplicas")}
        ours = f"{workload['kind']}/{meta['namespace']}/{meta['name']}" in refs
        if ours and (
            counts != {workload["spec"]["replicas"]} or status["observedGeneration"] != meta["generation"]
        ):
            return False
    return True


def nudge_controllers(stage):
    """A ReplicaSet that a quota refused backs off for longer and longer; any edit makes it try again."""
    stage.kubectl("-n", k.NAMESPACE, "annotate", "replicasets", "--all", "example.com/nudge=1")


@pytest.mark.parametrize("name", INCIDENTS)
def test_remedies_do_what_the_report_says(name, stage, tmp_path, record_property):
    build, expected, usage = INCIDENTS[name]

    def staged():
        stage.clear()
        build(stage)
        report = analyse(read([stage.dump(tmp_path, usage)])).report
        return report, [*(each for each in report.remedies if each.proven), *report.rejected_remedies]

    report, remedies = staged()
    assert expected <= {" + ".join(sorted(each.kind.split(" + "))) for each in remedies if each.proven}
    record_property("proven", sum(each.proven for each in remedies))
    record_property("rejected", len(report.rejected_remedies))
    for index in range(len(remedies)):
        if index:
            report, remedies = staged()
        remedy = remedies[index]
        waiting = next(set(problem.pods) for problem in report.problems if problem.id == remedy.problem)
        carry_out(stage, remedy)
        if not remedy.proven:
            time.sleep(BACKOFF_SECONDS)
            assert waiting & set(stage.unplaced()), remedy.summary
            continue
        if remedy.kind == "quota":
            nudge_controllers(stage)
        if remedy.kind == "budget":
            stage.settle()
            stage.kubectl("drain", "a", "--timeout=60s")
        wait_for(lambda report=report, remedy=remedy: recovered(stage, report, remedy), 40)
