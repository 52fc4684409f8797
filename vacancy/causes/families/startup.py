"""Nodes that have joined and never become usable: an add-on has not done its part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from vacancy.causes import rules
from vacancy.causes.agents import AddOn, Agent, agent_of
from vacancy.causes.families.nodes import NodeUnhealthy, TaintNotTolerated
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, capital, excerpt
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.messages import parse
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import Taint
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import DaemonSet
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.taints import UntoleratedTaint

_PASSING = re.compile(
    r"not-?ready|start-?up|uninitiali[sz]ed|unregistered|readiness|bootstrap|(ignore|status)-taint\."
)
_CSI = re.compile(r"(\w+\.csi\.[\w.]+)/agent-not-ready")
_REMOVERS = {
    "node.cilium.io/agent-not-ready": AddOn("Cilium's agent", ("cilium", "anetd")),
    "cni.istio.io/not-ready": AddOn("Istio's CNI agent", ("istio-cni",)),
    "karpenter.sh/unregistered": AddOn("Karpenter", ("karpenter",), False),
    "node.cluster.x-k8s.io/uninitialized": AddOn("Cluster API", ("capi-controller-manager",), False),
    "node.cloudprovider.kubernetes.io/uninitialized": AddOn(
        "the cloud controller manager", ("cloud-controller", "cloud-provider", "cloud-node-manager"), False
    ),
}
NETWORK = AddOn(
    "the network plugin",
    ("aws-node", "calico-node", "cilium", "flannel", "weave-net", "kindnet", "antrea-agent", "kube-router",
     "ovnkube-node", "canal", "kube-ovn-cni"),
)  # fmt: skip
_NO_NETWORK = re.compile(r"NetworkPluginNotReady|cni (?:plugin not |config un)initialized")


@dataclass(frozen=True)
class AddOnAwaited(Cause):
    """Its subject is the add-on's workload if that is at fault, and else a node."""

    nodes: NodeNames
    agent: Agent

    role = Role.BLOCKER
    nodes_help = False  # a new one would wait for the same add-on
    rank = 30
    shared = general = True
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("mend-add-on {subject}", "Find why {subject} did not finish starting", "no-relapse"),
    )
    lesson = "A node can be listed, and paid for, long before its add-ons have made it usable."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}: {self.agent.words(voice)}."


@dataclass(frozen=True)
class StartupTaintStuck(AddOnAwaited):
    taint: str

    code = "startup-taint"

    def clause(self, voice: Voice) -> str:
        where = f" from {self.nodes}" if self.nodes.number else ""
        return f"{self.agent.title} {voice.have()} not removed start-up taint {self.taint}{where}"


@dataclass(frozen=True)
class StartupTaintFresh(StartupTaintStuck):
    by_design = transient = nodes_help = True
    advice = ()

    def summary(self, voice: Voice) -> str:
        return f"{self.nodes} {voice.have(self.nodes.number)} only just joined. {self.brief(voice)}"

    def clause(self, voice: Voice) -> str:
        return f"{self.agent.title} {voice.have()} yet to remove start-up taint {self.taint}"


def at_start_up(key: str, snapshot: Snapshot) -> bool:
    """Whether a taint is meant to be removed once its node is ready for pods."""
    declared = (each for pool in snapshot.all(NodePool) for each in pool.spec.template.spec.startup_taints)
    return bool(_PASSING.search(key.lower())) or any(each.key == key for each in declared)


@rules.behind(TaintNotTolerated)
def _startup_taints(pending: PendingPod, _: Finding) -> Iterator[Finding]:
    state = pending.state
    for rule, mask in pending.blockers.on_nodes:
        taint = rule.taint if isinstance(rule, UntoleratedTaint) else None
        if taint and not taint.marks_failure and at_start_up(taint.key, state.snapshot):
            yield _held_by(taint, pending.where(mask), state.nodes(mask, 20), state)
    for reason in () if pending.blockers.on_nodes else parse(pending.recorded).reasons:
        if reason.code == TaintNotTolerated.code and at_start_up(reason.subject, state.snapshot):
            agent = Agent(_remover(reason.subject, state).title, "unseen")
            cause = StartupTaintStuck(
                ObjectRef.of("Taint", reason.subject), NodeNames(0), agent, reason.subject
            )
            yield Finding.of(cause, pending.record)


def _held_by(taint: Taint, where: NodeNames, nodes: list[Node], state: ClusterState) -> Finding:
    node = min(nodes, key=state.joining)
    agent = agent_of(_remover(taint.key, state), state, node)
    kind = StartupTaintFresh if state.joining(node) and not agent.faulty else StartupTaintStuck
    fact = observe(node, "spec.taints", node.spec.taints.index(taint), "key")
    return Finding.of(kind(agent.culprit or node.ref, where, agent, taint.key), [fact, *agent.evidence])


def node_plugin(driver: str) -> AddOn:
    word = driver.partition(".")[0]
    names = (f"{word}-csi", f"csi-azure{word}") if word != "csi" else ()
    return AddOn(f"the node plugin of {driver}", names)


def _remover(key: str, state: ClusterState) -> AddOn:
    if key in _REMOVERS:
        return _REMOVERS[key]
    if driver := _CSI.fullmatch(key):
        return node_plugin(driver[1])
    daemons = state.snapshot.all(DaemonSet)
    naming = (d.name for d in daemons if any(each.key == key for each in d.spec.template.spec.tolerations))
    return AddOn("the node's add-on", tuple(naming))


@dataclass(frozen=True)
class NetworkPluginDown(AddOnAwaited):
    message: str  # the kubelet's

    code = "network-plugin-down"

    def summary(self, voice: Voice) -> str:
        said = voice.quote(self.message, f" The kubelet {voice.pick('says', 'said')} ")
        return f"{super().summary(voice)}{said}"

    def clause(self, voice: Voice) -> str:
        return f"{self.agent.title} {voice.have()} not started on {self.nodes}"


@rules.explains(NodeUnhealthy)
def _no_network(cause: NodeUnhealthy, state: ClusterState) -> Iterator[Finding]:
    node = state.failed_nodes.get(cause.subject.name)
    if node and (ready := node.status.condition("Ready")) and _NO_NETWORK.search(ready.message):
        agent = agent_of(NETWORK, state, node)
        if agent.faulty or not state.joining(node):
            fact = observe(node, "status.conditions", node.status.conditions.index(ready), "message")
            where, message = NodeNames(1, (node.name,)), excerpt(ready.message)
            found = NetworkPluginDown(agent.culprit or node.ref, where, agent, message)
            yield Finding.of(found, [fact, *agent.evidence])
