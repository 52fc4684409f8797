"""A described pod."""

import re
from typing import Any

from vacancy.cluster.events import Event
from vacancy.cluster.pod import Pod
from vacancy.intake.describe import rules
from vacancy.intake.describe.outline import Section, timestamp
from vacancy.intake.describe.subjects import last_failure
from vacancy.intake.objects import Malformed, build

_HOST_PORT = re.compile(r"([1-9]\d{0,4})/(\w+)")


def read(pod: Section, events: list[Event]) -> Pod:
    if "Tolerations" not in pod and not events:
        raise Malformed(f"it is cut short: pod {pod['Name'].value} stops before Tolerations")
    # describe gives only how long the deletion has lasted, so the start stands in for its time.
    deleted = timestamp(pod["Start Time"].value) if _terminating(pod) else None
    metadata = pod.metadata | {"deletionTimestamp": deleted}
    return build(Pod, {"metadata": metadata, "spec": spec(pod), "status": _status(pod, events)})


def spec(pod: Section) -> dict[str, Any]:
    """Of a pod, or of a Pod Template, which has the same headings."""
    return {
        "nodeName": pod["Node"].value.partition("/")[0],
        "priority": pod["Priority"].number,
        "priorityClassName": pod["Priority Class Name"].value,
        "runtimeClassName": pod["Runtime Class Name"].value or None,
        "serviceAccountName": pod["Service Account"].value,
        "resources": _resources(pod["Resources"]) if "Resources" in pod else None,
        "containers": [_container(*each) for each in pod["Containers"].children.items()],
        "initContainers": [_container(*each) for each in pod["Init Containers"].children.items()],
        "nodeSelector": pod["Node-Selectors"].labels or None,
        "tolerations": [rules.toleration(entry) for entry in pod["Tolerations"].entries],
        "topologySpreadConstraints": list(map(rules.spread, pod["Topology Spread Constraints"].entries)),
        "volumes": [_volume(*each) for each in pod["Volumes"].children.items()],
    }


def _container(name: str, container: Section) -> dict[str, Any]:
    ports = _HOST_PORT.findall(container["Host Port"].value or container["Host Ports"].value)
    return {
        "name": name,
        "image": container["Image"].value,
        "resources": _resources(container),
        "ports": [{"hostPort": int(port), "protocol": protocol} for port, protocol in ports],
        "command": container["Command"].entries,
        "args": container["Args"].entries,
        "env": [{"name": key, "value": value} for key, value in container["Environment"].quantities.items()],
    }


def _resources(holder: Section) -> dict[str, Any]:
    return {"requests": holder["Requests"].quantities, "limits": holder["Limits"].quantities}


def _volume(name: str, volume: Section) -> dict[str, Any]:
    sources: dict[str, dict[str, Any]] = {
        "PersistentVolumeClaim": {"persistentVolumeClaim": {"claimName": volume["ClaimName"].value}},
        "EphemeralVolume": {"ephemeral": {}},
        "EmptyDir": {"emptyDir": {"medium": volume["Medium"].value}},
        "HostPath": {"hostPath": {}},
    }
    return {"name": name, **sources.get(volume["Type"].value.partition(" ")[0], {})}


def _status(pod: Section, events: list[Event]) -> dict[str, Any]:
    started = "Running" if pod["Node"].value else "Pending"
    return {
        "phase": started if _terminating(pod) else pod["Status"].value,
        "reason": pod["Reason"].value,
        "message": pod["Message"].value,
        "startTime": timestamp(pod["Start Time"].value),
        "nominatedNodeName": pod["NominatedNodeName"].value,
        "qosClass": pod["QoS Class"].value,
        "conditions": _conditions(pod, events),
        "containerStatuses": _statuses(pod["Containers"]),
        "initContainerStatuses": _statuses(pod["Init Containers"]),
    }


def _conditions(pod: Section, events: list[Event]) -> list[dict[str, str]]:
    """The scheduler's message is printed only as an event."""
    conditions = {row[0]: {"status": row[1]} for row in pod["Conditions"].rows() if len(row) > 1}
    if (failure := last_failure(events)) and not pod["Node"].value:
        message = failure.message
        conditions["PodScheduled"] = {"status": "False", "reason": "Unschedulable", "message": message}
    return [{"type": kind, **fields} for kind, fields in conditions.items()]


def _statuses(containers: Section) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "ready": container["Ready"].yes,
            "restartCount": container["Restart Count"].number,
            "state": _state(container["State"]),
            "lastState": _state(container["Last State"]),
        }
        for name, container in containers.children.items()
        if "State" in container
    ]


def _state(state: Section) -> dict[str, Any]:
    return {state.value.lower(): {"reason": state["Reason"].value, "exitCode": state["Exit Code"].number}}


def _terminating(pod: Section) -> bool:
    return pod["Status"].value.startswith("Terminating")
