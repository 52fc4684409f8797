"""Cluster Autoscaler's node groups."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from vacancy.autoscaler import membership
from vacancy.autoscaler.activity import Activity
from vacancy.autoscaler.ceilings import Ceilings
from vacancy.autoscaler.clock import age, ago, duration, older, spoken
from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.installation import NAMES
from vacancy.autoscaler.presence import Presence, status_gap
from vacancy.autoscaler.records import CURRENT
from vacancy.autoscaler.results import Finding, Group
from vacancy.autoscaler.samples import samples
from vacancy.autoscaler.status import GroupStatus
from vacancy.autoscaler.supply import Arrival, Block, Blueprint, Offer, Supplier, distinct
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.karpenter import NODEPOOL, NodePool
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed

NAME = NAMES["cluster-autoscaler"]


@dataclass(eq=False, kw_only=True)
class NodeGroup(Supplier):
    snapshot: Snapshot
    flags: Flags
    standing: Offer = field(default_factory=Offer)

    def offer(self, pod: Pod, requests: Amounts) -> Offer:
        return self.standing

    def caveat(self, fitting: Sequence[Blueprint], offered: Sequence[Blueprint]) -> str:
        if len(fitting) == len(offered):
            return ""
        return (
            f"Only {listed(each.described for each in fitting)} would do. {NAME} judges a group by any one "
            "of its nodes, and the cloud picks the zone and type, so it may refuse or add the wrong one."
        )

    def ignores(self, pod: Pod) -> str:
        cutoff = int(self.flags.number("expendable-pods-priority-cutoff", -10))
        if pod.priority < cutoff:
            return f"{NAME} ignores it: its priority, {pod.priority}, is below the cutoff, {cutoff}."
        delay = max(
            self.flags.duration("new-pod-scale-up-delay", timedelta()),
            duration(pod.metadata.annotations.scale_up_delay) or timedelta(),
        )
        waited = age(pod.metadata.creation_timestamp, self.snapshot)
        if delay and waited is not None and waited <= delay:
            return f"{NAME} waits until the pod is {spoken(delay)} old."
        return ""


def node_groups(presence: Presence) -> list[NodeGroup]:
    return list(_Reader(presence).groups()) if NAME in presence.controllers else []


class _Reader:
    def __init__(self, presence: Presence) -> None:
        self.presence, self.snapshot = presence, presence.snapshot
        installation = presence.installed.get("cluster-autoscaler")
        self.flags = installation.flags if installation else Flags()
        self.workload = installation.ref if installation else ""
        self.nodes = self.snapshot.all(Node)
        self.status = max(presence.statuses, key=lambda status: len(status.groups), default=None)
        self.stale = bool(self.status and older(self.status.time, CURRENT, self.snapshot))
        self.ceilings = Ceilings(self.nodes, self.flags, self.workload, None if self.stale else self.status)
        self.activity = Activity(presence.records, self.snapshot)
        self.halts = list(self.ceilings.halts())

    def groups(self) -> Iterator[NodeGroup]:
        reported = {group.id: group for status in self.presence.statuses for group in status.groups}
        complete = bool(reported or (self.status and not self.status.initialising))
        states = list(reported.values()) if complete else self._unreported()
        if not complete:
            self.presence.unlisted.add(NAME)
        members = membership.members(states, self.nodes)
        short = Counter(membership.short_name(state.id) for state in states)
        short.update(pool.name for pool in self.snapshot.all(NodePool))
        for state in states:
            name = membership.short_name(state.id)
            yield self._group(state, name if short[name] == 1 else f"{state.id} (group)", members)
        self.presence.gaps += self._gaps(states, members, complete)

    def _unreported(self) -> list[GroupStatus]:
        """Without a status: the groups that its flags name, or else those that the nodes' labels suggest."""
        flagged = self.flags.ranges("nodes", r"(\d{1,9}):(\d{1,9}):(.+)")
        if flagged:
            return [GroupStatus(found[3], minimum=int(found[1]), maximum=int(found[2])) for found in flagged]
        return [
            GroupStatus(pool) for pool in distinct(n.pool for n in self.nodes if NODEPOOL not in n.labels)
        ]

    def _group(self, state: GroupStatus, name: str, members: dict[str, list[Node]]) -> NodeGroup:
        own = members[state.id]
        blueprints = samples(name, own, self.flags) or self._from_sibling(state, name, members)
        size = len(own) if state.target is None else state.target
        blocks = [*self.halts, *self._failures(state, name), *self._at_maximum(state, name, size)]
        blocks += (block for first in blueprints[:1] for block in self.ceilings.against(first.node))
        arrivals = list(self._arrivals(state, name, own, blueprints))
        nodes = len(own) or state.registered or 0
        group = Group(
            name=name,
            id=state.id,
            controller=NAME,
            source=state.source.ref if state.source else self.workload,
            size=count(nodes, "node") + _bounds(state),
            nodes=nodes,
            target=state.target,
            minimum=state.minimum,
            maximum=state.maximum,
            arriving=sum(arrival.count for arrival in arrivals),
            zones=distinct(each.node.zone for each in blueprints),
            instance_types=distinct(node.instance_type for node in own),
            taints=[str(taint) for first in blueprints[:1] for taint in first.node.spec.taints],
            findings=[block.finding for block in blocks],
        )
        why = "None of the snapshot's nodes could be matched to it" if nodes else "It has no node to copy"
        offer = Offer(blueprints, blocks, doubt="" if blueprints else f"{why}, so its shape is unknown.")
        known = state.maximum is not None
        return NodeGroup(
            group, own, arrivals, known, snapshot=self.snapshot, flags=self.flags, standing=offer
        )

    def _from_sibling(self, state: GroupStatus, name: str, members: dict[str, list[Node]]) -> list[Blueprint]:
        """A GKE pool is one group per zone, all alike."""
        pool, zone = membership.gke_pool(state.id)
        siblings = (nodes for other, nodes in members.items() if membership.gke_pool(other)[0] == pool)
        return samples(name, next(filter(None, siblings), []), self.flags, zone) if pool else []

    def _at_maximum(self, state: GroupStatus, name: str, size: int) -> Iterator[Block]:
        if state.maximum is None or size < state.maximum:
            return
        evidence = (
            self._fact(state, "maxSize", state.maximum),
            self._fact(state, "cloudProviderTarget", size),
            *self.activity.logged("max-size", state.id),
        )
        words = f"is at its maximum of {count(state.maximum, 'node')}"
        yield Block(_finding("autoscaler-at-limit", name, words, evidence), "max node group size reached")

    def _failures(self, state: GroupStatus, name: str) -> Iterator[Block]:
        event, reported = self.activity.failure(state.id), state.source and not self.stale
        words, wording = _trouble(state) if reported else ("failed to grow" if event else "", "")
        if not words:
            return
        error = state.error or (event.message if event else "")
        evidence = (
            *([self._fact(state, "scaleUp", state.scale_up)] if reported else ()),
            *([observe(event, "message")] if event else ()),
            *self.activity.logged("backoff", state.id),
        )
        words += f": {error.rstrip('.')}" if error else ""
        finding = _finding("autoscaler-cloud-failure", name, words, evidence)
        yield Block(replace(finding, brief=f"Node group {name} cannot launch nodes."), wording)

    def _arrivals(
        self, state: GroupStatus, name: str, own: Sequence[Node], blueprints: list[Blueprint]
    ) -> Iterator[Arrival]:
        if self.presence.controllers[NAME].down or _trouble(state)[0]:
            return
        counts = (*self._reported_coming(state, own), *self._requested_since(state, own))
        coming = max((number for number, _ in counts), default=0)
        if coming > 0:
            evidence = tuple(shown for number, shown in counts if number > 0)
            finding = _finding("autoscaler-scaling-up", name, f"is adding {count(coming, 'node')}", evidence)
            yield Arrival(blueprints, coming, finding, state.id)

    def _reported_coming(self, state: GroupStatus, own: Sequence[Node]) -> Iterator[tuple[int, Evidence]]:
        if state.target is not None and not self.stale:
            unregistered = _awaited(state, len(own))
            # The nodes may have been listed after the status was written.
            coming = min(unregistered + state.starting, state.target - sum(node.ready for node in own))
            yield coming, self._fact(state, "cloudProviderTarget", state.target)

    def _requested_since(self, state: GroupStatus, own: Sequence[Node]) -> Iterator[tuple[int, Evidence]]:
        request, written = self.activity.request(state.id), self.status and self.status.time
        if request and not (written and request.event.last_seen and request.event.last_seen < written):
            ready = sum(node.ready for node in own) or state.ready
            yield request.size - ready, observe(request.event, "message")

    def _fact(self, state: GroupStatus, what: str, value: object) -> Evidence:
        source = state.source.ref if state.source else self.workload
        return derived(source, f"{what} of {membership.short_name(state.id)}", str(value), "inferred")

    def _gaps(
        self, states: list[GroupStatus], members: dict[str, list[Node]], complete: bool
    ) -> Iterator[Gap]:
        if self.presence.controllers[NAME].down:
            return
        if not complete:
            yield status_gap(
                f"Without {NAME}'s status, its groups and their limits are not all known.",
                self.flags.text("namespace", "kube-system"),
                self.flags.text("status-config-map-name", "cluster-autoscaler-status"),
            )
        if self.status and self.stale:
            written = ago(self.status.time, self.snapshot)
            yield Gap(
                "autoscaler-status-stale", f"{NAME} wrote its status {written}; it should every 10 seconds."
            )
        if lost := [membership.short_name(s.id) for s in states if s.registered and not members[s.id]]:
            yield Gap("node-group-unmapped", f"No node could be matched to {listed(lost)}.")


def _trouble(state: GroupStatus) -> tuple[str, str]:
    """What is wrong, if anything, and how the autoscaler words it."""
    lost = f"has {count(state.never_joined, 'node')} that never joined the cluster"
    if not state.healthy or state.scale_up == "Unhealthy":
        return lost if state.never_joined else "has too many unready nodes to grow", "not ready for scale-up"
    if state.scale_up == "Backoff":
        return "is in backoff after a failed scale-up", "in backoff after failed scale-up"
    retrying = state.scale_up == "InProgress" and (_awaited(state, 0) or state.starting)
    return lost if state.never_joined and not retrying else "", ""


def _awaited(state: GroupStatus, seen: int) -> int:
    """The nodes that were asked for and may yet register. `seen` stands in for a count that it omits."""
    registered = seen if state.registered is None else state.registered
    return max(0, (state.target or 0) - registered - state.never_joined)


def _finding(code: str, group: str, words: str, evidence: tuple[Evidence, ...]) -> Finding:
    summary = f"Node group {group} {words}."
    return Finding(code, summary, evidence, subject=f"NodeGroup/{group}", brief=summary)


def _bounds(state: GroupStatus) -> str:
    return "" if state.maximum is None else f", of {state.minimum or 0:,} to {state.maximum:,}"
