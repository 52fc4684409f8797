"""A whole right-sizing plan: new requests, the nodes that they free, and the patches."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import astuple

from vacancy.autoscaler.analysis import examine
from vacancy.capacity.advice import Sizing
from vacancy.capacity.measurements import Measurement, Sample, Source
from vacancy.capacity.patches import Patch, patch_for
from vacancy.capacity.repack import PoolPlan, Repacked, repack, with_requests
from vacancy.capacity.sizing import FORMULA, SIZED, Sizer
from vacancy.capacity.totals import ResourceTotals, totals
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import HorizontalPodAutoscaler, LimitRange, PodDisruptionBudget
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.usage import UsageSeries
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.simulate.nodes import machines

_SOURCES = {
    Source.PROMETHEUS: "Prometheus",
    Source.SAMPLES: "point samples",
    Source.VPA: "VPA recommendations",
}
_NO_USAGE = Gap(
    "usage-history",
    "Sizing needs three days of usage: add Prometheus range-query results or VPA recommendations.",
    f'vacancy capture --context {CONTEXT} --prometheus "${{PROMETHEUS_URL:?}}" -o snapshot.json.gz',
)
_NO_REPACK = Gap(
    "repack-skipped", "Repacking needs every node and every pod, so no node is counted as freed."
)


class NodeCount(Struct):
    before: int | None
    after: int | None


class Requested(ResourceTotals):
    requested_after: int | None = None


class Plan(Struct, kw_only=True):
    schema: int = 1
    captured_at: datetime | None
    summary: str = ""
    window: str
    formula: str = FORMULA
    nodes: NodeCount
    resources: dict[str, Requested]
    pools: list[PoolPlan] = []
    unblocked: list[str] = []  # Pending now, placed afterwards
    still_pending: list[str] = []
    displaced: list[str] = []  # running now, but with no room once requests are raised
    workloads: list[Sizing]  # the largest change first
    patches: list[Patch]
    gaps: list[Gap]


def rightsize(
    cluster: Cluster,
    progress: Callable[[str], None] = lambda _: None,
    *,
    series: Sequence[UsageSeries] = (),
    samples: Sequence[Sample] = (),
) -> Plan:
    progress("Sizing requests")
    snapshot = cluster.snapshot
    sizer = Sizer(snapshot, series=series, samples=samples)
    plan = _recommendations(cluster, sorted(sizer.all(), key=_size_of_change, reverse=True))
    if snapshot.all(Node) and snapshot.knows(Node) and snapshot.knows(Pod):
        sized = Cluster.of(with_requests(snapshot, plan.workloads, sizer.pods))
        _add_outcome(plan, repack(cluster, sized, sizer.peaks(), progress))
        _note_minimums(plan, cluster)
    else:
        plan.gaps.append(_NO_REPACK)
    plan.summary = " ".join(_summary(plan))
    return plan


def _size_of_change(sizing: Sizing) -> float:
    """In millicores, taking a core for 4 GiB as general-purpose nodes do."""
    return abs(sizing.freed[CPU]) + abs(sizing.freed[MEMORY]) * 1000 / 2**32


def _recommendations(cluster: Cluster, sizings: list[Sizing]) -> Plan:
    now = totals(cluster)
    used = [
        each.measured
        for sizing in sizings
        for each in sizing.advice
        if each.measured and not each.measured.flaw
    ]
    return Plan(
        captured_at=cluster.snapshot.captured_at,
        window=_window(used),
        nodes=NodeCount(now.nodes, None),
        resources={name: Requested(*astuple(now.resources[name])) for name in SIZED},
        workloads=sizings,
        patches=list(filter(None, map(patch_for, sizings))),
        gaps=[*(_unchecked(cluster.snapshot) if used else [_NO_USAGE]), *cluster.snapshot.gaps],
    )


def _window(used: Sequence[Measurement]) -> str:
    if not used:
        return "No usage history was given."
    sources = listed(name for source, name in _SOURCES.items() if any(each.source is source for each in used))
    if not (times := [time for each in used for time in (each.start, each.end) if time]):
        return f"Usage is from {sources}."
    start, end = min(times), max(times)
    days = count(round((end - start).total_seconds() / 86400), "day")
    return f"Usage is from {sources}, over {days} from {start:%Y-%m-%d} to {end:%Y-%m-%d}."


def _unchecked(snapshot: Snapshot) -> Iterator[Gap]:
    guards = (HorizontalPodAutoscaler, LimitRange, PodDisruptionBudget)
    if unseen := [KINDS[kind.__name__] for kind in guards if not snapshot.knows(kind)]:
        summary = (
            f"The input shows no {listed((kind.name for kind in unseen), word='or')}, so none is assumed."
        )
        command = kubectl("get", ",".join(kind.plural for kind in unseen), "-A", "-o", "json")
        yield Gap("guards-unseen", summary, f"{command} > guards.json")


def _add_outcome(plan: Plan, outcome: Repacked) -> None:
    plan.pools, plan.nodes.after = outcome.pools, sum(pool.after for pool in outcome.pools)
    plan.unblocked, plan.still_pending, plan.displaced = (
        outcome.unblocked,
        outcome.still_pending,
        outcome.displaced,
    )
    for name, figures in plan.resources.items():
        figures.requested_after = int(outcome.cluster.requested(name)[machines(outcome.cluster)].sum())


def _note_minimums(plan: Plan, cluster: Cluster) -> None:
    shrinking = {pool.name: pool for pool in plan.pools if pool.shed}
    for group in examine(cluster, []).groups if shrinking else ():
        if (pool := shrinking.get(group.name)) and (group.minimum or 0) > pool.after:
            pool.notes.append(f"Lower its autoscaler's minimum, which is {group.minimum}.")


def _summary(plan: Plan) -> Iterator[str]:
    if _NO_USAGE in plan.gaps:
        yield "There is too little usage to size any request."
    changed = sum(any(each.changes for each in sizing.advice) for sizing in plan.workloads)
    means = f"Right-sizing {count(changed, 'workload')}" if changed else "With no request changed, repacking"
    before, after = plan.nodes.before, plan.nodes.after
    places = f" and places {count(len(plan.unblocked), 'Pending pod')}" if plan.unblocked else ""
    if before is None or after is None:
        sized = f"{count(changed, 'workload')} can be right-sized. " if changed else ""
        yield f"{sized}The nodes that could be freed are unknown."
    elif after < before:
        yield f"{means} takes {before:,} nodes to {after:,}{places}."
    else:
        yield f"{means} frees no whole node{places.replace(' and', ', but', 1)}."
    if plan.displaced:
        pods = count(len(plan.displaced), "running pod")
        yield f"Add nodes first: raised requests would leave {pods} without room."
