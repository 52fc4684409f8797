"""Snapshots and clusters from the manifests of `tests.lab.objects`, with no control plane."""

import msgspec

from tests.lab import objects as k
from vacancy.cluster import serial
from vacancy.cluster.kinds import KINDS, qualify
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster

STARTED = "2026-03-01T08:00:00Z"


def snapshot(*manifests, version="v1.34.3", **options):
    """Each argument is a manifest or a list of them."""
    flat = [each for item in manifests for each in (item if isinstance(item, list) else [item])]
    return Snapshot(map(decoded, flat), server_version=version, **options)


def decoded(manifest):
    kind = KINDS[qualify(manifest["kind"], manifest.get("apiVersion", ""))]
    return msgspec.json.decode(serial.to_json(manifest | {"kind": kind.name}), type=kind.type)


def cluster(*manifests, **options):
    return Cluster.of(snapshot(*manifests, **options))


def running(pod, node):
    status = {"phase": "Running", "startTime": STARTED, "conditions": [{"type": "Ready", "status": "True"}]}
    return pod | {"spec": pod["spec"] | {"nodeName": node}, "status": status}


def owned(child, parent):
    owner = {"kind": parent["kind"], "name": parent["metadata"]["name"], "controller": True}
    return child | {"metadata": child["metadata"] | {"ownerReferences": [owner]}}


def deployed(workload, *nodes):
    """A workload with one pod for each of `nodes`, where None leaves the pod waiting."""
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    template, owner, found = workload["spec"]["template"], workload, [workload]
    if workload["kind"] == "Deployment":
        labels = template["metadata"]["labels"] | {"pod-template-hash": "r1"}
        template = template | {"metadata": {"labels": labels}}
        metadata = {"annotations": {"deployment.kubernetes.io/revision": "1"}}
        spec = {"replicas": len(nodes), "template": template}
        owner = owned(
            k.resource("apps/v1", "ReplicaSet", f"{name}-r1", namespace, metadata, spec=spec), owner
        )
        found.append(owner)
    for index, node in enumerate(nodes):
        pod = owned(k.resource("v1", "Pod", f"{name}-{index}", namespace, **template), owner)
        found.append(running(pod, node) if node else pod)
    return found
