"""Each code about impact, beside a near miss, on a real control plane."""

import shlex

from tests.causes.test_room import ROOM, pool
from tests.lab import objects as k


def release(stage, workload, **spec):
    stage.change(workload, {"spec": {"template": {"spec": k.template("", **spec)["spec"]}}})


def test_a_rollout_stalls_only_if_an_older_revision_runs(stage, look):
    stage.add(pool("a"), k.deployment("web", 2), k.stateful_set("db", 2), k.deployment("grown", cpu="2"))
    release(stage, k.deployment("web"), cpu="3")
    release(stage, k.stateful_set("db"), cpu="3")
    stage.change(k.deployment("grown"), {"spec": {"replicas": 2}})
    result = look()
    assert result.of("web").keys() == result.of("db").keys() == {"rollout-stalled", ROOM}
    assert "request 3 CPU; the old ones requested 100m" in result.of("web")["rollout-stalled"].summary
    assert result.of("grown").keys() == {ROOM}


def test_a_service_is_down_only_if_its_workload_wants_pods_and_none_is_ready(stage, look):
    stage.add(
        pool("a"),
        k.deployment("stuck", cpu="5"),
        k.deployment("crashing", image=k.CRASHING),
        k.deployment("degraded", 2, cpu="3"),
        k.deployment("parked", 0),
        [k.service(name) for name in ("stuck", "crashing", "degraded", "parked", "abandoned")],
    )
    result = look()
    down = {cause.subject for cause in result.causes if cause.code == "service-without-endpoints"}
    assert down == {"Service/shop/stuck", "Service/shop/crashing"}
    assert result.problems[0].impact == "shop/stuck is down: 0 of 1 ready."
    assert "That is the application" in result.problem("crashing").why[0]


def test_a_budget_is_a_cause_only_while_it_holds_a_pod_on_a_cordoned_node(stage, look):
    stage.add(pool("a"), [k.deployment(name, 3) for name in ("strict", "lenient", "twice")])
    stage.add(k.budget("strict", minAvailable="90%"), k.budget("lenient", maxUnavailable=1))
    result = look()
    assert not result.causes
    assert [risk.subject for risk in result.risks] == ["PodDisruptionBudget/shop/strict"]
    stage.add([k.budget("twice", name=name, maxUnavailable=1) for name in ("one", "two")])
    stage.cordon("a-0")
    result = look()
    assert "90% of 3 pods rounds up" in result.of("strict")["pdb-blocks-eviction"].summary
    assert "more than one" in result.of("twice")["pdb-blocks-eviction"].summary
    assert not result.of("lenient")
    assert len(result.problems) == 1
    assert "pdb-blocks-eviction" not in result.risk_codes


def test_a_budget_that_waits_for_an_unplaced_pod_leads_to_its_blocker(stage, look):
    stage.add(pool("a"), k.deployment("web", 2, cpu="3"), k.budget("web", maxUnavailable=1))
    stage.cordon("a-0")
    found = look().of("web")
    assert set(found["pdb-blocks-eviction"].because) == {found[ROOM].id, found["node-cordoned"].id}


def test_a_quota_is_a_cause_only_while_pods_are_missing(stage, look):
    stage.add(pool("a"), k.quota({"requests.cpu": "1"}))
    stage.add(k.deployment("web", 3, cpu="500m"))
    stage.add(k.stateful_set("db"), k.deployment("vague", resources={}))
    result = look()
    assert result.codes == {"quota-exceeded"}
    assert len(result.causes) == 3
    assert result.problem("web").workloads == [
        f"{k}/shop/{n}" for k, n in [("Deployment", "vague"), ("StatefulSet", "db"), ("Deployment", "web")]
    ]
    assert any(
        "has 1 of 1 requests.cpu in use, and another pod needs 500m" in c.summary for c in result.causes
    )
    stage.change(k.deployment("web"), {"spec": {"replicas": 2}})
    stage.change(k.deployment("vague"), {"spec": {"replicas": 0}})
    stage.change(k.stateful_set("db"), {"spec": {"replicas": 0}})
    assert not look().causes


def test_a_kubelet_rejection_is_a_risk_once_a_replacement_runs(stage, look):
    stage.add(pool("a"), k.deployment("web"), k.pod("bare"), k.pod("crashed"))
    refusal = {
        "phase": "Failed",
        "reason": "OutOfcpu",
        "message": "Pod was rejected: Node didn't have enough",
    }
    for pod in stage.pods():
        name = pod["metadata"]["name"]
        stage.set_status(
            k.pod(name), {"phase": "Failed", "reason": "Error"} if name == "crashed" else refusal
        )
    stage.settle()
    result = look()
    assert [(cause.code, cause.pods) for cause in result.causes] == [("kubelet-rejected", ["shop/bare"])]
    assert [(risk.code, risk.subject) for risk in result.risks] == [
        ("kubelet-rejected", "Deployment/shop/web")
    ]


def test_a_placed_pod_is_stuck_only_if_it_has_not_started(stage, look):
    stage.add(pool("a"), k.deployment("typo", image=k.UNPULLABLE), k.deployment("slow", image=k.NEVER_READY))
    result = look(unprinted=["slow"])  # text does not say how long it has been
    assert result.of("typo").keys() == {"stuck-starting", "image-pull"}
    assert "ImagePullBackOff" in result.problems[0].why[0]
    assert result.of("slow").keys() == {"warming-up"}


def test_each_kubectl_check_runs_and_prints_the_observed_value(stage, look):
    stage.add(pool("a"), k.limit_range(defaultRequest={"cpu": "5"}), k.service("web"))
    stage.add(k.deployment("web", resources={}), k.deployment("lost", nodeSelector={k.ZONE: "nowhere"}))
    facts = {fact for cause in look().causes for fact in cause.evidence if fact.check}
    assert len(facts) > 8
    for fact in facts:
        _, _, _, *words = shlex.split(fact.check)
        printed = stage.kubectl(*words)
        assert fact.basis != "observed" or printed == fact.value
