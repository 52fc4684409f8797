"""Waiting pods, grouped so that identical replicas are judged once."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from msgspec.structs import replace

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.claims import PodClaim, claims_of
from vacancy.fit.rejection import Abort
from vacancy.fit.verdict import Verdict, judge


@dataclass
class Shape:
    pods: list[Pod]
    workload: ObjectRef
    verdict: Verdict


def judge_waiting(cluster: Cluster) -> list[Shape]:
    groups = (each for pods in alike(cluster.waiting()) for each in _by_claims(pods, cluster))
    return [each for pods in groups for each in _by_message(shape_of(pods, cluster), cluster)]


def _by_claims(pods: list[Pod], cluster: Cluster) -> Iterable[list[Pod]]:
    """Each replica has its own claim, which may be missing, allocated, or made from an older template."""
    if not pods[0].spec.resource_claims:
        return [pods]
    holdings = cluster.devices.holdings
    groups: dict[bytes, list[Pod]] = {}
    for pod in pods:
        states = [
            (each.key if holdings.allocation(each.key) else "", each.devices)
            if isinstance(each, PodClaim)
            else each[1:]
            for each in claims_of(pod, cluster.snapshot)
        ]
        groups.setdefault(fingerprint(states), []).append(pod)
    return groups.values()


def _by_message(shape: Shape, cluster: Cluster) -> list[Shape]:
    """A scheduler error names the pod's own claim, so replicas cannot share it."""
    if any(isinstance(each, Abort) for each in shape.verdict.rejections):
        return [shape_of([pod], cluster) for pod in shape.pods]
    return [shape]


def shape_of(pods: list[Pod], cluster: Cluster) -> Shape:
    return Shape(pods, workload_ref(pods[0], cluster.snapshot), judge(pods[0], cluster))


def alike(pods: Iterable[Pod]) -> list[list[Pod]]:
    groups: dict[bytes, list[Pod]] = {}
    for pod in sorted(pods, key=attrgetter("key")):
        groups.setdefault(shape_key(pod), []).append(pod)
    return list(groups.values())


def shape_key(pod: Pod) -> bytes:
    """Equal for pods of one owner that the scheduler cannot tell apart."""
    meta, spec, owner = pod.metadata, pod.spec, pod.controller
    if spec.volumes or spec.node_name:
        # A service account's token volume has a random name in every pod.
        spec = replace(spec, volumes=tuple(each for each in spec.volumes if each.attaches), node_name="")
    ephemeral = spec.volumes and any(volume.ephemeral for volume in spec.volumes)
    name = meta.name if owner is None or pod.status.nominated_node_name or ephemeral else ""
    return fingerprint((meta.namespace, name, owner, meta.labels, meta.deletion_timestamp is None, spec))
