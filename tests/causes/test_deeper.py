"""What lies behind a blocker, each beside a near miss, all staged at once on a real control plane."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.causes.checks import Result, diagnosed
from tests.causes.described import codes_by_workload, same_as_text
from tests.causes.test_room import ROOM, filler, on, pool
from tests.lab import objects as k
from tests.lab.controlplane import ApiError, object_path, wait_for
from tests.remedies.test_on_a_real_cluster import shell
from vacancy.cluster.voice import Voice
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

CILIUM, GPU = k.taint("node.cilium.io/agent-not-ready", "true"), "nvidia.com/gpu"
EBS = k.taint("ebs.csi.aws.com/agent-not-ready")
PAUSE = "registry.k8s.io/pause:3.9"
ADMISSION = "admissionregistration.k8s.io"
VPA_NOTE = "Pod resources updated by sizer: container 0: cpu request"
NO_CNI = "container runtime network not ready: NetworkPluginNotReady message: cni plugin not initialized"


def volume(name, storage_class, size="10Gi", mode="ReadWriteOnce", **spec):
    spec |= {"capacity": {"storage": size}, "accessModes": [mode], "storageClassName": storage_class}
    return k.resource("v1", "PersistentVolume", name, spec=spec | {"hostPath": {"path": f"/mnt/{name}"}})


def mounting(name, storage_class, namespace=k.NAMESPACE, **options):
    return [
        k.claim(name, storage_class, namespace, **options),
        k.deployment(name, 1, namespace, claims=[name], **on("a")),
    ]


def policy(kind, name, resource, **spec):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
    version, binding = ("v1", {"validationActions": ["Deny"]}) if kind == "Validating" else ("v1beta1", {})
    spec |= {"matchConstraints": {"resourceRules": [rule]}}
    api = f"{ADMISSION}/{version}"
    return [
        k.resource(api, f"{kind}AdmissionPolicy", name, spec=spec),
        k.resource(api, f"{kind}AdmissionPolicyBinding", name, spec={"policyName": name, **binding}),
    ]


def rewriting(app, *patches):
    operations = ", ".join(
        f"JSONPatch{{op: 'add', path: '{path}', value: {value}}}" for path, value in patches
    )
    return policy(
        "Mutating",
        app,
        "pods",
        reinvocationPolicy="Never",
        matchConditions=[{"name": "app", "expression": f"object.metadata.labels.app == '{app}'"}],
        mutations=[{"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{operations}]"}}],
    )


REQUEST = "/spec/containers/0/resources/requests/cpu"
POLICIES = [
    *rewriting("inflated", (REQUEST, "'9'")),
    *rewriting("nudged", (REQUEST, "'9100m'")),
    *rewriting("resized", (REQUEST, "'9'"), ("/metadata/annotations", f"{{'vpaUpdates': '{VPA_NOTE}'}}")),
    *rewriting("steered", ("/spec/nodeSelector", "{'lifecycle': 'spot'}")),
    *policy(
        "Validating",
        "bindings",
        "pods/binding",
        validations=[{"expression": "!request.name.startsWith('unbindable')"}],
    ),
]


def ground():
    unready = {"type": "Ready", "status": "False", "reason": "KubeletNotReady", "message": NO_CNI}
    (offline,) = pool("offline", taints=[k.taint("node.kubernetes.io/not-ready")])
    offline["status"]["conditions"] = [unready]
    yield from (pool("a"), pool("contested"), pool("spare"), pool("full"), filler("full-0", "4"), offline)
    yield from (
        pool("cilium", taints=[CILIUM]),
        pool("ebs", taints=[EBS]),
        pool("kept", taints=[k.taint("team")]),
    )
    yield k.node("gpu-0", labels={k.POOL: "gpu", "nvidia.com/gpu.present": "true"}, taints=[k.taint(GPU)])
    yield from (k.priority_class("urgent", 1000), k.priority_class("overprovisioning", -10))
    yield k.daemon_set("cilium", image=k.CRASHING, tolerations=[CILIUM], **on("cilium"))
    yield k.daemon_set("ebs-csi-node", tolerations=[EBS], **on("ebs"))
    yield k.daemon_set("nvidia-device-plugin", **on("gpu"))
    yield k.deployment("victim", cpu="3", **on("contested"))
    yield k.deployment("ballast", cpu="3", image=PAUSE, priorityClassName="overprovisioning", **on("spare"))
    for name, selector in (("fenced", "tier=gone"), ("roomy", f"{k.POOL}=a")):
        yield k.resource(
            "v1",
            "Namespace",
            name,
            None,
            {"annotations": {"scheduler.alpha.kubernetes.io/node-selector": selector}},
        )
    yield k.quota({"requests.storage": "5Gi"}, "metered")
    yield k.storage_class("auto", "Immediate", "ebs.csi.eks.amazonaws.com")
    yield k.storage_class("gp3")
    yield k.storage_class("local", provisioner="kubernetes.io/no-provisioner")
    yield k.storage_class("nfs", "Immediate", "example.com/nfs")
    yield volume("small", "manual", "5Gi")
    yield volume("used", "local", claimRef={"namespace": "shop", "name": "earlier", "uid": "1"})


def trouble():
    scratch = {"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": k.claim("v")["spec"]}}}
    gpu = {"resources": {"limits": {GPU: "1"}}, "tolerations": [k.taint(GPU)]}
    yield k.deployment("gateway", cpu="3", priorityClassName="urgent", **on("contested"))
    yield k.deployment("real", cpu="3", **on("spare"))
    yield k.deployment("never-ran", **on("full"))
    yield k.deployment("batch", priorityClassName="overprovisioning", **on("full"))
    yield from (k.deployment(f"behind-{name}", **on(name)) for name in ("cilium", "ebs", "kept", "offline"))
    yield from (k.deployment("trainer", **gpu, **on("gpu")), k.deployment("misplaced", **gpu, **on("a")))
    yield from (k.stateful_set(name, cpu="9", **on("a")) for name in ("corrected", "worsened"))
    yield from (k.deployment(name, **on("a")) for name in ("inflated", "resized", "unbindable"))
    yield from (k.deployment("nudged", cpu="9", **on("a")), k.deployment("steered"))
    yield from (k.deployment("confined", 1, "fenced"), k.deployment("huge", 1, "roomy", cpu="9"))
    yield from (mounting("wrong-driver", "auto"), mounting("slow-disk", "nfs"), mounting("classless", None))
    yield from (mounting("too-small", "manual"), mounting("reclaimed", "local"), mounting("no-class", "typo"))
    yield k.deployment("over-quota", 1, "metered", volumes=[scratch], **on("a"))
    yield k.deployment("forgotten", claims=["absent"], **on("a"))


def rewritten(stage):
    pod = stage.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", k.pod("steered", "default"))
    return "nodeSelector" in pod["spec"]


def refuses_bindings(stage):
    binding = k.resource("v1", "Binding", "unbindable", "default", target={"name": "a-0"})
    try:
        stage.request("POST", "/api/v1/namespaces/default/pods/unbindable/binding?dryRun=All", binding)
    except ApiError as error:
        return error.status != 404
    return False


@pytest.fixture(scope="module")
def lab(shared_stage, tmp_path_factory):
    stage = shared_stage
    for each in POLICIES:
        stage.create(each)
    stage.add(*ground())
    wait_for(lambda: rewritten(stage) and refuses_bindings(stage))
    stage.add(*trouble())
    for name, cpu in (("corrected", "100m"), ("worsened", "10")):
        patch = {"spec": {"template": k.template(name, cpu=cpu)}}
        stage.request("PATCH", object_path(k.stateful_set(name)), patch)
    wait_for(lambda: {"FailedBinding", "Preempted"} <= {e["reason"] for e in stage.items("/api/v1/events")})
    wait_for(lambda: not any("gateway" in key or "/real" in key for key in stage.unplaced()))
    stage.settle()
    folder = stage.dump(tmp_path_factory.mktemp("deeper") / "json")
    yield SimpleNamespace(
        stage=stage, folder=folder, now=diagnosed(folder), report=analyse(read([folder])).report
    )
    for each in POLICIES:
        stage.request("DELETE", object_path(each))
    stage.clear()


def later(folder, **wait):
    snapshot = read([folder])
    snapshot.captured_at += timedelta(**wait)
    return Result(snapshot)


def codes(result, name):
    return next(found for ref, found in codes_by_workload(result).items() if ref.name == name)


def remedies(report, name):
    (problem,) = (each for each in report.problems if any(ref.name == name for ref in each.workloads))
    return [each for each in report.remedies if each.problem == problem.id]


TAINT, SELECTOR, UNBOUND, LARGE = "untolerated-taint", "node-selector", "claim-unbound", "pod-too-large"
CAUSES = {
    "victim": ("preempted", "by shop/gateway: its priority is 0, against 1,000 (urgent)"),
    "ballast": ("placeholder", "headroom is used up"),
    "behind-cilium": ("startup-taint", "DaemonSet kube-system/cilium is in CrashLoopBackOff"),
    "behind-ebs": ("startup-taint", "only just joined"),
    "behind-offline": ("network-plugin-down", "cni plugin not initialized"),
    "trainer": ("device-not-advertised", "nvidia-device-plugin does not tolerate the node's taint"),
    "corrected": ("pod-outdated", "it requests 9 CPU, and the template only 100m"),
    "inflated": ("request-rewritten", "webhook or policy raised inflated's request from 100m to 9 CPU"),
    "resized": ("request-rewritten", "VPA sizer raised"),
    "steered": ("selector-imposed", "webhook or policy gives steered the selector lifecycle=spot"),
    "confined": ("selector-imposed", "Namespace fenced gives confined the selector tier=gone"),
    "unbindable": ("scheduler-error", "bindings"),
    "wrong-driver": ("provisioner-absent", "The cluster has only ebs.csi.aws.com"),
    "classless": ("no-default-class", "Its classes are auto, gp3, local and nfs"),
    "too-small": ("volume-unsuitable", "small has 5Gi, less than the 10Gi claimed"),
    "reclaimed": ("volume-unsuitable", "used is Released, and still reserved for claim shop/earlier"),
    "over-quota": ("storage-quota", "0 of 5Gi requests.storage in use"),
}
NEAR_MISSES = {
    "never-ran": {ROOM},
    "batch": {ROOM},
    "behind-kept": {TAINT},
    "misplaced": {ROOM, "resource-not-offered"},
    "worsened": {ROOM, LARGE},
    "nudged": {ROOM, LARGE},
    "huge": {ROOM, LARGE},
    "slow-disk": {UNBOUND},
    "no-class": {"storage-class-missing"},
    "forgotten": {"claim-missing"},
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_deeper_cause_is_named_and_can_be_acted_on(lab, name):
    code, words = CAUSES[name]
    own = (each for each in lab.now.causes if any(ref.name == name for ref in each.workloads))
    assert words in " ".join(each.summary for each in own if each.code == code)
    assert lab.now.problem(name).expected == (name in ("ballast", "behind-ebs"))
    assert bool(remedies(lab.report, name)) != lab.now.problem(name).expected


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_has_only_its_blocker(lab, name):
    assert codes(lab.now, name) == NEAR_MISSES[name]
    assert not lab.now.problem(name).expected


def test_a_failing_add_on_and_those_it_holds_back_are_one_problem(lab):
    assert lab.now.problem("behind-cilium") is lab.now.problem("cilium")


def test_an_expected_wait_comes_last_and_is_a_fault_once_overdue(lab):
    assert [each.expected for each in lab.now.problems[-3:]] == [False, True, True]
    soon, overdue = later(lab.folder, minutes=20), later(lab.folder, hours=2)
    assert (soon.problem("ballast").is_fault, soon.problem("behind-ebs").is_fault) == (False, True)
    assert overdue.problem("ballast").is_fault
    assert codes(soon, "slow-disk") == {UNBOUND, "provisioner-absent"}


def test_a_shared_link_names_no_stranger(lab):
    voice = Voice(past=True, involved=frozenset())
    said = " ".join(f"{each.cause.summary(voice)} {each.cause.brief(voice)}" for each in lab.now.causes)
    assert not [
        name
        for name in ("gateway", "earlier ", "sizer", "kube-system", "over-quota")
        if name in said.replace("an earlier", "")
    ]


def test_text_gives_the_same_causes(lab):
    same_as_text(
        lab.stage, lab.now, lab.folder, unprinted=["too-small", "classless", "wrong-driver"]
    )  # a claim's size; CSINodes


def test_the_first_fix_works_as_printed(lab):
    names = ("wrong-driver", "reclaimed", "confined")
    fixes = [
        next(each for each in remedies(lab.report, name) if each.commands) for name in (*names, "over-quota")
    ]
    shell(lab.stage, *(command for each in fixes for command in each.commands))
    shell(lab.stage, *remedies(lab.report, "trainer")[0].commands)
    wait_for(
        lambda: not any(f"/{name}-" in key for key in lab.stage.unplaced() for name in (*names, "over-quota"))
    )
    wait_for(
        lambda: any("nvidia" in pod["metadata"]["name"] for pod in lab.stage.pods("spec.nodeName=gpu-0"))
    )
