"""A node that has a GPU or the like, and does not offer it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from vacancy.causes import rules
from vacancy.causes.agents import AddOn, agent_of
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.startup import AddOnAwaited
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, capital
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import INSTANCE_TYPE, Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding

_NVIDIA = "nvidia.com/gpu"
_NVIDIA_LABELS = {
    "nvidia.com/gpu.present": "true",
    "nvidia.com/gpu.product": ".+",
    "feature.node.kubernetes.io/pci-10de.present": "true",
    "karpenter.k8s.aws/instance-gpu-manufacturer": "nvidia",
    "cloud.google.com/gke-accelerator": "nvidia.*",
    "k8s.amazonaws.com/accelerator": "nvidia.*",
    "kubernetes.azure.com/accelerator": "nvidia",
    "accelerator": "nvidia.*",
    INSTANCE_TYPE: r"[pg][2-6](?!ad)[\w-]*\.\w+|Standard_N[CD].*|(?:a[2-4]|g2)-.*",
}
_PLUGINS = {
    "nvidia.com": ("nvidia-device-plugin", "nvidia-gpu-device-plugin", "nvidia/k8s-device-plugin"),
    "amd.com": ("amdgpu-device-plugin", "rocm/k8s-device-plugin"),
    "aws.amazon.com": ("neuron-device-plugin",),
    "gpu.intel.com": ("intel-gpu-plugin",),
}


@dataclass(frozen=True)
class DeviceNotAdvertised(AddOnAwaited):
    resource: str
    instead: tuple[str, ...]  # what the node offers from the same vendor

    code = "device-not-advertised"

    def summary(self, voice: Voice) -> str:
        if self.instead:
            return f"{self.clause(voice)}, but {listed(self.instead)}."
        return f"{self.clause(voice)}. That is the job of {self.agent.title}: {self.agent.words(voice)}."

    def brief(self, voice: Voice) -> str:
        if self.instead or not self.agent.faulty:
            return f"{self.clause(voice)}."
        return f"{self.clause(voice)}: its device plugin {voice.be()} not running."

    def clause(self, voice: Voice) -> str:
        number = self.nodes.number
        offers = voice.pick("offers" if number == 1 else "offer", "offered")
        return f"{self.nodes} {voice.have(number)} the hardware, and {offers} no {self.resource}"


@dataclass(frozen=True)
class PluginFindsNothing(DeviceNotAdvertised):
    """Nothing shows which nodes have the hardware."""

    def summary(self, voice: Voice) -> str:
        usual = (
            " The usual reasons are no such hardware, no driver, or a container runtime not set up for it."
        )
        return super(DeviceNotAdvertised, self).summary(voice) + usual * (self.agent.state == "ready")

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        state = voice.pick("runs", "ran") if self.agent.state == "ready" else f"{voice.be()} installed"
        return f"the device plugin {state}, but {voice.pick('advertises', 'advertised')} no {self.resource}"


@rules.behind(InsufficientResource)
def _unadvertised(pending: PendingPod, _: Finding) -> Iterator[Finding]:
    state, table = pending.state, pending.cluster.nodes
    for short in pending.blockers.shortages:
        resource, vendor = short.resource, short.resource.rpartition("/")[0]
        if not vendor:
            continue
        equipped = table.coded(("has", resource), partial(_sign, resource=resource)).present
        if vendor in _PLUGINS and not (equipped.any() or short.allocatable.any()):
            yield from _idle_plugin(resource, _PLUGINS[vendor], state)
        mask = equipped & pending.blockers.scope & (short.allocatable == 0)
        if not (nodes := [each for each in state.nodes(mask, 20) if each.name not in state.failed_nodes]):
            continue
        node = min(nodes, key=state.joining)
        agent = agent_of(AddOn("the device plugin", _PLUGINS.get(vendor, ("device-plugin",))), state, node)
        if agent.faulty or not state.joining(node):
            offered = (name for name, amount in node.status.allocatable.items() if str(amount) != "0")
            instead = tuple(sorted(name for name in offered if name.startswith(f"{vendor}/")))
            cause = DeviceNotAdvertised(
                agent.culprit or node.ref, pending.where(mask), agent, resource, instead
            )
            yield Finding.of(cause, _evidence(node, resource) + agent.evidence)


def _idle_plugin(resource: str, words: tuple[str, ...], state: ClusterState) -> Iterator[Finding]:
    agent = agent_of(AddOn("the device plugin", words, on_each_node=False), state)
    if agent.pod:
        yield Finding.of(
            PluginFindsNothing(agent.workload, NodeNames(0), agent, resource, ()), agent.evidence
        )


def _sign(node: Node, resource: str) -> tuple[str | int, ...] | None:
    """The field that shows that the node has the hardware."""
    if resource in node.status.capacity:
        return "status.capacity", resource
    for label, pattern in _NVIDIA_LABELS.items() if resource == _NVIDIA else ():
        if re.fullmatch(pattern, node.labels.get(label, "")):
            return "metadata.labels", label
    taints = [each.key for each in node.spec.taints]
    return ("spec.taints", taints.index(resource), "key") if resource in taints else None


def _evidence(node: Node, resource: str) -> list[Evidence]:
    field, *path = _sign(node, resource) or ("metadata.name",)
    return [observe(node, str(field), *path), derived(node.ref, f"allocatable {resource}", "0")]
