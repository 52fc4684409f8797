"""Pods that are refused or do not start, each beside a near miss, on one real control plane.

Admission and the controllers are real, as is the webhook that denies. The kubelet's words are staged.
"""

import http.server
import json
import os
import re
import ssl
import subprocess
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.causes.checks import Result, diagnosed
from tests.causes.never_starting import Denier, StrictStage, guard, populate
from tests.lab import objects as k
from tests.lab.controlplane import object_path, wait_for
from vacancy.cluster.voice import PAST, Voice
from vacancy.intake.read import read
from vacancy.review.analysis import analyse


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with StrictStage() as stage, http.server.ThreadingHTTPServer(("127.0.0.1", 0), Denier) as server:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(stage.dir / "apiserver.crt", stage.dir / "apiserver.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        guard(stage, server.server_port)
        populate(stage)
        folder = stage.dump(tmp_path_factory.mktemp("stuck"))
        snapshot = read([folder])
        snapshot.captured_at += timedelta(minutes=16)  # by when a pause is no longer expected
        report = analyse(snapshot).report
        kinds = "nodes,pods,deployments,replicasets,statefulsets,daemonsets,jobs,pvc,quota,limitranges"
        texts = {
            "describe": stage.kubectl("describe", kinds, "-A"),
            "events": stage.kubectl("get", "events", "-A"),
        }
        yield SimpleNamespace(
            texts=texts, stage=stage, folder=folder, result=diagnosed(folder), report=report
        )
        server.shutdown()


def roots(result, name):
    """Events alone name a ReplicaSet or a pod, and not its workload."""
    own = re.compile(rf"{name}(-[b-df-hj-np-tv-z2-9]{{5,10}}){{0,2}}")
    mine = (each for each in result.causes if any(own.fullmatch(ref.name) for ref in each.workloads))
    return [each for each in mine if not each.because]


ROOTS = {
    "denied": ("admission-denied", "webhook guard.example.com denies"),
    "unowned": ("admission-denied", "name an owner"),
    "soft": ("pod-security", "runAsNonRoot != true"),
    "soft-job": ("pod-security", "runAsNonRoot != true"),
    "agent": ("pod-security", "hostPath volumes"),
    "no-account": ("reference-missing", "ServiceAccount shop/absent"),
    "no-priority": ("reference-missing", "PriorityClass absent"),
    "no-runtime": ("reference-missing", "RuntimeClass absent"),
    "too-big": ("limitrange-bounds", "at most 1 cpu, and container app has a limit of 2"),
    "over-default": ("limitrange-bounds", "default limit of 500m cpu, and container app requests 800m"),
    "no-limits": ("quota-exceeded", "all set limits.cpu and limits.memory"),
    "second-claim": ("quota-exceeded", "10Gi of 15Gi requests.storage"),
    "uncovered": ("quota-exceeded", "no ResourceQuota for priority class system-cluster-critical"),
    "invalid": ("creation-refused", "the integer value of priority (7) must not be provided"),
    "suspended": ("workload-paused", "Job suspended is suspended"),
    "paused": ("workload-paused", "rollout of paused is paused"),
    "no-address": ("cni-failing", "aws-cni cannot assign pods an IP address on c."),
    "no-handler": ("sandbox-failing", "no handler runsc on a"),
    "no-driver": ("volume-failing", "x.csi.io is not registered on b"),
    "no-export": ("volume-failing", "access to it is denied"),
    "no-secret": ("config-missing", "Secret shop/tls, which does not exist"),
    "no-key": ("config-missing", "ConfigMap shop/env, which has no key url"),
    "root": ("container-refused", "runAsNonRoot"),
    "no-tag": ("image-pull", "that tag or repository does not exist"),
    "new-tag": ("image-pull", "cannot be pulled"),
    "millibytes": ("request-typo", "memory limit of 256m"),
    "crashing": ("application-failing", "That is the application"),
    "single": ("multi-attach", "attached to a, where pod single-"),
}


@pytest.mark.parametrize("name", ROOTS)
def test_each_has_its_one_root(lab, name):
    (root,), (code, words) = roots(lab.result, name), ROOTS[name]
    assert root.code == code and words in root.summary
    assert not {"is", "has", "needs", "cannot", "does"} & set(root.cause.clause(PAST).split())
    assert "shop/" not in root.cause.summary(Voice(involved=frozenset()))


def test_no_near_miss_is_reported(lab):
    assert {ref.name for each in lab.result.problems for ref in each.workloads} == {*ROOTS, "no-address-too"}


def test_failures_on_one_node_are_one_problem(lab):
    assert lab.result.problem("no-address") is lab.result.problem("no-address-too")
    assert lab.result.problem("no-handler") is not lab.result.problem("no-export")


def test_the_objects_give_the_same_root_once_the_events_have_expired(lab, tmp_path):
    cluster = json.loads((lab.folder / "cluster.json").read_text())
    cluster["items"] = [each for each in cluster["items"] if each["kind"] != "Event"]
    for pod in (each for each in cluster["items"] if each["kind"] == "Pod"):
        pod["status"]["conditions"], pod["metadata"]["creationTimestamp"] = [], "2020-01-01T00:00:00Z"
    (tmp_path / "cluster.json").write_text(json.dumps(cluster))
    result = diagnosed(tmp_path)
    names = (
        "agent",
        "no-account",
        "no-priority",
        "no-runtime",
        "over-default",
        "soft",
        "single",
        "millibytes",
    )
    assert {name: roots(result, name)[0].code for name in names} == {name: ROOTS[name][0] for name in names}


@pytest.mark.parametrize(
    ("form", "unshown"),
    [
        ("describe", set()),
        ("events", {"paused", "suspended", "crashing", "root", "no-tag", "new-tag", "millibytes"}),
    ],
)
def test_pasted_text_gives_the_same_roots(lab, tmp_path, form, unshown):
    (tmp_path / "pasted.txt").write_text(lab.texts[form])
    result = Result(read([tmp_path]))
    found = {name: {each.code for each in roots(result, name)} for name in ROOTS.keys() - unshown}
    assert {name: codes for name, codes in found.items() if codes != {ROOTS[name][0]}} == {}


def fixes(lab, name):
    problem = next(each for each in lab.report.problems if name in [ref.name for ref in each.workloads])
    return [each for each in lab.report.remedies if each.problem == problem.id]


def paste(lab, name, kind=None):
    env = {"PATH": f"{lab.stage.bin}:{os.environ['PATH']}", "KUBECONFIG": str(lab.stage.kubeconfig)}
    env |= {"HOME": str(lab.stage.dir), "VACANCY_CONTEXT": "lab", "PRIORITY": "5"}
    script = "\n".join(next(each for each in fixes(lab, name) if kind in (None, each.kind)).commands)
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=env, check=True, timeout=120)


def test_no_first_fix_weakens_a_control_and_only_a_simulation_proves(lab):
    assert [each.kind for each in fixes(lab, "agent")] == ["harden", "pod-security-level"]
    assert fixes(lab, "no-address")[0].kind == "cordon"
    assert {each.kind for each in lab.report.remedies if each.proven} <= {"bounds", "state-amounts"}


@pytest.mark.parametrize("name", ["soft", "no-account", "no-priority", "too-big", "no-limits", "uncovered"])
def test_the_first_fix_gets_the_pods_admitted(lab, name):
    paste(lab, name)
    items = [each for each in lab.stage.objects() if each["metadata"]["name"] in (name, f"{name}-job")]
    templates = [(item["metadata"]["namespace"], item["spec"]["template"]) for item in items]
    wait_for(lambda: templates and all(lab.stage.admits(*each) for each in templates))


def test_recreate_stops_the_pod_that_holds_the_volume(lab):
    paste(lab, "single")
    pods = "/api/v1/namespaces/shop/pods?labelSelector=app=single"
    wait_for(lambda: [pod["spec"]["nodeName"] for pod in lab.stage.items(pods)] == ["b"])


def test_a_job_is_made_again_with_its_unit_corrected(lab):
    paste(lab, "millibytes")
    (container,) = lab.stage.request("GET", object_path(k.job("millibytes")))["spec"]["template"]["spec"][
        "containers"
    ]
    assert container["resources"]["limits"] == {"memory": "256Mi"}


def pods_of(lab, app):
    return lab.stage.items(f"/api/v1/namespaces/shop/pods?labelSelector=app={app}")


@pytest.mark.parametrize(
    ("name", "kind"), [("suspended", "resume"), ("paused", "resume"), ("new-tag", "restore-image")]
)
def test_the_fix_leaves_one_running_pod(lab, name, kind):
    paste(lab, name, kind)
    wait_for(lambda: [pod["status"]["phase"] for pod in pods_of(lab, name)] == ["Running"])


def test_the_cordon_closes_the_node_and_replaces_its_stuck_pods(lab):
    (stuck,) = pods_of(lab, "no-address")
    paste(lab, "no-address")
    assert lab.stage.request("GET", "/api/v1/nodes/c")["spec"]["unschedulable"]
    wait_for(
        lambda: stuck["metadata"]["uid"] not in [p["metadata"]["uid"] for p in pods_of(lab, "no-address")]
    )
