"""Read-only requests to an API server. The official client supplies credentials and the connection."""

import re
import ssl
from collections.abc import Mapping
from http import HTTPStatus
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, field

from apps.capture.kubeconfig import CaptureFailed, plugin_failures_raised, target
from vacancy.cluster.kinds import Kind
from vacancy.cluster.meta import Resource
from vacancy.intake.objects import decode

PAGE_SIZE = 500
ATTEMPTS = 5
CONNECT_SECONDS, READ_SECONDS = 10, 70  # the API server itself gives up on a list after 60
LONGEST_WAIT = 60
_HEADERS = {"Accept": "application/json, */*", "Accept-Encoding": "gzip", "User-Agent": "vacancy-capture"}


class Refused(CaptureFailed):
    """The API server answered with an error."""

    def __init__(self, path: str, status: int) -> None:
        super().__init__(f"The API server answered {status} to GET {path}.")
        self.status = status


class _PageMetadata(msgspec.Struct):
    next: str = field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _PageMetadata = field(default_factory=_PageMetadata)
    items: list[Raw] | None = None


class Api:
    def __init__(
        self, kubeconfig: str | None = None, context: str | None = None, namespace: str = ""
    ) -> None:
        self._configuration, self.context, own_namespace = target(kubeconfig, context)
        self.namespace = namespace or own_namespace
        self._pool = _connections(self._configuration)
        self._deadline = 0.0
        self.address: str = self._configuration.host.rstrip("/")

    def allow(self, seconds: float) -> None:
        """Sets the time within which the requests that follow must all be done."""
        self._deadline = monotonic() + seconds

    def close(self) -> None:
        self._pool.clear()

    def list(self, kind: Kind, api_version: str = "", namespace: str = "", **query: str) -> list[Resource]:
        root = f"/apis/{api_version or kind.api_version}" if kind.group else "/api/v1"
        root += f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        served = kind._replace(api_version=api_version or kind.api_version)
        for _ in range(ATTEMPTS - 1):
            try:
                return _pages(self, f"{root}/{kind.plural}", served, query)
            except Refused as refusal:
                # An expired continue token: pages from two moments would not make one list.
                if refusal.status != HTTPStatus.GONE:
                    raise
        return _pages(self, f"{root}/{kind.plural}", served, query)

    def get(self, path: str, query: Mapping[str, str] | None = None, patience: float = READ_SECONDS) -> bytes:
        for attempt in range(1, ATTEMPTS + 1):
            response = self._send(path, query or {}, patience)
            wait = _retry_wait(response, attempt)
            if wait is None or attempt == ATTEMPTS or monotonic() + wait > self._deadline:
                break
            sleep(wait)
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise CaptureFailed(f"{self.address} rejected the credentials; sign in to the cluster again.")
        if response.status != HTTPStatus.OK:
            raise Refused(path, response.status)
        return bytes(response.data)

    def _send(self, path: str, query: Mapping[str, str], patience: float) -> Any:
        import urllib3

        if (left := self._deadline - monotonic()) <= 0:
            raise CaptureFailed(f"{self.address} is too slow: the time allowed ran out at GET {path}.")
        # Asking for the settings each time lets the client refresh a token that has expired.
        with plugin_failures_raised():
            credentials = {
                each["key"]: each["value"] for each in self._configuration.auth_settings().values()
            }
        timeout = urllib3.Timeout(connect=min(CONNECT_SECONDS, left), read=min(patience, left))
        retries = urllib3.Retry(connect=1, read=1, other=0, redirect=False, respect_retry_after_header=False)
        try:
            return self._pool.request(
                "GET", self.address + path, fields=query, headers=_HEADERS | credentials,
                timeout=timeout, retries=retries, redirect=False,
            )  # fmt: skip
        except urllib3.exceptions.HTTPError as error:
            cause = re.sub(r"^.*?(<.*>|Connection\(.*?\)): ", "", str(getattr(error, "reason", error)))
            raise CaptureFailed(f"Cannot read from {self.address}: {cause}") from error


def _pages(api: Api, path: str, kind: Kind, query: Mapping[str, str]) -> list[Resource]:
    """Each page is redacted and dropped before the next is fetched."""
    items: list[Resource] = []
    position: dict[str, str] = {}
    while True:
        body = api.get(path, {"limit": str(PAGE_SIZE), **query, **position})
        page = msgspec.json.decode(body, type=_Page)
        items += filter(None, (decode(raw, kind) for raw in page.items or ()))
        if not page.metadata.next:
            return items
        position = {"continue": page.metadata.next}


def _retry_wait(response: Any, attempt: int) -> float | None:
    asked = response.headers.get("Retry-After", "")
    if response.status >= HTTPStatus.TOO_MANY_REQUESTS and asked.isdecimal():
        return int(asked) if int(asked) <= LONGEST_WAIT else None
    return 2 ** (attempt - 1) if response.status == HTTPStatus.TOO_MANY_REQUESTS else None


def _connections(configuration: Any) -> Any:
    from kubernetes.client import ApiClient
    from urllib3.util import create_urllib3_context

    pool = ApiClient(configuration).rest_client.pool_manager
    if configuration.verify_ssl and configuration.ssl_ca_cert:
        # Verify as kubectl does. Python 3.13's stricter profile refuses the certificates of older clusters.
        context = create_urllib3_context(verify_flags=ssl.VERIFY_X509_PARTIAL_CHAIN)
        pool.connection_pool_kw["ssl_context"] = context
    return pool
