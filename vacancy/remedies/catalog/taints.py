"""Which taints a fix may tolerate: only those behind which the pod could really run, and belongs."""

import re

from vacancy.causes.families.startup import at_start_up
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.selectors import Taint
from vacancy.cluster.snapshot import Snapshot
from vacancy.simulate.nodes import transient

# Nodes that are not for ordinary pods, or whose state the control plane or an autoscaler is recording.
_RESERVED = (
    "node-role.kubernetes.io/",
    "node.kubernetes.io/",
    "node.cloudprovider.",
    "CriticalAddonsOnly",
    "virtual-kubelet.io/",
    "eks.amazonaws.com/compute-type",
    "sandbox.gke.io/",
)
_PLATFORM_WORDS = {"os", "windows", "linux", "arch", "architecture", "arm", "arm64", "amd64", "graviton"}
_DEVICE_WORDS = {"gpu", "gpus", "tpu", "neuron", "fpga", "nvidia", "accelerator", "inferentia"}
# A pod that selects these cannot run elsewhere.
PLATFORM_LABELS = (
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
)


def tolerable(taint: Taint, pod: Pod, requests: Amounts, snapshot: Snapshot) -> bool:
    if transient(taint) or taint.key.startswith(_RESERVED) or at_start_up(taint.key, snapshot):
        return False
    words = _words(taint.key, taint.value)
    if words & _PLATFORM_WORDS:
        selected = {(pod.spec.node_selector or {}).get(label) for label in PLATFORM_LABELS}
        return not words.isdisjoint(selected)
    return uses_devices(pod, requests) or words.isdisjoint(_DEVICE_WORDS)


def names_hardware(key: str, *values: str) -> bool:
    """Whether a label stands for a device, a system or a processor, which a program may be built for."""
    machine = {"instance", "machine", "cpu", "sku", "cuda", "gaudi"}
    return not _words(key, *values).isdisjoint(_PLATFORM_WORDS | _DEVICE_WORDS | machine)


def _words(*texts: str) -> set[str]:
    return set(re.split(r"[^a-z0-9]+", " ".join(texts).lower()))


def uses_devices(pod: Pod, requests: Amounts) -> bool:
    return bool(pod.spec.resource_claims) or any("/" in name for name in requests)
