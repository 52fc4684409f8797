"""Joins pasted events to what they are about, which a paste may name only in part, or not hold at all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vacancy.cluster.events import Event
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Condition, Metadata, Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod, PodSpec, PodStatus
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import DaemonSet, Job, ReplicaSet, StatefulSet, WorkloadStatus
from vacancy.intake.describe.events import UNNAMED

_ASSIGNED = re.compile(r"Successfully assigned \S+ to (\S+)")
_CREATORS = {kind.qualified_kind: kind for kind in (ReplicaSet, StatefulSet, DaemonSet, Job)}
_NOT_STARTING = frozenset(
    {"Failed", "BackOff", "FailedCreatePodSandBox", "NetworkNotReady", "FailedMount", "FailedAttachVolume"}
)


def located(items: Sequence[Resource], real: Sequence[Resource], namespace: str) -> Iterator[Resource]:
    """Only `-A` prints a namespace beside each event, and old releases print none for a DaemonSet."""
    if all(_is_located(item) for item in items):
        yield from items
        return
    known = _by_name([*items, *real])
    for item in items:
        if _is_located(item):
            yield item
            continue
        partial = item.about if isinstance(item, Event) else item.ref
        matches = known.get(partial, ())
        ref = (
            next(iter(matches)) if len(matches) == 1 else ObjectRef.of(partial.kind, partial.name, namespace)
        )
        item = replace(item, metadata=replace(item.metadata, namespace=ref.namespace))
        if isinstance(item, Event):
            subject = replace(item.involved_object, namespace=ref.namespace, name=ref.name)
            item = replace(item, involved_object=subject)
        yield item


def _is_located(item: Resource) -> bool:
    kind = KINDS.get(item.involved_object.qualified_kind if isinstance(item, Event) else item.qualified_kind)
    return bool(item.namespace) or not (kind and kind.namespaced)


def _by_name(objects: Sequence[Resource]) -> dict[ObjectRef, set[ObjectRef]]:
    """What `Kind/name` could mean. A bare Events block can be about a pod only if that pod is waiting."""
    known: defaultdict[ObjectRef, set[ObjectRef]] = defaultdict(set)
    for item in objects:
        refs = (item.about,) if isinstance(item, Event) else (item.ref, item.controller_ref)
        for ref in refs:
            if ref and ref.namespace:
                known[ObjectRef.of(ref.qualified_kind, ref.name)].add(ref)
        if item.namespace and (not isinstance(item, Pod) or item.status.phase == "Pending"):
            known[ObjectRef.of(item.qualified_kind, UNNAMED)].add(item.ref)
    return known


def implied(objects: Sequence[Resource]) -> Iterator[Resource]:
    """Stand-ins for the pods and controllers that are absent, and whose last events say they were stuck."""
    held, histories = {item.ref for item in objects}, defaultdict[ObjectRef, list[Event]](list)
    for event in objects:
        if isinstance(event, Event) and event.about not in held:
            histories[event.about].append(event)
    # Beside real nodes, a node of unknown name would look like one that has gone.
    unknown_node = "" if any(isinstance(item, Node) for item in objects) else UNNAMED
    for ref, history in histories.items():
        item = _pod(ref, history, unknown_node) if ref.qualified_kind == "Pod" else _controller(ref, history)
        if item:
            yield item


def _controller(ref: ObjectRef, history: list[Event]) -> Resource | None:
    """It is short of at least one pod."""
    kind = _CREATORS.get(ref.qualified_kind)
    last = next((each for each in history if each.reason in ("FailedCreate", "SuccessfulCreate")), None)
    if not (kind and last and last.reason == "FailedCreate"):
        return None
    failure = Condition("ReplicaFailure", "True", last.reason, last.message)
    status = WorkloadStatus((failure,) if kind is ReplicaSet else (), desired_number_scheduled=1)
    return kind(KINDS[ref.kind].api_version, Metadata(ref.name, ref.namespace), status=status)


def _pod(ref: ObjectRef, history: list[Event], unknown_node: str) -> Pod | None:
    metadata = Metadata(ref.name, ref.namespace)
    if any(event.reason in ("Started", "Killing") for event in history):
        return None
    assigned = next(filter(None, (_ASSIGNED.match(event.message) for event in history)), None)
    stuck = any(event.reason in _NOT_STARTING for event in history)
    if assigned or stuck:
        node = assigned[1] if assigned else unknown_node
        placed = PodStatus((Condition("PodScheduled", "True"),), "Pending")
        return Pod("v1", metadata, PodSpec(node), placed) if stuck and node else None
    failure = last_failure(history)
    if failure is None or failure.message.startswith("skip schedule deleting pod"):
        return None
    record = Condition("PodScheduled", "False", "Unschedulable", failure.message)
    return Pod("v1", metadata, status=PodStatus((record,), "Pending"))


def last_failure(newest_first: Sequence[Event]) -> Event | None:
    """The scheduler's. Karpenter's events share its reason."""
    failures = (each for each in newest_first if each.reason == "FailedScheduling")
    return next((each for each in failures if each.reporter != "karpenter"), None)
