"""Record the real scheduler's verdict on every unplaced pod of a random cluster.

usage: python -m tests.lab.verdicts OUT_DIR RELEASE SEED... [--devices | --device-gates]

A scheduler extender on loopback is told each pod's feasible nodes and preemption victims and vetoes
them all, so every pod is judged against the same unchanged cluster. The snapshot is taken before the
scheduler starts, so it holds none of the answers.
"""

import contextlib
import gzip
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.lab.controlplane import ControlPlane, key, object_path, wait_for
from tests.lab.random_cluster import RandomCluster
from tests.lab.random_devices import RandomDevices

KINDS = (
    "namespaces,nodes,pods,pv,pvc,storageclasses,csinodes,csidrivers,csistoragecapacities,"
    "volumeattachments,priorityclasses,runtimeclasses,poddisruptionbudgets"
)
DEVICE_KINDS = f"{KINDS},deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates"
PROBES, DEVICE_PROBES = 120, 60
# What 1.36 turns on, and 1.34 can run. With DRAConsumableCapacity, the 1.34.3 scheduler panics.
DEVICE_GATES = "--feature-gates=DRADeviceTaints=true,DRAPartitionableDevices=true"


class Veto(BaseHTTPRequestHandler):
    def do_POST(self):
        ask = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = self.server.seen.setdefault(key(ask["Pod"]), {})
        if self.path == "/filter":
            seen["feasible_nodes"] = sorted(ask["NodeNames"])
            # An unresolvable failure would cost a nominated pod its nomination, and so change the cluster.
            failed = "FailedNodes" if nomination(ask["Pod"]) else "FailedAndUnresolvableNodes"
            answer = {"NodeNames": [], failed: dict.fromkeys(ask["NodeNames"], "vetoed")}
        else:
            seen["victims"] = ask["NodeNameToMetaVictims"]
            answer = {"NodeNameToMetaVictims": {}}
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the scheduler is killed without notice
            super().handle()

    def log_message(self, *_):
        pass


def nomination(pod):
    return pod["status"].get("nominatedNodeName")


def populate(plane, objects):
    uids = {}
    for obj in objects:
        for owner in obj["metadata"].get("ownerReferences", []):
            owner["uid"] = uids[owner["name"]]
        obj["metadata"]["uid"] = plane.create(obj)["metadata"]["uid"]
        if obj["kind"] == "Pod":
            uids[obj["metadata"]["name"]] = obj["metadata"]["uid"]
        if obj["metadata"].get("finalizers"):
            plane.request("DELETE", object_path(obj))


def overhear_scheduler(plane, held, flags):
    """Run the scheduler until it has tried each unplaced pod but `held`; return what the extender heard."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Veto) as server:
        server.seen = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        extender = {
            "urlPrefix": f"http://127.0.0.1:{server.server_port}",
            "nodeCacheCapable": True,
            "filterVerb": "filter",
            "preemptVerb": "preempt",
        }
        # A retry would briefly overwrite a nominated pod's feasible nodes with its nominated one.
        patient = {"podInitialBackoffSeconds": 600, "podMaxBackoffSeconds": 600}
        scheduler = plane.start_scheduler(
            *flags, percentageOfNodesToScore=100, extenders=[extender], **patient
        )
        wait_for(
            lambda: all(
                pod["status"].get("conditions") or key(pod) in held for pod in plane.pods("spec.nodeName=")
            )
        )
        scheduler.kill()
        server.shutdown()
    return server.seen


def verdict(pod, seen, names):
    """The pod's feasible nodes; if none, its victims by node; if none, the message."""
    if seen.get("feasible_nodes"):
        return {"feasible_nodes": seen["feasible_nodes"]}
    if "victims" not in seen:
        return {"feasible_nodes": [], "message": pod["status"].get("conditions", [{}])[0].get("message")}
    victims = {
        node: sorted(names[p["UID"]] for p in found["Pods"]) for node, found in seen["victims"].items()
    }
    return {"feasible_nodes": [], "victims": victims}


def judge(plane, held=(), flags=()):
    before = plane.pods()
    seen = overhear_scheduler(plane, held, flags)
    after = plane.pods()
    assert [*map(nomination, before)] == [*map(nomination, after)], "the scheduler changed a nomination"
    names = {pod["metadata"]["uid"]: key(pod) for pod in after}
    unplaced = [pod for pod in after if "nodeName" not in pod["spec"]]
    return {key(pod): verdict(pod, seen.get(key(pod), {}), names) for pod in unplaced}


def record(out, release, seed, mode=""):
    """Write one cluster's snapshot and answers, and return the two paths."""
    flags = [DEVICE_GATES] if mode == "--device-gates" else []
    # With device taints on, the 1.34 scheduler does not start until it can list DeviceTaintRules.
    alpha = ["--runtime-config=resource.k8s.io/v1alpha3=true"] if flags else []
    with ControlPlane(release, *flags, *alpha) as plane:
        generator = (
            RandomDevices(seed, plane.version, bool(flags)) if mode else RandomCluster(seed, plane.version)
        )
        populate(plane, generator.objects(DEVICE_PROBES if mode else PROBES))
        kinds = (DEVICE_KINDS if mode else KINDS) + (",devicetaintrules" if flags else "")
        snapshot = json.loads(plane.kubectl("get", kinds, "-A", "-o", "json"))
        verdicts = judge(plane, generator.held if mode else (), flags)
    out.mkdir(parents=True, exist_ok=True)
    cluster, answers = (out / f"v{release}-seed{seed}.{suffix}" for suffix in ("json.gz", "expected.json"))
    cluster.write_bytes(gzip.compress(json.dumps(snapshot, separators=(",", ":")).encode(), mtime=0))
    answers.write_text(json.dumps(verdicts, indent=1))
    return cluster, answers


if __name__ == "__main__":
    arguments = sys.argv[1:]
    mode = arguments.pop() if arguments[-1:] in (["--devices"], ["--device-gates"]) else ""
    if len(arguments) < 3:
        sys.exit(__doc__)
    for argument in arguments[2:]:
        print(record(Path(arguments[0]), arguments[1], int(argument), mode)[0])
