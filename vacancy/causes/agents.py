"""The add-on that should have done something for a node or a claim, and what state it is in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vacancy.causes.state import ClusterState
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.selectors import Taint
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet, Workload

State = Literal["unseen", "absent", "repelled", "unselected", "podless", "failing", "unready", "ready"]


class AddOn(NamedTuple):
    title: str  # such as "Cilium's agent"
    words: tuple[str, ...]  # one of which is in its workload's name or image
    on_each_node: bool = True


@dataclass(frozen=True)
class Agent:
    title: str
    state: State
    workload: ObjectRef = CLUSTER
    pod: ObjectRef = CLUSTER
    detail: str = ""  # the selector that rules the node out, or its container's reason for waiting
    taint: Taint | None = None  # that keeps it off the node

    @property
    def faulty(self) -> bool:
        """Whether waiting cannot help."""
        return self.state in ("absent", "repelled", "unselected", "failing")

    @property
    def culprit(self) -> ObjectRef:
        """Its workload, unless that works."""
        return CLUSTER if self.state == "ready" else self.workload

    def words(self, voice: Voice) -> str:
        """A clause."""
        be, does = voice.be(), voice.pick("does", "did")
        it = f"{self.workload.kind} {self.workload.key}" if voice.shows(self.workload) else "it"
        return {
            "unseen": "the input does not show it",
            "absent": f"no workload in the cluster {voice.pick('looks', 'looked')} like it",
            "repelled": f"{it} {does} not tolerate the node's taint {self.taint}",
            "unselected": f"{it} {voice.pick('runs', 'ran')} only on nodes with {self.detail}",
            "podless": f"{it} {voice.have()} no running pod for this",
            "failing": f"{it} {be} in {self.detail}",
            "unready": f"{it} {be} not ready",
            "ready": f"{it} {be} ready, so its log should say why",
        }[self.state]

    @property
    def evidence(self) -> list[Evidence]:
        ref = self.pod or self.workload
        return [derived(ref, "state", self.detail or self.state, "inferred")] if ref else []


def agent_of(add_on: AddOn, state: ClusterState, node: Node | None = None) -> Agent:
    """Add-ons carry no common label, so they are known by name. The best placed of several stands for all."""
    node = node if add_on.on_each_node else None
    kinds = (DaemonSet,) if node else (Deployment, StatefulSet, DaemonSet)
    named = state.cluster.remember(("add-on", add_on, kinds), lambda: _named(add_on.words, kinds, state))
    if agents := [health_of(add_on.title, each, node, state) for each in named[:5]]:
        return min(agents, key=lambda each: (not each.pod, each.state == "unselected"))
    return Agent(add_on.title, "absent" if state.snapshot.knows(kinds[0]) else "unseen")


def _named(words: Sequence[str], kinds: Iterable[type[Workload]], state: ClusterState) -> list[Workload]:
    def texts(workload: Workload) -> str:
        return " ".join([workload.name, *(each.image for each in workload.spec.template.spec.containers)])

    every = (each for kind in kinds for each in state.snapshot.all(kind))
    found = [each for each in every if any(word in texts(each) for word in words)]
    return sorted(found, key=lambda each: (not any(word in each.name for word in words), len(each.name)))


def health_of(title: str, workload: Workload, node: Node | None, state: ClusterState) -> Agent:
    pods = [pod for pod in state.members(workload.ref) if not node or pod.spec.node_name == node.name]
    if pod := max((pod for pod in pods if pod.spec.node_name), key=lambda pod: pod.ready, default=None):
        reason = _failure(pod)
        health: State = "ready" if pod.ready else "failing" if reason else "unready"
        return Agent(title, health, workload.ref, pod.ref, "" if pod.ready else reason)
    if node and (excluded := _exclusion(title, workload, node, state)):
        return excluded
    return Agent(
        title, "podless" if state.snapshot.knows(Pod, workload.namespace) else "unseen", workload.ref
    )


def _failure(pod: Pod) -> str:
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    waits = (each.state.waiting for each in statuses)
    return next((each.reason for each in waits if each and each.is_fault), "")


def _exclusion(title: str, daemon: Workload, node: Node, state: ClusterState) -> Agent | None:
    spec, nodes = daemon.spec.template.spec, state.cluster.nodes
    for key, value in (spec.node_selector or {}).items():
        if node.labels.get(key) != value:
            return Agent(title, "unselected", daemon.ref, detail=f"{key}={value}")
    required = spec.affinity.node_affinity.required
    if not (nodes.selected(required) & nodes.only([node.name])).any():
        return Agent(title, "unselected", daemon.ref, detail=str(required))
    # The DaemonSet controller adds tolerations for Kubernetes' own taints, bar this one.
    binding = (t for t in node.spec.taints if not t.key.startswith("node.kubernetes.io/") or t == _NOT_READY)
    taint = next((each for each in binding if each.blocks and not spec.tolerates(each)), None)
    return Agent(title, "repelled", daemon.ref, taint=taint) if taint else None


_NOT_READY = Taint("node.kubernetes.io/not-ready", "", "NoSchedule")
