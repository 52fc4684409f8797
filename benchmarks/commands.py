"""The rows that need only the `vacancy` command and the engine."""

import gc
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.alibaba import trace
from benchmarks.bench import VACANCY, Bench, apart
from benchmarks.figures import Figure
from benchmarks.shapes import SHAPES, write_json
from tests.corpus import STAGES
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read
from vacancy.readiness.questions import readiness as assess

_READ = """import gc, os, pathlib, sys
gc.disable()
import apps.cli.explain
held = apps.cli.explain.load([pathlib.Path(sys.argv[1])])
os._exit(0)"""


def explain(bench: Bench) -> Iterator[Figure]:
    seconds = []
    for nodes, share in ((bench.small, 1 / 2), (bench.large, 1 / 3)):
        path = bench.cluster(nodes)
        baseline, cost = bench.json_load(path), bench.explain(path)
        seconds.append(cost.seconds)
        yield Figure(f"explain, {nodes:,} nodes", cost.seconds, "s", "json.load", baseline.seconds, share)
    reading = bench.quickest(sys.executable, "-c", _READ, path).seconds
    yield Figure("  the same", cost.seconds, "s", "starting and reading alone", reading, 1.5)
    yield Figure("  peak memory", cost.peak_bytes, "B", "json.load", baseline.peak_bytes, at_most=1e9)
    yield Figure("  growth", seconds[1], "s", f"at {bench.small:,} nodes", seconds[0], _linear(bench))
    peak = bench.measure(VACANCY, "explain", bench.cluster(bench.large, "volumes"), "--json").peak_bytes
    yield Figure(
        "  peak memory, with a volume for every pod", peak, "B", "without", cost.peak_bytes, at_most=1.5e9
    )


def _linear(bench: Bench) -> float:
    return 1.1 * bench.large / bench.small


def cold_start(bench: Bench) -> Iterator[Figure]:
    def typical(*command: object) -> float:
        return median(bench.measure(*command).seconds for _ in range(3))

    floor = typical(sys.executable, "-c", "import msgspec, numpy, typer")
    times = {
        f"{stage.parent.name}/{stage.name}": typical(VACANCY, "explain", stage, "--json") for stage in STAGES
    }
    slowest = max(times, key=times.__getitem__)
    for name, seconds, note in (("median", median(times.values()), ""), ("slowest", times[slowest], slowest)):
        work = f"explain from a cold start, {name} incident"
        yield Figure(work, seconds, "s", "importing its libraries", floor, at_most=0.6, note=note)


def readiness(bench: Bench) -> Iterator[Figure]:
    explain = bench.explain(bench.cluster(bench.large)).seconds
    for shape in ("plain", "anti-affinity", "volumes") if bench.shape == "plain" else [bench.shape]:
        seconds, note = apart(_readiness, bench.cluster(bench.large, shape), bench.clock)
        work = f"Readiness with reading, {bench.large:,} nodes, {shape}"
        yield Figure(work, seconds, "s", "explain", explain, at_most=30, note=note)


def _readiness(path: Path, clock: Callable[[], float]) -> tuple[float, str]:
    gc.disable()  # as in a worker's job
    started = clock()
    questions = assess(Cluster.of(read([path]))).questions
    unknown, known = sum(each.unknown for each in questions), sum(each.yes + each.no for each in questions)
    return clock() - started, f"{known:,} answered, {unknown:,} unknown"


def rightsize(bench: Bench) -> Iterator[Figure]:
    """Without usage there is nothing to repack, so the plain cluster is given some."""
    path = bench.cluster(bench.large, "usage" if bench.shape == "plain" else "")
    seconds = bench.measure(VACANCY, "rightsize", path, "--json").seconds
    work = f"Right-sizing with repacking, {bench.large:,} nodes"
    yield Figure(work, seconds, "s", "explain", bench.explain(path).seconds, at_most=30)


def shapes(bench: Bench) -> Iterator[Figure]:
    for shape in SHAPES if bench.shape == "plain" else [bench.shape]:
        yield from _shape(bench, shape, bench.small, bench.large)
    if bench.shape == "plain":  # YAML of the large cluster is past the limit on one file
        yield from _shape(bench, "yaml", bench.small * bench.small // bench.large, bench.small)


def _shape(bench: Bench, shape: str, fewer: int, nodes: int) -> Iterator[Figure]:
    less, cost = (bench.explain(bench.cluster(each, shape)) for each in (fewer, nodes))
    plain = bench.explain(bench.cluster(nodes, "plain"))
    yield Figure(f"explain, {shape}, {nodes:,} nodes", cost.seconds, "s", "the plain cluster", plain.seconds)
    yield Figure("  peak memory", cost.peak_bytes, "B", "the plain cluster", plain.peak_bytes)
    yield Figure("  growth", cost.seconds, "s", f"at {fewer:,} nodes", less.seconds)


def alibaba(bench: Bench) -> Iterator[Figure]:
    if bench.alibaba is None:
        print("The Alibaba trace is left out: give its folder with --alibaba.")
        return
    path = bench.folder / "alibaba.json"
    write_json(path, trace(bench.alibaba))
    baseline, first = bench.json_load(path).seconds, next(trace(bench.alibaba))["metadata"]["name"]
    yield Figure(
        "explain, Alibaba trace, every pod Pending", bench.explain(path).seconds, "s", "json.load", baseline
    )
    packing = bench.measure(VACANCY, "whatif", path, "--uncordon", first, "--json")
    yield Figure("whatif, Alibaba trace, placing every pod", packing.seconds, "s", "json.load", baseline)
