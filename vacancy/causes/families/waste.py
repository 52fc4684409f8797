"""Room that is reserved and not used."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vacancy.causes import rules
from vacancy.causes.state import ALL_NODES, ALL_PODS, ClusterState
from vacancy.causes.words import capital
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.quantity import CPU, MEMORY, describe, figure, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.usage import NodeMetrics
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed, percent
from vacancy.findings.advice import CAPTURE, LATER, Advice, Material, Setting
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.usage import node_usage, pod_usage
from vacancy.simulate.nodes import machines

_MANY_WORKLOADS = 5
# Round figures recur by chance, so a shared request counts only when it fills this much of the nodes.
_LARGE_SHARE = 0.25


def _rightsizing(_: Setting) -> Material:
    usage = '--prometheus "${PROMETHEUS_URL:?}"'
    return Material("sh", f"{CAPTURE} \\\n  {usage}\nvacancy rightsize snapshot.json.gz")


@dataclass(frozen=True)
class MeasuredLoad:
    """Totals over the nodes whose usage was measured."""

    nodes: int
    first: str
    allocatable: float
    requested: float
    used: float


def measure(cluster: Cluster, nodes: Mask, resource: str) -> MeasuredLoad | None:
    usage = node_usage(cluster, resource)
    measured = nodes & machines(cluster) & ~np.isnan(usage)
    if resource not in (CPU, MEMORY) or not measured.any():
        return None
    columns = (cluster.nodes.allocatable(resource), cluster.requested(resource), usage)
    totals = (float(column[measured].sum(dtype=float)) for column in columns)
    return MeasuredLoad(int(measured.sum()), cluster.nodes.names[int(measured.argmax())], *totals)


@dataclass(frozen=True)
class OverRequested(Cause):
    load: MeasuredLoad
    everywhere: bool
    exact: bool  # every pod was collected

    code = "over-requested"
    role = Role.BACKGROUND
    nodes_help = True
    rank = 91
    general = True
    lead_in = "The nodes were full only on paper."
    advice = (
        Advice("rightsize", "Bring requests closer to measured usage", "finding-gone", LATER, _rightsizing),
    )
    lesson = (
        "Requests, not usage, decide whether a cluster is full. A dashboard that shows only usage will "
        "look calm throughout."
    )

    def summary(self, voice: Voice) -> str:
        load, resource, floor = self.load, self.subject.key, "" if self.exact else "at least "
        few = f"on {load.nodes:,} of the nodes" if load.nodes > 1 else f"on {load.first}"
        return (
            f"Pods {'across the cluster' if self.everywhere else few} {voice.pick('request', 'requested')} "
            f"{floor}{describe(resource, load.requested)} "
            f"({percent(load.requested, load.allocatable)} of allocatable) "
            f"and {voice.pick('use', 'used')} {describe(resource, load.used)} "
            f"({percent(load.used, load.allocatable)})."
        )

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        reserved, used = (
            percent(part, self.load.allocatable) for part in (self.load.requested, self.load.used)
        )
        return (
            f"nodes' {resource_name(self.subject.key)} {voice.be()} {'' if self.exact else 'at least '}"
            f"{reserved} reserved, though {used} used"
        )


@dataclass(frozen=True)
class CopiedDefaultRequest(Cause):
    workloads: int
    pods: int
    example: ObjectRef
    requests: tuple[tuple[str, int], ...]
    used: float  # on average

    code = "copied-default-request"
    role = Role.BACKGROUND
    nodes_help = True
    rank = 90
    general = True
    advice = (
        Advice(
            "replace-copied-request",
            "Replace the copied request with measured ones, starting where it is copied from",
            "finding-gone",
            LATER,
            _rightsizing,
        ),
    )
    lesson = (
        "A default in a shared chart is a capacity decision made for every team that copies it. It needs "
        "a measurement behind it and an owner."
    )

    def summary(self, voice: Voice) -> str:
        example = f", such as {self.example.name}" if voice.shows(self.example) else ""
        share = percent(self.used, dict(self.requests)[self.subject.key])
        return (
            f"{count(self.workloads, 'workload')} ({self.pods:,} pods{example}) all "
            f"{voice.pick('request', 'requested')} {listed(describe(*each) for each in self.requests)}, "
            f"and {voice.pick('use', 'used')} {describe(self.subject.key, self.used)} on average ({share}). "
            "That looks like one copied default."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def clause(self, voice: Voice) -> str:
        request = dict(self.requests)[self.subject.key]
        return (
            f"{count(self.workloads, 'workload')} all {voice.pick('request', 'requested')} "
            f"{describe(self.subject.key, request)} and {voice.pick('use', 'used')} "
            f"{percent(self.used, request)} of it"
        )


@rules.risk
def _cluster_wide(state: ClusterState) -> Iterator[Finding]:
    for resource in (CPU, MEMORY):
        yield from on(state, state.cluster.nodes.present, resource)


def on(state: ClusterState, nodes: Mask, resource: str) -> list[Finding]:
    key = ("waste", resource, nodes.tobytes())
    return (
        state.cluster.remember(key, lambda: _examine(state, nodes, resource))
        if resource in (CPU, MEMORY)
        else []
    )


def _examine(state: ClusterState, nodes: Mask, resource: str) -> list[Finding]:
    load, copied = measure(state.cluster, nodes, resource), list(_copied(state.cluster, nodes, resource))
    if load is None or not load.allocatable or not 0 < load.requested >= 2 * load.used:
        return copied
    over = f"{resource} over {count(load.nodes, 'node')}"
    evidence = [
        derived(ALL_NODES, f"requested {over}", figure(resource, load.requested)),
        derived(ALL_NODES, f"used {over}", figure(resource, load.used), verb="top"),
    ]
    sample = state.snapshot.get(NodeMetrics, load.first)
    if sample and resource in sample.usage:
        evidence.append(observe(sample, "usage", resource))
    everywhere = load.nodes == int(state.cluster.nodes.present.sum())
    cause = OverRequested(ObjectRef.of("Resource", resource), load, everywhere, state.sees_all_pods)
    return [Finding.of(cause, evidence, because=copied)]


def _commonest_requests(cluster: Cluster) -> list[tuple[Ints, Counter[ObjectRef]]]:
    """The placed pods that share each of the weightiest CPU and memory requests, and their workloads."""
    pods = cluster.pods
    cpu, memory = pods.requests(CPU), pods.requests(MEMORY)
    rows = np.flatnonzero((cluster.node_of >= 0) & ~pods.daemon & (cpu + memory > 0))
    codes = [np.unique(column[rows], return_inverse=True)[1] for column in (cpu, memory)]
    _, pair = np.unique(codes[0] * len(rows) + codes[1], return_inverse=True)
    heaviest = {int(p) for column in (cpu, memory) for p in np.argsort(-np.bincount(pair, column[rows]))[:2]}
    groups = [rows[pair == each] for each in sorted(heaviest)]
    return [
        (each, Counter(workload_ref(pods.items[r], cluster.snapshot) for r in each.tolist()))
        for each in groups
    ]


def _copied(cluster: Cluster, nodes: Mask, resource: str) -> Iterator[Finding]:
    usage, requests = pod_usage(cluster, resource), cluster.pods.requests(resource)
    if np.isnan(usage).all():
        return
    whole = cluster.requested(resource)[nodes].sum(dtype=float)
    for rows, workloads in cluster.remember("commonest requests", lambda: _commonest_requests(cluster)):
        here, measured = rows[nodes[cluster.node_of[rows]]], usage[rows][~np.isnan(usage[rows])]
        request = float(requests[rows[0]])
        many = len(workloads) >= _MANY_WORKLOADS and request * len(here) >= _LARGE_SHARE * whole > 0
        if many and len(measured) * 2 >= len(rows) and request >= 2 * measured.mean():
            yield _copied_default(cluster, rows, workloads, resource, float(measured.mean()))


def _copied_default(
    cluster: Cluster, rows: Ints, workloads: Counter[ObjectRef], resource: str, used: float
) -> Finding:
    amounts = cluster.pods.amounts(int(rows[0]))
    requests = tuple((name, amounts[name]) for name in (CPU, MEMORY) if amounts.get(name))
    largest = [ref for ref, _ in workloads.most_common(3)]
    evidence = [
        derived(ref, "request of each pod", listed(describe(*e) for e in requests)) for ref in largest
    ]
    evidence.append(
        derived(ALL_PODS, f"mean {resource} used by those pods", figure(resource, used), verb="top")
    )
    subject = ObjectRef.of("Resource", resource)
    cause = CopiedDefaultRequest(subject, len(workloads), len(rows), largest[0], requests, used)
    return Finding.of(cause, evidence).assuming("The measured usage is typical.")
