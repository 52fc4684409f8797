"""What is left of a pool as a pod's requirements are added to its own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from vacancy.autoscaler.causes import GroupReason, NoMatch
from vacancy.autoscaler.karpenter.catalogue import Catalogue
from vacancy.autoscaler.karpenter.offerings import OFFERING_KEYS, Offerings
from vacancy.autoscaler.karpenter.requirements import (
    ANYTHING,
    CAPACITY_TYPE,
    ZONE_ID,
    Requirements,
    Term,
    ValueSet,
    conflicts,
    requirements_of,
)
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import ZONE
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Mask, some

UNKNOWN_ZONES = "The zones of its subnets are not in the snapshot."


class Constraint(NamedTuple):
    rules: Term
    code: str = "node-selector"  # of the cause, should it conflict
    source: str = "The pod"


# Each pod's rules are put to every pool in turn.
_wanted = lru_cache(maxsize=64)(requirements_of)


@lru_cache(maxsize=64)
def _no_such_label(key: str, by: Constraint) -> GroupReason:
    summary = f"{by.source} needs {_wanted(by.rules)[key]}, and the pool sets no such label."
    return GroupReason(by.code, summary, f'label "{key}" does not have known values')


@dataclass(eq=False)
class PoolScope:
    """A requirement that conflicts is noted and left out, so that those after it are still tested."""

    catalogue: Catalogue
    offered: Offerings
    requirements: Requirements
    pool: "PoolScope | None" = None  # the same before any constraint
    sources: dict[str, Constraint] = field(default_factory=dict)  # what last narrowed each key
    conflicts: tuple[GroupReason, ...] = ()

    def __post_init__(self) -> None:
        self._narrowed: dict[Constraint, PoolScope] = {}
        self.alike = self  # the first scope with just these requirements, which knows what they leave

    def narrowed(self, by: Constraint) -> "PoolScope":
        if by.rules and by not in self._narrowed:
            own, wanted = self.requirements, _wanted(by.rules)
            clashing = conflicts(own, wanted, self.catalogue.well_known)
            added = {
                key: own.get(key, ANYTHING) & values for key, values in wanted.items() if key not in clashing
            }
            scope = self._narrowed[by] = PoolScope(
                self.catalogue,
                self.offered,
                own | added if added else own,
                self.pool or self,
                self.sources | {key: by for key, values in added.items() if values != own.get(key)},
                (*self.conflicts, *(self._conflict(key, wanted[key], by) for key in clashing)),
            )
            scope.alike = scope if added else self.alike
        return self._narrowed.get(by, self)

    def _conflict(self, key: str, wanted: ValueSet, by: Constraint) -> GroupReason:
        if (own := self.requirements.get(key)) is None:
            return _no_such_label(key, by)
        needs = f"{by.source} needs {wanted}"
        left = "the pod's other rules leave" if key in self.sources else "the pool offers"
        return GroupReason(
            by.code,
            f"{needs}, and {left} only {listed(own.choices, 6, 'or') or own}.",
            "incompatible requirements",
        )

    @cached_property
    def offerings(self) -> list[Labels]:
        return self.offered.meeting(self.requirements) if self.alike is self else self.alike.offerings

    @cached_property
    def types(self) -> Mask:
        """Those that meet the requirements, and are sold in one of the offerings if any is left."""
        if self.alike is not self:
            return self.alike.types
        sold = {each[CAPACITY_TYPE] for each in self.offerings}
        meeting = self.catalogue.meeting(self.requirements)
        return meeting & self.catalogue.sold_as(*sold) if len(sold) == 1 else meeting

    @cached_property
    def certain(self) -> list[GroupReason]:
        """The misfits that nothing outside the snapshot could lift."""
        return [*self.conflicts, *([] if self.offering_doubt else self._no_offering)]

    @cached_property
    def misfits(self) -> list[GroupReason]:
        return [*self.conflicts, *self._no_offering, *([] if some(self.types) else [self._no_type()])]

    @cached_property
    def _no_offering(self) -> list[GroupReason]:
        if self.offerings:
            return []
        keys = [key for key in OFFERING_KEYS if not self.offered.meeting(self.requirements, [key])]
        # Each may be on offer, and yet not together.
        return [self._not_offered(key) for key in keys or [ZONE_ID if ZONE_ID in self.requirements else ZONE]]

    def _not_offered(self, key: str) -> GroupReason:
        by = self.sources.get(key) or Constraint((), NoMatch.code, "The pool")
        offered = listed(self.offered.values(key), 6)
        has = f"has subnets only in {offered}" if key in (ZONE, ZONE_ID) else f"gives only {offered}"
        wanted = requirements_of(by.rules).get(key) or self.requirements[key]
        summary = (
            f"{by.source} needs {wanted}, and the node class {has if offered else 'gives no such label'}."
        )
        if key == ZONE and not self.offered.zones_known:
            summary = f"{by.source} needs {wanted}, and the cluster is only known to span {offered}."
        return GroupReason(by.code, summary, "no instance type has the required offering")

    def _no_type(self) -> GroupReason:
        pool, wording = self.pool or self, "no instance type met all requirements"
        own = [
            r
            for key, values in pool.requirements.items()
            if self.catalogue.decides(key)
            for r in values.rules
        ]
        added = [
            r for key in self.sources if self.catalogue.decides(key) for r in self.requirements[key].rules
        ]
        needs, has = listed(str(rule) for rule in added if rule not in own), listed(map(str, own))
        if needs and pool.types.any():
            summary = f"No instance type meets the pod's {needs}" + (
                f" and the pool's {has}." if own else "."
            )
            return GroupReason("node-selector", summary, wording)
        return GroupReason(
            NoMatch.code, f"No known instance type meets the pool's requirements{has and ': '}{has}.", wording
        )

    @cached_property
    def offering_doubt(self) -> str:
        if self.alike is not self:
            return self.alike.offering_doubt
        failing = {key for key in OFFERING_KEYS if not self.offered.meeting(self.requirements, [key])}
        if failing == {CAPACITY_TYPE} and "reserved" in self.requirements[CAPACITY_TYPE]:
            return "Capacity reservations are not in the snapshot."
        guessed = failing and failing <= {ZONE, ZONE_ID} and not self.offered.zones_known
        return UNKNOWN_ZONES if guessed else ""

    @cached_property
    def misfit_doubt(self) -> str:
        """Why some node may do after all, if none that is known would."""
        if not self.catalogue.complete:
            return "Only the instance types that it already runs are known."
        unlisted = self.catalogue.unlisted(self.requirements)
        return f"The size of {listed(unlisted)} is not known." if unlisted else ""

    @cached_property
    def fit_doubt(self) -> str:
        """Why a node that seems to do may not."""
        keys = [key for key in self._undecided() if not self.requirements[key].optional]
        return self.offering_doubt or (
            f"The snapshot does not show its nodes' {listed(keys)}." if keys else ""
        )

    def _undecided(self) -> Iterator[str]:
        """Of the labels that the pod asks for, those that no table or node class has answered."""
        pool, catalogue = (self.pool or self).requirements, self.catalogue
        for key in self.sources.keys() - pool.keys():
            from_cloud = key.startswith(catalogue.cloud.well_known) and not catalogue.decides(key)
            if key in self.offered.unknown or from_cloud:
                yield key
