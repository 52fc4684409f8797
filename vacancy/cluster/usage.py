"""Measured usage: the metrics API's point samples, and series from Prometheus."""

from vacancy.cluster.meta import Fields, Resource, Time
from vacancy.cluster.quantity import ResourceList, validate


class ContainerUsage(Fields):
    name: str = ""
    usage: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.usage)


class PodMetrics(Resource):
    timestamp: Time | None = None
    containers: tuple[ContainerUsage, ...] = ()


class NodeMetrics(Resource):
    timestamp: Time | None = None
    usage: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.usage)


class UsageSeries(Resource):
    """One container's usage of one resource over time; not a Kubernetes kind."""

    pod: str = ""
    container: str = ""
    resource: str = ""
    times: tuple[int, ...] = ()  # Unix seconds
    values: tuple[int, ...] = ()  # millicores or bytes
