"""Reducing an analysed snapshot to its digest."""

import re
from collections.abc import Iterator

from vacancy.autoscaler.results import Autoscaling
from vacancy.cluster.autoscaling import CustomResourceDefinition, IamRole
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import HOSTNAME, Node
from vacancy.cluster.policy import HorizontalPodAutoscaler, LimitRange, PodDisruptionBudget, ResourceQuota
from vacancy.cluster.quantity import CPU, MEMORY, PODS, ResourceList, amounts, describe
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import StorageClass
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.timeline.digest import Digest, NodeState, Setting
from vacancy.timeline.signals import signals
from vacancy.timeline.workloads import Census

GROUP = "NodeGroup"  # a Cluster Autoscaler group, which is no Kubernetes object

_SETTINGS = (
    LimitRange,
    ResourceQuota,
    PodDisruptionBudget,
    HorizontalPodAutoscaler,
    StorageClass,
    NodePool,
    IamRole,
)
_SERVICE_ACCOUNT = re.compile(r"system:serviceaccount:[\w*.-]+:[\w*.-]+")
# Controllers put these on a node as it starts, fails or leaves.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.",
    "karpenter.sh/",
    "ToBeDeleted",
    "DeletionCandidate",
)


def digest(cluster: Cluster, autoscaling: Autoscaling) -> Digest:
    snapshot, census = cluster.snapshot, Census(cluster)
    workloads = census.states()
    selected = census.selected_labels() - {HOSTNAME}
    return Digest(
        known=list(_known(snapshot)),
        selected=sorted(selected),
        nodes={node.name: _node(node, selected) for node in snapshot.all(Node)},
        hosts=list(census.hosts),
        workloads=workloads,
        settings=dict(_settings(snapshot, autoscaling)),
        signals=signals(snapshot, census, urgent={ref for ref, state in workloads.items() if state.unplaced}),
    )


def _known(snapshot: Snapshot) -> Iterator[str]:
    for name, kind in KINDS.items():
        if kind.plural and snapshot.knows(kind.type):
            yield name
        yield from (f"{name}/{namespace}" for namespace in sorted(snapshot.listed_in.get(name, ())))


def _node(node: Node, selected: set[str]) -> NodeState:
    ready = node.status.condition("Ready")
    room = node.status.allocatable
    return NodeState(
        created=node.metadata.creation_timestamp,
        zone=node.zone,
        ready=ready is None or node.ready,
        ready_changed=ready.last_transition_time if ready else None,
        cordoned=node.spec.unschedulable,
        taints=sorted(str(t) for t in node.spec.taints if t.blocks and not t.key.startswith(_PASSING_TAINTS)),
        labels={key: value for key, value in node.labels.items() if key in selected},
        allocatable=amounts(
            {name: room[name] for name in room if name in (CPU, MEMORY, PODS) or "/" in name}
        ),
    )


def _settings(snapshot: Snapshot, autoscaling: Autoscaling) -> Iterator[tuple[str, Setting]]:
    definitions = [crd for crd in snapshot.all(CustomResourceDefinition) if "karpenter" in crd.name]
    for item in (*(item for kind in _SETTINGS for item in snapshot.all(kind)), *definitions):
        yield item.ref, Setting(created=item.metadata.creation_timestamp, value=_value(item))
    for group in autoscaling.groups:
        if group.maximum is not None:
            yield f"{GROUP}/{group.name}", Setting(value=f"a maximum of {count(group.maximum, 'node')}")


def _value(item: Resource) -> str:
    match item:
        case LimitRange():
            defaults = {
                k: v for rule in item.spec.limits for k, v in (rule.default | rule.default_request).items()
            }
            return f"default requests of {_sizes(defaults)}" if defaults else "no default requests"
        case ResourceQuota():
            return listed((f"{name}={limit}" for name, limit in sorted(item.spec.hard.items())), most=8)
        case PodDisruptionBudget() if item.spec.min_available is not None:
            return f"minAvailable: {item.spec.min_available}"
        case PodDisruptionBudget():
            return f"maxUnavailable: {item.spec.max_unavailable}"
        case HorizontalPodAutoscaler():
            return f"{item.spec.min_replicas or 1} to {item.spec.max_replicas} replicas"
        case NodePool():
            return _pool(item)
        case IamRole():
            trusted = sorted(set(_SERVICE_ACCOUNT.findall(str(item.trust_policy))))
            return f"trusting {listed(trusted) or 'no service account'}"
    return ""


def _pool(pool: NodePool) -> str:
    rules = [
        f"{r.key} {r.operator} {', '.join(r.values)}".strip() for r in pool.spec.template.spec.requirements
    ]
    limit = f"a limit of {_sizes(pool.spec.limits)}" if pool.spec.limits else "no limit"
    return "; ".join([limit, *rules, *(f"taint {taint}" for taint in pool.spec.template.spec.taints)])


def _sizes(resources: ResourceList) -> str:
    return listed(describe(name, value) for name, value in sorted(amounts(resources).items()))
