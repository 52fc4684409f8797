import json

import pytest

from tests import build
from tests.lab import objects as k
from tests.release.checks import check, codes
from vacancy.cluster.errors import InvalidInput
from vacancy.intake.files import File
from vacancy.release.check import Policy, check_release
from vacancy.release.manifests import read_manifests

NO_SPARE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def annotated(manifest, key, value):
    return manifest | {"metadata": manifest["metadata"] | {"annotations": {key: value}}}


def justified(manifest):
    return annotated(manifest, "vacancy/request-reason", "Load test of 2026-02-10")


def hook(manifest, events):
    return annotated(manifest, "helm.sh/hook", events)


def cron_job(name, **spec):
    return k.resource(
        "batch/v1", "CronJob", name, "shop", spec={"jobTemplate": {"spec": k.job(name, **spec)["spec"]}}
    )


def autoscaler(name, least, most):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": name}, "minReplicas": least, "maxReplicas": most}
    return k.resource("autoscaling/v2", "HorizontalPodAutoscaler", name, "shop", spec=spec)


def test_a_sound_release_passes():
    result = check(k.deployment("web", 3), k.service("web"), k.budget("web", maxUnavailable=1))
    assert (result.passed, result.warnings, result.summary) == (
        True,
        [],
        "Passed: no violations in 1 workload.",
    )
    assert [(each.outcome, each.new) for each in result.rollouts] == [("completes", 3)]


@pytest.mark.parametrize("kind", [k.deployment, k.stateful_set, k.daemon_set, k.job, k.pod, cron_job])
def test_every_kind_needs_requests_and_room(kind):
    assert codes(check(kind("x", resources={})).violations) == ["no-requests"]
    assert codes(check(justified(kind("x", cpu="5"))).violations) == ["will-not-fit"]
    assert check(kind("x")).passed


@pytest.mark.parametrize(
    ("resources", "violations", "warnings"),
    [
        ({"requests": {"cpu": "0", "memory": "0"}}, ["no-requests"], []),
        ({"requests": {"memory": "1Gi"}}, [], ["partial-requests"]),
        ({"limits": {"cpu": "1", "memory": "1Gi"}}, [], ["limit-as-request"]),
        ({"limits": {"cpu": "3", "memory": "1Gi"}}, ["large-request"], ["limit-as-request"]),
        ({"requests": {"cpu": "2", "memory": "4Gi"}}, [], []),
        ({"requests": {"cpu": "1", "memory": "4097Mi"}}, ["large-request"], []),
        ({"requests": {"cpu": "1", "memory": "256m"}}, ["request-typo"], []),
    ],
)
def test_requests(resources, violations, warnings):
    result = check(k.deployment("web", resources=resources))
    assert (codes(result.violations), codes(result.warnings)) == (violations, warnings)


def test_an_init_container_needs_requests_too():
    result = check(k.deployment("web", initContainers=[k.container("migrate", resources={})]))
    assert [(flaw.code, flaw.container) for flaw in result.violations] == [("no-requests", "migrate")]


def test_requests_for_the_whole_pod_cover_its_containers():
    pod = k.pod("web", resources={})
    pod["spec"]["resources"] = {"requests": {"cpu": "3", "memory": "1Gi"}}
    assert codes(check(pod).violations) == ["large-request"]


def test_a_large_request_needs_a_reason_on_the_workload_or_its_template():
    large = k.deployment("web", cpu="3")
    assert not check(annotated(large, "vacancy/request-reason", " ")).passed
    assert check(justified(large)).passed
    assert check(large, thresholds={"cpu": 3000}).passed
    large["spec"]["template"] = justified(large["spec"]["template"])
    assert check(large).passed


def test_an_allowed_violation_becomes_a_warning():
    result = check(k.deployment("web", resources={}), allowed=["no-requests"])
    assert (result.passed, codes(result.warnings)) == (True, ["no-requests"])


def test_the_releases_own_limit_range_replaces_the_clusters():
    old, new = (k.limit_range(defaultRequest={"cpu": cpu}) for cpu in ("100m", "1"))
    (flaw,) = check(k.deployment("web", cpu=None), new, live=[old]).violations
    assert flaw.summary == "Container app has no CPU request, so LimitRange shop/defaults would write 1 CPU."


def test_a_limit_range_refuses_what_is_out_of_range():
    web = k.deployment("web", resources={"requests": {"cpu": "2", "memory": "1Gi"}})
    (flaw,) = check(web, live=[k.limit_range(default={"cpu": "1"})]).violations
    assert (flaw.code, "above its limit of 1" in flaw.summary) == ("pods-refused", True)


@pytest.mark.parametrize(("hard", "violations"), [("2500m", ["pods-refused"]), ("3", [])])
def test_a_new_quota_counts_the_pods_that_already_run(hard, violations):
    other = build.deployed(k.deployment("other", 2, cpu="1"), "a", "b")
    result = check(k.deployment("web", cpu="1"), k.quota({"requests.cpu": hard}), live=[other])
    assert codes(result.violations) == violations


def test_a_priority_class_must_exist_in_the_cluster_or_the_release():
    web, live = k.deployment("web", priorityClassName="gold"), [k.priority_class("other", 1)]
    assert codes(check(web, live=live).violations) == ["pods-refused"]
    assert check(web, k.priority_class("gold", 10), live=live).passed


def test_preemption_is_a_warning():
    batch = build.deployed(k.deployment("batch", 3, cpu="3"), *"abc")
    result = check(
        k.deployment("web", cpu="2", priorityClassName="gold"), k.priority_class("gold", 9), live=[batch]
    )
    assert (result.passed, codes(result.warnings)) == (True, ["preempts"])


def test_a_claim_must_exist_in_the_cluster_or_the_release():
    web, live = k.deployment("web", claims=["data"]), [k.storage_class(), k.claim("other")]
    assert '"data" not found' in check(web, live=live).violations[0].summary
    assert check(web, k.claim("data"), live=live).passed
    assert not check(web, k.claim("data", storage_class="absent"), live=live).passed


@pytest.mark.parametrize("named", [{}, {"volumeName": "disk"}])
@pytest.mark.parametrize(("zone", "passed"), [(k.ZONES[0], True), ("elsewhere", False)])
def test_a_claim_binds_to_the_releases_own_volume(named, zone, passed):
    claim = k.claim("data", storage_class="manual", **named)
    volume = k.volume_for(claim, zone) | {"metadata": {"name": "disk"}}
    del volume["spec"]["claimRef"]
    assert (
        check(k.deployment("web", claims=["data"]), claim, volume, live=[k.storage_class()]).passed == passed
    )


def test_workloads_compete_for_the_same_room():
    one, two = (k.deployment(name, 4, cpu="2") for name in ("one", "two"))
    assert check(one).passed
    assert "will-not-fit" in codes(check(one, two).violations)


def test_a_rollout_with_no_room_to_surge_stalls():
    web = k.deployment("web", 6, cpu="2", strategy=NO_SPARE)
    (rollout,) = check(web, live=[build.deployed(web, *"aabbcc")]).rollouts
    assert (rollout.outcome, rollout.old, rollout.new, rollout.pending) == ("stalls", 6, 0, 1)


def test_a_fit_that_depends_on_the_schedulers_choices_is_a_warning():
    live = [build.running(k.pod("p", cpu="3"), "a"), build.running(k.pod("q", cpu="2"), "b")]
    result = check(k.deployment("small", 1, cpu="1"), k.deployment("z", 3, cpu="2"), live=live)
    assert codes(result.violations) == ["will-not-fit"]
    result = check(
        k.deployment("first", 2, cpu="1"),
        k.deployment("apart", 3, cpu="2", affinity=k.apart_from("apart")),
        live=[build.running(k.pod("p", cpu="2"), "a")],
    )
    assert (result.passed, codes(result.warnings)) == (True, ["tight-fit"])


def test_hooks_and_jobs_run_in_turn_and_give_their_room_back():
    jobs = [
        hook(k.job("pre", 6, cpu="2"), "pre-install, pre-upgrade"),
        k.job("many", 50, cpu="2"),
        cron_job("nightly", cpu="2"),
    ]
    assert check(k.deployment("web", 5, cpu="2"), *jobs).passed
    late = check(k.deployment("web", 6, cpu="2"), jobs[0], hook(k.job("post", cpu="2"), "post-upgrade"))
    assert [flaw.object for flaw in late.violations] == ["Job/shop/post"]


def test_helm_tests_are_left_out_and_delete_hooks_are_not_rehearsed():
    result = check(
        hook(k.pod("test", resources={}), "test"), hook(k.job("clean", resources={}), "pre-delete")
    )
    assert ([flaw.object for flaw in result.violations], result.rollouts) == (["Job/shop/clean"], [])


def test_a_manifest_with_no_count_keeps_todays():
    web = k.deployment("web", 3)
    live = build.deployed(web, *"abc")
    assert check(k.deployment("web", None), live=[live]).rollouts[0].wanted == 3
    assert check(k.deployment("web", None), autoscaler("web", 5, 9), live=[live]).rollouts[0].wanted == 5


def test_another_schedulers_pods_are_not_judged():
    result = check(k.deployment("web", schedulerName="volcano"))
    assert (result.passed, codes(result.warnings)) == (True, ["not-rehearsed"])


@pytest.mark.parametrize(
    ("replicas", "rule", "passed"),
    [
        (1, {"minAvailable": 1}, False),
        (2, {"minAvailable": 1}, True),
        (3, {"minAvailable": "90%"}, False),
        (10, {"minAvailable": "90%"}, True),
        (5, {"maxUnavailable": 0}, False),
        (1, {"maxUnavailable": "1%"}, True),
        (0, {"minAvailable": 1}, True),
    ],
)
def test_budgets_of_the_release_and_of_the_cluster(replicas, rule, passed):
    web, budget = k.deployment("web", replicas), k.budget("web", **rule)
    for result in (check(web, budget), check(web, live=[budget])):
        assert codes(result.violations) == ([] if passed else ["pdb-blocks-eviction"])


def test_a_budget_released_alone_is_judged_on_the_pods_that_run():
    live = [build.deployed(k.deployment("web", 2), "a", "b")]
    assert codes(check(k.budget("web", minAvailable=2), live=live).violations) == ["pdb-blocks-eviction"]
    assert codes(check(k.budget("wbe", minAvailable=2), live=live).warnings) == ["pdb-selects-nothing"]


def test_other_teams_budgets_are_not_the_releases_fault():
    live = [build.deployed(k.deployment("db", 1), "a"), k.budget("db", minAvailable=1)]
    assert check(k.deployment("web"), live=live).passed


def test_two_budgets_on_one_pod_forbid_eviction():
    result = check(
        k.deployment("web", 3),
        k.budget("web", maxUnavailable=1),
        live=[k.budget("web", name="old", maxUnavailable=1)],
    )
    assert [flaw.object for flaw in result.violations] == ["PodDisruptionBudget/shop/web"]


def test_a_budget_that_blocks_only_at_the_autoscalers_minimum_is_a_warning():
    web = k.deployment("web", 3)
    result = check(
        web, autoscaler("web", 1, 5), k.budget("web", minAvailable=1), live=[build.deployed(web, *"abc")]
    )
    assert (result.passed, codes(result.warnings)) == (True, ["pdb-at-minimum"])


def test_the_namespace_is_where_the_workloads_already_run():
    web, staging, production = (
        k.deployment("web", namespace=each) for each in (None, "staging", "production")
    )
    assert check(web, live=[staging]).namespace == "staging"
    assert check(web, live=[build.deployed(staging, "a")[2:]]).namespace == "staging"
    assert check(web, live=[staging, production], namespace="production").namespace == "production"
    with pytest.raises(InvalidInput, match="production and staging: choose one with --namespace"):
        check(web, live=[staging, production])


def test_a_new_release_with_no_namespace_says_what_it_assumed():
    result = check(k.deployment("web", namespace=None))
    assert (result.namespace, result.gaps[0].code) == ("default", "namespace-assumed")


def test_a_snapshot_without_nodes_cannot_pass_a_release():
    rendered = read_manifests([File("web.json", json.dumps(k.deployment("web")).encode(), False)])
    with pytest.raises(InvalidInput, match="no nodes"):
        check_release(rendered, build.snapshot(k.pod("alone")), Policy())


def test_a_release_rendered_for_the_wrong_namespace_is_pointed_out():
    result = check(k.deployment("web", namespace="default"), live=[k.deployment("web")])
    assert "run only in shop" in result.gaps[0].summary


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (k.deployment("web", 2_000_000_000), "takes 0 to 20,000"),
        (k.deployment("web", -3), "takes 0 to 20,000"),
        (k.deployment("web", containers=[]), "has no containers"),
    ],
)
def test_a_workload_that_cannot_be_rehearsed_is_refused(manifest, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        check(manifest)


def test_a_wide_daemon_set_stops_at_the_first_node_without_room():
    names = [f"n{i:03}" for i in range(200)]
    nodes = [k.node(name, "1" if name in names[130:140] else "4") for name in names]
    live = build.deployed(k.daemon_set("agent"), *"abc", *names)
    (rollout,) = check(k.daemon_set("agent", cpu="2"), live=[nodes, live]).rollouts
    assert (rollout.new, rollout.pending, rollout.old) == (133, 1, 69)
