"""Advice must fit the provider in use, and say no more of an empty group than the snapshot shows."""

import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, POOL, TYPE, A, B, codes, group, pool, prospect, status, waiting
from tests.lab import objects as k
from vacancy.review.analysis import analyse

GKE_GROUP = "https://www.googleapis.com/compute/v1/projects/p/zones/{}/instanceGroups/{}-1a2b-grp"
AKS_GROUP, AGENT_POOL = "aks-{}-12345678-vmss", "kubernetes.azure.com/agentpool"
TAG = "k8s.io/cluster-autoscaler/node-template/"


def remedies(*manifests):
    return analyse(build.snapshot(*manifests, captured_at=m.NOW)).report.remedies


def remedy(kind, *manifests):
    return next(each for each in remedies(*manifests) if each.kind == kind)


def gke(stem="gke-c-web", **sizes):
    node = m.full_node(f"{stem}-1a2b-x9z1", {"cloud.google.com/gke-nodepool": "web"})
    return [*m.system(), *node, status(group("", id=GKE_GROUP.format(A, stem), **sizes))]


def aks(**sizes):
    labels = {AGENT_POOL: "web", "kubernetes.azure.com/cluster": "c", TYPE: "Standard_D4"}
    node = m.full_node("a", labels, zone="0")
    return [*m.system(), *node, status(group("", id=AKS_GROUP.format("web"), minimum=1, **sizes))]


def machines(annotation, group_id):
    node, filler = m.full_node("a", {})
    node = m.with_meta(node, annotations={annotation: "web-x7k2p"})
    return [*m.system(), node, filler, status(group("", id=group_id, maximum=1))]


@pytest.mark.parametrize(
    ("cluster", "start", "end"),
    [
        (gke(maximum=1), "gcloud container node-pools update web ", "--enable-autoscaling --max-nodes {}"),
        (
            aks(maximum=1),
            "az aks nodepool update ",
            "--update-cluster-autoscaler --min-count 1 --max-count {}",
        ),
        (
            machines("machine.openshift.io/machine", "MachineSet/openshift-machine-api/web"),
            'kubectl --context "${VACANCY_CONTEXT:?}" -n openshift-machine-api patch machineautoscalers.',
            """'{"spec":{"maxReplicas":{}}}'""",
        ),
        (
            machines("cluster.x-k8s.io/machine", "MachineDeployment/fleet/web"),
            'kubectl --context "${MANAGEMENT_CONTEXT:?}" -n fleet annotate --overwrite machinedeployment.',
            "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size={}",
        ),
    ],
    ids=["GKE", "AKS", "OpenShift", "Cluster API"],
)
def test_a_maximum_is_raised_and_put_back_where_its_provider_keeps_it(cluster, start, end):
    found = remedy("raise-maximum", cluster, waiting())
    for (command,), size in ((found.commands, "2"), (found.undo, "1")):
        assert command.startswith(start) and command.endswith(end.replace("{}", size, 1))


@pytest.mark.parametrize("cluster", [gke(), aks()], ids=["GKE", "AKS"])
def test_a_hosted_autoscaler_that_is_free_to_grow_is_left_to_do_so(cluster):
    found = remedy("add-nodes", cluster, waiting())
    assert found.summary.startswith("Let Cluster Autoscaler add 1 ") and "its log" not in found.warning


def test_openshifts_total_is_raised_in_its_cluster_autoscaler():
    own = k.container("cluster-autoscaler", image="quay.io/ocp/art@sha256:1a", args=["--max-nodes-total=2"])
    deployment = k.deployment("cluster-autoscaler-default", 1, "openshift-machine-api", containers=[own])
    deployment["spec"]["template"]["metadata"]["labels"]["k8s-app"] = "cluster-autoscaler"
    cluster = [*m.system(), *m.full_node("a", {GROUP: "web"}), *build.deployed(deployment, "system")]
    found = remedy("raise-limit", cluster, status(group("web")), waiting())
    patch = """/default --type=merge -p '{"spec":{"resourceLimits":{"maxNodesTotal":3}}}'"""
    assert found.commands[0].endswith(patch) and found.undo[0].endswith(patch.replace("3", "2"))


def test_a_node_outside_any_zone_is_said_to_be_in_none():
    assert remedy("raise-maximum", aks(maximum=1), waiting()).summary.endswith("add 1 Standard_D4 node.")


@pytest.mark.parametrize(("labels", "held"), [({AGENT_POOL: "web"}, False), ({GROUP: "web"}, True)])
def test_aks_keeps_no_node_for_local_storage(labels, held):
    app = build.deployed(k.deployment("app", volumes=[{"name": "tmp", "emptyDir": {}}]), "a")
    found = m.examined(k.node("a", labels=labels), k.node("b"), app, status(group("web")))
    holds = next(each.holds for each in found.kept if each.node == "a")
    assert [hold.code for hold in holds] == ["local-storage"] * held


@pytest.mark.parametrize("stem", ["gke-c-nap-e2-standard-4", "gk3-c-pool-2"])
def test_gke_may_create_the_pool_that_a_pod_needs(stem):
    found = prospect(gke(stem), waiting(cpu="8"))
    assert (found.outcome, codes(found)) == ("unknown", [])
    assert found.summary.startswith("GKE creates node pools")
    assert "another node pool" in prospect(gke(stem, maximum=1), waiting()).findings[0].assumption
    assert prospect(gke(), waiting(cpu="8")).outcome == "no-fit"


def test_autopilot_scales_even_if_its_status_is_not_in_view_and_allows_no_resize():
    cluster = [*gke("gk3-c-pool-2")[:-1], *waiting(cpu="8")]
    assert [each.state for each in m.examined(cluster).controllers] == ["managed"]
    assert prospect(cluster).summary.startswith("GKE creates node pools")
    assert not [line for each in remedies(cluster) for line in each.commands if "gcloud" in line]


def azure_pool(**limits):
    node = m.full_node("a", {POOL: "default", TYPE: "Standard_D4"}, zone="0")
    return [*m.system(), pool(kind="AKSNodeClass", limits=limits), *node]


@pytest.mark.parametrize(
    ("limit", "cpu", "outcome"), [("4", "1", "at-limit"), ("6", "1", "unknown"), ("6", "3", "at-limit")]
)
def test_an_azure_limit_may_leave_room_for_a_type_that_is_not_in_use(limit, cpu, outcome):
    assert prospect(azure_pool(cpu=limit), waiting(cpu=cpu)).outcome == outcome


def test_an_exhausted_azure_pool_is_the_cause_although_its_larger_types_are_unknown():
    (finding,) = prospect(azure_pool(cpu="4"), waiting(cpu="8")).findings
    assert finding.code == "autoscaler-at-limit" and "would take the pod" in finding.assumption


def test_azures_karpenter_that_left_its_release_behind_is_reinstalled_from_azures_chart():
    notes = {"meta.helm.sh/release-name": "karpenter", "meta.helm.sh/release-namespace": "kube-system"}
    account = k.resource("v1", "ServiceAccount", "karpenter", "kube-system")
    account = m.with_meta(account, labels={"helm.sh/chart": "karpenter-1.8.1"}, annotations=notes)
    assert [each.state for each in m.examined(azure_pool()).controllers] == ["managed"]
    (controller,) = m.examined(azure_pool(), account).controllers
    assert controller.state == "missing"
    assert (
        " oci://mcr.microsoft.com/aks/karpenter/karpenter --version 1.8.1 "
        in controller.repairs[0].commands[0]
    )


def empty(group_id, *manifests, version="v1.34.0"):
    cluster = [*m.cluster_autoscaler(version=version), status(group("", nodes=0, id=group_id))]
    return prospect(cluster, *manifests).options[0]


@pytest.mark.parametrize(
    ("group_id", "key"), [(m.group_id("gpu"), GROUP), (AKS_GROUP.format("gpu"), AGENT_POOL)]
)
def test_an_empty_group_refuses_a_pod_that_names_another(group_id, key):
    assert empty(group_id, waiting(nodeSelector={key: "web"})).outcome == "no-fit"
    row = empty(group_id, waiting(nodeSelector={key: "gpu"}))
    assert row.outcome == "unknown" and "must include" not in row.note


def test_an_empty_gke_pool_refuses_a_volume_in_another_zone():
    pod = [*m.bound_volume("data", B), *waiting(claims=["data"])]
    assert [empty(GKE_GROUP.format(zone, "gke-c-web"), pod).outcome for zone in (A, B)] == [
        "no-fit",
        "unknown",
    ]


@pytest.mark.parametrize(
    ("group_id", "tags"),
    [
        (
            m.group_id("gpu"),
            f"{TAG}label/a.io/my_team=x and {TAG}resources/ephemeral-storage=$NODE_EPHEMERAL_STORAGE.",
        ),
        ("gpu-vmss", "k8s.io_cluster-autoscaler_node-template_label_a.io_my~2team=x."),
        ("MachineDeployment/fleet/gpu", f"kubernetes.io/labels={k.ZONE}={A},a.io/my_team=x and capacity."),
    ],
)
def test_each_cloud_has_its_own_tags(group_id, tags):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [m.rule("a.io/my_team", "x")]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    disk = [k.container(resources={"requests": {"ephemeral-storage": "1Gi"}})]
    assert tags in empty(group_id, waiting(nodeSelector={k.ZONE: A}, affinity=affinity, containers=disk)).note


@pytest.mark.parametrize(("version", "needed"), [("v1.28.0", True), ("v1.29.0", False)])
def test_the_disk_drivers_zone_needs_a_tag_until_1_29(version, needed):
    pod = waiting(nodeSelector={"topology.ebs.csi.aws.com/zone": A})
    assert ("must include" in empty(m.group_id("gpu"), pod, version=version).note) == needed


def test_tagging_is_advised_once_the_autoscaler_has_refused_and_is_never_proven():
    cluster = [*m.cluster_autoscaler(), status(group("gpu", nodes=0)), *waiting(nodeSelector={"team": "ml"})]
    assert "describe-empty-group" not in [each.kind for each in remedies(cluster)]
    said = "pod didn't trigger scale-up: 1 node(s) didn't match Pod's node affinity/selector"
    found = remedy("describe-empty-group", cluster, m.event("NotTriggerScaleUp", said))
    assert not found.proven
    assert found.commands == [
        f"aws autoscaling create-or-update-tags --tags ResourceId={m.group_id('gpu')},"
        f"ResourceType=auto-scaling-group,PropagateAtLaunch=false,Key={TAG}label/team,Value=ml"
    ]


def test_no_request_is_cut_first_while_the_autoscalers_answer_is_unknown():
    kinds = [each.kind for each in remedies(gke("gke-c-nap-e2-standard-4"), waiting(cpu="6"))]
    assert kinds[0] == "check-autoscaler"
    assert "check-autoscaler" not in [each.kind for each in remedies(gke(), waiting(cpu="6"))]
