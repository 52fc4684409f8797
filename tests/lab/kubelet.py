"""Stand-ins for what a control plane lacks: kubelets, and a CSI driver that provisions volumes."""

from datetime import UTC, datetime

from tests.lab import objects as k
from tests.lab.controlplane import object_path

WAITING = {k.UNPULLABLE: "ImagePullBackOff", k.CRASHING: "CrashLoopBackOff"}
SELECTED_NODE = "volume.kubernetes.io/selected-node"
PROVISIONER = "volume.kubernetes.io/storage-provisioner"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def image(pod):
    return pod["spec"]["containers"][0]["image"]


def duty(pod, dead_nodes):
    """What a kubelet still has to do for this pod, if anything."""
    if pod["spec"].get("nodeName", "") in {"", *dead_nodes}:
        return None
    if "deletionTimestamp" in pod["metadata"]:
        lingers = image(pod) == k.SLOW_TO_STOP or not pod["metadata"]["deletionGracePeriodSeconds"]
        return None if lingers else stop
    return start if pod["status"]["phase"] == "Pending" and "startTime" not in pod["status"] else None


def stop(plane, pod):
    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
    plane.request("DELETE", object_path(pod), options)


def start(plane, pod):
    waiting = WAITING.get(image(pod))
    ready = not waiting and image(pod) != k.NEVER_READY
    states = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    serial = int(pod["metadata"]["resourceVersion"])
    status = {
        "phase": "Pending" if image(pod) == k.UNPULLABLE else "Running",
        "startTime": now(),
        "podIP": f"10.{serial >> 16 & 255}.{serial >> 8 & 255}.{serial & 255}",
        "conditions": [{"type": t, "status": str(s), "lastTransitionTime": now()} for t, s in states.items()],
        "containerStatuses": [container_status(each, ready, waiting) for each in pod["spec"]["containers"]],
    }
    plane.set_status(pod, status)


def container_status(container, ready=True, waiting=None):
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {"startedAt": now()}}
    restarts = 6 if waiting == "CrashLoopBackOff" else 0
    identity = {"name": container["name"], "image": container["image"], "imageID": ""}
    return {**identity, "ready": ready, "restartCount": restarts, "state": state}


def provision(plane, claim):
    """Give a claim a volume in the zone of the node that the scheduler chose, or else in the first zone."""
    annotations = claim["metadata"].get("annotations", {})
    if annotations.get(PROVISIONER) != k.DRIVER or claim["spec"].get("volumeName"):
        return
    zone = k.ZONES[0]
    if node := annotations.get(SELECTED_NODE):
        zone = plane.request("GET", f"/api/v1/nodes/{node}")["metadata"]["labels"].get(k.ZONE)
    plane.create(k.volume_for(claim, zone))
