"""Rules of Karpenter's that the recorded clusters do not reach: other releases, clouds and images."""

import pytest

from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import POOL, TYPE, A, B, C, codes, pool, prospect, rule, waiting
from tests.lab import objects as k
from vacancy.cluster.quantity import amounts

AWS, MEBIBYTE, GIBIBYTE = "karpenter.k8s.aws/instance-", 2**20, 2**30
LARGE = pool("default", rule(TYPE, "m5.large"))


def release(tag):
    return m.karpenter(tag=tag, chart=f"karpenter-{tag}")


def allocatable(*manifests, **spec):
    (template,) = m.examined(m.karpenter(), m.node_class(**spec), LARGE, waiting(), *manifests).templates
    return amounts(template.node.status.allocatable)


@pytest.mark.parametrize(("family", "mebibytes", "pods"), [("AL2023", 6903, 20), ("Bottlerocket", 6012, 110)])
def test_only_some_images_reserve_memory_by_max_pods(family, mebibytes, pods):
    sizes = allocatable(amiFamily=family, kubelet={"maxPods": 110, "podsPerCore": 10})
    assert (sizes["memory"] // MEBIBYTE, sizes["pods"]) == (mebibytes, pods)


@pytest.mark.parametrize(("family", "gibibytes"), [("AL2023", 44), ("Bottlerocket", 89), ("Custom", 269)])
def test_the_pods_disk_is_found_by_its_device_name(family, gibibytes):
    disks = {"/dev/xvdb": "100Gi", "/dev/xvda": "50Gi", "/dev/xvdc": "300Gi"}
    devices = [{"deviceName": name, "ebs": {"volumeSize": size}} for name, size in disks.items()]
    assert (
        allocatable(amiFamily=family, blockDeviceMappings=devices)["ephemeral-storage"]
        == gibibytes * GIBIBYTE
    )


def test_only_memory_is_learnt_from_a_live_node():
    node, filler = m.full_node("a", {POOL: "default", TYPE: "m5.large"}, cpu="1")
    node["status"]["capacity"] = {"cpu": "1", "memory": "7800Mi"}
    node["status"]["allocatable"]["hugepages-2Mi"] = "1Gi"
    sizes = allocatable(node, filler)
    assert (sizes["cpu"], sizes["memory"] // MEBIBYTE, "hugepages-2Mi" in sizes) == (1930, 7800 - 674, False)


@pytest.mark.parametrize(("tag", "outcome"), [("1.13.0", "no-fit"), ("1.14.0", "would-scale")])
def test_room_is_kept_for_a_daemon_set_that_the_type_would_not_run_until_1_14(tag, outcome):
    agent = k.daemon_set("gpu-agent", cpu="500m", nodeSelector={AWS + "gpu-manufacturer": "nvidia"})
    assert prospect(release(tag), m.node_class(), LARGE, agent, waiting(cpu="1800m")).outcome == outcome


@pytest.mark.parametrize(("tag", "outcome"), [("1.12.0", "no-fit"), ("1.13.0", "would-scale")])
def test_a_volumes_later_terms_count_from_1_13(tag, outcome):
    volume, claim = m.bound_volume("data", C)
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"].append(
        {"matchExpressions": [rule(k.ZONE, A)]}
    )
    own = pool("default", rule(k.ZONE, A))
    assert (
        prospect(release(tag), m.node_class(), own, volume, claim, waiting(claims=["data"])).outcome
        == outcome
    )


def test_an_earlier_term_is_never_tried_without_the_pods_preference():
    terms = [{"matchExpressions": [each]} for each in (rule(k.ZONE, A), rule("team", "ml"))]
    preferred = [{"weight": 1, "preference": {"matchExpressions": [rule("disk", "ssd")]}}]
    for order, outcome in ((terms, "no-fit"), (terms[::-1], "would-scale")):
        affinity = {
            k.REQUIRED: {"nodeSelectorTerms": order},
            k.REQUIRED.replace("required", "preferred"): preferred,
        }
        pod = waiting(affinity={"nodeAffinity": affinity})
        assert prospect(m.karpenter(), m.node_class(), LARGE, pod).outcome == outcome
        heedless = m.karpenter(PREFERENCE_POLICY="Ignore")
        assert prospect(heedless, m.node_class(), LARGE, pod).outcome == "would-scale"


def test_a_label_that_no_table_holds_is_unknown_unless_something_else_is_certain():
    reserved = {"karpenter.k8s.aws/capacity-reservation-id": "cr-1"}
    for selector, outcome in ((reserved, "unknown"), (reserved | {"team": "ml"}, "no-fit")):
        assert (
            prospect(m.karpenter(), m.node_class(), LARGE, waiting(nodeSelector=selector)).outcome == outcome
        )


def test_a_missing_subnet_is_named():
    found = prospect(
        m.karpenter(), m.node_class(A, B), pool(), m.bound_volume("data", C), waiting(claims=["data"])
    )
    assert found.summary.startswith(f"EC2NodeClass default has no subnet in {C}")


@pytest.mark.parametrize(
    ("detail", "expected"),
    [
        ("has the required offering", ["autoscaler-cloud-failure"]),
        ("met the scheduling requirements or had a required offering", []),
        ("which had enough resources and the required offering met the scheduling requirements", []),
    ],
)
def test_only_some_mentions_of_an_offering_mean_no_capacity(detail, expected):
    said = m.event(
        "FailedScheduling", f"Failed to schedule pod, no instance type {detail}", source="karpenter"
    )
    assert codes(prospect(m.karpenter(), m.node_class(), pool(), said, waiting())) == expected


@pytest.mark.parametrize(("launches", "outcome"), [(1, "would-scale"), (2, "failing")])
def test_launching_the_same_small_node_again_is_a_failure(launches, outcome):
    def launched(name):
        claim = m.node_claim(m.condition("Ready"), name=f"default-{name}")
        claim["spec"] = {"resources": {"requests": {"memory": "14656Mi"}}}
        claim["status"] |= {"nodeName": name, "allocatable": {"memory": "14700Mi"}}
        return [claim, k.node(name, memory="14600Mi", labels={POOL: "default", TYPE: "m5.xlarge"})]

    nodes = [each for name in "ab"[:launches] for each in launched(name)]
    assert (
        prospect(m.karpenter(), m.node_class(), pool(), nodes, waiting(memory="14656Mi")).outcome == outcome
    )


def azure(*pods):
    labels = {POOL: "default", TYPE: "Standard_D4", "kubernetes.azure.com/mode": "user"}
    return prospect(m.system(), pool(kind="AKSNodeClass"), m.full_node("a", labels, zone="0"), *pods)


def test_azures_own_labels_need_no_mention_in_the_pool():
    assert azure(waiting(nodeSelector={"kubernetes.azure.com/mode": "user"})).outcome == "would-scale"
    assert azure(waiting(nodeSelector={"kubernetes.azure.com/os-sku": "AzureLinux"})).outcome == "unknown"


def test_an_azure_disk_outside_any_zone_suits_a_node_outside_any():
    volume, claim = m.bound_volume("data", A)
    term = {"matchExpressions": [rule("topology.disk.csi.azure.com/zone", "")]}
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] = [term]
    (row,) = azure(volume, claim, waiting(claims=["data"])).options
    assert (row.outcome, row.node) == ("would-scale", "Standard_D4")


def test_why_karpenter_recorded_that_a_node_stays_is_a_hold():
    said = m.event("Unconsolidatable", "SpotToSpotConsolidation requires 15", "a", "Node", "karpenter")
    found = m.examined(m.karpenter(), pool(), k.node("a", labels={POOL: "default"}), said)
    (hold,) = next(each for each in found.kept if each.node == "a").holds
    assert "requires 15" in hold.summary


def test_azures_karpenter_is_mended_from_azures_chart():
    image = "mcr.microsoft.com/aks/karpenter/controller:1.6.3"
    drifted = m.controller("karpenter", image, labels={"helm.sh/chart": "karpenter-1.8.1"})
    (repair,) = m.examined(m.system(), drifted, pool(kind="AKSNodeClass")).controllers[0].repairs
    assert " oci://mcr.microsoft.com/aks/karpenter/karpenter " in repair.commands[0]
