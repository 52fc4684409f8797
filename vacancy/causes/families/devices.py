"""Devices that a pod's claims cannot get: none match, others hold them, or they do not go together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, cannot, excerpt, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.census import DeviceCensus, census, holders, users
from vacancy.fit.devices.demand import RequestOption
from vacancy.fit.devices.holdings import OUTSIDER
from vacancy.fit.devices.paraphrase import paraphrase
from vacancy.fit.filters.dynamic_resources import CannotAllocate
from vacancy.simulate.members import workload_by_row


class DeviceWish(NamedTuple):
    device_class: str
    number: int  # 0 for every device that matches
    selectors: tuple[str, ...]
    fallbacks: int  # its later `firstAvailable` options, which fail too
    partly: bool  # some node could meet it, but refuses the pod for another reason, and is not counted

    def words(self, voice: Voice) -> str:
        noun = f"{self.device_class} device"
        plain = [paraphrase(each) for each in self.selectors]
        those = (
            f" with {listed(plain)}"
            if all(plain) and voice.involved is None
            else " that its selector accepts"
        )
        return (
            f"{count(self.number, noun) if self.number else f'every {noun} of a node'}{those * bool(plain)}"
        )


class RuledOut(NamedTuple):
    by: Literal["selector", "capacity", "pool", "taint"]
    number: int
    text: str  # the selector, the capacities asked for, the pool or the taint

    def words(self, voice: Voice, wish: DeviceWish) -> str:
        rules_out, which = voice.pick("rules out", "ruled out"), f" {self.text}" * (voice.involved is None)
        match self.by:
            case "selector":
                plain = paraphrase(self.text) * (voice.involved is None)
                if plain and len(wish.selectors) == 1:
                    return f"that selector {rules_out} {self.number:,}"
                which = f" {plain}" if plain else voice.quote(excerpt(self.text), " ")
                return f"the selector{which} {rules_out} {self.number:,}"
            case "capacity":
                return f"the capacity request{which} {rules_out} {self.number:,}"
            case "taint":
                return f"the untolerated device taint{which} {rules_out} {self.number:,}"
        return f"the incomplete or invalid pool{which} {rules_out} {self.number:,}"


@dataclass(frozen=True)
class InsufficientDevices(WorkloadCause):
    wish: DeviceWish
    ruled_out: tuple[RuledOut, ...]  # of the class's devices, on the nodes that the pod may use

    code = "insufficient-devices"
    role = Role.BLOCKER
    nodes_help = True
    rank = 38
    follows_node_loss = True
    label = "a lack of suitable devices"
    advice = (
        Advice("spare-devices {workload}", "Keep devices spare for {workload}, or queue it", "no-relapse"),
    )
    lesson = "The scheduler never preempts a pod for its devices, so priority does not win a claim its GPU."

    def summary(self, voice: Voice) -> str:
        others = listed(each.words(voice, self.wish) for each in self.ruled_out)
        fallbacks = f" Its {count(self.wish.fallbacks, 'fallback')} {cannot(voice)} be met either."
        return (
            f"{self.name(voice)} {self._gist(voice)}."
            + f" Of the class's devices, {others}." * bool(others)
            + fallbacks * bool(self.wish.fallbacks)
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._gist(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"no node {voice.have()} the devices that {self.name(voice)} {need(voice)}"

    def _gist(self, voice: Voice) -> str:
        aside = "leaving aside nodes that other rules close to it, " * self.wish.partly
        return f"{need(voice)} {self.wish.words(voice)}; {aside}{self._state(voice)}"

    def _state(self, voice: Voice) -> str:
        return f"no node {voice.have()} enough free for that and its other requests together"


@dataclass(frozen=True)
class DevicesHeld(InsufficientDevices):
    matching: int
    free: int
    most_free: int  # on one node
    holders: tuple[tuple[ObjectRef, int], ...]  # the largest first; CLUSTER for claims with no running pod
    outranks: bool  # some holder has a lower priority

    def summary(self, voice: Voice) -> str:
        idle = dict(self.holders).get(CLUSTER) if self.holders[:1] and self.holders[0][0] else 0
        return (
            super().summary(voice)
            + f" Claims with no running pod {voice.pick('hold', 'held')} {idle}." * bool(idle)
            + " Its higher priority is no help: the scheduler never preempts for devices." * self.outranks
        )

    def clause(self, voice: Voice) -> str:
        return (
            f"the {self.wish.device_class} devices that {self.name(voice)} {need(voice)} {voice.be(2)} held"
        )

    def _state(self, voice: Voice) -> str:
        match = f"{self.matching:,} {voice.pick('matches' if self.matching == 1 else 'match', 'matched')}"
        if not self.free:
            return f"{match}, {'all ' * (self.matching > 1)}held{self._by(voice)}"
        spread = f", at most {self.most_free:,} on one node" * (self.most_free < self.free)
        held = f"; {self.matching - self.free:,} held{self._by(voice)}"
        return f"{match} and {self.free:,} {voice.be(self.free)} free{spread}{held}"

    def _by(self, voice: Voice) -> str:
        if not self.holders:
            return ""
        (holder, number), own = self.holders[0], self.holders[0][0] == self.subject
        who = "its own pods" if own else voice.key(holder) if holder else "claims with no running pod"
        return f" by {who}" if number >= self.matching - self.free else f", {number:,} of them by {who}"


@dataclass(frozen=True)
class TooFewDevices(InsufficientDevices):
    """No node that it may use has enough that match, whoever holds them."""

    most: int  # on one node
    elsewhere: NodeNames | None  # the nodes that have enough, and that its selector or volumes exclude

    advice = (
        Advice(
            "device-request {workload}",
            "Make the device request of {workload} one that a node can meet",
            "finding-gone",
        ),
    )
    lesson = "A device claim is met on one node or not at all, however many devices the cluster has."

    def _state(self, voice: Voice) -> str:
        if self.elsewhere:
            return f"only {self.elsewhere} {voice.pick('can', 'could')} meet its claim, where it may not run"
        if self.most:
            return f"no node {voice.have()} more than {self.most:,} that {voice.be(self.most)} suitable"
        if self.ruled_out:
            return f"none {voice.be()} suitable"
        return f"no driver {voice.pick('publishes', 'published')} any on a node that it may use"


@dataclass(frozen=True)
class DeviceConstraintUnmet(InsufficientDevices):
    attribute: str
    distinct: bool

    def _gist(self, voice: Voice) -> str:
        which = f"{'distinct' if self.distinct else 'the same'} {self.attribute}"
        return f"{need(voice)} devices with {which}; enough {voice.be(2)} free, but no such set on one node"


@rules.rejected_for(InsufficientDevices)
def _insufficient(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    refusals = [(each, nodes) for each, nodes in found if isinstance(each, CannotAllocate)]
    rejection, nearest = max(refusals, key=lambda each: int((each[0].suited & each[1]).sum()))
    blockers = pending.blockers
    refused = np.logical_or.reduce([each.nodes for each, _ in refusals]) & blockers.scope
    usable = refused & ~blockers.reserved if (nearest & ~blockers.reserved).any() else refused
    options = _scarcest(rejection, nearest)
    met, each_met = rejection.met(options), (rejection.each_met & nearest).any()
    tally = _Tally(pending, options[0], usable if each_met else usable & ~met)
    constraints = rejection.demand.constraints
    wish = _wish(options, partly=bool((met & blockers.scope).any() and not each_met))
    if not each_met:
        cause = tally.shortage(wish, rejection.suited & ~blockers.scope & pending.verdict.present)
    elif constraints:
        first = constraints[0][1]
        cause = DeviceConstraintUnmet(pending.workload, wish, (), first.attribute, not first.match_attribute)
    else:
        cause = InsufficientDevices(pending.workload, wish, ())
    yield Finding.of(cause, tally.evidence(rejection.claims[options[0].claim].source), "simulated")


def _scarcest(rejection: CannotAllocate, nodes: Mask) -> list[RequestOption]:
    """The request that the most of these nodes cannot meet."""
    return max(rejection.demand.requests, key=lambda options: int((nodes & ~rejection.met(options)).sum()))


def _wish(options: Sequence[RequestOption], *, partly: bool) -> DeviceWish:
    spec = options[0].spec
    selectors = tuple(each.cel.expression for each in spec.selectors)
    return DeviceWish(
        spec.device_class_name, 0 if spec.wants_all else spec.count, selectors, len(options) - 1, partly
    )


class _Tally:
    """One request's devices, on the nodes that the pod may use."""

    def __init__(self, pending: PendingPod, option: RequestOption, nodes: Mask) -> None:
        self._pending, self._option, self._nodes = pending, option, nodes
        self._inventory = pending.cluster.devices.inventory
        self._reachable = self._inventory.reachable(pending.cluster.nodes, nodes)[: len(option.selected)]
        self._census: DeviceCensus = census(option, pending.cluster)

    def _number(self, devices: Mask) -> int:
        return int(np.count_nonzero(devices & self._reachable))

    def _most(self, devices: Mask) -> int:
        return int(self._inventory.per_node(self._pending.cluster.nodes, devices)[self._nodes].max(initial=0))

    def shortage(self, wish: DeviceWish, elsewhere: Mask) -> InsufficientDevices:
        pending, usable, free = self._pending, self._census.tolerated, self._census.free
        ruled_out, held = tuple(self._ruled_out()), self._holders(usable & ~free & self._reachable)
        if (most := self._most(usable)) < max(wish.number, 1) or not self._number(usable & ~free):
            where = pending.where(elsewhere) if elsewhere.any() and not most else None
            return TooFewDevices(pending.workload, wish, ruled_out, most, where)
        outranks = bool((pending.cluster.pods.priority[held[held != OUTSIDER]] < pending.pod.priority).any())
        numbers = self._number(usable), self._number(free), self._most(free)
        return DevicesHeld(pending.workload, wish, ruled_out, *numbers, self._by_workload(held), outranks)

    def _holders(self, devices: Mask) -> Ints:
        rows = holders(devices, self._pending.cluster)
        return rows if self._pending.state.sees_all_pods else rows[rows != OUTSIDER]

    def _by_workload(self, rows: Ints) -> tuple[tuple[ObjectRef, int], ...]:
        """The three that hold the most, and any that no running pod holds."""
        refs, codes = self._pending.cluster.remember("holders", lambda: _workloads(self._pending.cluster))
        totals = np.bincount(codes[rows], minlength=1)
        kept = dict.fromkeys([*np.argsort(-totals, kind="stable")[:3].tolist(), 0])
        return tuple((refs[code], int(totals[code])) for code in kept if totals[code])

    def _ruled_out(self) -> Iterator[RuledOut]:
        found, spec = self._census, self._option.spec
        stages = [found.in_class, *(left for _, left in found.after_selectors)]
        for (expression, _), (before, after) in zip(found.after_selectors, pairwise(stages), strict=True):
            if number := self._number(before & ~after):
                yield RuledOut("selector", number, expression)
        if number := self._number(stages[-1] & ~found.matching):
            yield RuledOut(
                "capacity", number, listed(f"{name}={each}" for name, each in spec.capacity.requests.items())
            )
        if number := self._number(lost := found.matching & ~found.usable):
            yield RuledOut("pool", number, str(self._inventory.items[(lost & self._reachable).argmax()].pool))
        if number := self._number(lost := found.usable & ~found.tolerated):
            taints = self._inventory.items[(lost & self._reachable).argmax()].spec.taints
            yield RuledOut("taint", number, str(next(filter(spec.is_repelled_by, taints))))

    def evidence(self, source: ObjectRef) -> list[Evidence]:
        found, spec = self._census, self._option.spec
        asked = "all" if spec.wants_all else f"{spec.count:,}"
        counts = (
            ("in the class", found.in_class),
            ("that match", found.matching),
            ("that are free", found.free),
        )
        return [
            derived(source, f"request {self._option.path}", f"{asked} of {spec.device_class_name}"),
            *(derived(source, "selector", each.cel.expression) for each in spec.selectors[:3]),
            *(
                derived(
                    ObjectRef("ResourceSlice"),
                    f"devices {which}, on usable nodes",
                    f"{self._number(devices):,}",
                    verb="get",
                )
                for which, devices in counts
            ),
        ]


def _workloads(cluster: Cluster) -> tuple[list[ObjectRef], Ints]:
    """Workloads, and for each pod row that holds a device its position among them. OUTSIDER's is 0."""
    codes, known = np.zeros(len(cluster.pods) + 1, np.int64), {CLUSTER: 0}
    workload = workload_by_row(cluster)
    for row in sorted(set(users(cluster)[1].tolist()) - {OUTSIDER}):
        codes[row] = known.setdefault(workload(row), len(known))
    return list(known), codes
