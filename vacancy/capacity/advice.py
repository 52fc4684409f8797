"""Recommended requests, and what they do to a pod."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from vacancy.capacity.measurements import Measurement
from vacancy.cluster.quantity import Amounts, canonical
from vacancy.cluster.reference import ObjectRef
from vacancy.simulate.changes import SetRequests


class RequestAdvice(Struct, frozen=True):
    """One request of one container, in millicores or bytes."""

    container: str
    resource: str
    current: int
    limit: int | None
    measured: Measurement | None
    recommended: int | None = None  # None abstains; equal to `current` finds it right
    reason: str = ""  # why it abstains, or what bounded the figure
    sidecar: bool = False

    @property
    def changes(self) -> bool:
        return self.recommended not in (None, self.current)

    def abstain(self, reason: str) -> "RequestAdvice":
        return replace(self, recommended=None, reason=reason)


class Sizing(Struct):
    workload: ObjectRef
    pods: int
    advice: list[RequestAdvice]
    freed: Amounts = {}  # over all its pods; negative where it should request more
    notes: list[str] = []
    managed_by: list[str] = []  # such as "Helm release web"

    def requests(self) -> dict[str, dict[str, str]]:
        """Only what should change."""
        return requests_of(self.advice)

    def changes(self) -> list[SetRequests]:
        return [SetRequests(self.workload, requests, name) for name, requests in self.requests().items()]


def requests_of(advice: list[RequestAdvice]) -> dict[str, dict[str, str]]:
    requests: dict[str, dict[str, str]] = defaultdict(dict)
    for item in advice:
        if item.changes and item.recommended:
            requests[item.container][item.resource] = canonical(item.resource, item.recommended)
    return dict(requests)
