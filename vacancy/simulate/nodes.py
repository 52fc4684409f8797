"""New nodes, and the DaemonSet pods that start on them."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.meta import Condition, Labels, Metadata, Owner
from vacancy.cluster.node import HOSTNAME, ZONE, Node, NodeSpec
from vacancy.cluster.placement import NodeAffinity
from vacancy.cluster.pod import Pod, PodSpec, PodTemplate
from vacancy.cluster.selectors import CORDON, NodeSelector, NodeSelectorTerm, Requirement, Taint, Toleration
from vacancy.cluster.workloads import DaemonSet
from vacancy.fit.arrays import Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import selected_by
from vacancy.fit.nodes import Nodes
from vacancy.simulate.admission import pod_from
from vacancy.simulate.members import members
from vacancy.simulate.pod_template import as_admitted, template_of

_PASSING = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupt", "karpenter.sh/unregistered")
_DAEMONS_TOLERATE = (
    *(
        Toleration(f"node.kubernetes.io/{state}", "Exists", "", "NoExecute")
        for state in ("not-ready", "unreachable")
    ),
    *(
        Toleration(f"node.kubernetes.io/{state}", "Exists", "", "NoSchedule")
        for state in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ),
)


def transient(taint: Taint) -> bool:
    """A taint that tells of one node's state, and that a new node would not have."""
    return taint.marks_failure or taint.key == CORDON.key or taint.key.startswith(_PASSING)


def machines(cluster: Cluster) -> Mask:
    """The nodes whose capacity is real, and so can be added up."""
    return cluster.nodes.present & ~cluster.nodes.coded("virtual", lambda node: node.virtual or None).present


def node_like(model: Node, name: str, labels: Mapping[str, str] | None = None) -> Node:
    """A healthy, empty copy. A label that held the model's own name holds the copy's."""
    own = (model.name, model.labels.get(HOSTNAME))
    renamed = {key: name if value in own else value for key, value in model.labels.items()}
    return Node(
        "v1",
        Metadata(name, labels=renamed | {HOSTNAME: name} | dict(labels or {})),
        NodeSpec(taints=tuple(taint for taint in model.spec.taints if not transient(taint))),
        replace(model.status, conditions=(Condition("Ready", "True"),)),
        modelled_on=model.modelled_on or model.name,
    )


def in_zone(model: Node, zone: str) -> Labels:
    """The labels that move a copy of the node to another zone, including CSI drivers' own."""
    keys = [key for key, value in model.labels.items() if value == model.zone and "zone" in key.lower()]
    return dict.fromkeys(keys or [ZONE], zone)


def add_nodes(fork: Cluster, nodes: Sequence[Node]) -> list[int]:
    """Add nodes, start their DaemonSet pods, and return their rows."""
    starting = _daemon_pods(fork, nodes)
    fork.put_nodes(nodes)
    rows = [fork.nodes.row[node.name] for node in nodes]
    for row, pods in zip(rows, starting, strict=True):
        for pod in pods:
            fork.add(pod, row)
    return rows


def daemon_pods(cluster: Cluster, node: Node) -> list[Pod]:
    return _daemon_pods(cluster, [node])[0]


def _daemon_pods(cluster: Cluster, nodes: Sequence[Node]) -> list[list[Pod]]:
    table = Nodes(nodes)
    found: list[list[Pod]] = [[] for _ in nodes]
    for pod, models in daemons(cluster):
        for row in np.flatnonzero(wants_daemon(pod.spec, table)).tolist():
            node = nodes[row]
            unmodelled = not node.modelled_on and pod.metadata.annotations.mirror is None
            if models is None or node.modelled_on in models or unmodelled:
                found[row].append(
                    replace(pod, metadata=replace(pod.metadata, name=f"{pod.name}-{node.name}"))
                )
    return found


def wants_daemon(spec: PodSpec, nodes: Nodes) -> Mask:
    wanted = selected_by(spec, nodes) & nodes.present
    for taint, tainted in nodes.tainted.items():
        if taint.blocks and not spec.tolerates(taint):
            wanted &= ~tainted
    return wanted


def daemon_template(template: PodTemplate) -> PodTemplate:
    spec = template.spec
    return PodTemplate(template.metadata, replace(spec, tolerations=spec.tolerations + _DAEMONS_TOLERATE))


def pinned(spec: PodSpec, node: str | None) -> PodSpec:
    """Tie a DaemonSet's pod to its node as the controller does, or with None, untie it."""
    term = NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", (node or "",)),))
    required = NodeSelector((term,)) if node else None
    return replace(spec, affinity=replace(spec.affinity, node_affinity=NodeAffinity(required)))


def daemons(cluster: Cluster) -> list[tuple[Pod, set[str] | None]]:
    """A pod for each DaemonSet. One known only by its pods comes with the nodes that it was seen on."""
    return cluster.pods.remember("daemons", partial(_daemons, cluster))


def _daemons(cluster: Cluster) -> list[tuple[Pod, set[str] | None]]:
    snapshot, pods = cluster.snapshot, cluster.pods.items
    found: list[tuple[Pod, set[str] | None]] = []
    for daemon_set in snapshot.all(DaemonSet):
        sample = next((pods[row] for row in members(cluster, daemon_set.ref)), None)
        template = daemon_template(as_admitted(daemon_set.spec.template, sample, snapshot))
        found.append((_daemon(template, daemon_set.namespace, daemon_set.name, cluster), None))
    seen: dict[tuple[str, str], tuple[Pod, set[str]]] = {}
    for pod in (pods[row] for row in np.flatnonzero(cluster.pods.daemon).tolist()):
        owner = pod.controller
        static = owner is None or owner.qualified_kind == "Node"
        name = pod.name.removesuffix(f"-{pod.spec.node_name}") if static or not owner else owner.name
        if pod.spec.node_name and (static or not snapshot.get(DaemonSet, name, pod.namespace)):
            seen.setdefault((pod.namespace, name), (pod, set()))[1].add(pod.spec.node_name)
    for (namespace, name), (pod, nodes) in seen.items():
        template = template_of(replace(pod, spec=pinned(pod.spec, None)))
        found.append((_daemon(template, namespace, name, cluster), nodes))
    return found


def _daemon(template: PodTemplate, namespace: str, name: str, cluster: Cluster) -> Pod:
    pod = pod_from(template, namespace, name, cluster.snapshot)
    owners = (Owner("DaemonSet", name, controller=True),)
    return replace(pod, metadata=replace(pod.metadata, owner_references=owners))
