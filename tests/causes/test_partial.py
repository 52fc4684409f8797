"""Inputs that are thin, odd or huge, which a control plane cannot easily be made to give."""

import json
from datetime import UTC, datetime

import pytest

from tests import build
from tests.causes.checks import Result
from tests.lab import objects as k
from vacancy.causes.unplaced import ALL_SHAPES, MOST_SHAPES
from vacancy.cluster.snapshot import Coverage
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
NO_CPU = "0/3 nodes are available: 3 Insufficient cpu."
PARTIAL_PODS = {"Pod": Coverage.PARTIAL}


def result(*manifests, **options):
    return Result(build.snapshot(*manifests, captured_at=NOW, **options))


def born(obj, time):
    return obj | {"metadata": obj["metadata"] | {"creationTimestamp": f"2026-03-01T{time}Z"}}


def refused(pod, message):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    return pod | {"status": {"phase": "Pending", "conditions": [condition]}}


def event(about, reason, message):
    subject = {"kind": about["kind"], **about["metadata"]}
    return k.resource(
        "v1", "Event", reason, k.NAMESPACE, involvedObject=subject, reason=reason, message=message
    )


@pytest.mark.parametrize(
    ("message", "codes"),
    [
        (NO_CPU, {"insufficient-resource"}),
        ('0/3 nodes are available: persistentvolumeclaim "data" not found.', {"claim-missing"}),
        ("0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.", {"node-selector"}),
        (
            "0/4 nodes are available: 1 Too many pods, 1 node(s) were unschedulable, 1 node(s) didn't match "
            "Pod's node affinity/selector, 1 node(s) had untolerated taint "
            "{node-role.kubernetes.io/master: }.",
            {"pod-limit", "node-cordoned"},
        ),
        ("no nodes available to schedule pods", {"insufficient-resource"}),
        ("0/3 nodes are available: 3 licence server said no.", {"unexplained"}),
        ("", {"unexplained"}),
    ],
)
def test_a_pod_on_its_own_has_its_message_explained(message, codes):
    found = result(refused(k.pod("web"), message), recorded=PARTIAL_PODS)
    assert found.codes == codes
    assert "nodes-unseen" in {gap.code for gap in found.diagnosis.gaps}


def test_a_pod_on_its_own_still_shows_a_unit_slip():
    found = result(refused(k.pod("web", cpu="500"), NO_CPU), recorded=PARTIAL_PODS)
    assert found.codes == {"insufficient-resource", "request-typo"}


def test_a_partial_pod_list_supports_a_shortage_but_no_claim_about_free_room():
    nodes = [k.node("a"), k.node("b")]
    pods = [k.pod("web", cpu="2"), *(build.running(k.pod(f"on-{name}", cpu="3"), name) for name in "ab")]
    assert result(nodes, pods).codes == {"insufficient-resource", "fragmentation"}
    assert result(nodes, pods, recorded=PARTIAL_PODS).codes == {"insufficient-resource"}


def test_a_pod_is_said_to_fit_only_if_every_pod_was_seen():
    cluster = [k.node("a"), refused(k.pod("web"), NO_CPU)]
    assert result(cluster, recorded=PARTIAL_PODS).codes == {"insufficient-resource"}
    whole = result(cluster)
    assert whole.codes == {"fits-now"}
    assert whole.problems[0].transient
    assert whole.problems[0].misleading == [
        "The scheduler's last message is stale: it counts 3 nodes, and there are now 1."
    ]


def test_a_reason_that_rests_on_an_uncollected_kind_is_taken_from_the_message():
    pod = refused(k.pod("db"), "0/1 nodes are available: 1 node(s) exceed max volume count.")
    assert result(k.node("a"), pod).codes == {"volume-limit"}
    assert result(k.node("a"), k.csi_node("a"), pod).codes == {"fits-now"}


def test_a_claim_is_called_missing_only_if_claims_were_listed():
    cluster = [k.node("a"), k.pod("db", claims=["data"])]
    assert result(cluster).codes == {"unexplained"}
    assert result(cluster, k.claim("other")).codes == {"claim-missing"}


def test_a_volume_that_is_being_made_holds_a_pod_that_has_a_node_in_view():
    claim = k.claim("data")
    claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": "a"}
    cluster = [k.node("a"), k.storage_class(), claim, born(k.pod("db", claims=["data"]), "11:59:50")]
    assert result(cluster).problems[0].transient
    failed = result(cluster, event(claim, "ProvisioningFailed", "disk quota exceeded"))
    assert failed.codes == {"claim-unbound"}
    assert "disk quota exceeded" in failed.causes[0].summary
    assert not failed.problems[0].transient


def test_the_default_scheduler_is_missed_only_after_a_long_silence():
    assert result(k.node("a"), born(k.pod("web"), "11:59:00")).codes == {"fits-now"}
    assert result(k.node("a"), born(k.pod("web"), "11:00:00")).codes == {"scheduler-missing"}


def test_a_deleted_pod_needs_no_node():
    pod = k.pod("web", cpu="9")
    pod["metadata"]["deletionTimestamp"] = "2026-03-01T11:00:00Z"
    found = result(k.node("a"), pod)
    assert found.codes == {"being-deleted"}
    assert found.problems[0].transient


def test_a_pod_that_has_only_just_been_placed_is_not_stuck():
    pod = k.pod("web", nodeName="a") | {"status": {"phase": "Pending"}}
    assert not result(k.node("a"), born(pod, "11:59:40")).causes
    assert result(k.node("a"), born(pod, "11:50:00")).codes == {"stuck-starting"}


def test_a_smaller_pod_placed_later_proves_nothing():
    small = born(build.running(k.pod("small", cpu="3"), "a"), "11:30:00")
    found = result(k.node("a"), small, born(refused(k.pod("web", cpu="3500m"), ""), "11:00:00"))
    assert found.problems[0].misleading == [
        "shop/small was placed after this began, which proves room only for its own 3 CPU."
    ]


@pytest.mark.parametrize(("hard", "codes"), [("1", {"quota-exceeded"}), ("5", {"pods-unseen"})])
def test_a_quota_is_judged_as_it_stands_whatever_the_events_say(hard, codes):
    workload = k.stateful_set("db", 2) | {
        "status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1}
    }
    quota = k.quota({"pods": hard}) | {"status": {"hard": {"pods": hard}, "used": {"pods": "1"}}}
    message = "forbidden: exceeded quota: compute, requested: pods=1, used: pods=1, limited: pods=1"
    assert result(workload, quota).codes == codes
    assert result(workload, quota, event(workload, "FailedCreate", message)).codes == codes


def test_a_flood_of_distinct_pods_gives_a_bounded_chain():
    pods = [k.pod(f"job{index}", cpu=f"{2000 + index}m") for index in range(ALL_SHAPES + 1)]
    found = result(k.node("a"), build.running(k.pod("filler", cpu="3"), "a"), pods)
    assert len(found.causes) < MOST_SHAPES + 10
    assert "causes-outlined" in {gap.code for gap in found.diagnosis.gaps}


def nominated(pod, node):
    pod["spec"]["priority"] = 1000
    return pod | {"status": {"phase": "Pending", "nominatedNodeName": node}}


def test_room_that_is_held_for_a_nominated_pod_is_not_called_free():
    found = result(k.node("a"), nominated(k.pod("urgent", cpu="3"), "a"), k.pod("web", cpu="2")).of("web")
    assert found.keys() == {"insufficient-resource"}
    assert "held for a nominated pod" in found["insufficient-resource"].summary


def test_a_nominated_pod_can_repel_another():
    urgent = nominated(k.pod("urgent", affinity=k.apart_from("web")), "a")
    found = result(k.node("a"), urgent, k.pod("web", affinity=k.apart_from("db")))
    assert found.of("web").keys() == {"pod-anti-affinity"}


def test_affinity_to_a_pod_in_another_namespace_says_where_it_is():
    redis = build.running(k.pod("redis", namespace="data"), "a")
    found = result(k.node("a"), redis, k.pod("web", affinity=k.near("redis")))
    assert "does not look in data, which has one" in found.causes[0].summary


@pytest.mark.parametrize(("succeeded", "codes"), [(0, {"quota-exceeded"}), (1, set())])
def test_a_job_that_is_winding_down_is_not_short_of_quota(succeeded, codes):
    job = k.job("queue", 3) | {"status": {"active": 1, "succeeded": succeeded}}
    job["metadata"]["uid"] = "1"
    quota = k.quota({"pods": "1"}) | {"status": {"used": {"pods": "1"}}}
    assert result(job, quota).codes == codes


@pytest.mark.parametrize(("uid", "blamed"), [("new", True), ("old", False)])
def test_a_recreated_pod_is_not_blamed_for_its_predecessor(tmp_path, uid, blamed):
    message = "0/3 nodes are available: 3 Insufficient cpu."
    pod = k.pod("db-0") | {"status": {"phase": "Pending"}}
    pod["metadata"]["uid"] = "new"
    about = {"kind": "Pod", "namespace": "shop", "name": "db-0", "uid": uid}
    event = k.resource(
        "v1", "Event", "e", "shop", reason="FailedScheduling", message=message, involvedObject=about
    )
    (tmp_path / "cluster.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [pod, event]})
    )
    report = analyse(read([tmp_path])).report
    assert [cause.code for cause in report.causes] == ["insufficient-resource" if blamed else "unexplained"]
    assert report.unplaced[0].recorded_message == (message if blamed else None)
