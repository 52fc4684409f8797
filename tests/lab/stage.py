"""A whole cluster to stage incidents on: real scheduler and controllers, fake kubelets and storage."""

import contextlib
import http.client
import json
import threading
import time

from kubernetes.utils import parse_quantity

from tests.lab import kubelet
from tests.lab import objects as k
from tests.lab.controlplane import ApiError, ControlPlane, key, object_path, wait_for

# Owners come before what they own, so that deleting in this order leaves nothing to be recreated.
COLLECTIONS = {
    "/apis/batch/v1": ["cronjobs", "jobs"],
    "/apis/apps/v1": ["deployments", "statefulsets", "daemonsets", "replicasets", "controllerrevisions"],
    "/apis/policy/v1": ["poddisruptionbudgets"],
    "/api/v1": [
        "pods", "services", "limitranges", "resourcequotas", "persistentvolumeclaims", "persistentvolumes",
        "nodes", "events",
    ],
    "/apis/resource.k8s.io/v1": [
        "resourceclaims", "resourceclaimtemplates", "resourceslices", "deviceclasses",
    ],
    "/apis/discovery.k8s.io/v1": ["endpointslices"],
    "/apis/storage.k8s.io/v1": ["storageclasses", "csinodes", "csidrivers", "csistoragecapacities"],
    "/apis/scheduling.k8s.io/v1": ["priorityclasses"],
    "/apis/node.k8s.io/v1": ["runtimeclasses"],
}  # fmt: skip
PATHS = [f"{root}/{name}" for root, names in COLLECTIONS.items() for name in names]
BUILT_IN = {"kubernetes", "system-cluster-critical", "system-node-critical"}
CONTROLLED = {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "PodDisruptionBudget"}
QUIET_SECONDS = 0.4


class Stage(ControlPlane):
    def start(self):
        super().start()
        self.dead_nodes = set()
        self.start_scheduler(podInitialBackoffSeconds=1, podMaxBackoffSeconds=1)
        self.start_controllers()
        self._react("/api/v1/pods", self._run_kubelet)
        self._react("/api/v1/persistentvolumeclaims", lambda claim: kubelet.provision(self, claim))
        wait_for(lambda: self.request("GET", "/api/v1/namespaces/default/serviceaccounts/default"))

    def _react(self, path, act):
        def follow():
            while not self.stopped:
                with contextlib.suppress(OSError, http.client.HTTPException, ValueError, ApiError):
                    for obj in self.watch(path):
                        with contextlib.suppress(ApiError):  # the object has since changed or gone
                            act(obj)
                time.sleep(0.1)

        threading.Thread(target=follow, daemon=True).start()

    def _run_kubelet(self, pod):
        if duty := kubelet.duty(pod, self.dead_nodes):
            duty(self, pod)

    def add(self, *objects):
        """Create objects (or lists of them), with their namespaces and CSINodes, and let things settle."""
        objects = [obj for each in objects for obj in (each if isinstance(each, list) else [each])]
        for obj in objects:
            if namespace := obj["metadata"].get("namespace"):
                self._ensure(k.resource("v1", "Namespace", namespace))
            if obj["kind"] == "Node":
                obj["status"].setdefault("nodeInfo", {"kubeletVersion": self.version})
            self.create(obj)
        for node in (obj for obj in objects if obj["kind"] == "Node"):
            self._ensure(k.csi_node(node["metadata"]["name"]))
        self.settle()

    def _ensure(self, obj):
        try:
            self.create(obj)
        except ApiError as error:
            if error.status != 409:
                raise

    def change(self, obj, patch):
        self.request("PATCH", object_path(obj), patch)
        self.settle()

    def cordon(self, name):
        self._taint(name, [k.taint("node.kubernetes.io/unschedulable")], unschedulable=True)

    def fail_node(self, name):
        """Do what the node lifecycle controller does when a kubelet falls silent, short of evicting."""
        self.dead_nodes.add(name)
        silent = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
        self.set_status(k.node(name), {"conditions": [{**silent, "lastTransitionTime": kubelet.now()}]})
        for pod in self._pods_on(name):
            self.set_status(pod, {"conditions": [{"type": "Ready", "status": "False"}]})
        self._taint(name, [k.taint("node.kubernetes.io/unreachable")])

    def _taint(self, name, taints, **spec):
        node = self.request("GET", object_path(k.node(name)))
        self.change(node, {"spec": {"taints": node["spec"].get("taints", []) + taints, **spec}})

    def remove_node(self, name):
        for obj in (k.node(name), k.csi_node(name), *self._pods_on(name)):
            self._destroy(obj)
        self.settle()

    def _pods_on(self, node):
        return [{**pod, "apiVersion": "v1", "kind": "Pod"} for pod in self.pods(f"spec.nodeName={node}")]

    def _destroy(self, obj):
        with contextlib.suppress(ApiError):  # a controller got there first
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            self.request("DELETE", object_path(obj), options)
            if obj["metadata"].get("finalizers"):
                self.request("PATCH", object_path(obj), {"metadata": {"finalizers": None}})

    def objects(self, paths=PATHS):
        for path in paths:
            found = self.request("GET", path)
            kind = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
            yield from ({**kind, **item} for item in found["items"])

    def settle(self):
        """Wait until no controller has work left and nothing has changed for a moment."""
        paths = [path for path in PATHS if not path.endswith("events")]
        last = None

        def quiet():
            nonlocal last
            objects = list(self.objects(paths))
            before, last = last, [obj["metadata"]["resourceVersion"] for obj in objects]
            if not all(map(self._at_rest, objects)):
                last = None
            elif before != last:
                time.sleep(QUIET_SECONDS)
            return last is not None and before == last

        try:
            wait_for(quiet)
        except TimeoutError as error:
            restless = [object_path(obj) for obj in self.objects(paths) if not self._at_rest(obj)]
            error.add_note(f"not at rest: {restless}")
            raise

    def _at_rest(self, obj):
        kind, spec, status = obj["kind"], obj.get("spec", {}), obj.get("status", {})
        if kind == "Pod":
            awaited = not spec.get("nodeName") and spec["schedulerName"] == "default-scheduler"
            return bool(status.get("conditions")) if awaited else not kubelet.duty(obj, self.dead_nodes)
        if kind == "ResourceQuota":
            return "used" in status
        if kind in CONTROLLED and status.get("observedGeneration") != obj["metadata"]["generation"]:
            return False
        return kind != "ReplicaSet" or status["replicas"] == spec["replicas"] or "conditions" in status

    def unplaced(self):
        """Each pod without a node, with the scheduler's message if it wrote one."""
        pods = self.pods("spec.nodeName=")
        return {key(pod): pod["status"].get("conditions", [{}])[0].get("message") for pod in pods}

    def clear(self):
        def empty():
            left = [obj for obj in self.objects() if obj["metadata"]["name"] not in BUILT_IN]
            for obj in left:
                self._destroy(obj)
            return not left

        wait_for(empty)
        self.dead_nodes.clear()

    def dump(self, folder, usage=None):
        """Save the cluster as kubectl would. With `usage`, pods use that share of their requests."""
        objects = list(self.objects(["/api/v1/namespaces", "/api/v1/serviceaccounts", *PATHS]))
        for obj in objects:
            obj["metadata"].pop("managedFields", None)
        files = {
            "cluster": {"apiVersion": "v1", "kind": "List", "items": objects},
            "version": {"serverVersion": self.request("GET", "/version")},
        }
        if usage is not None:
            files["metrics"] = {"apiVersion": "v1", "kind": "List", "items": list(metrics(objects, usage))}
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / f"{name}.json").write_text(json.dumps(content))
        return folder


def metrics(objects, share):
    """What metrics-server would report if every running container used `share` of its requests."""

    def usage(containers):
        requests = [each["resources"].get("requests", {}) for each in containers]
        cpu, memory = (sum(float(parse_quantity(r.get(n, 0))) for r in requests) for n in ("cpu", "memory"))
        return {"cpu": f"{round(cpu * share * 1000)}m", "memory": str(round(memory * share))}

    def sample(kind, obj, **fields):
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
        fields |= {"timestamp": kubelet.now(), "window": "30s"}
        return k.resource("metrics.k8s.io/v1beta1", kind, name, namespace, **fields)

    running = [obj for obj in objects if obj["kind"] == "Pod" and obj["status"]["phase"] == "Running"]
    for pod in running:
        containers = [{"name": each["name"], "usage": usage([each])} for each in pod["spec"]["containers"]]
        yield sample("PodMetrics", pod, containers=containers)
    for node in (obj for obj in objects if obj["kind"] == "Node"):
        specs = [pod["spec"] for pod in running if pod["spec"]["nodeName"] == node["metadata"]["name"]]
        yield sample("NodeMetrics", node, usage=usage([c for spec in specs for c in spec["containers"]]))
