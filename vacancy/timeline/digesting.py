"""Reducing an analysed snapshot to its digest."""

import re
from collections.abc import Iterator

from vacancy.autoscaler.results import Autoscaling
from vacancy.cluster.autoscaling import CustomResourceDefinition, IamRole
from vacancy.cluster.karpenter import NodePool, defines_own_kind
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import HOSTNAME, Node
from vacancy.cluster.policy import HorizontalPodAutoscaler, LimitRange, PodDisruptionBudget, ResourceQuota
from vacancy.cluster.quantity import CPU, MEMORY, PODS, amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import BlindSpot, Snapshot
from vacancy.cluster.storage import StorageClass
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.timeline.changes import sizes
from vacancy.timeline.digest import NODE_GROUP, Digest, NodeState, SettingState
from vacancy.timeline.events import event_groups
from vacancy.timeline.workloads import WorkloadIndex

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
    snapshot, index = cluster.snapshot, WorkloadIndex(cluster)
    workloads = index.states()
    selected = index.selected_labels() - {HOSTNAME}
    return Digest(
        known=list(_known(snapshot)),
        selected=sorted(selected),
        nodes={node.name: _node(node, selected) for node in snapshot.all(Node)},
        hosts=list(index.hosts),
        workloads=workloads,
        settings=dict(_settings(snapshot, autoscaling)),
        events=event_groups(
            snapshot, index, urgent={ref for ref, state in workloads.items() if state.unplaced}
        ),
    )


def _known(snapshot: Snapshot) -> Iterator[str]:
    hides_pods = BlindSpot.UNPLACED_PODS in snapshot.blind_spots()
    for name, kind in KINDS.items():
        if name == "Pod" and hides_pods:
            continue
        if kind.plural and snapshot.knows(kind.type):
            yield name
        yield from (f"{name}/{namespace}" for namespace in sorted(snapshot.listed_in.get(name, ())))


def _node(node: Node, selected: set[str]) -> NodeState:
    ready = node.status.condition("Ready")
    room = node.status.allocatable
    return NodeState(
        created=node.metadata.creation_timestamp,
        zone=node.zone,
        ready=not node.failed,
        ready_changed=ready.last_transition_time if ready else None,
        cordoned=node.spec.unschedulable,
        taints=sorted(str(t) for t in node.spec.taints if t.blocks and not t.key.startswith(_PASSING_TAINTS)),
        labels={key: value for key, value in node.labels.items() if key in selected},
        allocatable=amounts(
            {name: room[name] for name in room if name in (CPU, MEMORY, PODS) or "/" in name}
        ),
    )


def _settings(snapshot: Snapshot, autoscaling: Autoscaling) -> Iterator[tuple[ObjectRef, SettingState]]:
    definitions = filter(defines_own_kind, snapshot.all(CustomResourceDefinition))
    for item in (*(item for kind in _SETTINGS for item in snapshot.all(kind)), *definitions):
        yield item.ref, SettingState(created=item.metadata.creation_timestamp, terms=_terms(item))
    for group in autoscaling.groups:
        if group.maximum is not None:
            terms = {"maximum": count(group.maximum, "node")}
            yield ObjectRef.of(NODE_GROUP, group.name), SettingState(terms=terms)


def _terms(item: Resource) -> dict[str, str]:
    match item:
        case LimitRange():
            defaults = {
                k: v for rule in item.spec.limits for k, v in (rule.default | rule.default_request).items()
            }
            return {"default requests": sizes(amounts(defaults)) or "none"}
        case ResourceQuota():
            return {name: str(limit) for name, limit in sorted(item.spec.hard.items())}
        case PodDisruptionBudget() if item.spec.min_available is not None:
            return {"minAvailable": str(item.spec.min_available)}
        case PodDisruptionBudget():
            return {"maxUnavailable": str(item.spec.max_unavailable)}
        case HorizontalPodAutoscaler():
            return {"replicas": f"{item.spec.min_replicas or 1} to {item.spec.max_replicas}"}
        case NodePool():
            return _pool(item)
        case IamRole():
            trusted = sorted(set(_SERVICE_ACCOUNT.findall(str(item.trust_policy))))
            return {"trust": listed(trusted) or "no service account"}
    return {}


def _pool(pool: NodePool) -> dict[str, str]:
    spec = pool.spec.template.spec
    rules = {rule.key: f"{rule.operator} {', '.join(rule.values)}".strip() for rule in spec.requirements}
    taints = {"taints": ", ".join(map(str, spec.taints))} if spec.taints else {}
    return {"limit": sizes(amounts(pool.spec.limits)) or "none", **rules, **taints}
