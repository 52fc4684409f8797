import pytest

from tests import build
from tests.build import running
from tests.lab import objects as k
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.shapes import judge_waiting


def verdict(*manifests, **options):
    [shape] = judge_waiting(build.cluster(*manifests, **options))
    return shape.verdict


def test_every_blocker_is_found_though_the_message_names_only_the_first():
    found = verdict(
        k.node("a", taints=[k.taint("dedicated", "batch")]),
        running(k.pod("big", cpu="2600m"), "a"),
        k.pod("web", cpu="3", nodeSelector={"disk": "ssd"}),
        version="v1.33.4",
    )
    assert found.message.startswith(
        "0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: batch}."
    )
    assert [each.explain(0) for each in found.on(0)] == [
        "has the taint dedicated=batch:NoSchedule, which the pod does not tolerate",
        "does not meet disk=ssd",
        "needs 3 CPU, 1.4 CPU free",
    ]


def test_a_miss_too_small_to_show_in_round_figures_is_given_exactly():
    found = verdict(k.node("a", cpu="3999m"), k.pod("web", cpu="4"))
    assert found.on(0)[0].explain(0) == "needs 4 CPU, 1m more than is free"


def test_passing_ignores_the_named_kinds_of_rejection():
    found = verdict(k.node("a"), k.node("b", taints=[k.taint("x")]), k.pod("web", cpu="9"))
    assert found.passing(Insufficient).tolist() == [True, False]


@pytest.mark.parametrize(
    ("spec", "held"),
    [({"schedulingGates": [{"name": "wait"}]}, "gated"), ({"schedulerName": "volcano"}, "other-scheduler")],
)
def test_a_pod_that_is_never_attempted_has_no_message(spec, held):
    found = verdict(k.node("a"), k.pod("web", cpu="9", **spec))
    assert (found.held, found.message) == (held, None)


def test_no_nodes_is_claimed_only_if_nodes_were_collected():
    assert verdict(k.pod("web")).message is None
    known = verdict(k.pod("web"), recorded={"Node": Coverage.COLLECTED})
    assert known.message == "no nodes available to schedule pods"


def test_a_claim_is_missing_only_if_claims_were_collected():
    unseen = verdict(k.node("a"), k.pod("db", claims=["data"]))
    assert (unseen.rejections, [gap.code for gap in unseen.unknowns]) == (
        [],
        ["persistentvolumeclaims-unseen"],
    )
    seen = verdict(k.node("a"), k.pod("db", claims=["data"]), k.claim("other"))
    assert [each.code for each in seen.rejections] == ["claim-missing"]


def test_claims_stored_without_their_source_are_a_gap():
    found = verdict(k.node("a"), k.pod("gpu", resourceClaims=[{"name": "gpu"}]))
    assert [gap.code for gap in found.unknowns] == ["dynamic-resources"]


@pytest.mark.parametrize(("version", "fits"), [("v1.32.3", True), ("v1.33.4", False)])
def test_a_resize_holds_the_larger_size_from_1_33(version, fits):
    shrinking = running(k.pod("old", cpu="1"), "a")
    shrinking["status"]["containerStatuses"] = [{"name": "app", "resources": {"requests": {"cpu": "3"}}}]
    assert verdict(k.node("a"), shrinking, k.pod("web", cpu="2"), version=version).feasible.any() == fits


def test_an_inline_disk_counts_against_its_csi_driver():
    def with_disk(name):
        return k.pod(name, volumes=[{"name": "disk", "awsElasticBlockStore": {"volumeID": name}}])

    found = verdict(k.node("a"), k.csi_node("a", 1), running(with_disk("first"), "a"), with_disk("second"))
    assert [each.code for each in found.rejections] == ["volume-limit"]


def test_replicas_share_a_verdict_though_their_token_volumes_differ():
    workload, replica_set, *pods = build.deployed(k.deployment("web", 2, cpu="9"), None, None)
    pods = [pod | {"spec": pod["spec"] | {"volumes": [{"name": f"token-{n}"}]}} for n, pod in enumerate(pods)]
    [shape] = judge_waiting(build.cluster(k.node("a"), workload, replica_set, pods))
    assert (shape.workload, len(shape.pods)) == ("Deployment/shop/web", 2)


@pytest.mark.parametrize(
    ("version", "kubelet", "expected", "gaps"),
    [
        ("v1.30.4-eks-a737599", "v1.29.0", "1.30.4", []),
        ("", "v1.31.2+k3s1", "1.31.2", ["version-unknown"]),
        ("v1.36.2", "", "1.36.2", []),
        ("v1.37.0", "", "1.37.0", ["version-untested"]),
    ],
)
def test_the_release_comes_from_the_server_or_else_the_kubelets(version, kubelet, expected, gaps):
    node = k.node("a")
    node["status"]["nodeInfo"] = {"kubeletVersion": kubelet}
    release = build.cluster(node, version=version).release
    assert (str(release), [gap.code for gap in release.gaps()]) == (expected, gaps)


@pytest.mark.parametrize(("version", "held"), [("v1.35.0", 1000), ("v1.36.2", 3000)])
def test_a_pod_level_resize_holds_the_larger_size_from_1_36(version, held):
    shrinking = running(k.pod("old", cpu=None), "a")
    shrinking["spec"]["resources"] = {"requests": {"cpu": "1"}}
    shrinking["status"]["resources"] = {"requests": {"cpu": "3"}}
    assert build.cluster(k.node("a"), shrinking, version=version).requested("cpu")[0] == held


@pytest.mark.parametrize(("version", "held"), [("v1.36.2", 4000), ("v1.37.0", 3000)])
def test_containers_that_swap_sizes_hold_only_the_larger_total_from_1_37(version, held):
    pod = running(k.pod("old", containers=[k.container("a", cpu="1"), k.container("b", cpu="2")]), "a")
    statuses = [{"name": name, "resources": {"requests": {"cpu": cpu}}} for name, cpu in ("a2", "b1")]
    pod["status"]["containerStatuses"] = statuses
    assert build.cluster(k.node("a"), pod, version=version).requested("cpu")[0] == held


@pytest.mark.parametrize(("version", "fits"), [("v1.35.0", [True, True]), ("v1.36.2", [True, False])])
def test_a_new_kubelet_feature_needs_a_node_that_declares_it_from_1_36(version, fits):
    new = k.node("a")
    new["status"]["declaredFeatures"] = ["RestartAllContainersOnContainerExits"]
    pod = k.pod("web", containers=[k.container(restartPolicyRules=[{"action": "RestartAllContainers"}])])
    assert verdict(new, k.node("b"), pod, version=version).feasible.tolist() == fits


@pytest.mark.parametrize(("opted_in", "fits"), [(False, [True, True]), (True, [True, False])])
def test_a_csi_driver_can_keep_pods_off_the_nodes_that_lack_it(opted_in, fits):
    spec = {"preventPodSchedulingIfMissing": opted_in}
    driver = k.resource("storage.k8s.io/v1", "CSIDriver", k.DRIVER, spec=spec)
    storage = [driver, k.csi_node("a"), k.storage_class(), k.claim("data")]
    found = verdict(k.node("a"), k.node("b"), storage, k.pod("db", claims=["data"]), version="v1.37.0")
    assert found.feasible.tolist() == fits


@pytest.mark.parametrize(
    ("priority", "ending"),
    [
        (0, "0/1 nodes are available: 1 No preemption victims found for incoming pod."),
        (9, "found a potential placement for pod on node a, preempting 1 victims"),
    ],
)
def test_1_37_reports_preemption_and_is_silent_about_deallocation(priority, ending):
    full = [k.node("a"), running(k.pod("big", cpu="3"), "a")]
    found = verdict(full, k.pod("web", cpu="3", priority=priority), version="v1.37.0")
    assert found.message == f"0/1 nodes are available: 1 Insufficient cpu. preemption: {ending}"
