import pytest

from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import ISSUER, ROLE, codes, karpenter, pool, trust_policy
from tests.lab import objects as k
from vacancy.autoscaler.controller import trust
from vacancy.cluster.snapshot import Coverage

MISSING, CRASHING = "autoscaler-controller-missing", "autoscaler-crashing"
NO_CRD, DENIED, DRIFT = "autoscaler-crd-missing", "autoscaler-identity-denied", "autoscaler-image-drift"
SUBJECT = "system:serviceaccount:kube-system:karpenter"
NO_KIND = m.logged("crd-missing", 'no matches for kind "NodeClaim" in version "karpenter.sh/v1"')
REFUSED = m.logged("identity-denied", "Not authorized to perform sts:AssumeRoleWithWebIdentity")


def only(*manifests):
    (controller,) = m.examined(*manifests).controllers
    return controller


def reasons(*manifests):
    return codes_beneath(only(*manifests).findings[0])


def codes_beneath(finding):
    return [deeper.code for deeper in finding.deeper]


def lease(age):
    spec = {"holderIdentity": "karpenter-1", "renewTime": m.before(age)}
    return k.resource(
        "coordination.k8s.io/v1", "Lease", "karpenter-leader-election", "kube-system", spec=spec
    )


def test_none_is_claimed_only_if_workloads_were_listed():
    assert m.examined(m.system()).absent.code == "autoscaler-none"
    partial = m.examined(k.node("a"), m.waiting())
    assert (partial.absent, [gap.code for gap in partial.gaps]) == (None, ["autoscaler-unseen"])


def test_none_is_not_claimed_where_the_provider_would_hide_it():
    found = m.examined(m.system(), k.node("a", labels={"cloud.google.com/gke-nodepool": "main"}))
    assert (found.absent, [gap.code for gap in found.gaps]) == (None, ["autoscaler-status-unseen"])


@pytest.mark.parametrize(
    "image",
    [
        "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.9.0",
        "quay.io/openshift/origin-cluster-autoscaler-operator:4.16",
        "registry.k8s.io/ingress-nginx/controller:v1.11.2",
        "example.com/karpenter-exporter:1",
    ],
)
def test_lookalikes_and_leftover_definitions_are_not_autoscalers(image):
    assert m.examined(m.system(), m.controller("other", image), m.definitions()).absent


def test_a_mirrored_image_in_any_namespace_is_found():
    env = [{"name": "KARPENTER_SERVICE", "value": "x"}]
    assert (
        only(m.system(), m.controller("nodes", "corp.example/infra/k:7", namespace="ops", env=env)).state
        == "running"
    )


def test_configuration_without_a_controller():
    account = k.resource("v1", "ServiceAccount", "karpenter", "kube-system")
    found = only(m.system(), pool(), account, lease(age=600))
    assert (codes(found), found.leftovers) == ([MISSING], ["ServiceAccount/kube-system/karpenter"])


@pytest.mark.parametrize(
    ("manifests", "state"),
    [
        ([*m.system(), pool(), lease(age=0)], "running"),
        ([*m.system(), pool(kind="NodeClass")], "managed"),
        ([*m.system(), pool(kind="AKSNodeClass")], "managed"),
        ([k.node("a"), pool(), *m.waiting()], "unknown"),
        ([*m.system(), k.node("a", labels={"kubernetes.azure.com/cluster": "c"}), m.status()], "managed"),
        (
            [*m.system(), k.node("a", labels={"kubernetes.azure.com/cluster": "c"}), m.status(age=600)],
            "unknown",
        ),
    ],
)
def test_an_unseen_pod_is_not_always_a_missing_one(manifests, state):
    assert (only(manifests).state, codes(only(manifests))) == (state, [])


def test_a_status_that_nobody_writes_any_more():
    assert codes(only(m.system(), m.status(age=600))) == [MISSING]


@pytest.mark.parametrize(
    ("given", "state"), [("zero", "scaled-to-zero"), ("pending", "pending"), ("crashing", "crashing")]
)
def test_a_controller_that_does_not_run(given, state):
    found = only(karpenter(given), pool())
    assert (found.state, codes(found)) == (state, [CRASHING])


def test_a_pending_spare_replica_is_no_outage():
    *others, deployment, replica_set, pod = karpenter("pending")
    assert only(others, deployment | {"status": {"readyReplicas": 1}}, replica_set, pod).state == "running"
    (alone,) = m.examined(pod, recorded={"Pod": Coverage.PARTIAL}).controllers
    assert (alone.state, codes(alone)) == ("unknown", [])


def test_a_controller_that_is_down_is_why_a_fitting_pool_adds_nothing():
    found = m.prospect(karpenter("crashing"), pool(), m.waiting())
    assert (codes(found), found.options[0].outcome) == ([CRASHING], "would-scale")


def test_switching_off_the_old_autoscaler_is_no_fault():
    old = m.controller("cluster-autoscaler", "registry.k8s.io/autoscaling/cluster-autoscaler:v1.32.1", "zero")
    found = m.examined(karpenter(), old, pool(limits={"cpu": "0"}), m.waiting())
    assert [codes(each) for each in (*found.controllers, *found.prospects)] == [
        [],
        [],
        ["autoscaler-at-limit"],
    ]


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        (m.definitions("nodepools.karpenter.sh", "ec2nodeclasses.karpenter.k8s.aws"), [NO_CRD]),
        (m.definitions(version="v1beta1"), [NO_CRD]),
        ([NO_KIND], [NO_CRD]),
        (m.definitions("certificates.cert-manager.io"), []),
        ([NO_KIND, *m.definitions()], []),
        (m.definitions(), []),
        ([], []),
    ],
)
def test_missing_definitions(manifests, expected):
    assert reasons(karpenter("crashing"), pool(), manifests) == expected


def test_an_old_image_explains_why_its_api_is_not_served():
    (outage,) = only(karpenter("crashing", tag="0.37.0"), pool(), m.definitions()).findings
    assert (codes_beneath(outage), codes_beneath(outage.deeper[0])) == ([NO_CRD], [DRIFT])


@pytest.mark.parametrize(
    ("tag", "chart", "expected"),
    [
        ("1.6.3@sha256:abc", "karpenter-1.8.1", [DRIFT]),
        ("v0.33.1", "karpenter-v0.33.1", []),
        ("1.8.1-eksbuild.2", "karpenter-1.8.1", []),
        ("latest", "karpenter-1.8.1", []),
        ("1.6.3", "platform-4.0.0", []),
        ("1.6.3", "karpenter-crd-1.8.1", []),
    ],
)
def test_image_drift(tag, chart, expected):
    assert codes(only(karpenter(tag=tag, chart=chart))) == expected


def test_cluster_autoscaler_is_compared_with_kubernetes_instead():
    old = only(m.cluster_autoscaler(version="v1.30.3"))
    assert codes(old) == [] and old.summary.endswith("built for Kubernetes 1.30, and the cluster runs 1.34.")
    assert only(m.cluster_autoscaler(version="v1.34.0")).summary == "Cluster Autoscaler is running."


def test_a_trust_policy_for_another_namespace():
    wrong = m.role(trust_policy("system:serviceaccount:karpenter:karpenter"))
    (denied,) = only(karpenter("crashing", AWS_ROLE_ARN=ROLE), wrong).findings[0].deeper
    assert denied.code == DENIED and denied.summary.endswith("namespace: karpenter instead of kube-system.")
    assert denied.evidence[0].value == "system:serviceaccount:karpenter:karpenter"


def test_another_roles_policy_is_irrelevant():
    other = m.role(trust_policy("nobody"), arn=f"{ROLE}Node")
    assert reasons(karpenter("crashing", AWS_ROLE_ARN=ROLE), other) == []


def test_a_logged_refusal_counts_only_while_the_controller_is_down():
    assert reasons(karpenter("crashing", AWS_ROLE_ARN=ROLE), REFUSED) == [DENIED]
    assert codes(only(karpenter(AWS_ROLE_ARN=ROLE), REFUSED)) == []


def test_pod_identity_needs_its_own_principal():
    controller = karpenter("crashing", AWS_CONTAINER_CREDENTIALS_FULL_URI="http://agent.invalid")
    right = trust_policy(
        Action=["sts:AssumeRole", "sts:TagSession"], Principal={"Service": trust.POD_IDENTITY}
    )
    assert reasons(controller, m.role(trust_policy())) == [DENIED]
    assert reasons(controller, m.role(right)) == []


def test_a_policy_that_cannot_be_judged_is_a_gap():
    odd = m.role(trust_policy(operator="ArnLike"))
    found = m.examined(karpenter(AWS_ROLE_ARN=ROLE), odd)
    assert codes(found.controllers[0]) == [] and "trust-policy-undecided" in [gap.code for gap in found.gaps]


@pytest.mark.parametrize(
    ("policy", "admitted"),
    [
        (trust_policy(), True),
        (trust_policy(["other", SUBJECT]), True),
        (trust_policy("system:serviceaccount:*:karpenter", "StringLike"), True),
        (trust_policy("system:serviceaccount:*:karpenter"), False),
        (trust_policy(SUBJECT.upper()), False),
        (trust_policy(SUBJECT, "StringNotEquals"), False),
        (trust_policy(SUBJECT, "ForAnyValue:StringEquals"), True),
        (trust_policy(Condition={}), True),
        (trust_policy(Condition={"StringEquals": {f"{ISSUER}:aud": "other"}}), False),
        (trust_policy(Condition={"StringEquals": {f"{ISSUER}X:sub": SUBJECT}}), False),
        (trust_policy(Action="sts:AssumeRole"), False),
        (trust_policy(Action="sts:*"), True),
        ({"Statement": trust_policy()["Statement"][0]}, True),
        ({"Statement": trust_policy("other")["Statement"] + trust_policy()["Statement"]}, True),
        ({"Statement": trust_policy()["Statement"] + trust_policy(Effect="Deny")["Statement"]}, False),
    ],
)
def test_trust_policies(policy, admitted):
    assert (trust.refuses_account(policy, SUBJECT) is None) is admitted
