"""Measured usage: the metrics API's point samples, and series from Prometheus."""

from vacancy.cluster.errors import InvalidInput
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
    times: tuple[int, ...] = ()  # Unix seconds, ascending
    values: tuple[int, ...] = ()  # millicores or bytes

    def __post_init__(self) -> None:
        if len(self.times) != len(self.values):
            raise InvalidInput(f"Usage of {self.pod} needs one value for each time.")
        if self.times and not 0 <= self.times[0] <= self.times[-1] < 2**33:
            raise InvalidInput(f"Usage of {self.pod} needs its times in Unix seconds, oldest first.")
