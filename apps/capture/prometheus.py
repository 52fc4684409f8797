"""Read containers' usage from a Prometheus server."""

import base64
import math
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

import msgspec

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Metadata
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.usage import UsageSeries

TIMEOUT_SECONDS = 130  # just past the server's own default, so that its error arrives first
USAGE_WINDOW = timedelta(days=14)
POINTS_PER_SERIES = 350  # no divisor of a day, so that samples do not lock step with scheduled work
CONTAINERS = 'container!="",container!="POD"'
UNITS = {CPU: 1000, MEMORY: 1}


class Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, float]]

    def points(self, scale: int = 1) -> Iterator[tuple[int, int]]:
        return ((int(time), round(value * scale)) for time, value in self.values if math.isfinite(value))


class _Result(msgspec.Struct):
    result: list[Series] = []


class _Answer(msgspec.Struct):
    status: str
    data: _Result = msgspec.field(default_factory=_Result)
    error: str = ""


class Prometheus:
    def __init__(self, url: str) -> None:
        """A fragment, as in `https://thanos#cluster="prod"`, holds matchers that pick one cluster of many."""
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InvalidInput("The Prometheus address must be a URL such as http://prometheus:9090.")
        login, _, host = parts.netloc.rpartition("@")
        self.address = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
        self._matchers = unquote(parts.fragment)
        self._authorization = _authorization(unquote(login))

    def usage(self, now: datetime, window: timedelta = USAGE_WINDOW) -> list[UsageSeries]:
        """Every container's CPU and memory, a namespace at a time to stay within the server's limits."""
        step = max(int(window.total_seconds()) // POINTS_PER_SERIES, 60)
        start = now - window
        return [
            _usage_series(series, resource)
            for namespace in self._namespaces(start, now, step)
            for resource, query in self.usage_queries(step, f'namespace="{namespace}"').items()
            for series in self.query(f"max by (namespace, pod, container) ({query})", start, now, step)
        ]

    def usage_queries(self, step: int, *matchers: str) -> dict[str, str]:
        cpu = self.select("container_cpu_usage_seconds_total", CONTAINERS, *matchers)
        memory = self.select("container_memory_working_set_bytes", CONTAINERS, *matchers)
        # The longer rate stands in where scrapes are too sparse, or the pod too brief, for the short one.
        return {
            CPU: f"rate({cpu}[5m]) or rate({cpu}[{step}s])",
            MEMORY: f"max_over_time({memory}[{step}s])",
        }

    def select(self, metric: str, *matchers: str) -> str:
        return f"{metric}{{{','.join(filter(None, (*matchers, self._matchers)))}}}"

    def query(self, query: str, start: datetime, end: datetime, step: int) -> list[Series]:
        # Counted back from the end, so that the newest samples are never left out.
        last = int(end.timestamp())
        first = last - (last - int(start.timestamp())) // step * step
        answer = self._get(urlencode({"query": query, "start": first, "end": last, "step": step}))
        if answer.status != "success":
            raise self._failure(f"refused a query: {' '.join(answer.error.split())[:200]}")
        return answer.data.result

    def _namespaces(self, start: datetime, end: datetime, step: int) -> list[str]:
        memory = self.select("container_memory_working_set_bytes", CONTAINERS, 'namespace=~"[a-z0-9-]+"')
        found = self.query(f"count by (namespace) (last_over_time({memory}[{step}s]))", start, end, step)
        if not found:
            raise self._failure("has no container_memory_working_set_bytes: does it scrape the kubelets?")
        return sorted(series.metric["namespace"] for series in found)

    def _get(self, parameters: str) -> _Answer:
        request = Request(f"{self.address}/api/v1/query_range?{parameters}")
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return self._decode(response.read(), "did not answer as Prometheus does")
        except HTTPError as error:
            with error:
                return self._decode(error.read(), f"answered HTTP {error.code}")
        except (OSError, HTTPException, ValueError) as error:
            raise self._failure(f"could not be reached: {getattr(error, 'reason', error)}") from error

    def _decode(self, body: bytes, otherwise: str) -> _Answer:
        try:
            return msgspec.json.decode(body, type=_Answer, strict=False)
        except msgspec.DecodeError as error:
            raise self._failure(otherwise) from error

    def _failure(self, what: str) -> InvalidInput:
        return InvalidInput(f"Prometheus at {self.address} {what}")


def _authorization(login: str) -> str:
    if login:
        return f"Basic {base64.b64encode(login.encode()).decode()}"
    token = os.environ.get("VACANCY_PROMETHEUS_TOKEN", "").strip()
    return f"Bearer {token}" if token else ""


def _usage_series(series: Series, resource: str) -> UsageSeries:
    pod, container = series.metric.get("pod", ""), series.metric["container"]
    points = dict(series.points(UNITS[resource]))
    return UsageSeries(
        metadata=Metadata(name=f"{pod}/{container}/{resource}", namespace=series.metric["namespace"]),
        pod=pod,
        container=container,
        resource=resource,
        times=tuple(points),
        values=tuple(points.values()),
    )
