"""Where a release lands: its namespace, and the cluster with the release's own policies applied."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.cluster.devices import DeviceClass, ResourceClaim, ResourceClaimTemplate
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Namespace
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import ClaimTemplate, Pod
from vacancy.cluster.policy import (
    HorizontalPodAutoscaler,
    LimitRange,
    PodDisruptionBudget,
    PriorityClass,
    QuotaStatus,
    ResourceQuota,
    RuntimeClass,
)
from vacancy.cluster.quantity import canonical
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim, Phase, StorageClass
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import Cluster
from vacancy.simulate.binding import create_claim
from vacancy.simulate.quotas import charges, covers, resource_of

_LONG_LIVED = (Deployment, Rollout, StatefulSet, DaemonSet, CronJob)
_POLICIES = (
    Namespace,
    LimitRange,
    ResourceQuota,
    PodDisruptionBudget,
    HorizontalPodAutoscaler,
    PriorityClass,
    RuntimeClass,
    StorageClass,
    PersistentVolume,
    DeviceClass,
    ResourceClaim,
    ResourceClaimTemplate,
)


def infer_namespace(objects: Sequence[Resource], snapshot: Snapshot) -> tuple[str, list[Gap]]:
    """For the objects that state none: the one namespace where most of their workloads already run."""
    homeless = [item for item in objects if _namespaced(item) and not item.namespace]
    if not homeless:
        return "", []
    homes = _homes(homeless, snapshot)
    best = sorted(namespace for namespace, known in homes.items() if known == max(homes.values()))
    if len(best) > 1:
        raise InvalidInput(
            f"the manifests name no namespace, and their workloads run in {listed(best)}: "
            "choose one with --namespace"
        )
    if best:
        return best[0], []
    summary = (
        "The manifests name no namespace and none of their workloads is in the snapshot, so default "
        "is assumed. Pass --namespace: LimitRanges and quotas differ by namespace."
    )
    return "default", [Gap("namespace-assumed", summary)]


def misplaced(objects: Sequence[Resource], snapshot: Snapshot) -> list[Gap]:
    """Without its own --namespace, helm template writes `default` into charts that state a namespace."""
    in_default = [item for item in objects if item.namespace == "default"]
    homes = _homes(in_default, snapshot) if in_default else Counter()
    summary = (
        f"The manifests say namespace default, but their workloads run only in {listed(sorted(homes))}. "
        "If that is the release, render it with helm template --namespace."
    )
    return [Gap("namespace-doubtful", summary)] if homes and "default" not in homes else []


def _homes(objects: Sequence[Resource], snapshot: Snapshot) -> Counter[str]:
    """How many of these objects' workloads each namespace has."""
    wanted = {(item.qualified_kind, item.name) for item in objects if isinstance(item, _LONG_LIVED)}
    live = {item.ref for kind in _LONG_LIVED for item in snapshot.all(kind)}
    owned = {(pod.namespace, pod.controller): pod for pod in snapshot.all(Pod)}
    live.update(workload_ref(pod, snapshot) for pod in owned.values())
    return Counter(ref.namespace for ref in live if (ref.qualified_kind, ref.name) in wanted)


def in_namespace(item: Resource, namespace: str) -> Resource:
    chosen = (item.namespace or namespace) if _namespaced(item) else ""
    return replace(item, metadata=replace(item.metadata, namespace=chosen))


def _namespaced(item: Resource) -> bool:
    return KINDS[item.qualified_kind].namespaced


def target_cluster(objects: Sequence[Resource], snapshot: Snapshot) -> Cluster:
    """Helm applies policies and claims before workloads, so these are in force for the rollout."""
    applied = {item.ref: _applied(item, snapshot) for item in objects if isinstance(item, _POLICIES)}
    kept = (item for item in snapshot.objects() if type(item) not in _POLICIES or item.ref not in applied)
    cluster = Cluster.of(snapshot.holding([*kept, *applied.values()]))
    for claim in (item for item in objects if isinstance(item, PersistentVolumeClaim)):
        template, user = ClaimTemplate(claim.metadata, claim.spec), Pod("v1", claim.metadata)
        create_claim(cluster, template, claim.name, user, owned=False)
    return cluster


def _applied(item: Resource, snapshot: Snapshot) -> Resource:
    """The object as its controller would leave it."""
    if isinstance(item, ResourceQuota):
        return replace(item, status=_usage(item, snapshot))
    if isinstance(item, PersistentVolume):
        return snapshot.find(item.ref) or replace(item, status=Phase("Available"))
    if isinstance(item, ResourceClaim):
        return snapshot.find(item.ref) or item
    return item


def _usage(quota: ResourceQuota, snapshot: Snapshot) -> QuotaStatus:
    used: Counter[str] = Counter()
    for pod in snapshot.within(Pod, quota.namespace):
        if not pod.finished and covers(quota, pod.spec):
            used.update(charges(pod.spec))
    return QuotaStatus(used={entry: canonical(resource_of(entry), total) for entry, total in used.items()})
