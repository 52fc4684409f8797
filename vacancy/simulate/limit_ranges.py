"""The bounds that a namespace's LimitRanges put on requests and limits."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vacancy.cluster.container import Resources
from vacancy.cluster.policy import LimitItem, LimitRange
from vacancy.cluster.quantity import Quantity, amount, amounts, exact
from vacancy.cluster.snapshot import Snapshot

Scope = Literal["Container", "Pod"]


class LimitBound(NamedTuple):
    limit_range: LimitRange
    rule: Literal["min", "max", "maxLimitRequestRatio"]
    resource: str
    stated: Quantity

    def __str__(self) -> str:
        rule = {"min": "minimum", "max": "maximum"}.get(self.rule, "limit-to-request ratio")
        return f"the {rule} of LimitRange {self.limit_range.name}"

    def request(self, limit: int) -> int:
        """The least request that it allows beside this limit; for "max", the most."""
        if self.rule == "maxLimitRequestRatio":
            return math.ceil(limit / (exact(self.stated) or 1))
        return amount(self.resource, self.stated)

    def allows(self, request: int, limit: int | None) -> bool:
        if self.rule == "min":
            return request >= self.request(0)
        if self.rule == "max":
            return limit is not None and max(request, limit) <= self.request(limit)
        return 0 < self.request(limit or 0) <= request

    def demand(self, of: str) -> str:
        needs = {
            "min": f"{of} to request at least {self.stated} {self.resource}",
            "max": f"{of} to have a {self.resource} limit of at most {self.stated}",
        }.get(self.rule, f"the {self.resource} limit of {of} to be at most {self.stated} times its request")
        return f"LimitRange {self.limit_range.key} needs {needs}"


def limit_items(snapshot: Snapshot, namespace: str, scope: Scope) -> list[tuple[LimitRange, LimitItem]]:
    ranges = snapshot.within(LimitRange, namespace)
    return [(each, item) for each in ranges for item in each.spec.limits if item.type == scope]


def limit_bounds(snapshot: Snapshot, namespace: str, scope: Scope) -> Iterator[LimitBound]:
    for source, item in limit_items(snapshot, namespace, scope):
        yield from (LimitBound(source, "min", *each) for each in item.min.items())
        yield from (LimitBound(source, "max", *each) for each in item.max.items())
        ratios = item.max_limit_request_ratio.items()
        yield from (LimitBound(source, "maxLimitRequestRatio", *each) for each in ratios)


def broken_bounds(snapshot: Snapshot, namespace: str, scope: Scope, own: Resources) -> Iterator[LimitBound]:
    for bound in limit_bounds(snapshot, namespace, scope):
        if not bound.allows(
            amounts(own.requests).get(bound.resource, 0), amounts(own.limits).get(bound.resource)
        ):
            yield bound
