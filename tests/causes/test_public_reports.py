"""Public reports of pods that should run and do not, each rebuilt as a small snapshot.

A case's docstring gives its source and its true cause, which is model-labelled. Its patterns must all match
the chain.
"""

import re
from datetime import UTC, datetime

import pytest

from tests import build
from tests.lab import objects as k
from vacancy.review.analysis import analyse

NOW, THEN, LATELY = datetime(2026, 3, 1, 12, tzinfo=UTC), "2026-03-01T11:00:00Z", "2026-03-01T11:58:00Z"
SANDBOX = "Failed to create pod sandbox: rpc error: code = Unknown desc = "
FORBIDDEN = 'Error creating: pods "app-" is forbidden: '
CASES = []


def case(*patterns):
    return lambda objects: CASES.append(pytest.param(objects, patterns, id=objects.__name__))


def live(obj, **status):
    metadata = obj["metadata"] | {"uid": f"uid-{obj['metadata']['name']}", "creationTimestamp": THEN}
    return obj | {"metadata": metadata, "status": obj.get("status", {}) | status}


def event(about, reason, message):
    subject = {"kind": about["kind"], "namespace": k.NAMESPACE, "name": about["metadata"]["name"]}
    fields = {"reason": reason, "message": message, "firstTimestamp": THEN, "lastTimestamp": LATELY}
    return k.resource("v1", "Event", reason, k.NAMESPACE, involvedObject=subject, **fields)


def refused(workload, message, **status):
    workload = live(workload, **(status or {"observedGeneration": 1, "desiredNumberScheduled": 2}))
    return [workload, event(workload, "FailedCreate", message)]


def refused_deployment(message, **spec):
    deployment, replica_set, _ = build.deployed(k.deployment("app", **spec), None)
    failure = {"type": "ReplicaFailure", "status": "True", "message": message, "lastTransitionTime": THEN}
    return [live(each, observedGeneration=1, conditions=[failure]) for each in (deployment, replica_set)]


def stuck(reason, message, waiting="ContainerCreating", **spec):
    *owners, pod = build.deployed(k.deployment("app", nodeName="a", **spec), None)
    statuses = [{"name": "app", "state": {"waiting": {"reason": waiting}}}]
    owners = [live(each, observedGeneration=1, replicas=1) for each in owners]
    return [*owners, live(pod, phase="Pending", containerStatuses=statuses), event(pod, reason, message)]


def waiting(**spec):
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return live(k.pod("app", **spec), phase="Pending", conditions=[refusal])


def webhook(name, service, namespace="mesh", **fields):
    rule = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}
    target = {"service": {"namespace": namespace, "name": service}}
    hook = {"name": name, "clientConfig": target, "rules": [rule], "failurePolicy": "Fail", **fields}
    return k.resource(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hooks", webhooks=[hook]
    )


def quota(hard):
    return k.quota(hard) | {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}


def nodes(**options):
    return [live(k.node(name, **options)) for name in "ab"]


@case("slow.example.com")
def a_webhook_outlasts_the_request():
    """kubernetes/kubernetes#92699: a webhook hangs, so the API server times out and blames nothing."""
    message = "Error creating: Timeout: request did not complete within requested timeout"
    return refused(k.daemon_set("app", k.NAMESPACE), message), webhook(
        "slow.example.com", "slow", timeoutSeconds=30
    )


@case("compute has 0 of 0 pods")
def a_daemon_set_reports_no_status():
    """kubernetes/kubernetes#100683: a quota allows no pods, and the DaemonSet says that it wants none."""
    message = f"{FORBIDDEN}exceeded quota: compute, requested: pods=1, used: pods=0, limited: pods=0"
    return refused(k.daemon_set("app", k.NAMESPACE), message, desiredNumberScheduled=0), quota({"pods": "0"})


@case("security context constraint", "hostNetwork")
def no_constraint_admits_a_node_agent():
    """openshift/openshift-azure#265: its account may use no constraint that allows the host's network."""
    why = "[provider restricted: .spec.securityContext.hostNetwork: Invalid value: true: not allowed]"
    message = f"{FORBIDDEN}unable to validate against any security context constraint: {why}"
    return refused(k.daemon_set("app", k.NAMESPACE, hostNetwork=True), message)


@case("FSGroup is forbidden")
def an_old_plugin_forbids_a_field():
    """kelseyhightower/consul-on-kubernetes#33: an admission plugin forbids fsGroup."""
    lead = 'create Pod app-0 in StatefulSet app failed error: pods "app-0" is forbidden: '
    return refused(k.stateful_set("app", 3), f"{lead}SecurityContext.FSGroup is forbidden")


@case("sidecar-injector.istio.io, whose certificate")
def an_injector_has_the_wrong_authority():
    """istio/istio#6186: the injector's certificate no longer matches its caBundle."""
    call = 'Internal error occurred: failed calling admission webhook "sidecar-injector.istio.io": '
    return refused_deployment(
        f"{call}Post https://injector.mesh.svc:443: x509: certificate signed by unknown authority"
    )


@case("mpod.kb.io", "its own server")
def a_webhook_blocks_its_own_server():
    """kubernetes-sigs/jobset#357: the webhook covers the pod that would serve it."""
    call = 'Internal error occurred: failed calling webhook "mpod.kb.io": failed to call webhook: '
    message = (
        f'{call}Post "https://app.shop.svc:443/mutate": dial tcp 10.96.0.9:443: connect: connection refused'
    )
    return refused_deployment(message), k.service("app"), webhook("mpod.kb.io", "app", k.NAMESPACE)


@case("limits.cpu and limits.memory", "webhook")
def an_injected_container_has_no_limits():
    """linkerd/linkerd2#10162: the template sets limits, but an init container that is injected does not."""
    message = f"{FORBIDDEN}failed quota: compute: must specify limits.cpu,limits.memory"
    limits = {"limits": {"cpu": "1", "memory": "1Gi"}}
    return refused_deployment(message, resources=limits), quota({"limits.cpu": "40", "limits.memory": "20Gi"})


@case("0 of 400Mi limits.memory", "needs 500Mi", "webhook")
def a_sidecar_tips_the_quota():
    """istio/old_issues_repo#339: the pod fits the quota exactly, until a sidecar adds 100Mi."""
    figures = "requested: limits.memory=500Mi, used: limits.memory=0, limited: limits.memory=400Mi"
    limits = {"limits": {"memory": "400Mi"}}
    objects = refused_deployment(f"{FORBIDDEN}exceeded quota: compute, {figures}", resources=limits)
    return objects, quota({"limits.memory": "400Mi"})


@case("cilium cannot assign pods an IP address")
def cilium_has_no_address():
    """cilium/cilium#10627: the node's range has no address that Cilium may use."""
    setup = (
        'failed to set up sandbox container "39" network for pod "app-0": networkPlugin cni failed to set up '
    )
    why = "unable to allocate IP via local cilium agent: [POST /ipam][502] postIpamFailure  range is full"
    return stuck("FailedCreatePodSandBox", f'{SANDBOX}{setup}pod "app-0_shop" network: {why}')


@case("cannot assign pods an IP address on a")
def azure_has_no_address():
    """Azure/AKS#2532: the node's own pool of addresses is used up."""
    why = "Failed to allocate pool: Failed to delegate: Failed to allocate address: No available addresses"
    return stuck("FailedCreatePodSandBox", f'{SANDBOX}failed to setup network for sandbox "ce": {why}')


@case("container runtime cannot start pods on a", "is reserved for")
def a_sandbox_name_stays_reserved():
    """cozystack/cozystack#2310: containerd keeps the names of sandboxes that it failed to remove."""
    why = 'failed to reserve sandbox name "app-0_shop_1_0": name "app-0_shop_1_0" is reserved for "7a"'
    return stuck("FailedCreatePodSandBox", SANDBOX + why)


@case("not finished detaching", "AttachDiskWhileBeingDetached")
def a_failed_detach_blocks_the_machine():
    """kubernetes/kubernetes#78657: another disk never finished detaching from the machine."""
    machine = "/subscriptions/1/resourceGroups/cluster/providers/Microsoft.Compute/virtualMachineScaleSets/1"
    message = (
        f'AttachVolume.Attach failed for volume "pv-shop-data" : Attach volume "d" to instance "{machine}" '
        "failed with compute.VirtualMachineScaleSetVMsClient#Update: Failure sending request: StatusCode=409 "
        "-- Original Error: failed request: autorest/azure: Service returned an error. "
        'Code="AttachDiskWhileBeingDetached" Message="Cannot attach data disk b1"'
    )
    return stuck("FailedAttachVolume", message, claims=["data"]), k.claim("data", volumeName="pv-shop-data")


@case("repository does not exist", "docker.io")
def a_short_name_resolves_to_docker_hub():
    """thoth-station/thoth-application#2053: the image names no registry, and Docker Hub has none such."""
    why = (
        "Error reading manifest latest in docker.io/library/solver: errors: denied: requested access to the "
    )
    message = f'Failed to pull image "solver": rpc error: code = Unknown desc = {why}resource is denied'
    return stuck("Failed", message, "ImagePullBackOff", image="solver")


@case("olume test cannot be mounted", "invalid character")
def a_volume_plugin_answers_nonsense():
    """dims/docker-flexvol#6: the plugin's script prints something that is not JSON."""
    why = "invalid character '/' looking for beginning of value"
    return stuck(
        "FailedMount", f'MountVolume.SetUp failed for volume "test" : {why}', volumes=[{"name": "test"}]
    )


@case("(?i)ReadWriteMany|access mode")
def the_only_volume_has_another_access_mode():
    """openshift/origin#6875: the claim and the volume differ in access mode."""
    spec = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"]}
    volume = k.resource("v1", "PersistentVolume", "disk", spec=spec)
    claim = live(k.claim("data", "", mode="ReadWriteMany"), phase="Pending")
    return waiting(claims=["data"]), claim, live(volume, phase="Available")


@case("(?i)no (storage ?)?class")
def a_claim_has_neither_class_nor_volume():
    """helm/charts#21363: the cluster has no default class, and no volume was made by hand."""
    claim = live(k.claim("data", None), phase="Pending")
    message = "no persistent volumes available for this claim and no storage class is set"
    return waiting(claims=["data"]), claim, event(claim, "FailedBinding", message)


@case("(?i)cloud.controller")
def no_cloud_controller_lifts_its_taint():
    """kubernetes/cloud-provider-openstack#2200: the cloud controller never initialises the nodes."""
    return waiting(), nodes(taints=[k.taint("node.cloudprovider.kubernetes.io/uninitialized", "true")])


@case("nvidia.com/gpu", "nvidia-device-plugin-daemonset")
def a_gpu_node_offers_no_gpu():
    """NVIDIA/k8s-device-plugin#285: the plugin runs, but registers no GPU."""
    plugin = build.deployed(k.daemon_set("nvidia-device-plugin-daemonset"), "a", "b")
    return waiting(resources={"limits": {"nvidia.com/gpu": "1"}, "requests": {"nvidia.com/gpu": "1"}}), plugin


@case("(?i)default.scheduler")
def a_replacement_scheduler_does_nothing():
    """gocrane/crane-scheduler#5: the scheduler that took the default's place never tries the pod."""
    return [live(k.pod("app"), phase="Pending")]


@case("(?i)pod (limit|slot)|as many pods|of 2 pods")
def equal_pods_fill_a_daemons_node():
    """kubernetes/kubernetes#140984: pods of equal priority took every slot before the DaemonSet's came."""
    field = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    daemons = k.daemon_set("app", k.NAMESPACE)
    pod = build.owned(
        waiting(affinity={"nodeAffinity": {k.REQUIRED: {"nodeSelectorTerms": [field]}}}), daemons
    )
    return daemons, pod, build.deployed(k.deployment("crowd", 2), "a", "a"), nodes(pods="2")


def report_on(objects):
    flat = [each for item in objects() for each in (item if isinstance(item, list) else [item])]
    hosts = [] if any(each["kind"] == "Node" for each in flat) else nodes()
    bystander = build.running(k.pod("bystander", "other"), "b")
    return analyse(build.snapshot(flat, hosts, bystander, captured_at=NOW)).report


@pytest.mark.parametrize(("objects", "patterns"), CASES)
def test_the_chain_gives_the_true_cause(objects, patterns):
    report = report_on(objects)
    chain = " ".join(each.summary for each in report.causes)
    assert [each for each in patterns if not re.search(each, chain)] == [], chain
    assert len(report.problems) == 1 and report.remedies


def test_a_job_that_its_queue_ignores_is_never_resumed_by_hand():
    held = {"type": "Suspended", "status": "True", "lastTransitionTime": THEN}
    job = live(k.job("app"), conditions=[held])
    job["spec"]["suspend"], job["metadata"]["labels"] = True, {"kueue.x-k8s.io/queue-name": "batch"}
    report = report_on(lambda: [job])
    assert "until Kueue admits it from queue batch" in report.problems[0].why[0]
    assert [each.kind for each in report.remedies] == ["manual"]
