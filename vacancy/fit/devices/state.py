"""A cluster's devices: where a pod's claims could be allocated, and allocating them."""

import copy
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from vacancy.cluster.devices import DeviceClaim, DeviceTaintRule, ResourceClaim, ResourceSlice
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import NodeSelector, NodeSelectorTerm, Requirement
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.devices.allocator import Allocatable, Allocator
from vacancy.fit.devices.claims import PodClaim, claims_of, extended_claim, extended_resources
from vacancy.fit.devices.demand import DeviceDemand
from vacancy.fit.devices.holdings import Allocation, Holdings, Share
from vacancy.fit.devices.inventory import Inventory
from vacancy.fit.devices.offers import NodeOffers
from vacancy.fit.devices.selection import NO, Selectors, selectors_of
from vacancy.fit.nodes import Nodes
from vacancy.fit.pods import Pods
from vacancy.fit.release import Release

MOST_STEPS = 20_000  # devices tried for one pod on one node
MOST_EXTRA_STEPS = 1_000_000  # for a snapshot, beyond each search's usual allowance
_USUAL_STEPS = 500


class Searches:
    """What every fork of a cluster shares: answers already found, and the effort that is left."""

    def __init__(self) -> None:
        self.demands: dict[bytes, DeviceDemand] = {}
        self.answers: dict[Hashable, dict[int, int]] = {}
        self.extra_steps = MOST_EXTRA_STEPS


class Devices:
    def __init__(self, snapshot: Snapshot, release: Release, pods: Pods) -> None:
        self._snapshot, self._release, self._pods = snapshot, release, pods
        self.exist = bool(snapshot.all(ResourceSlice) or snapshot.all(ResourceClaim))
        self.extended = extended_resources(snapshot, release)
        self.inventory = Inventory(snapshot.all(ResourceSlice), snapshot.all(DeviceTaintRule))
        self.selectors = Selectors(self.inventory)
        self.holdings = Holdings(self.inventory, snapshot, pods)
        self._searches = Searches()

    def copy(self) -> "Devices":
        if not self.exist:
            return self
        other = copy.copy(self)
        other.holdings = self.holdings.copy()
        return other

    def extended_needs(self, pod: Pod) -> list[str]:
        """The pod's extended resources that a device class can serve."""
        return [name for name in self._pods.needs(pod) if name in self.extended] if self.extended else []

    def unallocated(
        self, pod: Pod, claims: Sequence[PodClaim], nodes: Nodes
    ) -> Iterator[tuple[Mask, list[PodClaim]]]:
        """What is left to allocate. It varies by node: a device plugin serves an extended resource first."""
        waiting = list({each.key or index: each for index, each in enumerate(claims)}.values())
        waiting = [each for each in waiting if not self.holdings.allocation(each.key)]
        groups: list[tuple[Mask, list[str]]] = [(nodes.everywhere(), [])]
        for name in self.extended_needs(pod):
            served = nodes.allocatable(name) == 0
            split = [((among & served, [*names, name]), (among & ~served, names)) for among, names in groups]
            groups = [group for halves in split for group in halves if group[0].any()]
        for among, names in groups:
            classes = {name: self.extended[name] for name in names}
            extra = [extended_claim(pod, self._pods.needs(pod), classes)] if names else []
            if waiting or extra:
                yield among, waiting + extra

    def demand(self, claims: Sequence[DeviceClaim], nodes: Nodes) -> DeviceDemand:
        """It covers these nodes' devices, but perhaps not those of nodes that are simulated later."""
        self.inventory.links(nodes)
        demands, key = self._searches.demands, fingerprint(claims)
        needed = nodes.remember((self.inventory, "size"), lambda: len(self.inventory))
        if key not in demands or demands[key].size < needed:
            demands[key] = DeviceDemand(claims, self.selectors, self._snapshot)
        return nodes.remember((self.inventory, key), lambda: demands[key])

    def allocatable(self, demand: DeviceDemand, nodes: Nodes) -> dict[Allocatable, Mask]:
        """The nodes that give each answer. Those that offer the demand the same choice share one search."""
        offers = nodes.remember(demand.signature, lambda: NodeOffers(demand, nodes))
        known, answers = self._searches.answers.setdefault(demand.structure, {}), offers.answers
        changed = offers.update(self.holdings, nodes)
        digests = offers.digests[changed].tolist()
        for digest, node in dict(zip(digests, changed.tolist(), strict=True)).items():
            if digest not in known:
                known[digest] = self.search(demand, nodes, node)[0].value
        answers[changed] = list(map(known.__getitem__, digests))
        return {Allocatable(code): answers == code for code in np.flatnonzero(np.bincount(answers)).tolist()}

    def search(self, demand: DeviceDemand, nodes: Nodes, node: int) -> tuple[Allocatable, Allocator]:
        searches, reaches = self._searches, self.inventory.reaches_of(nodes, node)
        steps = min(MOST_STEPS, _USUAL_STEPS + searches.extra_steps)
        allocator = Allocator(demand, self.holdings, reaches, self._release, steps)
        answer = allocator.run()
        searches.extra_steps -= min(max(steps - allocator.steps - _USUAL_STEPS, 0), searches.extra_steps)
        return answer, allocator

    def allocate(self, row: int, nodes: Nodes, node: int) -> None:
        """Give a pod that arrives on a node its devices. If the node lacks them, it holds none."""
        pod = self._pods.items[row]
        if not (pod.spec.resource_claims or self.extended_needs(pod)):
            return
        claims = [each for each in claims_of(pod, self._snapshot) if isinstance(each, PodClaim)]
        for claim in claims:
            self.holdings.reserve(claim.key, row)
        waiting = next((each for among, each in self.unallocated(pod, claims, nodes) if among[node]), [])
        answer, allocator = self.search(self.demand([each.devices for each in waiting], nodes), nodes, node)
        for index, claim in enumerate(waiting if answer == Allocatable.YES else ()):
            picks = [pick for pick in allocator.picks if pick.option.claim == index]
            shares = tuple(pick.share for pick in picks if not pick.option.spec.admin_access)
            where = self._node_selector([pick.share for pick in picks], nodes.names[node])
            key = claim.key or f"{row}:{index}"
            self.holdings.add(key, Allocation(shares, where, frozenset()))
            self.holdings.reserve(key, row)

    def _node_selector(self, shares: Sequence[Share], node: str) -> NodeSelector | None:
        devices = [self.inventory.items[share.row] for share in shares]
        if any(each.reach.node or each.spec.binds_to_node for each in devices):
            return NodeSelector((NodeSelectorTerm((), (Requirement("metadata.name", "In", (node,)),)),))
        selectors = (each.reach.selector for each in devices if each.reach.selector)
        terms = [term for selector in selectors for term in selector.node_selector_terms]
        expressions = tuple(dict.fromkeys(each for term in terms for each in term.match_expressions))
        fields = tuple(dict.fromkeys(each for term in terms for each in term.match_fields))
        return NodeSelector((NodeSelectorTerm(expressions, fields),)) if terms else None

    def free(self, resource: str, nodes: Nodes) -> Ints:
        """The most of an extended resource that its class could still serve on each node."""
        self.inventory.links(nodes)
        members = self.selectors.all_of(selectors_of(self.extended[resource])) != NO
        users = self.inventory.column("users", lambda each: 32 if each.spec.allow_multiple_allocations else 1)
        rows = np.flatnonzero(members & (self.holdings.whole == 0))
        return self.inventory.total(nodes, rows, users[rows])
