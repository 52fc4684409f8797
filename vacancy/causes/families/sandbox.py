"""Pods that get no sandbox: the node's network or runtime fails, or their memory limit is a slip."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.families.config import absence
from vacancy.causes.families.typos import RequestTypo, meant_memory
from vacancy.causes.starting import SANDBOX_FAILURES, NodeFailure, StartFailure, StartingPod, gist, kind_of
from vacancy.causes.state import ClusterState
from vacancy.causes.words import cannot, does_not
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import MEMORY, exact
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding
from vacancy.simulate.slips import negligible_memory

NetworkFault = Literal["addresses", "not-ready", "credentials", "agent", "other"]
_NETWORK = re.compile(
    r"\bcni\b|set ?up network for|network is not ready|pod network sandbox|NetworkPlugin", re.I
)
_NETWORK_FAULTS: dict[NetworkFault, str] = {
    "addresses": "failed to assign an IP address|no IP addresses available|range is full|No more IPs"
    "|all (?:pod )?CIDR ranges are exhausted|no IPs currently available|No available address|not enough IPs"
    "|Could not allocate IP in range|No more free affine blocks|Assigned 0 out of|InsufficientFreeAddresses"
    "|InsufficientCidrBlocks|no available IP|NoAvailableAddress",
    "not-ready": "not initialized|config uninitialized|no CNI configuration file|failed to find plugin"
    "|network is not ready",
    "credentials": "Unauthorized",
    "agent": "connection refused|unable to connect to Cilium|subnet.env|/var/lib/calico/nodename"
    "|Cilium API client timeout",
}
# A meta-plugin names itself first, so the last one named is the one that failed.
_PLUGIN = re.compile(r'plugin type=\\?"([\w.-]+)|\b(cilium|calico|flannel|weave)\b', re.I)
_NO_HANDLER = re.compile(r'no runtime for "([\w.-]+)" is configured|failed to find runtime handler ([\w.-]+)')
_STARVED = "container init was OOM-killed"
_POD_SPECIFIC = re.compile(r"sysctl|seccomp|hostname|FQDN|user namespace", re.I)
_ALERT_NODES = Advice("alert-sandboxes", "Alert when a node keeps failing to create pod sandboxes")


@dataclass(frozen=True)
class NetworkFailing(NodeFailure):
    plugin: str
    fault: NetworkFault

    code = "cni-failing"
    advice = (_ALERT_NODES,)
    lesson = (
        "The scheduler does not know whether a node can give a pod an address. A node that cannot still "
        "looks Ready and empty, so it attracts new pods."
    )

    def clause(self, voice: Voice) -> str:
        plugin = f"the network plugin{self.plugin and f' {self.plugin}'}"
        fails = {
            "addresses": f"{cannot(voice)} assign pods an IP address",
            "not-ready": f"{voice.be()} not installed or not ready",
            "credentials": f"{voice.have()} credentials that the API server {does_not(voice)} accept",
            "agent": f"{voice.have()} no working agent",
            "other": f"{cannot(voice)} set up pods' networks",
        }[self.fault]
        return f"{plugin} {fails} on {self.where}"


@dataclass(frozen=True)
class RuntimeFailing(NodeFailure):
    handler: str = ""  # that of a RuntimeClass, which the nodes lack
    disk_full: bool = False
    pause_image: bool = False  # it cannot pull the image that every sandbox runs
    cut_off: bool = False  # the kubelet cannot fetch what the pods mount

    code = "sandbox-failing"
    advice = (_ALERT_NODES,)
    lesson = "A node can be Ready while its container runtime cannot start any pod."

    def clause(self, voice: Voice) -> str:
        if self.disk_full:
            return f"the container runtime {voice.have()} no disk space left on {self.where}"
        if self.pause_image:
            return f"the container runtime {cannot(voice)} pull its sandbox (pause) image on {self.where}"
        if self.cut_off:
            return f"the kubelet on {self.where} {cannot(voice)} fetch ConfigMaps and Secrets in time"
        if self.handler:
            return f"the container runtime {voice.have()} no handler {self.handler} on {self.where}"
        return f"the container runtime {cannot(voice)} start pods on {self.where}"


@dataclass(frozen=True)
class SandboxRefused(StartFailure):
    """The fault goes with the pod, so another node would not help."""

    starved: bool = False

    code = "sandbox-failing"
    advice = ()
    lesson = ""

    def clause(self, voice: Voice) -> str:
        if self.starved:
            return f"the memory limit of {self.name(voice)} {voice.be()} too low for its pods even to start"
        return f"the container runtime {voice.pick('rejects', 'rejected')} a setting of {self.name(voice)}"


@dataclass(frozen=True)
class TinyMemoryLimit(RequestTypo):
    nodes_help = False
    restates = True

    def summary(self, voice: Voice) -> str:
        return (
            f"Container {self.own(voice, self.container)} of {self.name(voice)} {self._limit(voice)}, which "
            f"is {float(exact(self.written)):g} bytes, so neither its sandbox nor its in-memory volumes "
            f"{voice.pick('can', 'could')} be set up. It probably meant {self.likely}."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._limit(voice)}, probably a slip for {self.likely}."

    def clause(self, voice: Voice) -> str:
        return f"it {self._limit(voice)}, probably a slip for {self.likely}"

    def _limit(self, voice: Voice) -> str:
        return f"{voice.have()} a memory limit of {self.written}"


def tiny_limits(pod: Pod) -> list[tuple[str, int, str, str]]:
    """Each container's place, name and limit, where no process could live within that."""
    return [
        (group, index, each.name, str(written))
        for group, index, each in pod.spec.indexed()
        if negligible_memory(written := each.resources.limits.get(MEMORY, 0))
    ]


@rules.not_starting
def _memory_slip(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    for group, index, name, written in tiny_limits(pod)[:1]:
        start = StartingPod.of(pod, state)
        cause = TinyMemoryLimit(start.workload, name, MEMORY, written, meant_memory(written))
        limit = observe(pod, f"spec.{group}", index, "resources", "limits", MEMORY)
        yield Finding.of(cause, [limit, *(observe(each, "message") for each in start.failures[:1])])


@rules.not_starting
def _no_sandbox(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    start = StartingPod.of(pod, state)
    events = [each for each in start.failures if each.reason in SANDBOX_FAILURES]
    # With a slipped limit the runtime's errors are many and misleading, and none is the node's fault.
    if events and not tiny_limits(pod):
        causes = [(_failure(each.message, each.reason, start), each) for each in events[:10]]
        # Retries after a failure often fail for a vaguer reason, such as a name that is still reserved.
        cause, event = min(causes, key=lambda each: _vagueness(each[0]))
        yield Finding.of(cause, [observe(event, "message")])


def _vagueness(cause: StartFailure) -> int:
    if isinstance(cause, NetworkFailing):
        return cause.fault == "other"
    return 2 * (isinstance(cause, RuntimeFailing) and not cause.handler)


def _failure(message: str, reason: str, start: StartingPod) -> StartFailure:
    node, nodes, error = ObjectRef.of("Node", start.node), (start.node,), gist(message)
    if _STARVED in message:
        return SandboxRefused(start.workload, True, error=error)
    if missing := absence(message, start):
        return missing
    if reason == "NetworkNotReady" or _NETWORK.search(message):
        typed = [name for name, _ in _PLUGIN.findall(message) if name]
        plugin = typed[-1] if typed else next((name.lower() for _, name in _PLUGIN.findall(message)), "")
        return NetworkFailing(node, nodes, plugin, kind_of(message, _NETWORK_FAULTS, "other"), error=error)
    if found := _NO_HANDLER.search(message):
        return RuntimeFailing(node, nodes, found[1] or found[2], error=error)
    if _POD_SPECIFIC.search(message):
        return SandboxRefused(start.workload, error=error)
    disk_full, pause_image = "no space left on device" in message, "failed to get sandbox image" in message
    return RuntimeFailing(node, nodes, "", disk_full, pause_image and not disk_full, error=error)
