"""Every proven remedy works when run as printed, and every rejected one fails."""

import json
import os
import subprocess
import time

import pytest

from tests import programs
from tests.lab import device_objects as d
from tests.lab import objects as k
from tests.lab.controlplane import RELEASES, object_path, wait_for
from tests.lab.stage import Stage
from tests.remedies.incidents import INCIDENTS, run_now
from vacancy.cluster.snapshot import Coverage
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

pytestmark = pytest.mark.needs("kubernetes")
BACKOFF_SECONDS = 1.3
ADMISSION = "admissionregistration.k8s.io/v1beta1"


@pytest.fixture(scope="module")
def stage():
    policies = ("--feature-gates=MutatingAdmissionPolicy=true", f"--runtime-config={ADMISSION}=true")
    with Stage(RELEASES[-1], *policies) as running:
        yield running


def add_nodes(stage, remedy):
    nodes, slices = [], []
    for order in remedy.add_nodes:
        model = stage.request("GET", object_path(k.node(order.like)))
        taints = [
            each for each in model["spec"].get("taints", []) if "node.kubernetes.io/" not in each["key"]
        ]
        for _ in range(order.count):
            name = f"added-{len(nodes)}"
            labels = model["metadata"]["labels"] | {k.HOST: name} | order.labels
            nodes.append(k.node(name, labels=labels, taints=taints, offers=model["status"]["allocatable"]))
            slices += published_like(stage, order.like, name)
    stage.add(*nodes, *slices)


def published_like(stage, model, node):
    """What the model's device drivers would publish for a new node."""
    specs = (each["spec"] for each in stage.items(f"/apis/{d.API}/resourceslices"))
    return [d.resource_slice(node, each["devices"]) for each in specs if each["nodeName"] == model]


def shell(stage, *commands, helm="helm4"):
    folders = (stage.bin, *([found.parent] if (found := programs.locate(helm)) else []), os.environ["PATH"])
    environment = os.environ | {
        "KUBECONFIG": str(stage.kubeconfig),
        "VACANCY_CONTEXT": "lab",
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": str(stage.dir),
    }
    for command in commands:
        run = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=environment,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert run.returncode == 0, f"{command}\n{run.stderr}"


def carry_out(stage, remedy):
    shell(stage, *remedy.commands)
    if remedy.add_nodes:
        add_nodes(stage, remedy)


def recovered(stage, report, remedy):
    """The promised pods are placed or gone, and their workloads have every pod, on the newest revision."""
    if set(remedy.places) & set(stage.unplaced()):
        return False
    refs = next(problem.workloads for problem in report.problems if problem.id == remedy.problem)
    if any(ref.kind in ("CronJob", "DaemonSet") for ref in refs) and stage.unplaced():
        return False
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
        snapshot = read([stage.dump(tmp_path, usage)])
        snapshot.recorded["MutatingWebhookConfiguration"] = Coverage.COLLECTED  # a list cannot say "none"
        report = analyse(snapshot).report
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
        for ref in remedy.objects:
            if ref.kind == "CronJob":
                run_now(stage, ref.name, "next")
        if remedy.kind == "quota":
            nudge_controllers(stage)
        if remedy.kind == "budget":
            stage.settle()
            stage.kubectl("drain", "a", "--timeout=60s")
        wait_for(lambda report=report, remedy=remedy: recovered(stage, report, remedy), 40)


@pytest.mark.parametrize(
    "helm", [pytest.param(each, marks=pytest.mark.needs(each)) for each in ("helm3", "helm4")]
)
def test_a_helm_release_recovers_and_can_still_be_upgraded(helm, stage, tmp_path):
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.0.0\n")
    (chart / "templates" / "web.yaml").write_text(json.dumps(k.deployment("web", cpu="{{ .Values.cpu }}")))

    def upgrade(cpu):
        shell(stage, f"helm upgrade --install {helm} {chart} -n {k.NAMESPACE} --set cpu={cpu}", helm=helm)
        stage.settle()

    stage.clear()
    stage.add(k.node("a"), k.pod("other", cpu="1"))
    upgrade("500m")
    for kind, mended in (("roll-back", "600m"), ("restore-requests", "700m")):
        upgrade("2800m")
        report = analyse(read([stage.dump(tmp_path / "snapshot")])).report
        remedy = next(each for each in report.remedies if each.kind == kind)
        assert (report.remedies[0].kind, remedy.managed_by) == ("roll-back", [f"Helm release {helm}"])
        shell(stage, *remedy.commands, helm=helm)
        wait_for(lambda report=report, remedy=remedy: recovered(stage, report, remedy), 40)
        upgrade(mended)
        assert {pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] for pod in stage.pods()} == {
            "1",
            mended,
        }


@pytest.fixture
def pods_are_given_a_selector(stage):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expression = '[JSONPatch{op: "add", path: "/spec/nodeSelector", value: {"disk": "ssd"}}]'
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
    }
    binding = k.resource(ADMISSION, "MutatingAdmissionPolicyBinding", "ssd", spec={"policyName": "ssd"})

    def in_force():
        pod = stage.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", k.pod("probe", "default"))
        return "nodeSelector" in pod["spec"]

    stage.clear()
    stage.add(k.resource(ADMISSION, "MutatingAdmissionPolicy", "ssd", spec=spec), binding)
    wait_for(in_force, 20)
    yield
    stage.request("DELETE", object_path(binding))
    wait_for(lambda: not in_force())


@pytest.mark.usefixtures("pods_are_given_a_selector")
def test_no_patch_is_offered_against_what_an_admission_policy_writes(stage, tmp_path):
    """Tolerating the taint would place the template's pod, but not the pod that is really created."""
    stage.add(k.node("a", taints=[k.taint("dedicated", "batch")]), k.node("b"), k.deployment("web"))
    report = analyse(read([stage.dump(tmp_path)])).report
    remedies, [rejected] = {each.kind: each for each in report.remedies}, report.rejected_remedies
    remedy = remedies["add-nodes"]
    assert {kind: each.proven for kind, each in remedies.items()} == {
        "add-nodes": True,
        "imposed-selector": False,
    }
    assert remedy.add_nodes[0].labels == {"disk": "ssd"}
    assert rejected.add_nodes[0].labels == {}
    carry_out(stage, remedy)
    wait_for(lambda: recovered(stage, report, remedy), 40)


def test_a_stateful_set_starts_afresh_once_its_lost_volume_is_given_up(stage, tmp_path):
    volume, claim = k.bound_claim("data-db-0", k.ZONES[0])
    volume["metadata"]["name"] = "local"
    volume["spec"]["nodeAffinity"] = k.pinned(k.HOST, "gone")
    stage.clear()
    stage.add(k.node("a"), k.storage_class(), volume, claim)
    stage.add(k.stateful_set("db", claim_templates=[k.claim("data")]))
    wait_for(lambda: "node affinity" in (stage.unplaced().get("shop/db-0") or ""))
    report = analyse(read([stage.dump(tmp_path)])).report
    assert [remedy.kind for remedy in report.remedies] == ["restore-node", "abandon-volume"]
    assert "is lost" in report.remedies[-1].risk
    carry_out(stage, report.remedies[-1])
    wait_for(lambda: recovered(stage, report, report.remedies[-1]), 40)
