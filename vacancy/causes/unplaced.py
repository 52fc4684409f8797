"""The workloads that have unplaced pods."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.blocked import explain
from vacancy.causes.families.outlined import outline
from vacancy.causes.families.requests import untraced
from vacancy.causes.pending_pod import PATIENCE, PendingPod
from vacancy.cluster.evidence import Gap
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count
from vacancy.findings.finding import Finding
from vacancy.fit.shapes import Shape

ALL_SHAPES = 1_000  # so many are all traced
MOST_SHAPES = 300  # are traced of any more, which seldom have as many causes
MOST_PER_WORKLOAD = 6


def note_unplaced(
    workloads: AffectedWorkloads, shapes: Sequence[Shape], autoscaling: Autoscaling
) -> Iterator[Gap]:
    """The largest workloads are traced to their roots; further shapes only have their blockers named."""
    sizes = Counter[str]()
    for shape in shapes:
        sizes[shape.workload] += len(shape.pods)
    traced, outlined, most = 0, 0, ALL_SHAPES if len(shapes) <= ALL_SHAPES else MOST_SHAPES
    for shape in sorted(shapes, key=lambda shape: (shape.pods[0].controller is None, -sizes[shape.workload])):
        pending = PendingPod(shape, workloads.state)
        affected = workloads[pending.owner]
        if traced < most and len(affected.traced) < MOST_PER_WORKLOAD:
            findings = _traced(pending, autoscaling)
            affected.traced.append(pending)
            traced += 1
            yield from untraced(pending)
        else:
            findings = outline(pending)
            outlined += len(shape.pods)
        _note(affected, pending, findings, sizes[shape.workload])
    if outlined:
        yield Gap(
            "causes-outlined",
            f"For {count(outlined, 'pod')} the blockers are named, but not traced to their roots: "
            f"that is done for {most:,} shapes of pod, and {MOST_PER_WORKLOAD} in one workload.",
        )


def _traced(pending: PendingPod, autoscaling: Autoscaling) -> list[Finding]:
    findings = explain(pending)
    wants_node = all(each.cause.nodes_help for finding in findings for each in finding.walk())
    if not wants_node or pending.verdict.held or pending.preempting or pending.pod.daemon:
        return findings
    return [findings[0].explained_by(*_why_no_node(pending.pod, autoscaling)), *findings[1:]]


def _why_no_node(pod: Pod, autoscaling: Autoscaling) -> Sequence[Finding]:
    if autoscaling.absent:
        return [autoscaling.absent]
    prospect = autoscaling.by_pod.get(pod.key)
    return prospect.findings if prospect else []


def _note(affected: AffectedWorkload, pending: PendingPod, findings: Sequence[Finding], waiting: int) -> None:
    keys = [pod.key for pod in pending.shape.pods]
    findings = [each.about(keys) for each in findings]
    affected.add(findings, map(_waiting_since, pending.shape.pods))
    affected.unplaced += keys
    clearing = all(each.cause.transient for each in findings[0].walk())
    hopeful = clearing or (pending.preempting and not pending.verdict.held)
    overdue = pending.state.older_than(affected.since, PATIENCE)
    passing = pending.verdict.held == "deleting" or (hopeful and not overdue)
    affected.falls_short(waiting, "placing" if passing else "unplaced")


def _waiting_since(pod: Pod) -> datetime | None:
    condition = pod.unscheduled
    return (condition and condition.last_transition_time) or pod.metadata.creation_timestamp
