"""Usage over time, from the answer to a Prometheus range query."""

import math

import msgspec
from msgspec import Raw

from vacancy.cluster.meta import Metadata
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.usage import UsageSeries
from vacancy.intake.objects import Malformed


class _Series(msgspec.Struct):
    metric: dict[str, str] = {}
    values: list[tuple[float, float]] = []


class _Matrix(msgspec.Struct):
    result: list[_Series] = []


class _Answer(msgspec.Struct):
    data: _Matrix


def from_matrix(data: bytes | Raw | memoryview, resource: str = "") -> list[UsageSeries]:
    """Series that lack a pod or container label are totals, and are left out."""
    # Prometheus writes samples as strings, which only the lax decoder reads as numbers.
    result = msgspec.json.decode(data, type=_Answer, strict=False).data.result
    return [
        _usage(series, resource or _resource(series))
        for series in result
        if series.metric.get("pod")
        and series.metric.get("container", "") not in ("", "POD")
        and (resource or _measures_usage(series.metric.get("__name__", "")))
    ]


def _measures_usage(name: str) -> bool:
    return not name or any(word in name for word in ("cpu_usage", "memory_working_set", "memory_usage"))


def _resource(series: _Series) -> str:
    """Aggregation drops the metric's name. No container uses 10,000 cores, or under 10,000 bytes."""
    name = series.metric.get("__name__", "")
    if name == "container_cpu_usage_seconds_total":
        raise Malformed(f"{name} is a counter; query its rate(), which is in cores")
    if name:
        return MEMORY if MEMORY in name else CPU
    return MEMORY if any(value > 10_000 for _, value in series.values) else CPU


def _usage(series: _Series, resource: str) -> UsageSeries:
    scale = 1000 if resource == CPU else 1
    samples = [(time, value) for time, value in series.values if math.isfinite(value)]
    pod, container = series.metric["pod"], series.metric["container"]
    if "namespace" not in series.metric:
        raise Malformed("its series have no namespace label; group the query by namespace, pod and container")
    return UsageSeries(
        "vacancy/v1",
        Metadata(f"{pod}/{container}/{resource}", series.metric["namespace"]),
        pod=pod,
        container=container,
        resource=resource,
        times=tuple(int(time) for time, _ in samples),
        values=tuple(round(value * scale) for _, value in samples),
    )
