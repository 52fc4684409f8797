import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, A, B, codes, group, prospect, status, waiting
from tests.lab import objects as k

LIMIT, FAILURE = "autoscaler-at-limit", "autoscaler-cloud-failure"
NO_GROUP, COMING = "autoscaler-no-matching-group", "autoscaler-scaling-up"
REFUSED = "pod didn't trigger scale-up: "


def general(*flags, **options):
    node = m.full_node("a", {GROUP: "general"})
    return [*m.cluster_autoscaler(*flags), *node, status(group("general", **options))]


def test_a_group_with_room_would_scale_and_is_no_cause():
    found = prospect(general(), waiting())
    assert (found.outcome, codes(found)) == ("would-scale", [])
    assert found.options[0].node == f"m5.xlarge in {A}"


def test_a_group_at_its_maximum_is_a_cause_if_its_node_fits():
    found = prospect(general(maximum=1), waiting())
    assert codes(found) == [LIMIT]
    assert found.summary == "Node group general is at its maximum of 1 node."


def test_a_group_at_its_maximum_is_no_cause_if_its_node_is_too_small():
    found = prospect(general(maximum=1), waiting(cpu="8"))
    assert codes(found) == [NO_GROUP]
    assert [reason.code for reason in found.options[0].reasons] == [LIMIT, "pod-too-large"]


def test_a_maximum_is_no_cause_while_another_group_can_grow():
    nodes = [*m.full_node("a", {GROUP: "web"}), *m.full_node("b", {GROUP: "web-large"})]
    found = prospect(
        m.cluster_autoscaler(), nodes, status(group("web", maximum=1), group("web-large")), waiting()
    )
    assert codes(found) == []
    assert [(row.group, row.outcome) for row in found.options] == [
        ("web-large", "would-scale"),
        ("web", "at-limit"),
    ]


def test_daemon_sets_count_against_the_new_node():
    agent = build.deployed(k.daemon_set("agent", cpu="500m"), "a")
    (finding,) = prospect(general(), agent, waiting(cpu="3800m")).findings
    assert (finding.code, finding.deeper[0].code) == (NO_GROUP, "daemonset-overhead")
    assert "DaemonSets leave 3.5 of the node's 4" in finding.summary


def test_backoff_gives_the_clouds_error():
    found = prospect(general(scale_up="Backoff", error="out of cores"), waiting())
    assert codes(found) == [FAILURE]
    assert "OutOfResource: out of cores" in found.summary


def test_backoff_of_a_group_that_would_not_help_is_no_cause():
    assert codes(prospect(general(scale_up="Backoff"), waiting(nodeSelector={"disk": "ssd"}))) == [NO_GROUP]


def test_a_node_that_never_joined_is_a_failure_and_not_an_arrival():
    assert codes(prospect(general(target=2, lost=1), waiting())) == [FAILURE]


def test_a_node_on_its_way_is_the_only_cause_even_at_the_maximum():
    assert codes(prospect(general(target=2, maximum=2, scale_up="InProgress"), waiting(4))) == [COMING]


def test_pods_beyond_the_nodes_on_their_way_are_held_by_the_maximum():
    found = prospect(general(target=2, maximum=2, scale_up="InProgress"), waiting(6))
    assert (codes(found), found.arriving) == ([LIMIT, COMING], 4)


@pytest.mark.parametrize(("written", "expected"), [(2, [COMING]), (0, [])])
def test_a_scale_up_counts_until_a_later_status_denies_it(written, expected):
    asked = m.event(
        "TriggeredScaleUp", f"pod triggered scale-up: [{{{m.group_id('general')} 1->2 (max: 5)}}]"
    )
    assert (
        codes(prospect(general()[:-1], status(group("general"), age=written), asked, waiting())) == expected
    )


def test_without_a_status_a_failure_comes_from_the_event():
    text = f"Scale-up failed for group {m.group_id('general')}: no quota"
    failed = m.event("FailedToScaleUpGroup", text, "cluster-autoscaler-status", "ConfigMap")
    found = prospect(general()[:-1], failed, waiting())
    assert codes(found) == [FAILURE] and found.summary.endswith("no quota”.")


def test_the_log_backs_up_the_status():
    line = f"Skipping node group {m.group_id('general')} - max size reached"
    (finding,) = prospect(general(maximum=1), m.logged("max-size", line), waiting()).findings
    assert line in [evidence.value for evidence in finding.evidence]


def test_a_node_on_its_way_that_cannot_take_the_pod_is_not_promised():
    assert codes(prospect(general(target=2, scale_up="InProgress"), waiting(cpu="8"))) == [NO_GROUP]


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--max-nodes-total=2", [LIMIT]),
        ("--max-nodes-total=3", []),
        ("--cores-total=0:11", [LIMIT]),
        ("--cores-total=0:12", []),
        ("--memory-total=0:47", [LIMIT]),
        ("--memory-total=0:48", []),
        ("--max-nodes-total=$(MAX)", []),
    ],
)
def test_cluster_limits(flag, expected):
    assert codes(prospect(general(flag), waiting())) == expected


@pytest.mark.parametrize(("priority", "outcome"), [(-11, "not-considered"), (-10, "at-limit")])
def test_expendable_pods_are_ignored(priority, outcome):
    assert prospect(general(maximum=1), waiting(priority=priority)).outcome == outcome


def test_a_young_pod_waits_for_the_delay():
    *owners, pod = waiting()
    young = m.with_meta(pod, creationTimestamp=m.before(3))
    assert prospect(general("--new-pod-scale-up-delay=5m"), owners, young).outcome == "not-considered"
    assert prospect(general("--new-pod-scale-up-delay=2m"), owners, young).outcome == "would-scale"


def test_an_unhealthy_cluster_halts_every_group():
    halted = status(group("general"), health="Unhealthy")
    assert codes(prospect(general()[:-1], halted, waiting())) == [FAILURE]


def test_an_empty_group_is_unknown_so_no_claim_is_made():
    found = prospect(general()[:-1], status(group("general"), group("gpu", nodes=0)), waiting(cpu="8"))
    assert (found.outcome, codes(found)) == ("unknown", [])
    assert (found.options[0].group, found.options[0].fits) == ("gpu", None)


def test_the_autoscalers_own_refusal_settles_an_empty_group():
    refusal = m.event("NotTriggerScaleUp", f"{REFUSED}1 Insufficient cpu, 1 max node group size reached")
    groups = status(group("general", maximum=1), group("gpu", nodes=0))
    assert codes(prospect(general()[:-1], groups, refusal, waiting(cpu="8"))) == [NO_GROUP]


def test_an_empty_group_that_was_chosen_and_failed_is_the_cause():
    chosen = m.event(
        "TriggeredScaleUp", f"pod triggered scale-up: [{{{m.group_id('gpu')} 0->1 (max: 5)}}]", age=20
    )
    groups = status(group("general"), group("gpu", nodes=0, scale_up="Backoff"))
    (finding,) = prospect(general()[:-1], groups, chosen, waiting(cpu="8")).findings
    assert (finding.code, finding.assumption) == (FAILURE, "")


def test_an_empty_gke_zone_takes_the_shape_of_its_pool():
    url = "https://www.googleapis.com/compute/v1/projects/p/zones/{}/instanceGroups/gke-c-main-{}-grp"
    groups = status(
        group("", id=url.format(A, "1a2b")), group("", nodes=0, maximum=0, id=url.format(B, "3c4d"))
    )
    node = m.full_node("gke-c-main-1a2b-x9z1", {"cloud.google.com/gke-nodepool": "main"})
    found = prospect(m.system(), node, groups, m.bound_volume("data", B), waiting(claims=["data"]))
    assert [(row.group, row.outcome) for row in found.options] == [
        ("gke-c-main-3c4d", "at-limit"),
        ("gke-c-main-1a2b", "no-fit"),
    ]


def test_a_cordoned_or_failed_member_still_gives_a_clean_template():
    node, filler = m.full_node("a", {GROUP: "general"}, taints=[k.taint("node.kubernetes.io/unreachable")])
    node["spec"]["unschedulable"] = True
    assert (
        prospect(m.cluster_autoscaler(), node, filler, status(group("general")), waiting()).outcome
        == "would-scale"
    )


def test_a_group_across_zones_warns_that_the_cloud_picks_the_zone():
    nodes = [*m.full_node("a", {GROUP: "general"}), *m.full_node("b", {GROUP: "general"}, zone=B)]
    pod = [*m.bound_volume("data", B), *waiting(claims=["data"])]
    (row,) = prospect(m.cluster_autoscaler(), nodes, status(group("general", nodes=2)), pod).options
    assert row.fits and row.note.startswith(f"Only m5.xlarge in {B} would do.")


def test_without_a_status_the_limit_comes_from_the_event_or_is_unknown():
    refusal = m.event("NotTriggerScaleUp", f"{REFUSED}1 max node group size reached")
    assert codes(prospect(general()[:-1], refusal, waiting())) == [LIMIT]
    silent = m.examined(general()[:-1], waiting())
    assert (silent.prospects[0].outcome, [gap.code for gap in silent.gaps]) == (
        "unknown",
        ["autoscaler-status-unseen"],
    )


@pytest.mark.parametrize(("state", "expected"), [("running", [LIMIT]), ("crashing", ["autoscaler-crashing"])])
def test_an_old_refusal_stands_only_while_its_author_runs(state, expected):
    refusal = m.event("NotTriggerScaleUp", f"{REFUSED}1 max node group size reached", age=50)
    cluster = [*m.cluster_autoscaler(state=state), *m.full_node("a", {GROUP: "general"})]
    assert codes(prospect(cluster, refusal, waiting())) == expected


def test_without_a_status_the_limit_can_come_from_a_flag():
    assert codes(prospect(general(f"--nodes=1:1:{m.group_id('general')}")[:-1], waiting())) == [LIMIT]


def test_a_status_with_no_groups_means_that_none_was_discovered():
    assert codes(prospect(general()[:-1], status(), waiting())) == [NO_GROUP]


def test_a_stale_refusal_is_shown_and_not_believed():
    refusal = m.event("NotTriggerScaleUp", f"{REFUSED}1 max node group size reached", age=50)
    found = prospect(general(), refusal, waiting())
    assert (codes(found), found.agrees) == ([], False)
    assert found.cross_check.endswith("50 minutes before the snapshot, so trust the table.")


def test_a_providers_hidden_limit_is_taken_from_its_event():
    refusal = m.event("NotTriggerScaleUp", f"{REFUSED}1 max cluster cpu, memory limit reached")
    found = prospect(general(), refusal, waiting())
    assert (codes(found), found.agrees) == ([LIMIT], True)


@pytest.mark.parametrize("spec", [{"cpu": "0"}, {"schedulingGates": [{"name": "wait"}]}, {"priority": 10}])
def test_pods_that_need_no_new_node_are_not_considered(spec):
    assert prospect(general(maximum=1), waiting(**spec)).outcome == "not-considered"


def test_the_report_is_bounded(monkeypatch):
    monkeypatch.setattr("vacancy.autoscaler.prospects.MOST_SHAPES", 3)
    monkeypatch.setattr("vacancy.autoscaler.prospects.MOST_TABLES", 2)
    found = m.examined(general(maximum=1), [k.pod(f"p{n}", cpu="1") for n in range(4)])
    summary = [(each.outcome, len(each.options), each.omitted) for each in found.prospects]
    assert summary == [("at-limit", 1, 0), ("at-limit", 1, 0), ("at-limit", 0, 1), ("unknown", 0, 0)]
    assert [gap.code for gap in found.gaps] == ["autoscaler-shapes-omitted"]
