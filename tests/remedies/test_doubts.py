"""Nothing that is unknown is shown as proven or as rejected."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import build
from tests.build import deployed, running
from tests.lab import objects as k
from vacancy.cluster.snapshot import Coverage
from vacancy.review.analysis import analyse

BLOCKERS = {
    "room": {"cpu": "2"},
    "size": {"cpu": "5"},
    "typo": {"cpu": "500"},
    "selector": {"nodeSelector": {"disk": "ssd"}},
    "spread": {"topologySpreadConstraints": k.spread("web", "rack")},
    "affinity": {"affinity": k.near("absent")},
}
# Each hides something about where the pods would go, whatever is done.
UNKNOWNS = {
    "scheduler": {"schedulerName": "volcano"},
    "gate": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]},
    "device": {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]},
    "partial": {},
}
MANAGERS = {
    "helm": {"annotations": {"meta.helm.sh/release-name": "web"}},
    "argo": {"labels": {"argocd.argoproj.io/instance": "web"}},
    "flux": {"labels": {"kustomize.toolkit.fluxcd.io/name": "web"}},
    "operator": {
        "ownerReferences": [
            {"apiVersion": "example.com/v1", "kind": "Shop", "name": "web", "controller": True}
        ]
    },
    "webhook": {},
}
blockers = st.sets(st.sampled_from(sorted(BLOCKERS)), min_size=1, max_size=2)
kinds = st.sampled_from([k.deployment, k.stateful_set])


def report_of(web, **options):
    nodes = [k.node("a"), k.node("b", zone=k.ZONES[1], taints=[k.taint("dedicated", "batch")])]
    return analyse(build.snapshot(*nodes, running(k.pod("big", cpu="3"), "a"), web, **options)).report


def spec_of(names):
    return {field: value for name in sorted(names) for field, value in BLOCKERS[name].items()}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(blockers, kinds, st.integers(1, 3), st.sampled_from(sorted(UNKNOWNS)))
def test_what_is_not_modelled_leaves_nothing_proven_or_rejected(names, kind, replicas, unknown):
    web = deployed(kind("web", replicas, **spec_of(names), **UNKNOWNS[unknown]), *[None] * replicas)
    report = report_of(web, recorded={"Pod": Coverage.PARTIAL} if unknown == "partial" else {})
    # Taking the pods from the other scheduler is what removes that unknown.
    assert all("default-scheduler" in each.kind for each in report.remedies if each.proven)
    assert all(each.unsimulated for each in report.remedies if not each.proven)
    assert report.rejected_remedies == []


@settings(derandomize=True, max_examples=40, deadline=None)
@given(blockers, st.integers(1, 3), st.sampled_from(sorted(MANAGERS)))
def test_an_edit_that_something_would_undo_is_never_proven(names, replicas, manager):
    workload = k.deployment("web", replicas, **spec_of(names))
    workload["metadata"] |= MANAGERS[manager]
    web = deployed(workload, *[None] * replicas)
    for pod in web[2:] if manager == "webhook" else ():
        pod["spec"] = pod["spec"] | {
            "affinity": pod["spec"].get("affinity", {})
            | {"nodeAffinity": {k.REQUIRED: k.node_terms(k.ZONE, k.ZONES[0])}}
        }
    for remedy in report_of(web).remedies:
        assert not (remedy.proven and remedy.edits), remedy.summary
        assert remedy.proven or remedy.unsimulated


@pytest.mark.parametrize(
    ("taint", "node"),
    [
        (k.taint("os", "windows"), {}),
        (k.taint("legacy"), {"labels": {"kubernetes.io/os": "windows"}}),
        (k.taint("kubernetes.io/arch", "arm64"), {}),
        (k.taint("node.cilium.io/agent-not-ready", "true"), {}),
        (k.taint("startup-taint.cluster-autoscaler.kubernetes.io/warm"), {}),
        (k.taint("nvidia.com/gpu", "present"), {}),
        (k.taint("dedicated", "ml"), {"offers": {"nvidia.com/gpu": "4"}}),
    ],
)
def test_a_taint_for_a_platform_start_up_or_an_unused_device_is_never_tolerated(taint, node):
    assert "tolerate" not in kinds_with(k.node("b", taints=[taint], **node))


def test_a_pod_may_tolerate_the_taint_of_a_device_or_system_that_it_asks_for():
    gpu = k.node("b", taints=[k.taint("nvidia.com/gpu")], offers={"nvidia.com/gpu": "4"})
    assert "tolerate" in kinds_with(gpu, resources={"limits": {"nvidia.com/gpu": "1"}})
    windows = {"kubernetes.io/os": "windows"}
    assert "tolerate" in kinds_with(
        k.node("b", taints=[k.taint("os", "windows")], labels=windows), nodeSelector=windows
    )


def kinds_with(node, **spec):
    full = [k.node("a", labels={"kubernetes.io/os": "linux"}), running(k.pod("big", cpu="4"), "a")]
    report = analyse(build.snapshot(*full, node, deployed(k.deployment("web", **spec), None))).report
    return [remedy.kind for remedy in report.remedies]


def test_another_problems_unknown_does_not_spoil_a_proof():
    other = k.pod("other", cpu="1", claims=["uncollected"], nodeSelector={"rack": "none"})
    report = report_of([other, *deployed(k.deployment("web", cpu="500"), None)])
    assert next(each for each in report.remedies if each.kind == "correct-request").proven


def mutating(**hook):
    rules = [{"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]}]
    hooks = [{"name": "place.example.com", "rules": rules, **hook}]
    return k.resource(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "place", webhooks=hooks
    )


@pytest.mark.parametrize(
    ("webhooks", "proven"),
    [([mutating()], False), ([], False), ([mutating(objectSelector=k.selecting("other"))], True)],
    ids=["covered", "not collected", "not covered"],
)
def test_replacing_a_bare_pod_is_proven_only_if_no_webhook_could_change_it_again(webhooks, proven):
    report = report_of([k.pod("web", nodeSelector={"disk": "ssd"}), *webhooks])
    assert [each.proven for each in report.remedies if each.kind == "widen-selector"] == [proven]
