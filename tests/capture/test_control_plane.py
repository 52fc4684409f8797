"""One real cluster, captured live and saved in every form that kubectl offers."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tarfile
from collections import defaultdict
from pathlib import Path
from threading import Thread

import pytest
import ryaml

from apps.capture import agent, triggers
from apps.capture.api import Api
from apps.capture.live import capture
from apps.capture.push import Server
from apps.capture.recipe import KUBECTL_LINES
from apps.capture.spool import Spool
from apps.capture.wanted import LISTED
from tests.capture.servers import Scripted, kubeconfig
from tests.corpus import CANARY
from tests.deployments import BIN, Embedded
from tests.lab import objects as k
from tests.lab.controlplane import object_path, wait_for
from tests.lab.stage import Stage
from vacancy.cluster.autoscaling import ConfigMap
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

pytestmark = pytest.mark.needs("kubernetes")

MANIFEST = Path(__file__).parents[2] / "deploy" / "agent.yaml"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/vacancy-agent"
BUILT_IN = {"", "apps", "batch", "policy", "autoscaling"} | {
    f"{name}.k8s.io"
    for name in ("discovery", "storage", "scheduling", "node", "coordination", "apiextensions")
}
KINDS = ",".join(
    kind.resource
    for kind in LISTED
    if kind.group in BUILT_IN and not re.search("alpha|beta", kind.api_version)
)
BLOCKERS = {"host-port", "node-selector", "topology-spread", "volume-zone", "claim-missing"}
GPU = "nvidia.com/gpu"
DEDICATED = k.taint("dedicated", "gpu")


def incident():
    secretive = k.container(cpu="2500m", env=[{"name": "KEY", "value": CANARY}], args=[CANARY])
    sidecar = k.container("proxy", cpu="250m", restartPolicy="Always")
    trainer = {"requests": {"cpu": "1", GPU: "2"}, "limits": {GPU: "2"}}
    ported = k.container(ports=[{"containerPort": 80, "hostPort": 80}])
    return [
        k.node("a", zone=k.ZONES[0]),
        k.node("b", zone=k.ZONES[1]),
        k.node("gpu", zone=k.ZONES[1], taints=[DEDICATED], offers={GPU: "2"}),
        k.daemon_set("logs", tolerations=[{"operator": "Exists"}]),
        k.deployment("web", 3, containers=[secretive], initContainers=[sidecar]),
        k.service("web"),
        k.deployment("trainer", 2, "ml", resources=trainer, tolerations=[DEDICATED]),
        k.deployment("edge", 3, containers=[ported]),
        k.deployment("spread", 3, topologySpreadConstraints=k.spread("spread", minDomains=3)),
        k.pod("picky", nodeSelector={"disk": "ssd"}),
        k.storage_class(),
        *k.bound_claim("data", k.ZONES[2]),
        k.deployment("db", claims=["data"]),
        k.resource("v1", "Secret", "keys", k.NAMESPACE, stringData={"key": CANARY}),
        k.resource("v1", "ConfigMap", "settings", k.NAMESPACE, data={"status": CANARY}),
    ]


@pytest.fixture(scope="module")
def stage():
    with Stage() as stage:
        stage.add(*incident())
        for manifest in ryaml.loads_all(MANIFEST.read_text()):
            if manifest["kind"] != "Deployment":
                stage.create(manifest)
        yield stage


@pytest.fixture(scope="module")
def as_agent(stage, tmp_path_factory):
    token = stage.kubectl("create", "token", "vacancy-agent", "-n", "vacancy-agent").strip()
    authority = {"certificate-authority": str(stage.dir / "apiserver.crt")}
    path = tmp_path_factory.mktemp("agent") / "kubeconfig"
    return kubeconfig(path, f"https://127.0.0.1:{stage.port}", token, **authority)


@pytest.fixture(scope="module")
def dump(stage):
    return stage.kubectl("get", KINDS, "-A", "-o", "json")


@pytest.fixture(scope="module")
def truth(dump, tmp_path_factory):
    return report_of(saved(tmp_path_factory.mktemp("truth") / "dump", dump))


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def report_of(*paths):
    return analyse(read(paths)).report


def verdicts(report):
    return {each.pod: (each.feasible_nodes, each.victims, each.message) for each in report.unplaced}


def causes(report):
    return {(cause.code, pod) for cause in report.causes for pod in cause.pods}


def outcome(report):
    return report.cluster, verdicts(report), causes(report)


def collect(stage, config, folder):
    env = {"PATH": f"{stage.bin}:{os.environ['PATH']}", "KUBECONFIG": str(config), "HOME": str(folder)}
    subprocess.run(["sh", "-c", KUBECTL_LINES], cwd=folder, env=env, check=True)
    return read([folder / "snapshot.gz"])


def test_the_dump_shows_the_staged_incident(stage, truth):
    assert verdicts(truth).keys() == stage.unplaced().keys()
    assert {code for code, _ in causes(truth)} >= BLOCKERS - {"claim-missing"}


def test_a_capture_with_only_the_shipped_role_equals_a_dump(as_agent, truth):
    snapshot = capture(as_agent)
    assert outcome(analyse(snapshot).report) == outcome(truth)
    assert snapshot.gaps == []
    assert (snapshot.coverage(NodePool), snapshot.coverage(ConfigMap)) == ("absent", "collected")


def test_the_role_reads_no_secret_and_writes_nothing(stage):
    def allowed(verb, resource, **more):
        attributes = {"verb": verb, "resource": resource, "namespace": k.NAMESPACE, **more}
        user = "system:serviceaccount:vacancy-agent:vacancy-agent"
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        answer = stage.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return answer["status"]["allowed"]

    assert allowed("list", "pods")
    assert not any(allowed(verb, kind) for verb in ("get", "list") for kind in ("secrets", "configmaps"))
    assert not any(allowed(verb, "pods") for verb in ("create", "patch", "delete"))
    assert not allowed("get", "pods", subresource="log")


def test_the_agents_deployment_is_admitted(stage):
    deployment = ryaml.loads_all(MANIFEST.read_text())[-1]
    pod = k.resource("v1", "Pod", "agent", "vacancy-agent", spec=deployment["spec"]["template"]["spec"])
    assert stage.request("POST", "/apis/apps/v1/namespaces/vacancy-agent/deployments?dryRun=All", deployment)
    assert stage.request("POST", "/api/v1/namespaces/vacancy-agent/pods?dryRun=All", pod)


def without(rules, kind):
    def left(rule):
        return [
            name for name in rule["resources"] if (rule["apiGroups"], name) != ([kind.group], kind.plural)
        ]

    return [rule | {"resources": left(rule)} for rule in rules if left(rule)]


@pytest.fixture
def revoke(stage, as_agent):
    rules = stage.request("GET", ROLE)["rules"]

    def revoke(kind):
        stage.request("PATCH", ROLE, {"rules": without(rules, kind)})
        return wait_for(lambda: capture_denied(kind))

    def capture_denied(only):
        snapshot = capture(as_agent)
        return [kind for kind in LISTED if snapshot.coverage(kind.type) == "forbidden"] == [only] and snapshot

    yield revoke
    stage.request("PATCH", ROLE, {"rules": rules})
    wait_for(lambda: not capture(as_agent).gaps)


def test_each_missing_permission_gives_a_gap_and_no_false_claim(as_agent, revoke, truth):
    whole, false_claims = capture(as_agent), {}
    true = {cause.code for cause in truth.causes + truth.risks} | {"unexplained", "pods-unseen"}
    for kind in (kind for kind in LISTED if whole.coverage(kind.type) == Coverage.COLLECTED):
        report = analyse(revoke(kind)).report
        assert any(kind.resource in gap.summary for gap in report.gaps)
        claims = {cause.code for cause in report.causes + report.risks} - true
        claims |= {f"{each.pod} fits" for each in report.unplaced if each.feasible_nodes}
        false_claims |= {kind.name: claims} if claims else {}
    assert false_claims == {}


def test_the_kubectl_lines_record_what_was_empty_absent_or_forbidden(stage, as_agent, revoke, tmp_path):
    live = revoke(next(kind for kind in LISTED if kind.name == "LimitRange"))
    collected = collect(stage, as_agent, tmp_path)
    assert collected.recorded == live.recorded
    assert collected.server_version == stage.version
    assert outcome(analyse(collected).report) == outcome(analyse(live).report)


def by_kind_and_namespace(dump):
    items = json.loads(dump)["items"]
    namespaces = [item["metadata"]["name"] for item in items if item["kind"] == "Namespace"]
    lists = defaultdict(list)
    for item in items:
        lists[item["kind"], item["metadata"].get("namespace", "")].append(item)
    for kind in (kind for kind in LISTED if kind.resource in KINDS.split(",")):
        for namespace in namespaces if kind.namespaced else [""]:
            found = {"apiVersion": kind.api_version, "items": lists[kind.name, namespace] or None}
            yield kind, namespace, found | {"kind": f"{kind.name}List"}


def support_bundle(stage, dump, folder):
    for kind, namespace, found in by_kind_and_namespace(dump):
        name = f"{kind.plural}/{namespace}" if namespace else kind.plural
        saved(folder / "bundle" / "cluster-resources" / f"{name}.json", json.dumps(found, indent=2))
    return Path(shutil.make_archive(folder / "support", "gztar", folder, "bundle"))


def must_gather(stage, dump, folder):
    for kind, namespace, found in by_kind_and_namespace(dump):
        place = f"{kind.group or 'core'}/{kind.plural}"
        if namespace:
            saved(folder / "image" / "namespaces" / namespace / f"{place}.yaml", ryaml.dumps(found))
        for item in () if namespace else found["items"] or ():
            name = f"{place}/{item['metadata']['name']}.yaml"
            saved(folder / "image" / "cluster-scoped-resources" / name, "---\n" + ryaml.dumps(item))
    with tarfile.open(folder / "must-gather", "w:xz", preset=0) as archive:
        archive.add(folder / "image", "image")
    return folder / "must-gather"


def yaml_list(stage, dump, folder):
    return saved(folder / "dump", stage.kubectl("get", KINDS, "-A", "-o", "yaml"))


def powershell(stage, dump, folder):
    (folder / "dump").write_text(dump, encoding="utf-16", newline="\r\n")
    return folder / "dump"


def zipped(stage, dump, folder):
    saved(folder / "files" / "dump.txt", dump)
    return Path(shutil.make_archive(folder / "files", "zip", folder / "files"))


def object_per_file(stage, dump, folder):
    for index, item in enumerate(json.loads(dump)["items"]):
        saved(folder / f"{index}.json", json.dumps(item))
    return folder


@pytest.mark.parametrize(
    "save", [support_bundle, must_gather, yaml_list, powershell, zipped, object_per_file]
)
def test_a_complete_form_gives_the_same_report(stage, dump, truth, tmp_path, save):
    assert outcome(report_of(save(stage, dump, tmp_path))) == outcome(truth)


def assert_same_where_the_evidence_is(report, truth, beyond):
    """The form lacks what blocks the workloads in `beyond`, so for them the scheduler's record decides."""

    def simulated(report):
        return {pod: verdict for pod, verdict in verdicts(report).items() if not pod.startswith(beyond)}

    def blockers(report):
        return {(code, pod) for code, pod in causes(report) if code in BLOCKERS}

    assert report.cluster == truth.cluster
    assert simulated(report) == simulated(truth)
    assert blockers(report) == blockers(truth)


def test_cluster_info_dump_as_a_file(stage, truth, tmp_path):
    report = report_of(saved(tmp_path / "dump", stage.kubectl("cluster-info", "dump", "-A")))
    assert_same_where_the_evidence_is(report, truth, beyond="shop/db-")


def test_cluster_info_dump_as_a_folder_of_yaml(stage, truth, tmp_path):
    stage.kubectl("cluster-info", "dump", "-A", "-o", "yaml", f"--output-directory={tmp_path}")
    assert_same_where_the_evidence_is(report_of(tmp_path), truth, beyond="shop/db-")


def test_described_nodes_and_pending_pods(stage, truth, tmp_path):
    pending = [pod.split("/") for pod in stage.unplaced()]
    commands = [["describe", "nodes"]] + [
        ["describe", "pods", "-n", namespace, *(name for own, name in pending if own == namespace)]
        for namespace in ("shop", "ml")
    ]
    text = "".join(f"me@laptop:~$ kubectl {' '.join(words)}\n{stage.kubectl(*words)}" for words in commands)
    report = report_of(saved(tmp_path / "pasted", text))
    assert_same_where_the_evidence_is(report, truth, beyond=("shop/db-", "shop/edge-", "shop/spread-"))
    assert {each.pod: each.recorded_message for each in report.unplaced} == stage.unplaced()
    assert CANARY not in repr(list(read([tmp_path / "pasted"]).objects()))


@pytest.mark.parametrize(
    "command",
    [
        "cluster-info dump",
        "get nodes,pods -n shop -o json",
        "get pods -A --field-selector status.phase=Pending -o json",
    ],
)
def test_a_dump_of_some_pods_says_so(stage, tmp_path, command):
    snapshot = read([saved(tmp_path / "dump", stage.kubectl(*command.split()))])
    assert snapshot.coverage(Pod) == Coverage.PARTIAL
    assert "pods-partial" in [gap.code for gap in snapshot.gaps]


def test_the_canary_never_crosses_the_wire(as_agent, dump, truth, tmp_path):
    with Scripted(lambda _: (202, {"url": "/snapshots/1/"})) as server:
        command = [BIN / "vacancy", "capture", "--push", server.url, "-o", tmp_path / "copy.json"]
        subprocess.run(command, env={"KUBECONFIG": as_agent, "VACANCY_TOKEN": "secret"}, check=True)
    [request] = server.requests
    assert CANARY in dump
    assert CANARY not in f"{request}{gzip.decompress(request.body)}"
    assert gzip.decompress(request.body) == (tmp_path / "copy.json").read_bytes()
    assert outcome(report_of(tmp_path / "copy.json")) == outcome(truth)


def test_the_agent_reports_a_stuck_pod_and_its_recovery_to_a_running_server(
    stage, as_agent, tmp_path, monkeypatch
):
    def reported(unplaced):
        newest = "select unplaced from clusters_snapshot order by captured_at desc limit 1"
        return wait_for(lambda: site.query(newest) == [(unplaced,)])

    monkeypatch.setattr(triggers, "STUCK_SECONDS", 1)
    monkeypatch.setattr(triggers, "SHORTEST_REST", 1)
    monkeypatch.setattr(agent, "POLL_SECONDS", 0.2)
    before, api = len(stage.unplaced()), Api(as_agent)
    running = agent.Agent(api, Spool(tmp_path / "spool"), every=3600)
    with Embedded(tmp_path / "site") as site:
        site.callback(running.stop)
        Thread(target=running.run, args=[Server(f"{site.url}?cluster=lab", site.token, agent=True)]).start()
        assert reported(before)
        huge = stage.create(k.pod("huge", cpu="64"))
        assert reported(before + 1)
        stage.request("DELETE", object_path(huge))
        assert reported(before)
        assert site.query("select count(*) from clusters_cluster where agent_seen_at is not null") == [(1,)]
