"""Which of a verdict's rejections matter to the outcome.

A pod's selector and volumes set its scope: what happens on other nodes is beside the point. Within the
scope, a node's blockers matter unless another node has only some of them, since that is the shorter way in.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vacancy.causes.state import ClusterState
from vacancy.cluster.node import CONTROL_PLANE
from vacancy.cluster.quantity import PODS
from vacancy.cluster.selectors import CORDON
from vacancy.fit.arrays import Mask, occurring, some
from vacancy.fit.filters.claims import ClaimRefused
from vacancy.fit.filters.dynamic_resources import CannotAllocate
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.pod_affinity import AffinityUnmet
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.filters.taints import Cordoned, UntoleratedTaint
from vacancy.fit.filters.volume_binding import NoStorageCapacity, NoVolume, VolumeElsewhere
from vacancy.fit.rejection import Rejection
from vacancy.fit.verdict import Verdict

_SCOPING = (VolumeElsewhere, SelectorMismatch, NoVolume, NoStorageCapacity)


class Blocker(NamedTuple):
    rejection: Rejection
    nodes: Mask  # where it matters


class Blockers:
    def __init__(self, verdict: Verdict, state: ClusterState, after_deletions: Callable[[], Verdict]) -> None:
        self._state, self._after_deletions = state, after_deletions
        self._present = state.cluster.nodes.present
        rejections = [each for each in verdict.rejections if self._trusted(each)]
        self.claims = [each for each in rejections if isinstance(each, ClaimRefused)]
        self.scoping = [each for kind in _SCOPING for each in rejections if isinstance(each, kind)]
        self._local = [each for each in rejections if not isinstance(each, (ClaimRefused, *_SCOPING))]
        self.shortages = [r for r in self._local if isinstance(r, Insufficient) and r.resource != PODS]
        self.scope, self.dead_ends = self._narrow()
        self.small = self._union(each.nodes & (each.allocatable < each.needs) for each in self.shortages)
        self.reserved = self._union(r.nodes for r in self._local if _reserves(r))
        self.on_nodes = self.within(self.scope)

    def _trusted(self, rejection: Rejection) -> bool:
        """Unseen pods can only add to most blockers, but they could lift these two."""
        return self._state.sees_all_pods or not isinstance(rejection, AffinityUnmet | SpreadSkew)

    def _union(self, masks: Iterable[Mask]) -> Mask:
        union = np.zeros(len(self._present), np.bool_)
        for mask in masks:
            union |= mask
        return union

    def _narrow(self) -> tuple[Mask, list[Blocker]]:
        """The nodes that the pod may use, and if there are none, the rules that left none."""
        scope, nothing = self._present, self._union(())
        if total := [Blocker(rule, scope) for rule in self.scoping if not some(scope & ~rule.nodes)]:
            return nothing, total
        for rule in self.scoping:
            if not some(scope & ~rule.nodes):
                return nothing, [Blocker(rule, scope)]
            scope = scope & ~rule.nodes
        return scope, []

    def within(self, scope: Mask) -> list[Blocker]:
        """The blockers that matter on these nodes; none if one of them would take the pod."""
        masks = self._by_code(self._local)
        blocked = self._union(masks.values())
        if not some(scope) or some(scope & ~blocked):
            return []
        self._excuse_leaving_pods(masks)
        candidates = self._candidates(masks, scope)
        # A node that is too small and a node that is full have different blockers.
        room = {each.code for each in self.shortages}
        apart = [mask & ~self.small if code in room else mask for code, mask in masks.items()]
        nodes = nearest([*apart, self.small], candidates)
        masks |= {code: masks[code] | self.small for code in room}
        found = (Blocker(each, each.nodes & nodes & masks[each.code]) for each in self._local)
        return [blocker for blocker in found if some(blocker.nodes)]

    def _by_code(self, rejections: Sequence[Rejection]) -> dict[str, Mask]:
        masks: dict[str, Mask] = {}
        for each in rejections:
            code = each.code
            masks[code] = masks[code] | each.nodes if code in masks else each.nodes
        return masks

    def _excuse_leaving_pods(self, masks: dict[str, Mask]) -> None:
        """A dead or draining node only looks full while its evicted pods linger."""
        down = self.scope & self._union(each.nodes for each in self._local if out_of_service(each))
        if some(down):
            later = self._by_code(self._after_deletions().rejections)
            for code in masks:
                masks[code] = masks[code] & (~down | later.get(code, False))

    def _candidates(self, masks: dict[str, Mask], scope: Mask) -> Mask:
        """The scope, without nodes that were never meant for this pod."""
        control_plane = self._union(
            r.nodes for r in self._local if isinstance(r, UntoleratedTaint) and r.taint.key in CONTROL_PLANE
        )
        scope = _unless_none(scope & ~control_plane, scope)
        offering = ~self._union(each.nodes & (each.allocatable == 0) for each in self.shortages)
        offering &= ~self._union(r.nodes & ~r.suited for r in self._local if isinstance(r, CannotAllocate))
        scope = _unless_none(scope & offering, scope)
        several = sum(mask.astype(np.int8) for mask in masks.values()) > 1
        for unsuited in (self.small, self.reserved):
            if some(scope & ~self.small & ~unsuited) or some(scope & ~unsuited & ~self.reserved):
                scope = scope & ~(unsuited & several)
        return scope


def closes(rejection: Rejection) -> bool:
    """Whether it is a cordon or any kind of taint."""
    return isinstance(rejection, Cordoned | UntoleratedTaint)


def _reserves(rejection: Rejection) -> bool:
    """Whether it is a taint that was set as policy."""
    taint = rejection.taint if isinstance(rejection, UntoleratedTaint) else None
    return taint is not None and not (taint.marks_failure or taint.key == CORDON.key)


def out_of_service(rejection: Rejection) -> bool:
    return closes(rejection) and not _reserves(rejection)


def union(found: Sequence[Blocker]) -> Mask:
    return np.asarray(np.logical_or.reduce([blocker.nodes for blocker in found]))


def nearest(masks: Sequence[Mask], scope: Mask) -> Mask:
    """The nodes in scope whose set of masks holds no other such node's set as a strict part."""
    sets = np.zeros(len(scope), np.int64)
    for bit, mask in enumerate(masks[:62]):
        sets |= mask.astype(np.int64) << bit
    distinct = occurring(sets[scope])
    if len(distinct) <= 1:
        return scope
    least = [one for one in distinct if not any(other != one and other & one == other for other in distinct)]
    return scope & np.asarray(np.logical_or.reduce([sets == one for one in least]), np.bool_)


def _unless_none(narrower: Mask, wider: Mask) -> Mask:
    return narrower if some(narrower) else wider
