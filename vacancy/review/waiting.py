"""The report's entries for pods that have no node, each checked against the scheduler's own record."""

from operator import attrgetter

import numpy as np

from vacancy.causes.events import EventIndex
from vacancy.cluster.messages import Message, parse
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.storage import CSIDriver, CSINode, CSIStorageCapacity, VolumeAttachment
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.fit.gangs import IN_A_GANG
from vacancy.fit.loads import claimed_devices
from vacancy.fit.rejection import Rejection
from vacancy.fit.shapes import Shape
from vacancy.fit.verdict import Verdict
from vacancy.review.report import BlockerSummary, ShapeSummary, Unplaced

MOST_BLOCKERS = 30
_HIDDEN = "The snapshot lacks something that the scheduler saw (see the gaps). Trust the record."
_ALONE = "It starts only with its gang, so room for one pod is not enough."
_STORAGE: tuple[type[Resource], ...] = (CSINode, CSIDriver, CSIStorageCapacity, VolumeAttachment)


def describe_waiting(cluster: Cluster, shapes: list[Shape]) -> tuple[list[Unplaced], list[ShapeSummary]]:
    events = EventIndex.of(cluster)
    node_lists: dict[bytes, list[str]] = {}
    unplaced, summaries = [], []
    for index, shape in enumerate(shapes):
        verdict = shape.verdict
        key = verdict.feasible.tobytes()
        if key not in node_lists:
            node_lists[key] = sorted(cluster.nodes.named(verdict.feasible))
        recorded = [record.message if record else None for record in map(events.scheduler_record, shape.pods)]
        checks = {text: cross_check(verdict, text, cluster.snapshot) for text in set(recorded)}
        # Where the input hides what refused the pod, the nodes that seem to fit are no finding.
        refused = {text for text, check in checks.items() if check in (_HIDDEN, _ALONE)}
        entries = [
            Unplaced(pod.key, [], {}, verdict.message, text, index, checks[text])
            if text in refused
            else Unplaced(
                pod.key, node_lists[key], verdict.victims, verdict.message, text, index, checks[text]
            )
            for pod, text in zip(shape.pods, recorded, strict=True)
        ]
        unplaced += entries
        summaries.append(_summary(shape, entries, cluster))
    return unplaced, summaries


def _summary(shape: Shape, entries: list[Unplaced], cluster: Cluster) -> ShapeSummary:
    verdict = shape.verdict
    telling = max(entries, key=lambda entry: (entry.recorded_message is not None, not entry.cross_check))
    # What taints and selectors say is the same for every pod that has the same rules.
    summaries = (
        _blocker(each) if each.depends_on_pods else cluster.remember(each, _blocker, each)
        for each in verdict.rejections
    )
    blockers = [each for each in summaries if each.nodes]
    blockers.sort(key=attrgetter("nodes"), reverse=True)
    return ShapeSummary(
        workload=shape.workload,
        pods=[entry.pod for entry in entries],
        requests=verdict.requests | claimed_devices(verdict.pod, cluster),
        feasible=len(telling.feasible_nodes),
        preempts=len(telling.victims),
        held=verdict.held,
        message=verdict.message,
        recorded_message=telling.recorded_message,
        cross_check=telling.cross_check,
        blockers=blockers[:MOST_BLOCKERS],
    )


def _blocker(rejection: Rejection) -> BlockerSummary:
    nodes = int(np.count_nonzero(rejection.nodes))
    example = rejection.explain(rejection.nearest()) if nodes else ""
    return BlockerSummary(rejection.code, rejection.label, nodes, example)


def cross_check(verdict: Verdict, recorded: str | None, snapshot: Snapshot) -> str:
    """Empty where the record and the simulation agree, or where there is nothing to compare."""
    nodes = int(np.count_nonzero(verdict.present))
    if IN_A_GANG in verdict.unknowns and verdict.feasible.any():
        return _ALONE
    if recorded is None or recorded == verdict.message or verdict.held in ("gated", "deleting") or not nodes:
        return ""
    record = parse(recorded)
    if verdict.message and record.reasons and _same(record, parse(verdict.message)):
        return ""
    if verdict.held:
        return f"This pod uses scheduler {verdict.pod.spec.scheduler_name}, not simulated. Trust the record."
    if _incomplete(verdict, snapshot):
        return _HIDDEN
    if not record.understood:
        return "The record names a reason that is not simulated, such as a plugin's. Trust the record."
    if record.nodes is not None and record.nodes != nodes:
        then = count(record.nodes, "node")
        return f"The record is from when the cluster had {then}; it has {nodes:,} now. Trust the simulation."
    return (
        "The record differs. Most likely the cluster has changed since the scheduler last tried, so trust "
        "the simulation; if a new snapshot still differs, trust the record."
    )


def _incomplete(verdict: Verdict, snapshot: Snapshot) -> bool:
    attaches = any(volume.attaches for volume in verdict.pod.spec.volumes)
    return (
        bool(verdict.unknowns)
        or not (snapshot.knows(Pod) and snapshot.knows(Node))
        or snapshot.from_text
        or (attaches and any(snapshot.coverage(kind) is Coverage.FORBIDDEN for kind in _STORAGE))
    )


def _same(record: Message, computed: Message) -> bool:
    """Releases word taints differently, some by name and some not, so those compare by count alone."""

    def tally(message: Message) -> dict[tuple[str, str], int]:
        counts: dict[tuple[str, str], int] = {}
        for reason in message.reasons:
            key = (reason.name, "" if reason.name == "taint" else reason.subject)
            counts[key] = counts.get(key, 0) + (reason.count or message.nodes or 0)
        return counts

    return record.nodes == computed.nodes and tally(record) == tally(computed)
