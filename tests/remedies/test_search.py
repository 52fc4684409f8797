import shlex

import pytest

from benchmarks.production import Production
from tests import build
from tests.build import deployed, running
from tests.corpus import INCIDENTS, STAGES
from tests.lab import objects as k
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read
from vacancy.remedies import planning
from vacancy.remedies.proof import Goal, Prover
from vacancy.review.analysis import analyse
from vacancy.simulate.barred import BarredPods
from vacancy.simulate.members import members
from vacancy.simulate.strategy import shuffled
from vacancy.simulate.whatif import simulate

A, B, C = k.ZONES


def report_of(*manifests, **options):
    return analyse(build.snapshot(*manifests, **options)).report


def kinds(report):
    return [remedy.kind for remedy in report.remedies]


@pytest.mark.parametrize("stage", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_problem_in_the_corpus_gets_up_to_three_remedies_led_by_a_proven_one(stage):
    report = analyse(read([stage])).report
    assert {remedy.problem for remedy in report.remedies} == {problem.id for problem in report.problems}
    for problem in report.problems:
        remedies = [remedy for remedy in report.remedies if remedy.problem == problem.id]
        assert remedies[0].proven
        assert len({remedy.kind for remedy in remedies}) == len(remedies) <= 3
        assert all(remedy.risk and remedy.verify for remedy in remedies if remedy.proven)


def test_a_lost_zone_needs_a_node_there_and_other_zones_are_shown_to_fail():
    report = analyse(read([INCIDENTS / "idle-but-full" / "2-outage"])).report
    [order] = report.remedies[0].add_nodes
    assert (order.count, order.labels[k.ZONE], len(report.remedies[0].places)) == (1, C, 4)
    assert [len(remedy.places) for remedy in report.rejected_remedies] == [3, 3]
    assert all("catalog would stay Pending" in remedy.outcome for remedy in report.rejected_remedies)


def test_a_bad_release_is_rolled_back_or_mended():
    report = analyse(read([INCIDENTS / "limitrange-rollout" / "2-stuck"])).report
    assert kinds(report) == ["roll-back", "restore-requests", "add-nodes"]
    assert "350m" in report.remedies[1].summary
    assert '"op":"test"' in report.remedies[1].commands[0]


def test_a_patch_warns_that_helm_will_revert_it():
    web = k.deployment("web", nodeSelector={"disk": "ssd"})
    web["metadata"]["annotations"] = {"meta.helm.sh/release-name": "storefront"}
    remedy = report_of(k.node("a"), deployed(web, None)).remedies[0]
    assert (remedy.managed_by, remedy.proven) == (["Helm release storefront"], False)


def test_a_failure_taint_is_never_tolerated():
    dead = k.node("a", taints=[k.taint("node.kubernetes.io/unreachable")])
    assert kinds(report_of(dead, deployed(k.deployment("web"), None))) == ["add-nodes"]


def test_a_selector_for_an_architecture_is_never_dropped():
    web = k.deployment("web", nodeSelector={"kubernetes.io/arch": "arm64"})
    assert "widen-selector" not in kinds(report_of(k.node("a"), deployed(web, None)))


def test_relaxing_anti_affinity_also_frees_the_rollout_and_admits_to_a_wait():
    web = deployed(k.deployment("web", 3, affinity=k.apart_from("web", k.ZONE)), "a", "b", None)
    web[0]["status"] = {"readyReplicas": 2}
    [remedy] = report_of(k.node("a"), k.node("b", zone=B), web).remedies
    assert (remedy.kind, remedy.proven, len(remedy.places)) == ("relax-affinity + free-rollout", False, 1)
    assert "five minutes" in remedy.unsimulated[0]


def test_nodes_are_counted_for_the_pods_that_would_compete_for_them():
    full = [k.node("a", labels={"disk": "ssd"}), running(k.pod("big", cpu="4"), "a")]
    snapshot = build.snapshot(
        *full, k.pod("ours", cpu="3", nodeSelector={"disk": "ssd"}), k.pod("rival", cpu="3")
    )
    remedy = next(each for each in analyse(snapshot).report.remedies if "shop/ours" in each.places)
    assert [order.count for order in remedy.add_nodes] == [2]


def test_nothing_is_proven_from_a_partial_list_of_pods():
    manifests = [k.node("a"), running(k.pod("big", cpu="4"), "a"), k.pod("web", cpu="1")]
    assert report_of(*manifests).remedies[0].proven
    assert not any(each.proven for each in report_of(*manifests, recorded={"Pod": Coverage.PARTIAL}).remedies)


def test_a_missing_claim_gets_advice_that_is_not_called_proven():
    [remedy] = report_of(k.node("a"), k.claim("other"), k.pod("db", claims=["data"])).remedies
    assert (remedy.kind, remedy.proven, remedy.places) == ("manual", False, [])


def test_cluster_text_stays_one_word_in_a_command():
    key = "x'; touch owned; echo '$(id)"
    report = report_of(k.node("a", taints=[k.taint(key)]), deployed(k.deployment("web"), None))
    words = shlex.split(report.remedies[0].commands[0])
    assert words[:7] == [
        "kubectl",
        "--context",
        "${VACANCY_CONTEXT:?}",
        "-n",
        "shop",
        "patch",
        "deployment/web",
    ]
    assert len(words) == 10
    assert key in words[-1]


def test_a_crowd_with_volumes_in_a_lost_zone_gets_one_order_that_holds_under_unseen_seeds():
    manifests = [k.node("a"), k.node("b", zone=B), k.storage_class()]
    for n in range(20):
        volume, claim = k.bound_claim(f"data-{n}", C)
        del volume["spec"]["claimRef"]
        claim["spec"]["volumeName"] = volume["metadata"]["name"]
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        manifests += [volume, claim, k.pod(f"db-{n}", cpu="1", claims=[f"data-{n}"])]
        manifests += [deployed(k.deployment(f"web-{n}", 3, cpu="5" if n == 0 else "900m"), None, None, None)]
    snapshot = build.snapshot(*manifests)
    remedy = next(each for each in analyse(snapshot).report.remedies if "shop/db-0" in each.places)
    assert remedy.proven
    for seed in range(100, 105):
        waiting = simulate(Cluster.of(snapshot), remedy.changes, shuffled(seed)).cluster.waiting()
        assert not {pod.key for pod in waiting} & set(remedy.places)


def test_a_daemon_set_gets_priority_and_the_pod_that_it_preempts_a_larger_node():
    gateway = deployed(k.deployment("gateway", cpu="3900m"), "a")
    agent = deployed(k.daemon_set("agent", cpu="300m"), None)
    agent[1]["spec"] = agent[1]["spec"] | {"affinity": {"nodeAffinity": {k.REQUIRED: on_node("a")}}}
    first = report_of(k.node("a"), gateway, agent).remedies[0]
    assert (first.kind, first.edits) == (
        "priority + larger-nodes",
        ["priorityClassName: unset → system-node-critical"],
    )


def on_node(name):
    return {
        "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]
    }


def test_only_the_containers_that_a_limit_range_defaults_are_given_requests():
    main = k.container(memory="256Mi")
    web = deployed(k.deployment("web", containers=[main, k.container("proxy", resources={})]), None)
    admitted = k.container("proxy", resources={"requests": {"memory": "20Gi"}})
    note = {"kubernetes.io/limit-ranger": "LimitRanger plugin set: memory request for container proxy"}
    web[-1]["spec"] = web[-1]["spec"] | {"containers": [main, admitted]}
    web[-1]["metadata"] = web[-1]["metadata"] | {"annotations": note}
    first = report_of(k.node("a"), k.limit_range(defaultRequest={"memory": "20Gi"}), web).remedies[0]
    assert (first.summary, first.edits) == ("State the requests of proxy in web.", ["memory: unset → 128Mi"])


def test_requests_sized_from_one_usage_sample_are_not_proven():
    report = analyse(read([INCIDENTS / "copied-default" / "1-stuck"])).report
    assert [each.proven for each in report.remedies if each.kind == "right-size"] == [True]
    web = deployed(k.deployment("web", 2, cpu="3"), "a", None)
    usage = [{"name": "app", "usage": {"cpu": "100m", "memory": "64Mi"}}]
    sample = k.resource("metrics.k8s.io/v1beta1", "PodMetrics", "web-0", k.NAMESPACE, containers=usage)
    assert [
        each.proven for each in report_of(k.node("a"), web, sample).remedies if each.kind == "right-size"
    ] == [False]


def test_a_lost_zone_is_replaced_by_nodes_in_the_others():
    snapshot = build.snapshot(*Production(18, 1, zone_down=True).objects())
    remedy = next(each for each in analyse(snapshot).report.remedies if "forget-zone" in each.kind)
    after = simulate(Cluster.of(snapshot), remedy.changes, shuffled(100)).cluster
    zones = {
        node.zone for node, present in zip(after.nodes.items, after.nodes.present, strict=True) if present
    }
    assert remedy.proven and not after.waiting() and zones == {B, C}


def test_a_barred_pod_is_judged_again_once_its_spread_or_the_nodes_change():
    cluster = Cluster.of(build.snapshot(*Production(12, 1, zone_down=True).objects()))
    shapes = judge_waiting(cluster)
    barred, fork, waiting = BarredPods(cluster, shapes), cluster.fork(), set(cluster.waiting_rows())
    assert set(barred.still(fork)) == waiting
    fork.remove(next(row for row in members(fork, shapes[0].workload) if row not in waiting))
    assert waiting - set(barred.still(fork)) == set(map(cluster.pods.row, shapes[0].pods))
    fork.remove_nodes([0])
    assert not len(barred.still(fork))


def test_every_problem_of_a_crowd_is_searched_and_pods_that_fit_get_no_nodes():
    report = report_of(*Production(12, 1, problems=40).objects())
    assert "remedies-limited" not in {gap.code for gap in report.gaps}
    assert [(each.kind, each.proven) for each in report.remedies] == [("widen-selector", True)] * 20


def test_nodes_are_not_offered_for_pods_that_a_spread_sends_to_a_lost_zone():
    report = report_of(*Production(18, 1, zone_down=True).objects())
    assert [(each.kind, each.proven) for each in report.remedies] == [("forget-zone + add-nodes", True)]


def test_a_fix_that_places_nearly_all_of_a_crowd_says_what_it_leaves(monkeypatch):
    monkeypatch.setattr(planning, "MOST_ROUNDS", 2)
    snapshot = build.snapshot(
        *Production(24, 1, zone_down=True).objects(),
        deployed(k.deployment("whale", 3, cpu="15"), *[None] * 3),
    )
    remedy = next(each for each in analyse(snapshot).report.remedies if "forget-zone" in each.kind)
    left = simulate(Cluster.of(snapshot), remedy.changes).cluster.waiting()
    assert not (remedy.proven or remedy.places) and {pod.name.partition("-")[0] for pod in left} == {"whale"}
    assert remedy.outcome.startswith("In one simulation it placed ")
    assert f"{len(left)} pods of whale stayed Pending." in remedy.unsimulated[0]


def test_one_set_of_trials_tells_which_problems_fit_together():
    fleet = deployed(k.deployment("fleet", 3, cpu="3", nodeSelector={k.POOL: "a"}), None, None, None)
    small = deployed(k.deployment("small", 1, cpu="1", nodeSelector={k.POOL: "b"}), None)
    cluster = build.cluster(*(k.node(name, "4", labels={k.POOL: name}) for name in "ab"), fleet, small)
    crowded, roomy = goals = [
        Goal(frozenset([shape.workload]), tuple(map(cluster.pods.row, shape.pods)))
        for shape in judge_waiting(cluster)
    ]
    prover = Prover(cluster)
    assert prover.met_already(goals) == {roomy}
    effort = prover.effort
    assert len(prover.prove([], crowded).failure.unplaced) == 2 and not prover.prove([], roomy).failure
    assert prover.effort == effort


def test_nodes_for_more_replicas_than_the_cluster_has_slots_come_with_a_warning():
    web = deployed(k.deployment("web", 1_200, cpu="1"), *"aaaa", None)
    adding = next(each for each in report_of(k.node("a"), web).remedies if each.kind == "add-nodes")
    assert "meant to have 1,200 replicas: today's nodes have 110 pod slots" in adding.warning
