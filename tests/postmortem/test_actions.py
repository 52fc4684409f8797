import json
import os
import subprocess

import pytest
import ryaml

from tests.lab import objects as k
from tests.lab.controlplane import ApiError, ControlPlane, wait_for
from tests.programs import find
from tests.review.telling import RECORDED, node, recorded, series_of, story_of, workload
from vacancy.postmortem.checks import advanced, passes


def actions_of(series):
    series = recorded(series) if isinstance(series, str) else series
    return {action.title: action for action in series.actions(story_of(series))}


def material(series, words):
    return next(action.material.text for title, action in actions_of(series).items() if words in title)


@pytest.mark.parametrize(
    ("name", "words", "state"),
    [
        ("idle-but-full", "Get Karpenter running", "verified"),
        ("idle-but-full", "Keep spare room for catalog", "open"),
        ("idle-but-full", "Bring requests closer", "open"),
        ("limitrange-rollout", "State requests for every container of orders-api", "verified"),
        ("copied-default", "Replace the copied request", "open"),
        # The service recovered, but the node is still dead and there is still no spare.
        ("failed-node", "Repair or replace web-2", "open"),
        ("failed-node", "Give checkout a spare node", "open"),
    ],
)
def test_items_follow_from_causes_and_are_verified_only_by_proof(name, words, state):
    assert [action.state for title, action in actions_of(name).items() if words in title] == [state]


def test_an_item_regresses_only_after_it_was_done():
    check, state, states = actions_of("idle-but-full")["Get Karpenter running"].check, "open", []
    for index in (3, 5, 4, 5):
        state = advanced(state, passes(check, recorded("idle-but-full").observations[index]))
        states.append(state)
    assert states == ["open", "verified", "regressed", "verified"]


def test_a_snapshot_that_lacks_the_objects_cannot_tell():
    bare = series_of({"23:00": [node("a")]}).observations[0]
    for name in ("idle-but-full", "limitrange-rollout", "pdb-blocks-drain", "copied-default"):
        assert {passes(action.check, bare) for action in actions_of(name).values() if action.check} == {None}


@pytest.mark.needs("promtool")
def test_prometheus_accepts_every_alert(tmp_path):
    texts = {a.material.text for name in RECORDED for a in actions_of(name).values() if a.material}
    groups = [ryaml.loads(text)["spec"]["groups"][0] for text in texts if "PrometheusRule" in text]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": groups}))
    subprocess.run([find("promtool"), "check", "rules", tmp_path / "rules.json"], check=True)
    assert len(groups) == 5


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as started:
        started.create(k.resource("v1", "Namespace", k.NAMESPACE))
        yield started


def refusal(plane, deployment):
    try:
        plane.request("POST", f"/apis/apps/v1/namespaces/{k.NAMESPACE}/deployments?dryRun=All", deployment)
    except ApiError as error:
        return str(error)
    return ""


@pytest.mark.needs("kubernetes")
def test_a_real_api_server_enforces_the_policies(plane):
    typo = series_of({"09:10": [node("a"), workload((None, "09:00"), cpu="500")]})
    for text in (material("limitrange-rollout", "Reject workloads"), material(typo, "Reject oversized")):
        plane.kubectl("apply", "-f", "-", stdin=text.replace("[Warn]", "[Deny]"))
    wait_for(lambda: "more than 2 CPU" in refusal(plane, k.deployment("large", cpu="2100m")))
    wait_for(lambda: "must state" in refusal(plane, k.deployment("bare", resources={})))
    assert refusal(plane, k.deployment("modest", cpu="2")) == ""


@pytest.mark.needs("kubernetes")
def test_the_budget_patch_runs_as_printed(plane):
    plane.create(k.budget("cart", minAvailable="90%"))
    environment = {"KUBECONFIG": str(plane.kubeconfig), "VACANCY_CONTEXT": "lab", "HOME": str(plane.dir)}
    environment["PATH"] = f"{plane.bin}:{os.defpath}"
    subprocess.run(["sh", "-c", material("pdb-blocks-drain", "shop/cart")], env=environment, check=True)
    spec = plane.request("GET", "/apis/policy/v1/namespaces/shop/poddisruptionbudgets/cart")["spec"]
    assert (spec.get("minAvailable"), spec["maxUnavailable"]) == (None, 1)
