"""The workload behind a failing webhook, network plugin, CSI driver or scheduler."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.agents import AddOn, Agent, agent_of, health_of
from vacancy.causes.families.mounts import DriverNotRunning
from vacancy.causes.families.sandbox import NetworkFailing
from vacancy.causes.families.schedulers import SchedulerMissing
from vacancy.causes.families.startup import NETWORK, AddOnAwaited, node_plugin
from vacancy.causes.families.webhooks import WebhookFailing, servers_of
from vacancy.causes.starting import NodeFailure
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, capital
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived
from vacancy.cluster.voice import Voice
from vacancy.findings.finding import Finding

# Any other plugin's agent is named after the first word of its type, as calico-node is.
_AGENTS = {"aws-cni": "aws-node", "azure-vnet": "azure-cns", "istio-cni": "istio-cni"}


@dataclass(frozen=True)
class ServerDown(AddOnAwaited):
    """Its subject is the workload."""

    stopped: bool = False  # it wants no pod

    code = "server-down"
    general = False  # under its own headline it would only repeat that
    rank = 21
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        name = voice.key(self.subject)
        why = f"{name} {voice.be()} scaled to 0" if self.stopped else self.agent.words(voice)
        return f"{self.agent.title} {voice.be()} down: {why}"


@rules.explains(WebhookFailing)
def _webhook_server(cause: WebhookFailing, state: ClusterState) -> Iterator[Finding]:
    servers = [] if cause.lifted or cause.deadlocked else servers_of(cause.service, state.snapshot)
    if servers and not any(map(state.ready, servers)):
        server = max(servers, key=lambda each: each.wanted)
        agent = health_of("the webhook's server", server, None, state)
        fact = derived(server.ref, "ready pods", f"0 of {server.wanted:,}", "inferred")
        if agent.state not in ("ready", "unseen") or not server.wanted:
            yield Finding.of(ServerDown(server.ref, NodeNames(0), agent, not server.wanted), [fact])


def network_agent(cause: NetworkFailing, state: ClusterState) -> Agent:
    word = _AGENTS.get(cause.plugin) or cause.plugin.partition("-")[0]
    return _on_node(AddOn("the plugin's agent", (word,) if word else NETWORK.words), cause, state)


def _on_node(add_on: AddOn, cause: NodeFailure, state: ClusterState) -> Agent:
    node = state.snapshot.get(Node, cause.nodes[0])
    return agent_of(add_on, state, node) if node else Agent(add_on.title, "unseen")


@rules.explains(NetworkFailing)
def _network_agent(cause: NetworkFailing, state: ClusterState) -> Iterator[Finding]:
    return _down(network_agent(cause, state))


@rules.explains(DriverNotRunning)
def _node_plugin(cause: DriverNotRunning, state: ClusterState) -> Iterator[Finding]:
    return _down(_on_node(node_plugin(cause.driver), cause, state))


@rules.explains(SchedulerMissing)
def _scheduler(cause: SchedulerMissing, state: ClusterState) -> Iterator[Finding]:
    name = f"{cause.subject.name.removesuffix('-scheduler')}-scheduler"
    return _down(agent_of(AddOn("the scheduler", (name,), False), state))


def _down(agent: Agent) -> Iterator[Finding]:
    """Agents are known only by name, so one that seems absent is not blamed."""
    if agent.workload and agent.state not in ("ready", "unseen"):
        yield Finding.of(ServerDown(agent.workload, NodeNames(0), agent), agent.evidence)
