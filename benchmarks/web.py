"""The rows that go through the web app. These are always wall times."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from http.client import HTTPConnection
from statistics import median
from threading import Barrier
from urllib.parse import urlsplit

from benchmarks.bench import Bench
from benchmarks.figures import Figure, percentile_95
from benchmarks.server import Site, serving
from tests.browser import QUIET
from tests.corpus import INCIDENTS
from tests.programs import find
from vacancy.intake.read import read
from vacancy.intake.stored import dump

CROWD = 50
_CHANGES = ("add-nodes:node-00001=10", "drain:node-00002", "remove-node:node-00003")


def web(bench: Bench) -> Iterator[Figure]:
    bench = replace(bench, cpu_time=False)
    explain = {nodes: bench.explain(bench.cluster(nodes)).seconds for nodes in (bench.small, bench.large)}
    with serving() as site:
        for nodes, whatif_at_most in ((bench.small, 1.5), (bench.large, 4)):
            snapshot = _upload(bench, site, nodes)
            ready = _seconds(site.await_state, snapshot, "done") + _seconds(site.finished, snapshot["url"])
            yield Figure(
                f"Upload finished to page ready, {nodes:,} nodes", ready, "s", "explain", explain[nodes], 1.3
            )
            for change in _CHANGES:
                seconds = _seconds(site.finished, f"{snapshot['url']}what-if/?change={change}")
                work = f"What-if, click to result, {change.partition(':')[0]}"
                yield Figure(f"  {work}", seconds, "s", "explain", explain[nodes], at_most=whatif_at_most)
        yield _reloaded(bench, site, snapshot["url"])
        seconds = _seconds(site.finished, f"{snapshot['url']}readiness/")
        yield Figure(
            "  Readiness panel, click to result", seconds, "s", "explain", explain[nodes], at_most=30
        )
        incident = site.open_incident(snapshot)
        yield from slowest_pages(site, snapshot["url"], incident)
        yield _tetris(site, snapshot["url"])
        yield from _crowd(bench, site, site.share(incident))


def _reloaded(bench: Bench, site: Site, url: str) -> Figure:
    """A worker holds one cluster, so another upload of the same size makes it let go of the first."""
    site.await_state(_upload(bench, site, bench.large), "done")
    seconds = _seconds(site.finished, f"{url}what-if/?change=drain:node-00004")
    return Figure("  What-if, after the worker has let go of it", seconds, "s", at_most=1.5)


def _upload(bench: Bench, site: Site, nodes: int) -> dict[str, str]:
    with bench.cluster(nodes).open("rb") as file:
        return site.upload(file, f"nodes-{nodes}")


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def slowest_pages(site: Site, *starts: str) -> Iterator[Figure]:
    pages = [site.time(url) for url in site.crawl(*starts)]
    floor = site.time(f"{site.server.url}/healthz").seconds
    for page in sorted(pages, key=lambda page: -page.seconds)[
        : max(3, sum(each.seconds > 0.2 for each in pages))
    ]:
        work = f"  Slowest of {len(pages)} pages, 95th percentile"
        yield Figure(work, page.seconds, "s", "/healthz", floor, at_most=0.2, note=page.name)
    largest = max(pages, key=lambda page: page.size)
    typical = median(page.size for page in pages)
    yield Figure(
        "  Largest page", largest.size, "B", "the median page", typical, at_most=5e5, note=largest.name
    )


def _tetris(site: Site, url: str) -> Figure:
    """From navigation until the wells are laid out and the scripts have run, with nothing cached."""
    from playwright.sync_api import sync_playwright

    def load(address: str, awaited: str) -> float:
        with browser.new_context() as context:
            context.add_cookies([{"name": k, "value": v, "url": site.server.url} for k, v in cookies])
            page = context.new_page()
            page.goto(address)
            page.locator(awaited).first.wait_for()
            return float(page.evaluate("performance.now()")) / 1000

    cookies = site.owner.cookies.items()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"), args=QUIET)
        floor = median(load(f"{site.server.url}/teams/", "h1") for _ in range(3))
        seconds = median(load(url, "#nodes svg") for _ in range(3))
    return Figure("  Tetris usable in Chromium", seconds, "s", "the list of teams", floor, at_most=1)


def _crowd(bench: Bench, site: Site, link: str) -> Iterator[Figure]:
    alone = median(_visit(link, Barrier(1))[0] for _ in range(10))
    snapshot, together = _upload(bench, site, bench.large), Barrier(CROWD)
    site.await_state(snapshot, "running", "done")
    with ThreadPoolExecutor(CROWD) as pool:
        visits = list(pool.map(_visit, [link] * CROWD, [together] * CROWD))
    note = "" if site.state(snapshot) == "running" else "the analysis ended before they did"
    seconds = percentile_95([seconds for seconds, _ in visits])
    work = f"  Shared link, {CROWD} at once during an analysis"
    yield Figure(work, seconds, "s", "one visitor, idle server", alone, at_most=0.5, note=note)
    yield Figure("    errors", sum(not served for _, served in visits), "", at_most=0)


def _visit(link: str, together: Barrier) -> tuple[float, bool]:
    """With the plainest client, since it shares the machine with the server."""
    parts = urlsplit(link)
    connection = HTTPConnection(parts.netloc, timeout=120)
    together.wait()
    started = time.perf_counter()
    try:
        connection.request("GET", parts.path, headers={"Accept-Encoding": "gzip"})
        answer = connection.getresponse()
        served = answer.status == 200 and bool(answer.read())
    except OSError:
        served = False
    connection.close()
    return time.perf_counter() - started, served


def long_incident(bench: Bench) -> Iterator[Figure]:
    """A recorded incident, captured again every five minutes."""
    recorded, tenth = read([INCIDENTS / "limitrange-rollout" / "2-stuck"]), max(1, bench.snapshots // 10)
    assert recorded.captured_at
    seconds, costs, incident = [], [], ""
    with serving() as site:
        for number in range(1, bench.snapshots + 1):
            recorded.captured_at += timedelta(minutes=5)
            snapshot = site.upload(dump(recorded), "staging")
            seconds.append(_seconds(site.await_state, snapshot, "done"))
            incident = incident or site.open_incident(snapshot)
            if number in (tenth, bench.snapshots):
                costs.append(
                    _incident_costs(site, incident) | {"each further snapshot": median(seconds[-tenth:])}
                )
    for name, cost in costs[-1].items():
        work = f"{bench.snapshots} snapshots in one incident, {name}"
        yield Figure(work, cost, "s", f"at {tenth} snapshots", costs[0][name])


def _incident_costs(site: Site, incident: str) -> dict[str, float]:
    parts = {"its page": "", "timeline": "timeline/", "postmortem": "postmortem/", "PDF": "postmortem.pdf"}
    for part in parts.values():
        site.finished(incident + part)
    return {name: site.time(incident + part, 5).seconds for name, part in parts.items()}
