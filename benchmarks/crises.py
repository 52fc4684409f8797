"""The production cluster on its bad days, against the same on a quiet one."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.production import Production
from benchmarks.server import serving
from benchmarks.shapes import Object, write_json
from benchmarks.web import slowest_pages

# Each with the most that it may take, in quiet days. Every count grows with the nodes.
CRISES: dict[str, tuple[Callable[[int, int], Production], float]] = {
    "many problems": (lambda n, seed: Production(n, seed, problems=n * 3 // 10), 3),
    "full NodePools": (lambda n, seed: Production(n, seed, pools=n // 20, pending=n // 2), 3),
    "a lost zone": (lambda n, seed: Production(n, seed, zone_down=True, refill=True), 3),
    "all three": (
        lambda n, seed: Production(
            n, seed, problems=n * 3 // 10, pools=n // 20, pending=n // 2, zone_down=True
        ),
        5,
    ),
}


def crises(bench: Bench) -> Iterator[Figure]:
    nodes = bench.small * 12 // 5
    quiet = bench.explain(bench.written(write_crisis, "", nodes)).seconds
    for name, (_, most) in CRISES.items():
        cost = bench.explain(bench.written(write_crisis, name, nodes))
        note = _searched(msgspec.json.decode(cost.output.read_bytes()))
        yield Figure(
            f"explain, {name}, {nodes:,} nodes", cost.seconds, "s", "a quiet day", quiet, most, note=note
        )
    yield from _pages(bench, "all three", nodes)


def _pages(bench: Bench, name: str, nodes: int) -> Iterator[Figure]:
    with serving() as site, bench.written(write_crisis, name, nodes).open("rb") as file:
        snapshot = site.upload(file, "crisis")
        site.await_state(snapshot, "done")
        yield from slowest_pages(site, snapshot["url"], site.open_incident(snapshot))


def write_crisis(path: Path, name: str, nodes: int, seed: int) -> None:
    write_json(path, (CRISES[name][0] if name else Production)(nodes, seed).objects(), indent=0)


def _searched(report: Object) -> str:
    proven = {remedy["problem"] for remedy in report["remedies"] if remedy["proven"]}
    complete = all(gap["code"] != "remedies-limited" for gap in report["gaps"])
    search = "complete" if complete else "CUT SHORT"
    return f"search {search}; a proven fix for {len(proven)} of {len(report['problems'])} problems"
