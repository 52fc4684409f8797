"""Stages pods that are refused or do not start, each beside a near miss."""

import base64
import http.server
import json

from tests.lab import kubelet
from tests.lab import objects as k
from tests.lab.controlplane import ApiError, object_path, wait_for
from tests.lab.stage import Stage

ADMISSION = "admissionregistration.k8s.io/v1"
PODS = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
CRITICAL = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}
HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
NO_ADDRESS = (
    'Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "8": '
    'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
)
NO_HANDLER = (
    'Failed to create pod sandbox: failed to get sandbox runtime: no runtime for "runsc" is configured'
)
NO_DRIVER = (
    'MountVolume.SetUp failed for volume "v" : driver name x.csi.io not found in the list of registered CSI'
)
NO_EXPORT = 'MountVolume.SetUp failed for volume "v" : mount.nfs: access denied by server while mounting'
# For each workload that the kubelet cannot start: its node, its container's state, and an event.
CREATING = {"reason": "ContainerCreating"}
STUCK = {
    "no-address": ("c", CREATING, ("FailedCreatePodSandBox", NO_ADDRESS)),
    "no-address-too": ("c", CREATING, ("FailedCreatePodSandBox", NO_ADDRESS)),
    "no-handler": ("a", CREATING, ("FailedCreatePodSandBox", NO_HANDLER)),
    "no-driver": ("b", CREATING, ("FailedMount", NO_DRIVER)),
    "no-export": ("a", CREATING, ("FailedMount", NO_EXPORT)),
    "no-secret": (
        "a",
        CREATING,
        ("FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "tls" not found'),
    ),
    "no-key": (
        "a",
        {"reason": "CreateContainerConfigError", "message": "couldn't find key url in ConfigMap shop/env"},
        ("Failed", "Error: couldn't find key url in ConfigMap shop/env"),
    ),
    "root": (
        "a",
        {
            "reason": "CreateContainerConfigError",
            "message": "container has runAsNonRoot and image will run as root",
        },
        None,
    ),
    # Its mount failed once, and has since worked.
    "no-tag": ("a", {"reason": "ErrImagePull", "message": "manifest unknown"}, ("FailedMount", NO_EXPORT)),
}


class StrictStage(Stage):
    """Checks service accounts, and admits critical pods only under a quota, as GKE does."""

    def spawn(self, program, *args):
        if program == "kube-apiserver":
            limited = [{"resource": "pods", "matchScopes": [CRITICAL]}]
            api = "apiserver.config.k8s.io/v1"
            quota = {"apiVersion": api, "kind": "ResourceQuotaConfiguration", "limitedResources": limited}
            plugins = [{"name": "ResourceQuota", "configuration": quota}]
            path = self.dir / "admission.json"
            path.write_text(
                json.dumps({"apiVersion": api, "kind": "AdmissionConfiguration", "plugins": plugins})
            )
            args = [each.removesuffix(",ServiceAccount") for each in args]
            args.append(f"--admission-control-config-file={path}")
        return super().spawn(program, *args)

    def admits(self, namespace, template):
        pod = {"apiVersion": "v1", "kind": "Pod", **template}
        pod["metadata"] = template["metadata"] | {"name": "probe"}
        try:
            return self.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod)
        except ApiError:
            return False


class Denier(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        allowed = request["object"]["metadata"]["labels"]["app"] != "denied"
        status = {"message": "exceeded quota: of our own, says the team label"}
        body = json.dumps(
            review | {"response": {"uid": request["uid"], "allowed": allowed, "status": status}}
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def guard(stage, port):
    certificate = base64.b64encode((stage.dir / "apiserver.crt").read_bytes()).decode()
    hook = {
        "name": "guard.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{port}", "caBundle": certificate},
        "rules": PODS,
        "objectSelector": {
            "matchExpressions": [{"key": "app", "operator": "In", "values": ["denied", "ok"]}]
        },
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    rule = {"expression": "object.metadata.labels.app != 'unowned'", "message": "name an owner"}
    policy = {"matchConstraints": {"resourceRules": PODS}, "validations": [rule]}
    binding = {"policyName": "owners", "validationActions": ["Deny"]}
    stage.create(k.resource(ADMISSION, "ValidatingWebhookConfiguration", "guard", webhooks=[hook]))
    stage.create(k.resource(ADMISSION, "ValidatingAdmissionPolicy", "owners", spec=policy))
    stage.create(k.resource(ADMISSION, "ValidatingAdmissionPolicyBinding", "owners", spec=binding))
    wait_for(lambda: stage.admits("default", k.template("ok")))
    wait_for(lambda: not any(stage.admits("default", k.template(app)) for app in ("denied", "unowned")))


def with_spec(obj, **fields):
    return obj | {"spec": obj["spec"] | fields}


def limited(**limits):
    return {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": limits}


def rules():
    for name in ("shop", "bounded", "metered", "stored", "critical", "covered"):
        yield k.resource("v1", "Namespace", name)
    for level in ("restricted", "baseline"):
        yield k.resource(
            "v1", "Namespace", level, None, {"labels": {"pod-security.kubernetes.io/enforce": level}}
        )
    yield k.resource("v1", "ServiceAccount", "present", "shop")
    yield k.resource("node.k8s.io/v1", "RuntimeClass", "present", handler="runc")
    yield k.priority_class("present", 10)
    yield k.limit_range("bounded", max={"cpu": "1"}, default={"cpu": "500m"})
    yield k.quota({"limits.cpu": "8", "limits.memory": "8Gi"}, "metered")
    yield k.quota({"requests.storage": "15Gi"}, "stored")
    yield with_spec(k.quota({"pods": "5"}, "covered"), scopeSelector={"matchExpressions": [CRITICAL]})
    yield from (k.storage_class(), *k.bound_claim("data", None))
    yield from (k.node(name, cpu="16") for name in "abc")


def refused():
    hardened, host = [k.container(securityContext=HARDENED)], [{"name": "h", "hostPath": {"path": "/var"}}]
    claim = {"metadata": {"name": "data"}, "spec": k.claim("data")["spec"]}
    yield from (k.deployment(name) for name in ("denied", "unowned", "ok"))
    yield k.deployment("soft", namespace="restricted")
    yield k.job("soft-job", namespace="restricted")
    yield k.deployment("ok-hard", namespace="restricted", containers=hardened)
    yield k.daemon_set("agent", "baseline", volumes=host)
    yield k.stateful_set("no-account", serviceAccountName="absent")
    yield k.job("no-priority", priorityClassName="absent")
    yield k.daemon_set("no-runtime", "shop", runtimeClassName="absent")
    yield k.deployment(
        "ok-named",
        **dict.fromkeys(("serviceAccountName", "priorityClassName", "runtimeClassName"), "present"),
    )
    yield k.deployment("too-big", namespace="bounded", resources=limited(cpu="2"))
    yield k.stateful_set("over-default", namespace="bounded", cpu="800m")
    yield k.deployment("ok-at-max", namespace="bounded", resources=limited(cpu="1"))
    yield k.deployment("no-limits", namespace="metered")
    yield k.deployment("ok-limits", namespace="metered", resources=limited(cpu="1", memory="1Gi"))
    yield k.stateful_set("second-claim", 2, "stored", [claim])
    yield k.deployment("uncovered", namespace="critical", priorityClassName="system-cluster-critical")
    yield k.deployment("ok-covered", namespace="covered", priorityClassName="system-cluster-critical")
    yield k.deployment("invalid", containers=[k.container()], priority=7)
    yield with_spec(k.job("suspended"), suspend=True)
    yield with_spec(k.deployment("paused"), paused=True)
    yield k.deployment("ok-paused")


def placed():
    yield from (k.deployment(name, image=k.UNPULLABLE, nodeName=each[0]) for name, each in STUCK.items())
    yield k.job("millibytes", image=k.UNPULLABLE, resources={"limits": {"memory": "256m"}})
    yield k.deployment("new-tag")
    yield k.deployment("crashing", image=k.CRASHING)
    yield k.deployment("single", claims=["data"], nodeName="a")


def stick(stage, app, waiting, event):
    pods = stage.items(
        f"/api/v1/namespaces/shop/pods?labelSelector=app={app}&fieldSelector=status.phase=Pending"
    )
    for pod in ({"apiVersion": "v1", "kind": "Pod", **each} for each in pods):
        status = kubelet.container_status(pod["spec"]["containers"][0], False) | {
            "state": {"waiting": waiting}
        }
        stage.set_status(pod, {"containerStatuses": [status]})
        about = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("namespace", "name", "uid")}}
        if event:
            fields = {"reason": event[0], "message": event[1], "type": "Warning", "count": 1}
            fields |= dict.fromkeys(("firstTimestamp", "lastTimestamp"), kubelet.now())
            fields["source"] = {"component": "kubelet"}
            stage.create(k.resource("v1", "Event", about["name"], "shop", involvedObject=about, **fields))


def populate(stage):
    stage.add(list(rules()))
    stage.add(list(refused()), list(placed()))
    stage.request("PATCH", object_path(k.deployment("ok-paused")), {"spec": {"paused": True}})
    moved = k.template("single", image=k.UNPULLABLE, claims=["data"], nodeName="b")
    stage.change(k.deployment("single"), {"spec": {"template": moved}})
    stage.change(k.deployment("new-tag"), {"spec": {"template": k.template("new-tag", image=k.UNPULLABLE)}})
    for app, (_, waiting, event) in STUCK.items():
        stick(stage, app, waiting, event)
    stick(stage, "millibytes", CREATING, ("FailedCreatePodSandBox", "container init was OOM-killed"))
    multi = 'Multi-Attach error for volume "pv-shop-data" Volume is already used by pod(s) single-1'
    stick(stage, "single", CREATING, ("FailedAttachVolume", multi))
    failing = {"agent", "no-account", "no-priority", "no-runtime", "over-default", "second-claim", "soft-job"}
    events = "/api/v1/events?fieldSelector=reason=FailedCreate"
    wait_for(lambda: failing <= {each["involvedObject"]["name"] for each in stage.items(events)})
