"""What Kueue says on a Workload that it could not give quota.

The patterns follow pkg/scheduler/flavorassigner and pkg/controller/core/workload_controller.go.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from vacancy.cluster.quantity import amount

_POD_SET = "couldn't assign flavors to pod set "
_NAME = r"([\w./-]{1,317})"
_FLAVOR = r"([\w.-]{0,252}\w)"
_AMOUNT = r"(\d{1,18}(?:[KMGTPE]i|[mkMGTPE])?)"
_SHORT = re.compile(rf"insufficient unused quota (?:in cohort )?for {_NAME} in flavor {_FLAVOR}")
_ABOVE = re.compile(
    rf"insufficient quota for {_NAME} in flavor {_FLAVOR}(?:"
    rf", request > maximum capacity \({_AMOUNT} > {_AMOUNT}\)"
    rf"|, previously considered podsets requests \({_AMOUNT}\) \+ current podset request \({_AMOUNT}\)"
    rf" > maximum capacity \({_AMOUNT}\))?"
)
_UNCOVERED = re.compile(rf"resource {_NAME} unavailable in ClusterQueue")
_TAINTED = re.compile(rf"untolerated taint .{{1,500}}? in flavor {_FLAVOR}")
_UNMATCHED = re.compile(rf"flavor {_FLAVOR} doesn't match node affinity")
_QUEUE = re.compile(
    rf"(LocalQueue|ClusterQueue) {_NAME}? "
    r"(doesn't exist|not found|is terminating or missing|is inactive|is stopped)"
)
_NAMESPACE = "namespace doesn't match ClusterQueue selector"
_INVALID = ("resources validation failed", "resources didn't satisfy LimitRange constraints")


class Oversize(NamedTuple):
    """A request above all that a flavor could ever give. The amounts are 0 where Kueue gives none."""

    flavor: str
    resource: str
    requested: int
    ceiling: int


class PodSetRefusal(NamedTuple):
    short: tuple[tuple[str, str], ...] = ()  # the flavors and resources whose quota is in use
    above: tuple[Oversize, ...] = ()
    uncovered: tuple[str, ...] = ()
    tainted: tuple[str, ...] = ()  # flavors
    unmatched: tuple[str, ...] = ()  # flavors

    @property
    def closed(self) -> set[str]:
        """The flavors that no wait will open."""
        return {*(each.flavor for each in self.above), *self.tainted, *self.unmatched}


class KueueMessage(NamedTuple):
    pod_sets: tuple[PodSetRefusal, ...]  # there are some only if it got as far as weighing quota
    queue_kind: str  # of a queue that is missing or inactive
    queue: str
    queue_missing: bool
    namespace_refused: bool
    invalid: bool


@lru_cache(maxsize=1024)
def parse(text: str) -> KueueMessage:
    kind, name, state = found.groups("") if (found := _QUEUE.match(text)) else ("", "", "")
    return KueueMessage(
        tuple(map(_pod_set, text.split(_POD_SET)[1:])),
        kind,
        name,
        bool(state) and state not in ("is inactive", "is stopped"),
        _NAMESPACE in text,
        text.startswith(_INVALID),
    )


def _pod_set(text: str) -> PodSetRefusal:
    return PodSetRefusal(
        tuple((flavor, resource) for resource, flavor in _SHORT.findall(text)),
        tuple(_excess(*each) for each in _ABOVE.findall(text)),
        tuple(_UNCOVERED.findall(text)),
        tuple(_TAINTED.findall(text)),
        tuple(_UNMATCHED.findall(text)),
    )


def _excess(resource: str, flavor: str, *figures: str) -> Oversize:
    *parts, ceiling = [amount(resource, each) for each in figures if each] or [0]
    return Oversize(flavor, resource, sum(parts), ceiling)
