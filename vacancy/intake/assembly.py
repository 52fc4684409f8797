"""Merges what several files say into one Snapshot."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vacancy.cluster.events import Event
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.managers import CustomObject
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.usage import PodMetrics
from vacancy.intake import coverage, gaps
from vacancy.intake.describe.subjects import implied, located
from vacancy.intake.describe.totals import reconciled
from vacancy.intake.findings import Findings
from vacancy.intake.identity import require_one_cluster
from vacancy.intake.moment import latest

Objects = dict[tuple[type[Resource], str, str], Resource]

_NAMESPACED = frozenset(kind.type for kind in KINDS.values() if kind.namespaced)


def assemble(files: Sequence[Findings], namespace: str) -> Snapshot:
    require_one_cluster(files)
    real = _by_identity((item for found in files for item in found.real), namespace)
    described = _described(files, real, namespace)
    objects = [*real.values(), *described]
    objects += _owning(objects, [item for found in files for item in found.unmodelled])
    snapshot = Snapshot(
        objects,
        server_version=next((found.server_version for found in files if found.server_version), ""),
        captured_at=max(filter(None, (found.captured_at for found in files)), default=None)
        or latest(objects),
    )
    coverage.record(snapshot, files)
    carried = [gap for found in files for gap in found.gaps if gap.code not in gaps.OF_COVERAGE]
    snapshot.gaps = list(dict.fromkeys([*gaps.of_coverage(snapshot), *gaps.of_text(described), *carried]))
    return snapshot


def with_usage(snapshot: Snapshot, usage: Snapshot) -> Snapshot:
    """Add usage that arrived on its own. It replaces any earlier measurement of the same thing."""
    samples = _matched(list(usage.all(PodMetrics)), list(snapshot.all(Pod)))
    others = (item for item in usage.objects() if not isinstance(item, PodMetrics))
    objects = _by_identity([*snapshot.objects(), *others, *samples], "default")
    measured = {name: usage.coverage(kind.type) for name, kind in KINDS.items() if usage.all(kind.type)}
    joined = Snapshot(
        objects.values(),
        recorded=snapshot.recorded | measured,
        listed_in=snapshot.listed_in,
        server_version=snapshot.server_version,
        captured_at=snapshot.captured_at,
    )
    carried = (gap for gap in snapshot.gaps if gap.code not in gaps.OF_COVERAGE)
    joined.gaps = [*gaps.of_coverage(joined), *carried]
    return joined


def _owning(objects: list[Resource], candidates: list[CustomObject]) -> list[Resource]:
    """The candidates that own one of the objects, directly or through one another, or that quote a refusal.

    An operator's resource whose first pod was refused owns nothing.
    """
    others = Snapshot(candidates)
    refused = [item for item in candidates if any(each.message for each in item.status.conditions)]
    kept: dict[ObjectRef, Resource] = {item.ref: item for item in refused}
    objects = [*objects, *refused]
    while candidates and objects:
        owners = {(item.namespace, owner) for item in objects for owner in item.metadata.owner_references}
        found = filter(None, (others.find(owner.ref(namespace)) for namespace, owner in owners))
        objects = list({item.ref: item for item in found if item.ref not in kept}.values())
        kept |= {item.ref: item for item in objects}
    return [kept[ref] for ref in sorted(kept)]


def _by_identity(items: Iterable[Resource], namespace: str) -> Objects:
    """Each object once; a later copy replaces an earlier one."""
    objects: Objects = {}
    for item in items:
        kind, metadata = type(item), item.metadata
        if bool(metadata.namespace) != (kind in _NAMESPACED):
            metadata = replace(metadata, namespace=namespace if kind in _NAMESPACED else "")
            item = replace(item, metadata=metadata)
        objects[kind, metadata.namespace, metadata.name] = item
    return objects


def _described(files: Sequence[Findings], real: Objects, namespace: str) -> list[Resource]:
    """The objects that only text gives."""
    items = [item for found in files for item in found.described]
    if not items:
        return []
    real_pods = [item for item in real.values() if isinstance(item, Pod)]
    tables = [table for found in files for table in found.tables]
    pods = reconciled([item for item in items if isinstance(item, Pod)], tables, real_pods)
    usage = _matched([item for item in items if isinstance(item, PodMetrics)], real_pods + pods)
    others = [item for item in items if not isinstance(item, Pod | PodMetrics)]
    others = list(located(others, [*real.values(), *pods], namespace))
    # Events outlive their pods, so they stand in for them only where nothing else could list a waiting one.
    if not real_pods and all(pod.tabled for pod in pods):
        others += implied([*(item for item in real.values() if not isinstance(item, Event)), *others, *pods])
    described = _by_identity([*others, *pods, *usage], namespace)
    return [item for identity, item in described.items() if identity not in real]


def _matched(samples: list[PodMetrics], pods: list[Pod]) -> Iterable[PodMetrics]:
    """`kubectl top` may omit the namespace and the container; a pod with a unique name supplies them."""
    by_key = {pod.key: pod for pod in pods}
    names = Counter(pod.name for pod in by_key.values())
    by_key |= {pod.name: pod for pod in pods if names[pod.name] == 1}
    for sample in samples:
        if pod := by_key.get(sample.key):
            sample = replace(sample, metadata=replace(sample.metadata, namespace=pod.namespace))
            if len(pod.spec.containers) == len(sample.containers) == 1:
                named = replace(sample.containers[0], name=pod.spec.containers[0].name)
                sample = replace(sample, containers=(named,))
        yield sample
