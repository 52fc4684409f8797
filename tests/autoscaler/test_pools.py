import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import POOL, TYPE, A, B, C, codes, condition, pool, prospect, rule, waiting
from tests.lab import objects as k

LIMIT, FAILURE = "autoscaler-at-limit", "autoscaler-cloud-failure"
NO_GROUP, COMING = "autoscaler-no-matching-group", "autoscaler-scaling-up"
AWS = "karpenter.k8s.aws/instance-"
LAUNCHED, JOINING = condition("Launched"), condition("Registered", "Unknown", "NodeNotFound")


def base(*zones, **spec):
    return [*m.karpenter(), m.node_class(*zones, **spec)]


def requiring(*terms):
    selector = {"nodeSelectorTerms": [{"matchExpressions": [term]} for term in terms]}
    return {"affinity": {"nodeAffinity": {k.REQUIRED: selector}}}


def test_the_smallest_type_with_room_for_the_daemon_sets_is_chosen():
    families, pod = rule(AWS + "family", "m5"), waiting(cpu="1900m")
    assert prospect(base(), pool("default", families), pod).options[0].node == f"m5.large in {A}"
    agent = k.daemon_set("agent", cpu="100m")
    assert prospect(base(), pool("default", families), pod, agent).options[0].node == f"m5.xlarge in {A}"


@pytest.mark.parametrize(
    ("limits", "used", "expected"),
    [
        ({"cpu": "100"}, {"cpu": "100"}, [LIMIT]),
        ({"cpu": "100"}, {"cpu": "94"}, [LIMIT]),  # a pod of 5 CPU needs a node of 8
        ({"cpu": "100"}, {"cpu": "92"}, []),
        ({"cpu": "0"}, {}, [LIMIT]),
        ({"memory": "100Gi"}, {"memory": "99Gi"}, [LIMIT]),
        ({"nodes": "2"}, {"nodes": "2"}, [LIMIT]),
        ({"nodes": "2"}, {"nodes": "1"}, []),
        ({"nvidia.com/gpu": "0"}, {}, []),
    ],
)
def test_a_limit_counts_the_whole_node(limits, used, expected):
    limited = pool("default", rule(AWS + "category", "c", "m"), limits=limits, used=used)
    assert codes(prospect(base(), limited, waiting(cpu="5"))) == expected


def test_a_limit_is_no_cause_if_no_type_would_fit_anyway():
    limited = pool("default", rule(AWS + "cpu", "2", "4"), limits={"cpu": "0"})
    found = prospect(base(), limited, waiting(cpu="5"))
    assert codes(found) == [NO_GROUP]
    assert [reason.code for reason in found.options[0].reasons] == [LIMIT, "pod-too-large"]


@pytest.mark.parametrize(
    ("own", "wanted", "fits"),
    [
        (None, rule("team", "ml"), False),
        (None, rule("team", "ml", operator="NotIn"), True),
        (None, rule("team", operator="DoesNotExist"), True),
        (None, rule("team", operator="Exists"), False),
        (rule("team", operator="Exists"), rule("team", "ml"), True),
        (rule("team", operator="Exists"), rule("team", operator="DoesNotExist"), False),
        (rule("team", "web", operator="NotIn"), rule("team", "web"), False),
        (rule("team", "web", "ml"), rule("team", "web", operator="NotIn"), True),
        (rule("tier", "3", operator="Gte"), rule("tier", "4", operator="Lt"), True),
        (rule("tier", "3", operator="Gt"), rule("tier", "4", operator="Lt"), False),
        (None, rule("kubernetes.io/arch", "arm64"), True),
        (rule("kubernetes.io/arch", "amd64"), rule("beta.kubernetes.io/arch", "arm64"), False),
        (rule("karpenter.sh/capacity-type", "spot"), rule("karpenter.sh/capacity-type", "on-demand"), False),
        (None, rule("karpenter.sh/capacity-type", "spot"), True),
        (rule(AWS + "generation", "5", operator="Gt"), rule(TYPE, "m5.large"), False),
        (None, rule(AWS + "local-nvme", "100", operator="Gt"), True),
        (None, rule(AWS + "network-bandwidth", "10000", operator="Gt"), True),
        (None, rule("kubernetes.io/os", "windows"), False),
        (None, rule(POOL, "other"), False),
        (None, rule(k.HOST, "system"), False),
        (None, rule("topology.ebs.csi.aws.com/zone", B), True),
    ],
)
def test_requirements(own, wanted, fits):
    found = prospect(base(), pool("default", *filter(None, [own])), waiting(**requiring(wanted)))
    assert found.options[0].fits is fits
    assert codes(found) == ([] if fits else [NO_GROUP])


def test_any_one_term_will_do():
    assert prospect(base(), pool(), waiting(**requiring(rule("team", "ml"), rule(k.ZONE, B)))).options[0].fits


def test_every_reason_is_listed():
    tainted = pool("default", rule(AWS + "cpu", "2"), taints=[k.taint("gpu")])
    pod = [*m.bound_volume("data", C), *waiting(cpu="8", claims=["data"], nodeSelector={"team": "ml"})]
    reasons = prospect(base(A, B), tainted, pod).options[0].reasons
    assert [each.code for each in reasons] == [
        "untolerated-taint",
        "node-selector",
        "volume-zone",
        "pod-too-large",
    ]


def test_subnets_bound_the_zones():
    pod = [*m.bound_volume("data", C), *waiting(claims=["data"])]
    assert codes(prospect(base(A, B), pool("default", rule(k.ZONE, A, B, C)), pod)) == [NO_GROUP]
    assert prospect(base(A, B, C), pool(), pod).options[0].node.endswith(C)


def test_a_zone_that_is_only_guessed_is_flagged():
    pod = [*m.bound_volume("data", C), *waiting(claims=["data"])]
    assert prospect(m.karpenter(), pool(), pod).options[0].note.endswith(f"has a subnet in {C}.")


def test_images_bound_the_architectures():
    node_class = m.node_class()
    node_class["status"]["amis"] = [{"requirements": [rule("kubernetes.io/arch", "amd64")]}]
    pod = waiting(nodeSelector={"kubernetes.io/arch": "arm64"})
    assert codes(prospect(m.karpenter(), node_class, pool(), pod)) == [NO_GROUP]


def test_a_spread_sends_the_node_to_the_emptiest_zone():
    spread = k.deployment("web", 3, cpu="1", topologySpreadConstraints=k.spread("web"))
    nodes = [*m.full_node("a", {}), *m.full_node("b", {}, zone=B)]
    assert prospect(base(), pool(), nodes, build.deployed(spread, "a", "b", None)).options[0].node.endswith(C)


def test_gpus_need_a_pool_that_allows_them():
    pod = waiting(resources={"limits": {"nvidia.com/gpu": "1"}})
    pools = [pool("cpu", rule(AWS + "category", "m")), pool("gpu", rule(AWS + "family", "g5"))]
    gpu, cpu = prospect(base(), pools, pod).options
    assert (gpu.node, cpu.reasons[0].code) == (f"g5.xlarge in {A}", "resource-not-offered")


def test_an_unknown_type_is_unknown_and_never_a_misfit():
    assert prospect(base(), pool("default", rule(TYPE, "m99.large")), waiting()).outcome == "unknown"


def test_outside_aws_only_the_types_in_use_are_known():
    azure = [
        *m.system(),
        pool(kind="AKSNodeClass"),
        *m.full_node("a", {POOL: "default", TYPE: "Standard_D4"}),
    ]
    assert prospect(azure, waiting()).outcome == "would-scale"
    assert prospect(azure, waiting(cpu="8")).outcome == "unknown"


def test_auto_mode_has_its_own_labels():
    auto = pool("default", rule("eks.amazonaws.com/instance-category", "c"), kind="NodeClass")
    selector = {"eks.amazonaws.com/instance-cpu": "8", "eks.amazonaws.com/compute-type": "auto"}
    assert prospect(m.system(), auto, waiting(nodeSelector=selector)).options[0].node == f"c6g.2xlarge in {A}"


def test_min_values():
    picky = pool("default", rule(AWS + "family", "m5", "c5", minValues=2))
    assert codes(prospect(base(), picky, waiting(nodeSelector={AWS + "category": "c"}))) == [NO_GROUP]
    assert codes(prospect(base(), picky, waiting())) == []


def test_a_pod_can_opt_out():
    assert (
        prospect(base(), pool(), waiting(**requiring(rule(POOL, operator="DoesNotExist")))).outcome
        == "not-considered"
    )


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (m.node_claim(condition("Launched", "Unknown", "AwaitingReconciliation")), [COMING]),
        (m.node_claim(LAUNCHED, JOINING, age=14), [COMING]),
        (m.node_claim(LAUNCHED, JOINING, age=16), [FAILURE]),
        (m.node_claim(condition("Launched", "Unknown", "VCPULimitExceeded")), [FAILURE]),
        (m.node_claim(LAUNCHED, condition("Registered", "False", "NodeNotFound")), [FAILURE]),
        (m.node_claim(condition("Ready"), age=600), []),
    ],
)
def test_claims(claim, expected):
    assert codes(prospect(base(), pool(), claim, waiting())) == expected


def test_without_claims_a_nomination_shows_the_node_on_its_way():
    nominated = m.event("Nominated", "Pod should schedule on: nodeclaim/default-x1y2z", source="karpenter")
    assert codes(prospect(base(), pool(), nominated, waiting())) == [COMING]
    gone = m.node_claim(condition("Ready"), age=600)
    assert codes(prospect(base(), pool(), nominated, gone, waiting())) == []


def test_no_pool_at_all_is_claimed_if_the_log_says_so():
    assert codes(prospect(m.karpenter(), waiting())) == []
    assert codes(prospect(m.karpenter(), m.logged("no-pools", "no nodepools found"), waiting())) == [NO_GROUP]


def test_a_claim_in_another_zone_is_not_for_this_pod():
    pod = waiting(nodeSelector={k.ZONE: B})
    assert prospect(base(), pool(), m.node_claim(LAUNCHED, JOINING), pod).outcome == "would-scale"


@pytest.mark.parametrize(("age", "expected"), [(2, [FAILURE]), (50, [])])
def test_a_lack_of_capacity_leaves_only_an_event(age, expected):
    text = "NodeClaim default-x1y2z event: creating instance, insufficient capacity"
    event = m.event("InsufficientCapacityError", text, "default-x1y2z", "NodeClaim", "karpenter", age)
    assert codes(prospect(base(), pool(), event, waiting())) == expected


def test_a_class_that_is_not_ready_names_its_fault():
    broken = [
        condition("Ready", "False", "UnhealthyDependents"),
        condition("SubnetsReady", "False", "SubnetsNotFound"),
    ]
    found = prospect(base(conditions=broken), pool(), waiting())
    assert codes(found) == [FAILURE] and "SubnetsNotFound" in found.summary


def test_a_class_is_missing_only_if_classes_were_listed():
    assert codes(prospect(base(name="other"), pool(), waiting())) == [NO_GROUP]
    unlisted = m.examined(m.karpenter(), pool(), waiting())
    assert unlisted.prospects[0].outcome == "would-scale"
    assert "ec2nodeclasses-unseen" in [gap.code for gap in unlisted.gaps]


def test_the_schedulers_event_is_not_mistaken_for_karpenters():
    text = 'Failed to schedule pod, all available instance types exceed limits for nodepool: "default"'
    limited = [*base(), pool(limits={"cpu": "0"}), *waiting()]
    assert prospect(limited, m.event("FailedScheduling", text, source="karpenter")).agrees
    assert (
        prospect(limited, m.event("FailedScheduling", "0/1 nodes", source="default-scheduler")).recorded == ""
    )


def test_older_apis_are_named_as_a_gap():
    beta = pool() | {"apiVersion": "karpenter.sh/v1beta1"}
    assert "karpenter-old-api" in [gap.code for gap in m.examined(base(), beta).gaps]
