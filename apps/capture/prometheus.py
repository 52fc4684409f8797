"""Read containers' usage from a Prometheus server."""

import base64
import os
from datetime import datetime, timedelta
from urllib.parse import unquote, urlencode, urlsplit

import msgspec

from apps import http
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.usage import UsageSeries
from vacancy.intake.series import from_matrix

TIMEOUT_SECONDS = 130  # just past the server's own default, so that its error arrives first
USAGE_WINDOW = timedelta(days=14)
POINTS_PER_SERIES = 350  # no divisor of a day, so that samples do not lock step with scheduled work
CONTAINERS = 'container!="",container!="POD"'
# A restart, or a second scrape job, gives one container several series.
_EACH = "max by (namespace, pod, container) "


class Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, float]]


class _Result(msgspec.Struct):
    result: list[Series]


class _Answer(msgspec.Struct):
    data: _Result


class _Status(msgspec.Struct):
    status: str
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
            series
            for namespace in self._namespaces(start, now, step)
            for resource, query in self.usage_queries(step, f'namespace="{namespace}"').items()
            for series in from_matrix(self._get(query, start, now, step), resource)
        ]

    def usage_queries(self, step: int, *matchers: str) -> dict[str, str]:
        cpu = self.select("container_cpu_usage_seconds_total", CONTAINERS, *matchers)
        memory = self.select("container_memory_working_set_bytes", CONTAINERS, *matchers)
        # The longer rate stands in where scrapes are too sparse, or the pod too brief, for the short one.
        return {
            CPU: f"{_EACH}(rate({cpu}[5m]) or rate({cpu}[{step}s]))",
            MEMORY: f"{_EACH}(max_over_time({memory}[{step}s]))",
        }

    def select(self, metric: str, *matchers: str) -> str:
        return f"{metric}{{{','.join(filter(None, (*matchers, self._matchers)))}}}"

    def query(self, query: str, start: datetime, end: datetime, step: int) -> list[Series]:
        return msgspec.json.decode(self._get(query, start, end, step), type=_Answer, strict=False).data.result

    def _namespaces(self, start: datetime, end: datetime, step: int) -> list[str]:
        memory = self.select("container_memory_working_set_bytes", CONTAINERS, 'namespace=~"[a-z0-9-]+"')
        found = self.query(f"count by (namespace) (last_over_time({memory}[{step}s]))", start, end, step)
        if not found:
            raise self._failure("has no container_memory_working_set_bytes: does it scrape the kubelets?")
        return sorted(series.metric["namespace"] for series in found)

    def _get(self, query: str, start: datetime, end: datetime, step: int) -> bytes:
        # Counted back from the end, so that the newest samples are never left out.
        last = int(end.timestamp())
        first = last - (last - int(start.timestamp())) // step * step
        code, _, body = self._send(urlencode({"query": query, "start": first, "end": last, "step": step}))
        try:
            answer = msgspec.json.decode(body, type=_Status)
        except msgspec.DecodeError as error:
            raise self._failure(f"answered HTTP {code} with something other than a query result") from error
        if answer.status != "success":
            raise self._failure(f"refused a query: {' '.join(answer.error.split())[:200]}")
        return body

    def _send(self, parameters: str) -> http.Answer:
        headers = {"Authorization": self._authorization} if self._authorization else {}
        try:
            return http.get(f"{self.address}/api/v1/query_range?{parameters}", headers, TIMEOUT_SECONDS)
        except (ConnectionError, ValueError) as error:
            raise self._failure(f"could not be reached: {error}") from error

    def _failure(self, what: str) -> InvalidInput:
        return InvalidInput(f"Prometheus at {self.address} {what}")


def _authorization(login: str) -> str:
    if login:
        return f"Basic {base64.b64encode(login.encode()).decode()}"
    token = os.environ.get("VACANCY_PROMETHEUS_TOKEN", "").strip()
    return f"Bearer {token}" if token else ""
