"""Nodes that lack unrequested room, and the reasons that lie with the nodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from vacancy.causes import origins
from vacancy.causes.blockers import Blocker, Blockers, nearest
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import PODS, describe, figure, resource_name
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.filters.resources import Insufficient


class Room:
    """The nodes where only room stands in a pod's way, and the resources that they are short of."""

    def __init__(self, subject: Subject, blockers: Blockers, found: Sequence[Blocker]) -> None:
        self.subject = subject
        self.nodes: Mask = np.logical_or.reduce([blocker.nodes for blocker in found])
        shortages = [each for each in blockers.shortages if (each.nodes & self.nodes).any()]
        closest = nearest([each.nodes for each in shortages], self.nodes)
        self.short = [each for each in shortages if (each.nodes & closest).any()]
        self.usable = blockers.scope & ~blockers.reserved
        if not self.usable.any():
            self.usable = blockers.scope
        self.too_large = not (self.usable & ~blockers.small).any()
        self._free = {each.resource: each.free for each in blockers.shortages}

    def free(self, resource: str) -> Ints:
        """As the scheduler sees it, without the room that it holds for nominated pods."""
        return self._free.get(resource, self.subject.cluster.free(resource))

    def most_free(self, shortage: Insufficient) -> int:
        return max(0, int(shortage.free[self.nodes].max()))


def insufficient(room: Room, waste: Waste) -> Finding:
    subject = room.subject
    if room.too_large:
        deeper = list(_never_enough(room))
    else:
        deeper = [
            cause for each in room.short for cause in origins.of(subject, each.resource, room.most_free(each))
        ]
        deeper += [*_fragmentation(room), *_daemon_overhead(room)]
        deeper += [cause for each in room.short for cause in waste.on(room.nodes, each.resource)]
    summary, brief = _shortfall(room)
    if any((each.free != subject.cluster.free(each.resource))[room.nodes].any() for each in room.short):
        summary += " Room that is held for a nominated pod counts as taken."
    return Finding(
        "insufficient-resource",
        subject.workload,
        summary,
        [fact for each in room.short[:2] for fact in _nearest_miss(room, each)],
        brief="" if any(cause.code in _SAY_IT_BETTER for cause in deeper) else brief,
        because=deeper,
        basis="simulated",
        contended={} if room.too_large else {each.resource: room.nodes for each in room.short},
    )


_SAY_IT_BETTER = frozenset({"fragmentation", "pod-too-large", "resource-not-offered"})


def _shortfall(room: Room) -> tuple[str, str]:
    subject, first = room.subject, room.short[0]
    needs = listed(describe(each.resource, each.needs) for each in room.short)
    number = int(room.nodes.sum())
    nodes = f"any of {number:,} usable nodes" if number > 1 else subject.where(room.nodes)
    where = nodes + subject.confinement
    if len(room.short) > 1:
        lacks = listed(
            f"{resource_name(each.resource)} is short on {(each.nodes & room.nodes).sum():,}"
            for each in room.short
        )
        detail = f": {lacks}" if number > 1 else ""
        summary = f"{subject.name} needs {needs}, which it cannot get on {where}{detail}."
        return summary, f"It needs {needs}; no usable node has that free."
    most = room.most_free(first)
    bound = "only" if number == 1 and subject.scene.sees_all_pods else "at most"
    free = f"{bound} {_less(first, most)} is free" if most else "none is free"
    return (
        f"{subject.name} needs {needs}, and {free} on {where}.",
        f"It needs {needs}; {free} on a usable node.",
    )


def _less(shortage: Insufficient, amount: int) -> str:
    """A figure below the request, which rounding must not make equal to it."""
    short = figure(shortage.resource, amount)
    return f"just under {short}" if short == figure(shortage.resource, shortage.needs) else short


def _nearest_miss(room: Room, shortage: Insufficient) -> Iterator[Evidence]:
    resource, subject = shortage.resource, room.subject
    rows = np.flatnonzero(shortage.nodes & room.nodes)
    row = int(rows[shortage.free[rows].argmax()])
    node = subject.cluster.nodes.items[row]
    yield derived(subject.pod.ref, f"{resource} request, whole pod", figure(resource, shortage.needs))
    if resource in node.status.allocatable:
        yield observe(node, "status.allocatable", resource)
    yield derived(node.ref, f"unrequested {resource}", figure(resource, max(0, int(shortage.free[row]))))


def _fragmentation(room: Room) -> Iterator[Finding]:
    subject = room.subject
    totals = {
        resource: int(room.free(resource)[room.nodes].clip(0).sum(dtype=float))
        for resource in subject.verdict.requests
    }
    if not subject.scene.sees_all_pods or any(totals[r] < n for r, n in subject.verdict.requests.items()):
        return
    free = listed(describe(each.resource, totals[each.resource]) for each in room.short)
    if len(room.short) == 1:
        summary = (
            f"{free} is free, but at most {_less(room.short[0], room.most_free(room.short[0]))} on any node."
        )
    else:
        summary = f"{free} are free, but never enough of each on one node."
    evidence = [
        derived("Node", f"unrequested {each.resource}, {label}", figure(each.resource, amount))
        for each in room.short[:2]
        for label, amount in (
            (f"summed over {room.nodes.sum():,} nodes", totals[each.resource]),
            ("largest on one node", room.most_free(each)),
        )
    ]
    brief = f"It needs {listed(describe(each.resource, each.needs) for each in room.short)}. {summary}"
    yield Finding("fragmentation", "", summary, evidence, brief=brief, basis="simulated")


def _daemon_overhead(room: Room) -> Iterator[Finding]:
    subject, scene = room.subject, room.subject.scene
    if not scene.sees_all_pods or subject.pod.daemon:
        return
    now = subject.verdict.passing(Insufficient) & room.nodes
    empty_fits = room.nodes.copy()
    bare_fits = room.nodes.copy()
    for resource, needs in subject.verdict.requests.items():
        daemons, allocatable = scene.daemon_requests(resource), subject.cluster.nodes.allocatable(resource)
        now &= room.free(resource) + daemons >= needs
        empty_fits &= allocatable - daemons >= needs
        bare_fits &= allocatable >= needs
    if not empty_fits.any() and bare_fits.any():
        yield _daemons(room, bare_fits, f"so {subject.name} would not fit there even if nothing else ran")
    elif now.any():
        yield _daemons(room, now, f"and without them {subject.name} would fit on {subject.where(now)}")


def _daemons(room: Room, nodes: Mask, effect: str) -> Finding:
    cluster, row = room.subject.cluster, int(nodes.argmax())
    held = {each.resource: int(room.subject.scene.daemon_requests(each.resource)[row]) for each in room.short}
    resource = max(held, key=lambda name: held[name] / max(1, cluster.nodes.allocatable(name)[row]))
    requests, rows = cluster.pods.requests(resource), np.asarray(cluster.rows_on(row), np.int64)
    daemons = sorted(rows[cluster.pods.daemon[rows] & (requests[rows] > 0)], key=lambda r: -requests[r])
    evidence = [
        derived(cluster.pods.items[r].ref, f"{resource} request, whole pod", figure(resource, requests[r]))
        for r in daemons[:4]
    ]
    amount, name = describe(resource, held[resource]), cluster.nodes.names[row]
    return Finding(
        "daemonset-overhead",
        "",
        f"DaemonSets hold {amount} of {name}'s {figure(resource, cluster.nodes.allocatable(resource)[row])}, "
        f"{effect}.",
        evidence or [derived(f"Node/{name}", f"{resource} held by DaemonSets", amount)],
        brief=f"DaemonSets take {amount} of a node.",
        basis="simulated",
    )


def _never_enough(room: Room) -> Iterator[Finding]:
    subject = room.subject
    absent = list(not_offered(subject, room.short))
    yield from absent
    offered = [each for each in room.short if each.allocatable[subject.cluster.nodes.present].any()]
    beyond = [each for each in offered if (each.allocatable[room.usable] < each.needs).all()]
    jointly = [each for each in offered if (each.allocatable[room.usable] < each.needs).any()]
    if subject.scene.sees_all_nodes and (beyond or (jointly and not absent)):
        yield _too_large(room, beyond or jointly, alone=bool(beyond))


def _too_large(room: Room, shortages: Sequence[Insufficient], alone: bool) -> Finding:
    subject, rows = room.subject, np.flatnonzero(room.usable)
    largest = [int(rows[each.allocatable[rows].argmax()]) for each in shortages]
    sizes = [(each, int(each.allocatable[row])) for each, row in zip(shortages, largest, strict=True)]
    needs = listed(describe(each.resource, each.needs) for each in shortages)
    if not alone:
        limit = "no node that it may use is that large in each"
    elif any(size for _, size in sizes):
        limit = f"the largest node that it may use has {listed(_less(each, size) for each, size in sizes)}"
    else:
        limit = "the nodes that it may use offer none"
    nodes = [subject.cluster.nodes.items[row] for row in largest]
    evidence = [
        derived(subject.pod.ref, f"{each.resource} request, whole pod", figure(each.resource, each.needs))
        for each in shortages
    ] + [
        observe(node, "status.allocatable", each.resource)
        for each, node in zip(shortages, nodes, strict=True)
        if each.resource in node.status.allocatable
    ]
    return Finding(
        "pod-too-large",
        subject.workload,
        f"{subject.name} would not fit even on an empty node: it needs {needs}, and {limit}.",
        evidence,
        brief=f"It needs {needs}; {limit}.",
        because=[cause for each, size in sizes for cause in origins.of(subject, each.resource, size)],
    )


def not_offered(subject: Subject, shortages: Sequence[Insufficient]) -> Iterator[Finding]:
    present = subject.cluster.nodes.present
    for each in shortages:
        if subject.scene.sees_all_nodes and not each.allocatable[present].any():
            yield _not_offered(subject, each)


def _not_offered(subject: Subject, shortage: Insufficient) -> Finding:
    resource, nodes = shortage.resource, subject.cluster.nodes.items
    evidence = origins.requests_of(subject.pod, resource)[:2]
    evidence.append(derived("Node", f"allocatable {resource}, summed over {count(len(nodes), 'node')}", "0"))
    listing = next((node for node in nodes if resource in node.status.allocatable), None)
    if listing:
        evidence.append(observe(listing, "status.allocatable", resource))
    if resource.startswith("hugepages-"):
        hint = "Huge pages of that size must be reserved on a node before its kubelet starts."
    elif listing:
        hint = (
            f"{listing.name} lists it as 0, as when a device plugin has stopped or finds no healthy device."
        )
    else:
        hint = "Either no node has the device, or the plugin that advertises it is not running."
    brief = f"No node offers {resource}."
    return Finding(
        "resource-not-offered", f"Resource/{resource}", f"{brief} {hint}", evidence, brief=brief, joins=True
    )


def pod_limit(subject: Subject, found: Sequence[Blocker]) -> Finding:
    nodes = found[0].nodes
    ceilings = subject.cluster.nodes.allocatable(PODS)[nodes]
    low, high = int(ceilings.min()), int(ceilings.max())
    ceiling = count(low, "pod") if low == high else f"{low} to {high} pods"
    evidence = []
    for node in subject.scene.nodes(nodes, 2):
        placed = subject.cluster.requested(PODS)[subject.cluster.nodes.row[node.name]]
        evidence += [observe(node, "status.allocatable", PODS)] if PODS in node.status.allocatable else []
        evidence.append(derived(node.ref, "unfinished pods", str(placed)))
    verb = "is at its" if nodes.sum() == 1 else "are at their"
    brief = f"{subject.where(nodes)} {verb} limit of {ceiling}."
    summary = f"{brief[:-1]}, so {subject.name} cannot join however little it requests."
    return Finding("pod-limit", subject.workload, summary, evidence, brief=brief, contended={PODS: nodes})
