"""An operator's refused pod leaves no FailedCreate event, and no count falls short."""

import json

import pytest

from tests import build
from tests.causes import test_public_reports as r
from tests.causes.test_variants import OPERATOR, marked
from tests.lab import objects as k
from vacancy.cluster.events import Event
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

DB = k.resource("x.io/v1", "Db", "main", k.NAMESPACE)
DENIED = 'admission webhook "x.io" denied the request: hunter2 is weak'
UNCALLED = (
    'Internal error occurred: failed calling webhook "x.io": failed to call webhook: '
    'Post "https://hook.mesh.svc:443/hunter2": no endpoints available for service "hook"'
)
POLICY = "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hunter2"
SCC = "unable to validate against any security context constraint: [hunter2]"


def report(*objects):
    return r.report_on(lambda: [*objects, k.deployment("idle", 0)])


def warning(message, reason="ReconcileError", **fields):
    event = r.event(DB, reason, f"ran --password=hunter2: {message}. Sent hunter2")
    event["involvedObject"]["apiVersion"] = "x.io/v1"
    return event | {"type": "Warning"} | fields


def hook(*resources, ready=True, operations=("CREATE",), **fields):
    rule = {"apiGroups": ["*"], "operations": operations, "resources": resources or ["pods"]}
    endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]
    slice_ = k.resource("discovery.k8s.io/v1", "EndpointSlice", "hook", "mesh", endpoints=endpoints)
    slice_ = marked(slice_, {"labels": {"kubernetes.io/service-name": "hook"}})
    return [r.webhook("x.io", "hook", rules=[rule], **fields), k.service("hook", "mesh"), slice_]


@pytest.mark.parametrize(
    ("objects", "code", "words"),
    [
        ([warning(f"failed to create pod main-1: {DENIED}")], "admission-denied", "x.io denies the pods"),
        ([warning(DENIED, "FailedToCreateWorkerPod")], "admission-denied", "x.io denies the pods"),
        ([warning(DENIED), hook()], "admission-denied", "x.io denies the pods"),
        ([warning(f'pods "main-1" is forbidden: {POLICY}')], "admission-denied", "Policy p denies"),
        ([warning(f'pods "main-1" is forbidden: {SCC}')], "admission-denied", "no security context"),
        ([warning(f"Error creating pod: {UNCALLED}")], "webhook-failing", "has no ready endpoint"),
        (
            [warning(UNCALLED), hook(ready=False, operations=["CREATE", "UPDATE"])],
            "webhook-failing",
            "mesh/hook has no ready endpoint",
        ),
    ],
)
def test_a_refusal_of_pods_is_diagnosed_under_any_reason(objects, code, words):
    found = report(*objects)
    (problem,), (cause,) = found.problems, found.causes
    assert (problem.workloads, cause.code) == (["Db/shop/main"], code)
    assert words.lower() in cause.summary.lower() and found.remedies
    assert "hunter2" not in repr(found) and "“…”" not in cause.summary


@pytest.mark.parametrize("message", [f"creating the pod: {DENIED}", UNCALLED, POLICY, SCC])
def test_what_is_kept_of_a_refusal_is_kept_again_when_it_is_read_back(message):
    kept = build.decoded(warning(message)).message
    assert kept and "hunter2" not in kept
    assert Event(reason="ReconcileError", message=kept).message == kept


@pytest.mark.parametrize(
    "objects",
    [
        [warning(DENIED)],
        [warning(DENIED), hook("pods", "ingresses")],
        [warning(DENIED), hook("statefulsets")],
        [warning(f"unable to delete pods: {DENIED}"), hook(operations=["*"])],
    ],
)
def test_a_refusal_that_may_be_of_pods_is_no_all_clear(objects):
    found = report(*objects)
    assert not found.problems and found.blind_spots == ["workloads"]
    assert "Db shop/main" in found.doubt and "unknown" in found.doubt


def test_a_dead_webhook_is_a_risk_and_no_all_clear():
    found = report(hook(ready=False))
    assert not found.problems and found.blind_spots == ["workloads"]
    assert found.risks[0].code == "webhook-failing" and "mesh/hook has no ready" in found.risks[0].summary
    assert "x.io" in found.doubt and "unknown" in found.doubt


@pytest.mark.parametrize(
    "objects",
    [
        hook(),
        hook(ready=False, failurePolicy="Ignore"),
        hook("ingresses", ready=False),
        [
            hook(ready=False, namespaceSelector={"matchLabels": {"a": "b"}}),
            k.resource("v1", "Namespace", "shop"),
        ],
        [warning(DENIED), hook("ingresses")],
        [warning(DENIED, lastTimestamp=r.THEN)],
    ],
)
def test_what_cannot_be_refusing_pods_leaves_the_all_clear(objects):
    found = report(*objects)
    assert not (found.problems or found.doubt or found.blind_spots)
    assert "webhook-failing" not in [each.code for each in found.risks]


def condition(kind, status, message="", at=r.THEN):
    return {"type": kind, "status": status, "message": message, "lastTransitionTime": at}


REFUSED = f"cannot create pod main-2: {DENIED}"


@pytest.mark.parametrize(
    ("conditions", "pod_made", "answer"),
    [
        ([condition("Ready", "False", REFUSED)], r.THEN, "problem"),
        # A condition's message can change while its time does not.
        ([condition("Ready", "False", REFUSED)], r.LATELY, "doubt"),
        ([condition("Ready", "False", DENIED)], r.THEN, "doubt"),
        ([condition("Failed", "True", REFUSED), condition("Ready", "True", None, r.LATELY)], r.THEN, "doubt"),
        ([condition("Failed", "True", REFUSED), condition("Complete", "True", at=r.LATELY)], r.THEN, "clear"),
        ([condition("ReconcileError", "False", REFUSED)], r.THEN, "clear"),
    ],
)
def test_a_refusal_in_a_status_condition(tmp_path, conditions, pod_made, answer):
    pod = marked(build.running(k.pod("main-1"), "a"), OPERATOR | {"creationTimestamp": pod_made})
    others = [*r.nodes(), build.running(k.pod("bystander", "other"), "b"), k.deployment("idle", 0)]
    items = [DB | {"status": {"conditions": conditions}}, pod, *others]
    (tmp_path / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    snapshot = read([tmp_path])
    found = analyse(snapshot).report
    assert ("problem" if found.problems else "doubt" if found.doubt else "clear") == answer
    assert [each.code for each in found.causes] == ["admission-denied"] * (answer == "problem")
    assert "hunter2" not in repr(list(snapshot.objects()))


def test_a_resource_whose_first_pod_was_refused_is_kept_though_it_owns_nothing(tmp_path):
    refusal = {"type": "Ready", "status": "False", "message": f"failed to create pod main-1: {DENIED}"}
    quiet = k.resource("x.io/v1", "Db", "quiet", k.NAMESPACE)
    others = [*r.nodes(), build.running(k.pod("bystander", "other"), "b"), k.deployment("idle", 0)]
    items = [DB | {"status": {"conditions": [refusal]}}, quiet, *others]
    (tmp_path / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    snapshot = read([tmp_path])
    assert [each.code for each in analyse(snapshot).report.causes] == ["admission-denied"]
    assert "quiet" not in repr(list(snapshot.objects()))
