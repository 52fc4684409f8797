import json

import pytest

from tests.build import running
from tests.intake.samples import CLUSTER, NODES, PODS, as_json, gap_codes
from tests.intake.test_files import zipped
from tests.lab import objects as k
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.storage import PersistentVolumeClaim, StorageClass

BUSY = k.deployment("billing", namespace="billing") | {"status": {"readyReplicas": 2}}
SOME_PODS = {
    "one namespace": [as_json(*PODS[1:])],
    "two namespaces, one by one": [as_json(PODS[0], kind="PodList"), as_json(*PODS[1:], kind="PodList")],
    "pending only": [as_json(k.pod("a"), k.pod("b", "ml"))],
    "one node's": [as_json(running(k.pod("a"), "a"), running(k.pod("b", "ml"), "a"))],
    "one page": [as_json(*PODS, metadata={"continue": "abc"})],
    "single pods": list(map(json.dumps, PODS)),
    "a running workload has none": [as_json(*PODS, BUSY)],
}


def waiting_among(nodes):
    record = {"type": "PodScheduled", "status": "False", "message": f"0/{nodes} nodes are available: ..."}
    return json.dumps(k.pod("big") | {"status": {"conditions": [record]}})


@pytest.mark.parametrize("contents", SOME_PODS.values(), ids=SOME_PODS)
def test_some_pods_are_not_taken_for_all(given, contents):
    snapshot = given(as_json(*NODES), *contents)
    assert (snapshot.coverage(Pod), gap_codes(snapshot)) == ("partial", ["pods-partial"])


def test_one_namespace_is_known_in_itself(given):
    snapshot = given(as_json(*NODES, *PODS[1:], k.claim("data")))
    assert [snapshot.knows(PersistentVolumeClaim, where) for where in ("shop", "ml", "")] == [
        True,
        False,
        False,
    ]


def test_other_kinds_follow_the_pods_across_namespaces(given):
    assert given(as_json(*CLUSTER), as_json(k.claim("data"))).knows(PersistentVolumeClaim)


def test_an_empty_list_is_known_only_if_it_names_its_kind(given):
    empty = json.dumps({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClassList", "items": None})
    assert given(as_json(*CLUSTER), empty).knows(StorageClass)
    assert given(as_json(*CLUSTER), as_json()).coverage(StorageClass) == "unseen"


def test_a_class_fetched_by_name_says_nothing_of_the_others(given):
    assert given(as_json(*CLUSTER), json.dumps(k.storage_class())).coverage(StorageClass) == "partial"


@pytest.mark.parametrize(("judged", "coverage"), [(1, "collected"), (5, "partial")])
def test_the_schedulers_count_tells_whether_a_single_node_is_all(given, judged, coverage):
    assert given(json.dumps(NODES[0]), waiting_among(judged)).coverage(Node) == coverage


def test_a_stale_count_does_not_discredit_a_list_of_nodes(given):
    assert given(as_json(*NODES), waiting_among(5)).knows(Node)


def test_pods_ready_on_unlisted_nodes_show_that_nodes_are_missing(given):
    assert gap_codes(given(as_json(NODES[0], *PODS))) == ["nodes-partial"]


def test_a_must_gather_knows_only_the_namespaces_that_it_visited(given):
    lists = {
        name: as_json(kind="PodList") for name in ("default", "openshift", "openshift-dns", "openshift-x")
    }
    lists["kube-system"] = as_json(PODS[0], kind="PodList")
    snapshot = given(zipped({f"i/namespaces/{name}/core/pods.yaml": text for name, text in lists.items()}))
    assert [snapshot.knows(Pod, where) for where in ("openshift", "shop")] == [True, False]
