"""A real `vacancy serve`, driven as its users drive it."""

import html
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit
from uuid import uuid4

from benchmarks.figures import percentile_95
from tests.deployments import Embedded
from tests.lab.controlplane import wait_for

_LINK = re.compile(r'<a [^>]*?href="([^"]+)"')
_ID = re.compile(r"[0-9a-f-]{36}|(?<=/)\d+(?=/)|(?<=/edit/)[\w-]+|(?<=/timeline/)[\w-]+")
_NOT_A_PAGE = re.compile(r"\.\w+$|/download/|/accounts/|/api/")
_PATIENCE = 900


class Page(NamedTuple):
    name: str
    seconds: float  # the 95th percentile
    size: int


class Site:
    def __init__(self, server: Embedded) -> None:
        self.server, self.owner = server, server.owner

    def upload(self, body: IO[bytes] | bytes, cluster: str) -> dict[str, str]:
        headers = {"Idempotency-Key": uuid4().hex, "Content-Type": "application/octet-stream"}
        answer = self.server.api("POST", "snapshots", headers, data=body, params={"cluster": cluster})
        answer.raise_for_status()
        identity = answer.json()["id"]
        return {"id": identity, "url": f"{self.server.url}/snapshots/{identity}/"}

    def state(self, snapshot: dict[str, str]) -> str:
        status = self.server.api("GET", f"snapshots/{snapshot['id']}").json()
        if status["state"] == "failed":
            raise RuntimeError(status["error"])
        return str(status["state"])

    def await_state(self, snapshot: dict[str, str], *states: str) -> None:
        wait_for(lambda: self.state(snapshot) in states, _PATIENCE)

    def finished(self, url: str) -> str:
        """The page, once any job that it shows has ended."""
        page = self._get(url)
        while job := re.search(r'hx-get="(/jobs/\d+/)"', page):
            wait_for(lambda: "HX-Refresh" in self.owner.get(self.server.url + job[1]).headers, _PATIENCE)
            page = self._get(url)
        return page

    def _get(self, url: str) -> str:
        answer = self.owner.get(url)
        answer.raise_for_status()
        return str(answer.text)

    def open_incident(self, snapshot: dict[str, str]) -> str:
        problems = self.server.api("GET", f"snapshots/{snapshot['id']}/report").json()["problems"]
        answer = self.owner.submit(f"{snapshot['url']}open-incident/", problem=problems[0]["key"])
        answer.raise_for_status()
        return str(answer.url)

    def share(self, incident: str) -> str:
        return str(
            re.findall(r"http://[\d.:]+/s/[\w-]+/", self.owner.submit(f"{incident}share/", days=7).text)[0]
        )

    def crawl(self, *starts: str) -> list[str]:
        """One address for each kind of page that links lead to."""
        found = {_kind(url): url for url in starts}
        queue = list(starts)
        for url in queue:
            for link in _LINK.findall(self.finished(url)):
                target = urldefrag(urljoin(url, html.unescape(link))).url
                ours = target.startswith(f"{self.server.url}/") and not _NOT_A_PAGE.search(
                    urlsplit(target).path
                )
                if ours and _kind(target) not in found:
                    found[_kind(target)] = target
                    queue.append(target)
        return queue

    def time(self, url: str, times: int = 20) -> Page:
        seconds = []
        for _ in range(times):
            started = time.perf_counter()
            page = self._get(url)
            seconds.append(time.perf_counter() - started)
        return Page(_kind(url), percentile_95(seconds), len(page.encode()))


def _kind(url: str) -> str:
    parts = urlsplit(url)
    last = parse_qsl(parts.query)[-1:]
    return _ID.sub("*", parts.path) + "".join(f"?{key}" for key, _ in last)


@contextmanager
def serving() -> Iterator[Site]:
    with TemporaryDirectory() as folder, Embedded(Path(folder)) as server:
        site = Site(server)
        wait_for(lambda: site.owner.get(f"{server.url}/healthz").ok)
        yield site
