"""Usage from a kubelet's summary, which support bundles keep in node-metrics/."""

import msgspec
from msgspec import Raw

from vacancy.cluster.meta import Fields, Metadata, Reference, Resource, Time
from vacancy.cluster.quantity import CPU, MEMORY, ResourceList
from vacancy.cluster.usage import ContainerUsage, NodeMetrics, PodMetrics

_METRICS = "metrics.k8s.io/v1beta1"


class _Sample(Fields, frozen=True):
    time: Time | None = None
    usage_nano_cores: int | None = None
    working_set_bytes: int | None = None


class _Stats(Fields, frozen=True):
    name: str = ""
    node_name: str = ""
    pod_ref: Reference = Reference()
    cpu: _Sample = _Sample()
    memory: _Sample = _Sample()
    containers: tuple["_Stats", ...] | None = None

    @property
    def usage(self) -> ResourceList:
        cpu, memory = self.cpu.usage_nano_cores, self.memory.working_set_bytes
        figures: ResourceList = {} if cpu is None else {CPU: f"{cpu}n"}
        return figures if memory is None else figures | {MEMORY: memory}


class _Summary(Fields, frozen=True):
    node: _Stats
    pods: tuple[_Stats, ...] | None = None


def usage(document: bytes | memoryview | Raw) -> list[Resource]:
    summary = msgspec.json.decode(document, type=_Summary)
    node = summary.node
    pods = [_pod_usage(pod) for pod in summary.pods or ()]
    return [NodeMetrics(_METRICS, Metadata(node.node_name), node.cpu.time, node.usage), *pods]


def _pod_usage(pod: _Stats) -> PodMetrics:
    containers = tuple(ContainerUsage(each.name, each.usage) for each in pod.containers or ())
    return PodMetrics(_METRICS, Metadata(pod.pod_ref.name, pod.pod_ref.namespace), pod.cpu.time, containers)
