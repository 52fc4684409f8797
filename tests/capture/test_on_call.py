"""`kubectl vacancy`, the chart and the agent's token, against a real control plane."""

import gzip
import json
import os
import subprocess
from threading import Thread

import pytest

from apps.capture import agent, triggers
from apps.capture.api import Api
from apps.capture.live import capture
from apps.capture.manifest import token_command
from apps.capture.spool import Spool
from tests.capture.servers import kubeconfig
from tests.deployments import BIN, COMPOSE, ROOT
from tests.lab import objects as k
from tests.lab.controlplane import wait_for
from tests.lab.stage import Stage
from tests.programs import find

pytestmark = pytest.mark.needs("kubernetes")


@pytest.fixture(scope="module")
def stage():
    with Stage() as stage:
        stage.add(
            k.node("a", cpu="16"),
            k.deployment("checkout", 2, cpu="10"),
            k.deployment("healthy"),
            k.deployment("trainer", 1, "ml", nodeSelector={"disk": "ssd"}),
        )
        yield stage


def shell(stage, line, config=None):
    path = f"{BIN}:{stage.bin}:{os.environ['PATH']}"
    env = {"PATH": path, "KUBECONFIG": str(config or stage.kubeconfig), "HOME": str(stage.dir)}
    return subprocess.run(["sh", "-c", line], env=env, cwd=stage.dir, capture_output=True, text=True)


def account(stage, name, namespace, path):
    token = stage.kubectl("create", "token", name, "-n", namespace).strip()
    authority = {"certificate-authority": str(stage.dir / "apiserver.crt")}
    return kubeconfig(path, f"https://127.0.0.1:{stage.port}", token, **authority)


def test_the_plugin_opens_with_the_impact_the_cause_and_the_action(stage):
    done = shell(stage, "kubectl vacancy -n shop")
    impact, cause, action, *_ = done.stdout.splitlines()
    assert impact.startswith("Impact") and "checkout" in impact, done.stderr
    assert cause.startswith("Cause") and "10 CPU" in cause
    assert action.startswith("Do") and "places 1 of 1" in action
    assert "trainer" not in done.stdout


def test_a_name_picks_its_problem(stage):
    [problem] = json.loads(shell(stage, "kubectl vacancy deploy/trainer --json").stdout)["problems"]
    assert problem["workloads"] == ["Deployment/ml/trainer"]
    assert "No pod in healthy is waiting" in shell(stage, "vacancy explain healthy --context lab").stdout
    missing = shell(stage, "vacancy explain trainer -n shop")
    assert missing.returncode == 2 and "'trainer' in shop" in missing.stderr


def test_rights_to_one_namespace_give_the_recorded_cause_and_prove_nothing(stage, tmp_path):
    stage.kubectl("-n", "shop", "create", "serviceaccount", "developer")
    stage.kubectl("-n", "shop", "create", "role", "reader", "--verb=list", "--resource=pods,events,deploy,rs")
    stage.kubectl(
        "-n", "shop", "create", "rolebinding", "own", "--role=reader", "--serviceaccount=shop:developer"
    )
    config = account(stage, "developer", "shop", tmp_path / "config")
    wait_for(lambda: shell(stage, "kubectl auth can-i list pods -n shop", config).returncode == 0)
    report = json.loads(shell(stage, "kubectl vacancy -n shop --json", config).stdout)
    assert [problem["workloads"] for problem in report["problems"]] == [["Deployment/shop/checkout"]]
    assert "insufficient-resource" in {cause["code"] for cause in report["causes"]}
    assert not any(remedy["proven"] for remedy in report["remedies"])
    assert {"pods-partial", "kinds-forbidden"} <= {gap["code"] for gap in report["gaps"]}
    assert "with -n" in shell(stage, "kubectl vacancy", config).stderr


@pytest.mark.parametrize(
    "helm", [pytest.param(each, marks=pytest.mark.needs(each)) for each in ("helm3", "helm4")]
)
def test_the_chart_installs_and_upgrades(stage, helm, tmp_path):
    stage.kubectl("create", "namespace", helm)
    stage.kubectl("label", "namespace", helm, "pod-security.kubernetes.io/enforce=restricted")
    server = (
        "server.enabled=true,server.url=https://vacancy.example,server.s3Bucket=b,server.ingress.enabled=true"
    )
    both = f"{find(helm)} upgrade --install v {ROOT}/deploy/chart -n {helm} --set {server}"
    for image in ("vacancy:1", "vacancy:2"):
        done = shell(stage, f"{both},agent.enabled=true,agent.url=http://v-web,image={image}")
        assert done.returncode == 0, done.stderr

    def admitted():
        pods = stage.items(f"/api/v1/namespaces/{helm}/pods")
        containers = {
            each["name"]: each for pod in pods for each in pod["spec"]["containers"] if each["image"] == image
        }
        return len(containers) == 6 and containers

    containers = wait_for(admitted)
    for name in ("migrate", "web", "worker", "worker-large", "beat"):
        assert " ".join(containers[name]["command"]) == COMPOSE[name]["command"]
    assert capture(account(stage, "v-agent", helm, tmp_path / "config")).gaps == []
    assert "would be lost" in shell(stage, f"{both},image=x,server.s3Bucket=").stderr
    assert shell(stage, f"{find(helm)} uninstall v -n {helm}").returncode == 0


def test_the_token_command_can_be_run_again(stage):
    stage.kubectl("create", "namespace", "vacancy-agent")
    stage.kubectl(
        "-n", "vacancy-agent", "create", "secret", "generic", "vacancy-agent", "--from-literal=token=a"
    )
    assert [shell(stage, token_command(token)).returncode for token in ("b", "c")] == [0, 0]
    assert stage.request("GET", "/api/v1/namespaces/vacancy-agent/secrets/vacancy-agent")["data"] == {
        "token": "Yw=="
    }


def test_the_agent_captures_when_pods_are_not_being_created(stage, tmp_path, monkeypatch):
    for module, name in (
        (triggers, "STUCK_SECONDS"),
        (triggers, "SHORTEST_REST"),
        (triggers, "REST_PER_SECOND_TAKEN"),
    ):
        monkeypatch.setattr(module, name, 0)
    for name in ("POLL_SECONDS", "EVENTS_SECONDS"):
        monkeypatch.setattr(agent, name, 0.2)
    spool = Spool(tmp_path)
    running = agent.Agent(Api(str(stage.kubeconfig)), spool, every=3600)
    (thread := Thread(target=running.run, args=[None], daemon=True)).start()
    try:
        wait_for(spool.files)
        stage.create(k.deployment("refused", priorityClassName="absent"))
        assert wait_for(
            lambda: any(b"no PriorityClass" in gzip.decompress(each.read_bytes()) for each in spool.files())
        )
    finally:
        running.stop()
        thread.join()
