"""Causes that a list without some kind, or an earlier blocker, could hide."""

import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.causes.checks import Result
from tests.causes.test_partial import PARTIAL_PODS, event, refused, result
from tests.lab import objects as k
from vacancy.causes.unplaced import ALL_SHAPES
from vacancy.cluster.snapshot import Coverage

LIMIT = {"limits": {"cpu": "2"}}
ADMITTED = LIMIT | {"requests": {"cpu": "2"}}
UNBOUND = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."


def crowded():
    return [k.node("a"), build.running(k.pod("filler", cpu="3"), "a")]


def scaling_codes(*manifests, **options):
    found = Result(build.snapshot(*manifests, captured_at=m.NOW, **options))
    return {cause.code for cause in found.causes} - found.codes


@pytest.mark.parametrize(("image", "blamed"), [(k.IMAGE, True), ("example.com/app:0", False)])
def test_a_deployment_stands_in_for_the_replica_set_of_its_own_revision(image, blamed):
    deployment, _, pod = build.deployed(k.deployment("web", resources=LIMIT), None)
    pod["spec"] = pod["spec"] | {"containers": [k.container(image=image, resources=ADMITTED)]}
    assert ("limit-as-request" in result(crowded(), deployment, pod).codes) is blamed


@pytest.mark.parametrize(("limit", "doubted"), [("2", True), ("3", False)])
def test_a_bare_pod_cannot_show_who_wrote_its_request(limit, doubted):
    found = result(crowded(), k.pod("web", resources=ADMITTED | {"limits": {"cpu": limit}}))
    assert found.codes == {"insufficient-resource"}
    assert ("request-origin-unknown" in {gap.code for gap in found.gaps}) is doubted


def test_a_unit_slip_is_found_behind_a_selector_that_no_node_meets():
    pod = k.pod("web", cpu="500", nodeSelector={"disk": "ssd"})
    assert result(k.node("a"), pod).codes == {"node-selector", "request-typo"}


@pytest.mark.parametrize(("cpu", "slip"), [("100", True), ("96", False)])
def test_a_round_figure_just_over_a_large_node_is_a_slip(cpu, slip):
    assert ("request-typo" in result(k.node("a", cpu="64"), k.pod("web", cpu=cpu)).codes) is slip


def test_a_wide_list_without_any_class_implies_that_there_is_none():
    claim = k.claim("data", "fast")
    narrow = [k.node("a"), claim, refused(k.pod("db", claims=["data"]), UNBOUND)]
    wide = [*narrow, k.csi_node("a")]
    cause = result(wide).causes[0]
    assert (cause.code, cause.basis) == ("storage-class-missing", "inferred")
    assert result(narrow).codes == {"claim-unbound"}
    assert result(wide, m.bound_volume("other", m.A)).codes == {"claim-unbound"}
    assert result(wide, event(claim, "ExternalProvisioning", "Waiting")).codes == {"claim-unbound"}
    assert result(wide, recorded={"StorageClass": Coverage.FORBIDDEN}).codes == {"claim-unbound"}


def test_a_batch_of_bare_pods_that_fit_is_one_passing_problem():
    pods = [k.pod(f"job{index}", cpu=f"{index + 1}m") for index in range(ALL_SHAPES + 5)]
    found = result(k.node("a"), pods, recorded=PARTIAL_PODS)
    assert {(cause.code, cause.basis) for cause in found.causes} == {("fits-now", "inferred")}
    assert [problem.transient for problem in found.problems] == [True]


def test_a_node_class_without_any_pool_implies_that_there_is_none():
    cluster = [m.karpenter(), m.full_node("a", {}), m.waiting()]
    assert scaling_codes(*cluster) == set()
    assert scaling_codes(*cluster, m.node_class()) == {"autoscaler-no-matching-group"}
    assert scaling_codes(*cluster, m.node_class(), m.full_node("b", {m.POOL: "default"})) == set()


@pytest.mark.parametrize(("target", "code"), [(2, "autoscaler-cloud-failure"), (3, "autoscaler-scaling-up")])
def test_a_node_that_never_joined_is_not_on_its_way(target, code):
    status = m.status(m.group("web", target=target, lost=1, scale_up="InProgress"))
    nodes = m.full_node("a", {m.GROUP: "web"})
    assert scaling_codes(m.cluster_autoscaler(), status, nodes, m.waiting()) == {code}


@pytest.mark.parametrize(("age", "missing"), [(8, False), (60, True)])
def test_an_unseen_autoscaler_is_missed_only_after_a_long_silence(age, missing):
    status, nodes = m.status(m.group("web", maximum=1), age=age), m.full_node("a", {m.GROUP: "web"})
    codes = scaling_codes(m.system(), status, nodes, m.waiting())
    assert ("autoscaler-controller-missing" in codes) is missing


@pytest.mark.parametrize(("ready", "risks"), [("Unknown", {"node-unhealthy"}), ("True", set())])
def test_a_failed_node_that_blocks_nothing_is_a_risk(ready, risks):
    node = k.node("b")
    node["status"]["conditions"] = [{"type": "Ready", "status": ready}]
    found = result(crowded(), node)
    assert (found.codes, found.risk_codes) == (set(), risks)
