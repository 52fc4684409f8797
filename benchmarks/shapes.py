"""The large generated cluster, reshaped to stress one thing at a time. Every count grows with the nodes."""

import copy
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import ryaml

from tests.lab import large_cluster
from tests.lab import objects as k
from tests.lab.large_cluster import CREATED
from vacancy.cluster import serial

Object = dict[str, Any]
Objects = Iterable[Object]
_BOUND = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
_SURGE_ONLY = {"rollingUpdate": {"maxSurge": 5, "maxUnavailable": 0}}


def generated(nodes: int, seed: int) -> Iterator[Object]:
    return map(msgspec.json.decode, large_cluster.objects(nodes, seed))


def _is_pod(item: Object) -> bool:
    return bool(item["kind"] == "Pod")


def _waits(item: Object) -> bool:
    return _is_pod(item) and "nodeName" not in item["spec"]


def many_pending(objects: Objects) -> Iterator[Object]:
    """Four Pending pods a node, in the same workloads."""
    for item in objects:
        yield item
        for number in range(19 * _waits(item)):
            twin = copy.deepcopy(item)
            twin["metadata"]["name"] += f"-{number}"
            twin["metadata"]["uid"] += f"-{number}"
            yield twin


def distinct(objects: Objects) -> Iterator[Object]:
    """Four Pending pods a node, each of its own Job and its own size."""
    for number, item in enumerate(many_pending(objects)):
        if _waits(item):
            item = copy.deepcopy(item)
            item["metadata"]["ownerReferences"][0] |= {"kind": "Job", "name": f"job-{number}"}
            item["spec"]["containers"][1]["resources"]["requests"]["memory"] = f"{65536 + number}Ki"
        yield item


def preempting(objects: Objects) -> Iterator[Object]:
    """Every Pending pod outranks every running one."""
    for item in objects:
        if _waits(item):
            item["spec"]["priority"] = 1000
        yield item


def lived_in(objects: Objects) -> Iterator[Object]:
    """Replicas differ as real ones do: in their times, their token volumes and some restarts."""
    for number, item in enumerate(objects):
        if _is_pod(item):
            born = datetime.fromisoformat(CREATED) - timedelta(seconds=7 * number)
            status, item["metadata"]["creationTimestamp"] = item["status"], born.isoformat()
            item["spec"]["volumes"].append({"name": f"kube-api-access-{number:05x}", "projected": {}})
            for delay, condition in enumerate(status.get("conditions", ())):
                status["startTime"] = born.isoformat()
                condition["lastTransitionTime"] = (born + timedelta(seconds=delay)).isoformat()
            for container, its in zip(
                item["spec"]["containers"], status.get("containerStatuses", ()), strict=False
            ):
                its |= {"restartCount": int(number % 17 == 0), "resources": container["resources"]}
        yield item


def anti_affinity(objects: Objects) -> Iterator[Object]:
    """Every workload keeps its replicas on separate nodes."""
    for item in objects:
        if _is_pod(item):
            item["spec"]["affinity"] = k.apart_from(item["metadata"]["labels"]["app"])
        yield item


def volumes(objects: Objects) -> Iterator[Object]:
    """A bound, zonal volume for every pod."""
    zones = {}
    yield k.storage_class()
    for item in objects:
        meta = item["metadata"]
        if item["kind"] == "Node":
            zones[meta["name"]] = meta["labels"][k.ZONE]
            yield k.csi_node(meta["name"], volumes=40)
        elif _is_pod(item):
            claim = k.claim(meta["name"], namespace=meta["namespace"])
            claim["metadata"] |= _BOUND | {"uid": meta["uid"]}
            volume = k.volume_for(claim, zones.get(item["spec"].get("nodeName"), k.ZONES[0]))
            claim["spec"]["volumeName"] = volume["metadata"]["name"]
            item["spec"]["volumes"].append(
                {"name": "data", "persistentVolumeClaim": {"claimName": meta["name"]}}
            )
            yield from (claim, volume)
        yield item


def events(objects: Objects) -> Iterator[Object]:
    """Twenty events a node, most of them from the scheduler about Pending pods."""
    for place, item in enumerate(objects):
        yield item
        if _waits(item):
            message = "0/{0} nodes are available: {0} Insufficient cpu."
            yield from (_event(item, n, "FailedScheduling", message.format(n + 1)) for n in range(50))
        elif _is_pod(item) and place % 3 == 0:
            yield _event(item, 0, "Scheduled", f"Successfully assigned to {item['spec']['nodeName']}")


def _event(pod: Object, number: int, reason: str, message: str) -> Object:
    meta, time = pod["metadata"], f"2026-03-01T08:{number:02}:00Z"
    about = {"kind": "Pod"} | {key: meta[key] for key in ("namespace", "name", "uid")}
    fields = {"reason": reason, "message": message, "firstTimestamp": time, "lastTimestamp": time}
    return k.resource(
        "v1", "Event", f"{meta['name']}.{number}", meta["namespace"], involvedObject=about, **fields
    )


def controllers(objects: Objects) -> Iterator[Object]:
    """What a full capture adds: Deployments, ReplicaSets, Services, budgets, LimitRanges and a DaemonSet."""
    agent = k.daemon_set("agent", cpu=None, priority=2_000_001_000, tolerations=[{"operator": "Exists"}])
    samples: dict[str, Object] = {}
    replicas: Counter[str] = Counter()
    yield agent
    for item in objects:
        yield item
        name = item["metadata"]["name"]
        if item["kind"] == "Namespace":
            yield k.limit_range(name, defaultRequest={"cpu": "100m"})
        elif item["kind"] == "Node":
            yield _daemon_pod(agent, name)
        else:
            owner = item["metadata"]["ownerReferences"][0]["name"]
            samples[owner] = item
            replicas[owner] += 1
    newest = {pod["metadata"]["labels"]["app"]: pod for pod in samples.values()}
    yield from (_replica_set(owner, pod, replicas[owner]) for owner, pod in samples.items())
    for app, pod in newest.items():
        namespace, spec = (
            pod["metadata"]["namespace"],
            {"replicas": 25, "selector": k.selecting(app), "strategy": _SURGE_ONLY},
        )
        template = {"metadata": {"labels": {"app": app}}, "spec": _template(pod)["spec"]}
        yield k.resource("apps/v1", "Deployment", app, namespace, spec=spec | {"template": template})
        yield from (k.service(app, namespace), k.budget(app, namespace, maxUnavailable=1))


def _template(pod: Object) -> Object:
    spec = {key: value for key, value in pod["spec"].items() if key != "nodeName"}
    return {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": spec}


def _replica_set(name: str, pod: Object, replicas: int) -> Object:
    meta = pod["metadata"]
    metadata = {
        "annotations": {"deployment.kubernetes.io/revision": "2" if _waits(pod) else "1"},
        "ownerReferences": [{"kind": "Deployment", "name": meta["labels"]["app"], "controller": True}],
    }
    spec, status = (
        {"replicas": replicas, "template": _template(pod)},
        {"readyReplicas": replicas * (not _waits(pod))},
    )
    return k.resource("apps/v1", "ReplicaSet", name, meta["namespace"], metadata, spec=spec, status=status)


def _daemon_pod(agent: Object, node: str) -> Object:
    template = agent["spec"]["template"]
    metadata = template["metadata"] | {
        "ownerReferences": [{"kind": "DaemonSet", "name": "agent", "controller": True}]
    }
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    spec = template["spec"] | {"nodeName": node}
    return k.resource("v1", "Pod", f"agent-{node}", "kube-system", metadata, spec=spec, status=status)


def usage(objects: Objects) -> Iterator[Object]:
    """Two weeks of hourly usage, at about a fifth of requests, for one pod of every workload."""
    end, seen = int(datetime.fromisoformat(CREATED).timestamp()), set()
    times = list(range(end - 14 * 86400, end + 1, 3600))
    for item in objects:
        yield item
        if _is_pod(item) and not _waits(item) and (app := item["metadata"]["labels"]["app"]) not in seen:
            seen.add(app)
            for container in item["spec"]["containers"]:
                yield from _series(item["metadata"], container, times)


def _series(meta: Object, container: Object, times: list[int]) -> Iterator[Object]:
    for resource, unit in (("cpu", 1), ("memory", 2**20)):
        requested = int(container["resources"]["requests"][resource].rstrip("mMi")) * unit
        values = [requested * (15 + hour % 11) // 100 for hour in range(len(times))]
        fields = {"pod": meta["name"], "container": container["name"], "resource": resource}
        series = k.resource("vacancy/v1", "UsageSeries", "/".join(fields.values()), meta["namespace"])
        yield series | fields | {"times": times, "values": values}


SHAPES: dict[str, Callable[[Objects], Objects]] = {
    "many-pending": many_pending,
    "distinct": distinct,
    "preempting": preempting,
    "lived-in": lived_in,
    "anti-affinity": anti_affinity,
    "volumes": volumes,
    "events": events,
    "controllers": controllers,
    "usage": usage,
}


def write_cluster(path: Path, shape: str, nodes: int, seed: int) -> None:
    if shape == "plain":
        with path.open("w") as file:
            large_cluster.write(file, nodes, seed)
    elif shape == "yaml":
        write_yaml(path, generated(nodes, seed))
    else:
        write_json(path, SHAPES[shape](generated(nodes, seed)))


def write_json(path: Path, objects: Objects, indent: int = 4) -> None:
    """Indented as kubectl does by default, since most of a dump's bytes are spaces."""
    with path.open("wb") as file:
        file.write(b'{"apiVersion": "v1", "items": [')
        for place, item in enumerate(objects):
            text = b"\n" + msgspec.json.format(serial.to_json(item), indent=indent)
            file.write(b"," * bool(place) + text.replace(b"\n", b"\n" + b"  " * indent))
        file.write(b'], "kind": "List"}\n')


def write_yaml(path: Path, objects: Objects) -> None:
    with path.open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        for item in objects:
            file.write("- " + textwrap.indent(ryaml.dumps(item), "  ")[2:])
        file.write("kind: List\n")
