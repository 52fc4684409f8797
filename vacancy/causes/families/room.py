"""Nodes that lack unrequested room, and the reasons that lie with the nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker, nearest, union
from vacancy.causes.families import size, waste
from vacancy.causes.families.size import ShortResource, needs_of
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import NodeNames, WorkloadCause, cannot, capital, confined, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import describe, figure, resource_name
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.filters.resources import Insufficient


@dataclass(frozen=True)
class InsufficientResource(WorkloadCause):
    code = "insufficient-resource"
    role = Role.BLOCKER
    nodes_help = True
    rank = 40
    follows_node_loss = True
    label = "a lack of unrequested room"
    lead_in = "Where it could run, there was no room."
    advice = ()  # the deeper causes have it
    lesson = ""


@dataclass(frozen=True)
class NoRoom(InsufficientResource):
    short: tuple[ShortResource, ...]  # each with the most that is free on one node
    nodes: NodeNames
    selector: tuple[str, ...]
    lacking: tuple[int, ...]  # for each resource, how many of the nodes lack it
    exact: bool  # every pod was collected
    nominated: bool  # some of the room is held for a nominated pod

    @property
    def resources(self) -> tuple[str, ...]:
        return tuple(each.resource for each in self.short)

    def summary(self, voice: Voice) -> str:
        number, needs = self.nodes.number, f"{self.name(voice)} {need(voice)} {needs_of(self.short)}"
        usable = f"any of {number:,} usable nodes" if number > 1 else self.nodes
        where = f"{usable}{confined(voice, self.selector)}"
        note = " Room that is held for a nominated pod counts as taken." * self.nominated
        if len(self.short) == 1:
            return f"{needs}, and {self._free(voice)} on {where}.{note}"
        counts = zip(self.resources, self.lacking, strict=True)
        lacks = listed(f"{resource_name(name)} {voice.be()} short on {nodes:,}" for name, nodes in counts)
        return f"{needs}, which it {cannot(voice)} get on {where}{f': {lacks}' if number > 1 else ''}.{note}"

    def brief(self, voice: Voice) -> str:
        none = f"no usable node {voice.have()} that free"
        free = none if len(self.short) > 1 else f"{self._free(voice)} on a usable node"
        return f"{self.it(voice)} {need(voice)} {needs_of(self.short)}; {free}."

    def clause(self, voice: Voice) -> str:
        lack = resource_name(self.resources[0]) if len(self.short) == 1 else "room"
        return f"no node {voice.have()} enough {lack} left for {self.name(voice)}"

    def _free(self, voice: Voice) -> str:
        bound = "only" if self.nodes.number == 1 and self.exact else "at most"
        return f"{f'{bound} {self.short[0].less}' if self.short[0].available else 'none'} {voice.be()} free"


@dataclass(frozen=True)
class ClusterEmpty(InsufficientResource):
    shared = True

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    brief = summary

    def clause(self, voice: Voice) -> str:
        return f"the cluster {voice.have()} no nodes"


def no_nodes(pending: PendingPod) -> Finding:
    return Finding.of(ClusterEmpty(CLUSTER), pending.record or [derived(ALL_NODES, "count", "0", verb="get")])


class FullNodes:
    """The nodes where only room stands in a pod's way, and the resources that they are short of."""

    def __init__(self, pending: PendingPod, found: Sequence[Blocker]) -> None:
        self.pending, self.nodes = pending, union(found)
        shortages = [each for each in pending.blockers.shortages if (each.nodes & self.nodes).any()]
        closest = nearest([each.nodes for each in shortages], self.nodes)
        self.short = [each for each in shortages if (each.nodes & closest).any()]
        self.amounts = tuple(
            ShortResource(each.resource, each.needs, max(0, int(each.free[self.nodes].max())))
            for each in self.short
        )
        self._free = {each.resource: each.free for each in pending.blockers.shortages}

    def free(self, resource: str) -> Ints:
        """As the scheduler sees it, without the room that it holds for nominated pods."""
        return self._free.get(resource, self.pending.cluster.free(resource))


@rules.rejected_for(InsufficientResource)
def _no_room(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    full, blockers = FullNodes(pending, found), pending.blockers
    cause = NoRoom(
        pending.workload,
        full.amounts,
        pending.where(full.nodes),
        pending.confinement,
        tuple(int((each.nodes & full.nodes).sum()) for each in full.short),
        pending.state.sees_all_pods,
        any((each.free != pending.cluster.free(each.resource))[full.nodes].any() for each in full.short),
    )
    usable = (
        blockers.scope & ~blockers.reserved if (blockers.scope & ~blockers.reserved).any() else blockers.scope
    )
    if (usable & ~blockers.small).any():
        pending.state.contended[cause] = dict.fromkeys(cause.resources, full.nodes)
        deeper = _why_full(full)
    else:
        deeper = size.never_enough(pending, full.short, usable)
    evidence = [fact for each in full.short[:2] for fact in _nearest_miss(full, each)]
    yield Finding.of(cause, evidence, "simulated", because=deeper)


def _why_full(full: FullNodes) -> Iterator[Finding]:
    for each in full.amounts:
        yield from rules.request_origin.run(full.pending, each.resource, each.available)
    yield from _fragmentation(full) if _fits_when_empty(full).any() else ()
    yield from _daemon_overhead(full)
    for each in full.amounts:
        yield from waste.on(full.pending.state, full.nodes, each.resource)


def _nearest_miss(full: FullNodes, shortage: Insufficient) -> Iterator[Evidence]:
    resource, pending = shortage.resource, full.pending
    rows = np.flatnonzero(shortage.nodes & full.nodes)
    row = int(rows[shortage.free[rows].argmax()])
    node = pending.cluster.nodes.items[row]
    yield derived(pending.pod.ref, f"{resource} request, whole pod", figure(resource, shortage.needs))
    if resource in node.status.allocatable:
        yield observe(node, "status.allocatable", resource)
    yield derived(node.ref, f"unrequested {resource}", figure(resource, max(0, int(shortage.free[row]))))


@dataclass(frozen=True)
class Fragmentation(WorkloadCause):
    free: tuple[tuple[str, int, int], ...]  # a resource, its total, and the most on one node
    # The same nodes are one cause, whichever pods they are too fragmented for.
    short: tuple[ShortResource, ...] = field(compare=False)
    workload: ObjectRef = field(default=CLUSTER, kw_only=True, compare=False)

    code = "fragmentation"
    role = Role.BACKGROUND
    nodes_help = True
    rank = 92
    restates = True
    advice = ()
    lesson = (
        "Free capacity counts only node by node. The figure to watch is the largest pod that still fits, "
        "not the total."
    )

    def summary(self, voice: Voice) -> str:
        free = listed(describe(resource, total) for resource, total, _ in self.free)
        if len(self.free) == 1:
            return f"{free} {voice.be()} free, but at most {self.short[0].less} on any node."
        return f"{free} {voice.be(2)} free, but never enough of each on one node."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {need(voice)} {needs_of(self.short)}. {self.summary(voice)}"

    def clause(self, voice: Voice) -> str:
        return f"the free room {voice.be()} in pieces too small to use"


def _fragmentation(full: FullNodes) -> Iterator[Finding]:
    pending, requests = full.pending, full.pending.verdict.requests
    totals = {name: int(full.free(name)[full.nodes].clip(0).sum(dtype=float)) for name in requests}
    if not pending.state.sees_all_pods or any(totals[name] < needs for name, needs in requests.items()):
        return
    free = tuple((each.resource, totals[each.resource], each.available) for each in full.amounts)
    evidence = [
        derived(ALL_NODES, f"unrequested {resource}, {label}", figure(resource, amount))
        for resource, total, most in free[:2]
        for label, amount in (
            (f"summed over {full.nodes.sum():,} nodes", total),
            ("largest on one node", most),
        )
    ]
    yield Finding.of(
        Fragmentation(CLUSTER, free, full.amounts, workload=pending.workload), evidence, "simulated"
    )


@dataclass(frozen=True)
class DaemonSetOverhead(WorkloadCause):
    node: str
    resource: str
    held: int
    allocatable: int
    freed: NodeNames | None  # where the pod would fit without them; None if it fits no emptied node

    code = "daemonset-overhead"
    role = Role.BACKGROUND
    nodes_help = True
    rank = 93
    advice = ()
    lesson = "Every node pays for every DaemonSet, so small nodes lose the largest share of their room."

    def summary(self, voice: Voice) -> str:
        name, fit = self.name(voice), voice.pick("fit", "have fitted")
        if self.freed:
            return f"{self.clause(voice)}, and without them {name} would {fit} on {self.freed}."
        return f"{self.clause(voice)}, so {name} would not {fit} there even if nothing else ran."

    def brief(self, voice: Voice) -> str:
        return f"DaemonSets {voice.pick('take', 'took')} {describe(self.resource, self.held)} of a node."

    def clause(self, voice: Voice) -> str:
        return (
            f"DaemonSets {voice.pick('hold', 'held')} {describe(self.resource, self.held)} "
            f"of {self.node}'s {figure(self.resource, self.allocatable)}"
        )


def _fits_when_empty(full: FullNodes) -> Mask:
    """The nodes that would take the pod if they ran only their DaemonSets."""
    pending, fits = full.pending, full.nodes.copy()
    for resource, needs in pending.verdict.requests.items():
        fits &= pending.cluster.nodes.allocatable(resource) - pending.state.daemon_requests(resource) >= needs
    return fits


def _daemon_overhead(full: FullNodes) -> Iterator[Finding]:
    pending, state = full.pending, full.pending.state
    if not state.sees_all_pods or pending.pod.daemon:
        return
    now = pending.verdict.passing(Insufficient) & full.nodes
    bare_fits = full.nodes.copy()
    for resource, needs in pending.verdict.requests.items():
        daemons, allocatable = state.daemon_requests(resource), pending.cluster.nodes.allocatable(resource)
        now &= full.free(resource) + daemons >= needs
        bare_fits &= allocatable >= needs
    if not _fits_when_empty(full).any() and bare_fits.any():
        yield _daemons(full, bare_fits, None)
    elif now.any():
        yield _daemons(full, now, pending.where(now))


def _daemons(full: FullNodes, nodes: Mask, freed: NodeNames | None) -> Finding:
    cluster, row = full.pending.cluster, int(nodes.argmax())
    held = {each.resource: int(full.pending.state.daemon_requests(each.resource)[row]) for each in full.short}
    resource = max(held, key=lambda name: held[name] / max(1, cluster.nodes.allocatable(name)[row]))
    requests, rows = cluster.pods.requests(resource), np.asarray(cluster.rows_on(row), np.int64)
    daemons = sorted(rows[cluster.pods.daemon[rows] & (requests[rows] > 0)], key=lambda r: -requests[r])
    evidence = [
        derived(cluster.pods.items[r].ref, f"{resource} request, whole pod", figure(resource, requests[r]))
        for r in daemons[:4]
    ]
    node, whole = cluster.nodes.items[row], int(cluster.nodes.allocatable(resource)[row])
    cause = DaemonSetOverhead(
        CLUSTER, node.name, resource, held[resource], whole, freed, workload=full.pending.workload
    )
    total = derived(node.ref, f"{resource} held by DaemonSets", describe(resource, held[resource]))
    return Finding.of(cause, evidence or [total], "simulated")
