"""Recommendations as strategic merge patches."""

import json
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from vacancy.capacity.advice import Sizing
from vacancy.cluster.kubectl import kubectl

# A Job's template is immutable, and a custom controller's layout is unknown.
_PATCHABLE = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")


class Patch(Struct):
    workload: str
    patch: dict[str, Any]
    command: str


def patch_for(sizing: Sizing) -> Patch | None:
    kind, _, key = sizing.workload.partition("/")
    if kind not in _PATCHABLE or not (containers := _containers(sizing)):
        return None
    namespace, _, name = key.rpartition("/")
    body = {"spec": {"template": {"spec": containers}}}
    text = json.dumps(body, separators=(",", ":"))
    return Patch(
        sizing.workload, body, kubectl("patch", f"{kind.lower()}/{name}", "-p", text, namespace=namespace)
    )


def script(patches: Iterable[Patch]) -> str:
    warning = (
        "# Each line restarts one workload's pods. Set VACANCY_CONTEXT to the cluster's kubectl context."
    )
    return "\n".join(["#!/bin/sh", warning, "set -e", *(patch.command for patch in patches), ""])


def _containers(sizing: Sizing) -> dict[str, list[object]]:
    sidecars = {advice.container for advice in sizing.advice if advice.sidecar}
    spec: dict[str, list[object]] = {}
    for name, quantities in sizing.requests().items():
        field = "initContainers" if name in sidecars else "containers"
        spec.setdefault(field, []).append({"name": name, "resources": {"requests": quantities}})
    return spec
