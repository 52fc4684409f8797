import json

import pytest

from tests.build import deployed, running
from tests.intake.samples import CLUSTER, NODE_DESCRIPTION, NODES, PODS, as_json, gap_codes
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


def deployed_ready(name, namespace, *nodes):
    workload, *rest = deployed(k.deployment(name, len(nodes), namespace), *nodes)
    return [workload | {"status": {"readyReplicas": len(nodes)}}, *rest]


def test_pods_that_share_a_label_were_selected_by_it(given):
    pods = [running(k.pod("web", "shop"), "a"), running(k.pod("web", "ml"), "b")]
    snapshot = given(as_json(*NODES), as_json(*pods))
    assert (snapshot.coverage(Pod), snapshot.knows(Pod, "shop")) == ("partial", False)


def test_a_ready_workload_without_its_pods_shows_a_narrowed_list(given):
    dns, web = deployed_ready("dns", "kube-system", "a"), deployed_ready("web", "shop", "a", "b")
    api = deployed_ready("api", "shop", "b")
    whole = given(as_json(*NODES, dns[0], web[0], api[0]), as_json(*dns[2:], *web[2:], *api[2:]))
    narrowed = given(as_json(*NODES, dns[0], web[0], api[0]), as_json(*dns[2:], *web[2:]))
    assert (whole.blind_spots(), narrowed.blind_spots()) == ([], ["pods"])
    assert [narrowed.knows(Pod, where) for where in ("kube-system", "shop")] == [True, False]


@pytest.mark.parametrize(
    ("content", "spots"),
    [
        (NODE_DESCRIPTION, {"unplaced-pods", "workloads"}),
        (as_json(*CLUSTER), {"workloads"}),
        (as_json(*PODS, k.deployment("idle")), {"nodes"}),
        (as_json(*NODES), {"pods", "workloads"}),
    ],
    ids=["described nodes", "no workloads", "no nodes", "nodes alone"],
)
def test_partial_input_supports_no_all_clear(given, content, spots):
    assert spots <= set(given(content).blind_spots())


def test_a_manifest_in_a_dumps_folder_is_not_part_of_the_cluster(given):
    dump = as_json(*(item | {"metadata": item["metadata"] | {"uid": "1"}} for item in NODES + PODS[:2]))
    manifest = json.dumps(PODS[2])
    lying = given(zipped({"cluster.json": dump, "notes/big.json": manifest}))
    assert (lying.get(Pod, "big", "shop"), gap_codes(lying)) == (None, ["manifests-skipped"])
    assert given(dump, manifest).get(Pod, "big", "shop")


def test_objects_that_state_no_kind_are_known_by_their_fields(given):
    bare = [
        {key: value for key, value in item.items() if key not in ("kind", "apiVersion")} for item in CLUSTER
    ]
    expected = list(given(as_json(*CLUSTER)).objects())
    for content in (json.dumps(bare), json.dumps({"metadata": {}, "items": bare})):
        assert list(given(zipped({"dump/objects.json": content})).objects()) == expected
