"""Stored parts read back: how near each node comes to taking one pod, and why it does not."""

from enum import IntEnum
from functools import cached_property

import numpy as np
from msgspec import Struct

from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.fit.arrays import Floats, Ints, Mask
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.verdict import HELD_WORDS
from vacancy.review.codecs import BINARY
from vacancy.review.wells import parts as stored
from vacancy.review.wells.parts import (
    Judgement,
    Mark,
    NodeList,
    Parts,
    PodColumns,
    RefusedNodes,
    Shortage,
    unbits,
)

GROUPINGS = ("zone", "pool")
_PODS_UNSEEN = "Not every pod was collected, so nodes may have less room than shown."


class Fit(IntEnum):
    """From the nearest to the furthest."""

    UNSURE = -1  # no filter refuses the pod, but that does not decide whether it is placed
    FITS = 0
    PREEMPTS = 1
    SHORT = 2  # of the resource on view, and only shortages are in the way
    REFUSED = 3
    UNASKED = 4  # no pod is chosen


class NodeReason(Struct, frozen=True):
    label: str
    detail: str
    resource: str = ""  # set for a shortage


class Tenant(Struct):
    key: str
    workload: str
    marks: Mark
    requests: dict[str, int]
    used: dict[str, float]  # only what was measured

    @property
    def is_daemon(self) -> bool:
        return Mark.DAEMON in self.marks

    @property
    def is_leaving(self) -> bool:
        return Mark.TERMINATING in self.marks


class Survey:
    def __init__(self, parts: Parts, shape: int | None = None, resource: str = "") -> None:
        """Without a known `resource`, the view is of the one that the pod most often lacks."""
        self._parts = parts
        self._shelves: dict[int, PodColumns] = {}
        self.nodes = BINARY.decode(parts[stored.NODES], NodeList)
        self.pod = None if shape is None else BINARY.decode(parts[stored.judgement_name(shape)], Judgement)
        self.present, self.changed = self._mask(self.nodes.present), self._mask(self.nodes.changed)
        self._blockers = [(each, self._mask(each.nodes)) for each in (self.pod.blockers if self.pod else ())]
        self.resource = resource if resource in self.resources else self._scarcest()
        self.needs = (
            0 if not self.pod else 1 if self.resource == PODS else self.pod.requests.get(self.resource, 0)
        )

    def _mask(self, data: bytes) -> Mask:
        return unbits(data, len(self.nodes.names))

    @cached_property
    def resources(self) -> list[str]:
        """Those that some pod asks for."""
        requested = [name for name, loads in self.nodes.loads.items() if any(loads.requested)]
        return list(dict.fromkeys([CPU, MEMORY, PODS, *requested, *(self.pod.requests if self.pod else ())]))

    @cached_property
    def _usable(self) -> Mask:
        """The nodes that would take the pod if they had the room."""
        refusals = [mask for each, mask in self._blockers if isinstance(each, RefusedNodes)]
        usable: Mask = self.present & ~np.array(np.any(refusals, axis=0))
        return usable

    def _scarcest(self) -> str:
        """A shortage on a few nodes that would refuse the pod anyway is beside the point.

        Pod slots lose a tie: their picture hides how large the pod is.
        """
        lacking = {
            each.resource: ((mask & self._usable).sum(), mask.sum(), each.resource != PODS)
            for each, mask in self._blockers
            if isinstance(each, Shortage)
            and ((mask & self._usable).any() or 2 * mask.sum() >= self.present.sum())
        }
        if not lacking and self.pod and self.pod.in_a_gang:
            return max(self.pod.requests, key=self._share_of_free, default=CPU)
        return max(lacking, key=lacking.__getitem__, default=CPU)

    def _share_of_free(self, resource: str) -> float:
        """What a gang runs out of first is what each of its pods takes most of."""
        needs = self.pod.requests[resource] if self.pod else 0
        return needs / max(int(self._free(resource)[self._usable].clip(0).sum()), 1)

    def loads(self, resource: str) -> stored.Loads:
        rows = len(self.nodes.names)
        return self.nodes.loads.get(resource) or stored.Loads([0] * rows, [0] * rows, [None] * rows)

    def _free(self, resource: str) -> Ints:
        loads = self.loads(resource)
        return np.array(loads.allocatable, np.int64) - np.array(loads.requested, np.int64)

    @cached_property
    def _shortages(self) -> dict[str, Insufficient]:
        rebuilt = {}
        for each, mask in self._blockers:
            if isinstance(each, Shortage):
                free, allocatable = self._free(each.resource), np.array(self.loads(each.resource).allocatable)
                free[list(each.promised)] -= np.array(list(each.promised.values()), np.int64)
                rebuilt[each.resource] = Insufficient(
                    mask, each.resource, each.needs, free, allocatable, oversize_is_unresolvable=False
                )
        return rebuilt

    @cached_property
    def free(self) -> Ints:
        """What the pod may have of the resource on view, which leaves out what nominated pods hold."""
        shortage = self._shortages.get(self.resource)
        return shortage.free if shortage else self._free(self.resource)

    @cached_property
    def short(self) -> Ints:
        """How far the pod sticks out of each node."""
        shortage = self._shortages.get(self.resource)
        return np.where(shortage.nodes, self.needs - self.free, 0) if shortage else np.zeros_like(self.free)

    @cached_property
    def fit(self) -> Ints:
        if not self.pod:
            return np.full(len(self.present), Fit.UNASKED)
        preempts = np.array([name in self.pod.victims for name in self.nodes.names], bool)
        only_short = self._usable & (self.short > 0)
        ranks = [Fit.UNSURE if self.caveats else Fit.FITS, Fit.PREEMPTS, Fit.SHORT]
        return np.select([self._mask(self.pod.feasible), preempts, only_short], ranks, Fit.REFUSED)

    @cached_property
    def _blocker_counts(self) -> Ints:
        counts = np.zeros(len(self.present), np.int64)
        for _, mask in self._blockers:
            counts += mask
        return counts

    @cached_property
    def fullness(self) -> Floats:
        loads = self.loads(self.resource)
        shares: Floats = np.array(loads.requested, float) / np.maximum(loads.allocatable, 1.0)
        return shares

    @cached_property
    def nearest(self) -> list[int]:
        """Node rows: a what-if's changes, then the nearest misses, or with no pod the fullest."""
        tie = -self.free if self.pod else -self.fullness
        order = np.lexsort((tie, self.short, self._blocker_counts, self.fit, ~self.changed))
        return [int(row) for row in order[self.present[order]]]

    def groups(self, grouping: str) -> list[str]:
        """Each node's group. Where no node names a pool, instance types are the nearest thing to one."""
        if grouping == "zone":
            return [zone or "No zone" for zone in self.nodes.zones]
        pools = self.nodes.pools if any(self.nodes.pools) else self.nodes.instance_types
        return [pool or "No pool" for pool in pools]

    @property
    def caveats(self) -> list[str]:
        """What keeps the picture from being the whole truth."""
        of_pod = [HELD_WORDS.get(self.pod.held, ""), *self.pod.unknowns[:1]] if self.pod else []
        return list(filter(None, [*of_pod, "" if self.nodes.all_pods_seen else _PODS_UNSEEN]))

    @property
    def fits(self) -> str:
        return "May fit" if self.caveats else "Fits"

    @property
    def unrefused(self) -> str:
        """What may be said of a node that takes the pod without preempting."""
        return "Has room, but the pod needs its gang" if self.pod and self.pod.in_a_gang else self.fits

    def obstacles(self) -> list[str]:
        """Each blocker's label once, the most widespread first."""
        ranked = sorted(self._blockers, key=lambda blocker: -blocker[1].sum())
        return list(dict.fromkeys(each.label for each, _ in ranked))

    def reasons(self, row: int) -> list[NodeReason]:
        """Every blocker on this node."""
        return [self._reason(each, mask, row) for each, mask in self._blockers if mask[row]]

    def _reason(self, blocker: Shortage | RefusedNodes, mask: Mask, row: int) -> NodeReason:
        if isinstance(blocker, Shortage):
            return NodeReason(blocker.label, self._shortages[blocker.resource].explain(row), blocker.resource)
        index = np.frombuffer(blocker.detail_of, "<i4")[mask[:row].sum()] if blocker.detail_of else 0
        return NodeReason(blocker.label, blocker.details[index])

    def victims(self, row: int) -> list[str]:
        return self.pod.victims.get(self.nodes.names[row], []) if self.pod else []

    def tenants(self, row: int) -> list[Tenant]:
        index, place = divmod(row, stored.NODES_PER_SHELF)
        if index not in self._shelves:
            self._shelves[index] = BINARY.decode(self._parts[stored.shelf_name(index)], PodColumns)
        shelf = self._shelves[index]
        return [_tenant(shelf, at) for at in range(shelf.starts[place], shelf.starts[place + 1])]


def _tenant(shelf: PodColumns, at: int) -> Tenant:
    requests = {resource: column[at] for resource, column in shelf.requests.items()}
    used = {resource: column[at] for resource, column in shelf.used.items() if column[at] >= 0}
    return Tenant(shelf.keys[at], shelf.workloads[at], Mark(shelf.marks[at]), requests, used)
