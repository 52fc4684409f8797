import ssl
import subprocess

import pytest

from apps.capture import api
from apps.capture.kubeconfig import CaptureFailed
from apps.capture.live import capture, capture_from
from tests.build import running
from tests.capture.servers import Scripted, kubeconfig
from tests.corpus import CANARY
from tests.lab import objects as k
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.pod import Pod
from vacancy.cluster.usage import PodMetrics

PODS = "/api/v1/pods"
LOG = "/api/v1/namespaces/karpenter/pods/karpenter-1/log"
CONTROLLER = running(
    k.pod("karpenter-1", "karpenter", image="public.ecr.aws/karpenter/controller:1.8.1"), "a"
)
CRASHING = CONTROLLER | {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}}


def page(*items, then=""):
    return 200, {"metadata": {"continue": then}, "items": items}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """An API server whose lists are empty, except for the answers queued by path."""

    def answer(request):
        queued = server.queued.get(request.path)
        return queued.pop(0) if queued else (404, {}) if request.path == "/apis" else page()

    with Scripted(answer) as server:
        server.queued, server.waits = {}, []
        server.config = kubeconfig(tmp_path / "config", server.url)
        monkeypatch.setattr(api, "sleep", server.waits.append)
        yield server


def names(snapshot):
    return [pod.name for pod in snapshot.all(Pod)]


def test_only_gets_are_sent_and_no_secret_or_other_config_map_is_asked_for(cluster):
    capture(cluster.config)
    assert {(each.method, each.headers["authorization"]) for each in cluster.requests} == {
        ("GET", "Bearer reader")
    }
    assert not any("secret" in request.path for request in cluster.requests)
    [maps] = [request for request in cluster.requests if "configmaps" in request.path]
    assert maps.query["fieldSelector"] == "metadata.name=cluster-autoscaler-status"


def test_pages_are_followed_and_restarted_when_their_token_expires(cluster):
    stale, fresh = page(k.pod("old"), then="t1"), page(k.pod("a"), then="t2")
    cluster.queued[PODS] = [stale, (410, {}), fresh, page(k.pod("b"))]
    assert names(capture(cluster.config)) == ["a", "b"]
    assert [each.query.get("continue") for each in cluster.requests if each.path == PODS] == [
        None,
        "t1",
        None,
        "t2",
    ]


def test_a_busy_server_is_given_the_time_that_it_asks_for(cluster):
    cluster.queued[PODS] = [(429, {}, {"Retry-After": "7"}), (429, {}), page(k.pod("a"))]
    assert names(capture(cluster.config)) == ["a"]
    assert cluster.waits == [7, 2]


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ([(429, {})] * 5, "answered 429 to GET /api/v1/pods"),
        ([(410, {})] * 5, "answered 410"),
        ([(401, {})], "rejected the credentials"),
        ([None, None], "Cannot read from"),
        ([(200, "<html>")], "did not answer as a Kubernetes API server"),
    ],
)
def test_a_capture_without_pods_fails_rather_than_show_an_empty_cluster(cluster, answers, words):
    cluster.queued[PODS] = answers
    with pytest.raises(CaptureFailed, match=words):
        capture(cluster.config)


def test_a_capture_gives_up_when_its_time_is_spent(cluster):
    with pytest.raises(CaptureFailed, match="too slow"):
        capture_from(api.Api(cluster.config), timeout=0)


def test_a_broken_metrics_server_is_a_gap(cluster):
    cluster.queued["/apis/metrics.k8s.io/v1beta1/pods"] = [(503, {})]
    snapshot = capture(cluster.config)
    assert snapshot.coverage(PodMetrics) == "unseen"
    assert [gap.summary for gap in snapshot.gaps] == [
        "Listing pods.metrics.k8s.io failed, so they are unknown."
    ]


def test_an_older_api_version_is_read_and_an_unserved_group_is_absent(cluster):
    group = {"name": "karpenter.sh", "versions": [{"groupVersion": "karpenter.sh/v1beta1"}]}
    cluster.queued["/apis"] = [(200, {"groups": [group]})]
    cluster.queued["/apis/karpenter.sh/v1beta1/nodepools"] = [page({"metadata": {"name": "default"}})]
    snapshot = capture(cluster.config)
    assert [pool.api_version for pool in snapshot.all(NodePool)] == ["karpenter.sh/v1beta1"]
    assert snapshot.coverage(PodMetrics) == "absent"


def test_only_recognised_lines_of_a_failing_controllers_log_are_kept(cluster):
    cluster.queued = {PODS: [page(CRASHING)], LOG: [(200, f"{CANARY} InvalidIdentityToken"), (400, {})]}
    [signal] = capture(cluster.config).all(LogSignal)
    assert (signal.text, signal.pod) == ("InvalidIdentityToken", "karpenter/karpenter-1")


def test_a_healthy_controllers_log_is_not_requested(cluster):
    cluster.queued[PODS] = [page(CONTROLLER)]
    capture(cluster.config)
    assert LOG not in [request.path for request in cluster.requests]


def test_a_forbidden_log_is_a_gap(cluster):
    cluster.queued = {PODS: [page(CRASHING)], LOG: [(403, {})]}
    [gap] = capture(cluster.config).gaps
    assert "pods/log in karpenter was denied" in gap.summary


def test_a_bad_kubeconfig_or_context_is_named(cluster, tmp_path):
    (tmp_path / "broken").write_text(f"token: {CANARY}: [")
    with pytest.raises(CaptureFailed, match="no kubeconfig at"):
        capture(str(tmp_path / "nowhere"))
    with pytest.raises(CaptureFailed, match="staging"):
        capture(cluster.config, "staging")
    with pytest.raises(CaptureFailed, match=r"broken is not a valid kubeconfig \(\w+\)\.$"):
        capture(str(tmp_path / "broken"))


def authority(folder, name):
    """A CA, and a certificate from it with no key identifiers, as older clusters have."""
    (folder / "extensions").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=none\n")
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for words in (
        f"req -x509 {new_key} -keyout ca.key -out {name} -subj /CN=ca",
        f"req {new_key} -keyout server.key -out request -subj /CN=server",
        f"x509 -req -in request -CA {name} -CAkey ca.key -out server.crt -extfile extensions",
    ):
        subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)
    return {"certificate-authority": str(folder / name)}


@pytest.mark.needs("kubernetes")  # for openssl, which the control plane needs too
def test_the_server_is_verified_as_kubectl_would(tmp_path):
    stranger, own = authority(tmp_path, "stranger"), authority(tmp_path, "own")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    with Scripted(lambda _: (200, {"groups": [], "gitVersion": "v1.30.1"}), tls) as server:
        assert capture(kubeconfig(tmp_path / "config", server.url, **own)).server_version == "v1.30.1"
        with pytest.raises(CaptureFailed, match="certificate verify failed"):
            capture(kubeconfig(tmp_path / "config", server.url, **stranger))
