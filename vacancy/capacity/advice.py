"""Recommended requests, and what they do to a pod."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from vacancy.capacity.measurements import Measurement
from vacancy.cluster.container import Container
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.quantity import Amounts, canonical
from vacancy.simulate.changes import SetRequests

Requests = Mapping[str, Mapping[str, str]]  # container -> resource -> quantity


class Advice(Struct, frozen=True):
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

    def abstain(self, reason: str) -> "Advice":
        return replace(self, recommended=None, reason=reason)


class Sizing(Struct):
    workload: str
    pods: int
    advice: list[Advice]
    freed: Amounts = {}  # over all its pods; negative where it should request more
    notes: list[str] = []

    def requests(self) -> dict[str, dict[str, str]]:
        """Only what should change."""
        return requests_of(self.advice)

    def changes(self) -> list[SetRequests]:
        return [SetRequests(self.workload, requests, name) for name, requests in self.requests().items()]


def requests_of(advice: list[Advice]) -> dict[str, dict[str, str]]:
    requests: dict[str, dict[str, str]] = defaultdict(dict)
    for item in advice:
        if item.changes and item.recommended:
            requests[item.container][item.resource] = canonical(item.resource, item.recommended)
    return dict(requests)


def resized(spec: PodSpec, requests: Requests) -> PodSpec:
    return replace(
        spec,
        containers=tuple(_resized(container, requests) for container in spec.containers),
        init_containers=tuple(_resized(container, requests) for container in spec.init_containers),
    )


def _resized(container: Container, requests: Requests) -> Container:
    if container.name not in requests:
        return container
    merged = {**container.resources.requests, **requests[container.name]}
    return replace(container, resources=replace(container.resources, requests=merged))
