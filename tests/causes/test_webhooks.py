"""A real API server that cannot call a webhook. Its Service does not exist, so nothing is ever dialled."""

import json
import shlex

import pytest

from tests.causes.checks import diagnosed
from tests.lab import objects as k
from tests.lab.controlplane import ApiError, wait_for
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

HOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


def hook(name, app, policy):
    return {
        "name": name,
        "clientConfig": {"service": {"namespace": "policy", "name": "guard"}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
        "objectSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": app}]},
        "failurePolicy": policy,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }


def admits(stage):
    try:
        return stage.request(
            "POST", "/api/v1/namespaces/default/pods?dryRun=All", k.pod("p", "default", app="web")
        )
    except ApiError:
        return False


@pytest.fixture
def guarded(stage):
    hooks = [hook("closed.example.com", ["web", "db"], "Fail"), hook("open.example.com", ["free"], "Ignore")]
    configuration = k.resource("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard")
    stage.request("POST", HOOKS, configuration | {"webhooks": hooks})
    wait_for(lambda: not admits(stage))
    yield stage
    stage.request("DELETE", f"{HOOKS}/guard")
    wait_for(lambda: admits(stage))


def with_webhooks(stage, folder):
    (folder / "hooks.json").write_text(json.dumps({"items": [stage.request("GET", f"{HOOKS}/guard")]}))
    return folder


def test_a_webhook_that_fails_closed_is_one_problem_and_its_fix_works(guarded, tmp_path):
    guarded.add(k.node("a"), k.deployment("web", 2), k.stateful_set("db"), k.deployment("free"))
    result = diagnosed(with_webhooks(guarded, guarded.dump(tmp_path)))
    (problem,) = result.problems
    assert {ref.name for ref in problem.workloads} == {"web", "db"}
    assert result.codes == {"webhook-failing"}
    assert problem.why == [
        "The API server cannot call admission webhook closed.example.com, "
        "whose Service policy/guard does not exist."
    ]

    restore, fail_open, remove = analyse(read([tmp_path])).report.remedies
    assert remove.kind == "remove-webhook"
    assert "Service policy/guard" in restore.summary and not (restore.proven or fail_open.proven)
    (command,) = fail_open.commands
    guarded.kubectl(*shlex.split(command)[3:])  # after `kubectl --context NAME`
    wait_for(lambda: admits(guarded))
    # The controllers' messages outlast the fix.
    assert [each.cause.lifted for each in diagnosed(with_webhooks(guarded, tmp_path)).causes] == [True, True]
