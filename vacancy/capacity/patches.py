"""Recommendations as strategic merge patches."""

import json

from vacancy.capacity.advice import Sizing
from vacancy.cluster.kubectl import kubectl

# A Job's template is immutable, and a custom controller's layout is unknown.
_PATCHABLE = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")


def patch(sizing: Sizing) -> dict[str, object] | None:
    requests = sizing.requests()
    if not requests or sizing.workload.partition("/")[0] not in _PATCHABLE:
        return None
    sidecars = {advice.container for advice in sizing.advice if advice.sidecar}
    spec: dict[str, list[object]] = {}
    for name, quantities in requests.items():
        field = "initContainers" if name in sidecars else "containers"
        spec.setdefault(field, []).append({"name": name, "resources": {"requests": quantities}})
    return {"spec": {"template": {"spec": spec}}}


def command(sizing: Sizing) -> str:
    if not (body := patch(sizing)):
        return ""
    kind, _, key = sizing.workload.partition("/")
    namespace, _, name = key.rpartition("/")
    text = json.dumps(body, separators=(",", ":"))
    return kubectl("patch", f"{kind.lower()}/{name}", "-p", text, namespace=namespace)
