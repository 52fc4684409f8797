"""Print each figure beside its baseline from the same run. The targets are for the default sizes."""

import argparse
import os
import subprocess
from collections.abc import Callable, Iterator
from compileall import compile_dir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import apps
import vacancy
from benchmarks import commands, features
from benchmarks.bench import VACANCY, Bench
from benchmarks.control_plane import control_plane
from benchmarks.crises import crises
from benchmarks.devices import devices
from benchmarks.figures import HEADER, Figure
from benchmarks.history import history
from benchmarks.retention import retention
from benchmarks.shapes import SHAPES
from benchmarks.web import long_incident, web

ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "explain": commands.explain,
    "cold-start": commands.cold_start,
    "crises": crises,
    "features": features.features,
    "series": features.series,
    "lists": features.lists,
    "control-plane": control_plane,
    "web": web,
    "readiness": commands.readiness,
    "rightsize": commands.rightsize,
    "history": history,
    "retention": retention,
    "shapes": commands.shapes,
    "devices": devices,
    "long-incident": long_incident,
    "alibaba": commands.alibaba,
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"all by default: {', '.join(ROWS)}")
    add(
        "--nodes",
        nargs=2,
        type=int,
        default=[500, 5000],
        metavar=("SMALL", "LARGE"),
        help="default: 500 5000",
    )
    add("--seed", nargs="+", type=int, default=[1], help="run everything once for each")
    add("--runs", type=int, default=3, help="of each command, of which the quickest counts; default: 3")
    add("--shape", choices=["plain", *SHAPES], default="plain", help="the generated cluster that rows use")
    add("--snapshots", type=int, default=500, help="in the long incident; default: 500")
    add("--alibaba", type=Path, metavar="FOLDER", help="holds the trace's two CSV files")
    add("--real-large", action="store_true", help="load the real scheduler with the large cluster too")
    add("--cpu-time", action="store_true", help="for a busy machine; the web rows stay wall times")
    add("--inputs", type=Path, metavar="FOLDER", help="keep generated clusters here, and reuse them")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    if not 25 <= options.nodes[0] < options.nodes[1]:
        parser.error("--nodes takes a small size of at least 25, then a larger one")
    return options


def _run(bench: Bench, rows: list[str]) -> Iterator[Figure]:
    for name in rows:
        try:
            yield from ROWS[name](bench)
        except pytest.skip.Exception as missing:
            print(f"The rest of {name} is left out: {missing}.")


def _compile() -> None:
    """An installed program has its bytecode, and compiling it on every start would take half a second."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for package in (apps, vacancy):
        compile_dir(package.__path__[0], quiet=1)
    subprocess.run([VACANCY, "--help"], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    options, figures = _options(), []
    _compile()
    for seed in options.seed:
        print(
            f"\nSeed {seed}, {options.shape} cluster, {'CPU' if options.cpu_time else 'wall'} time\n{HEADER}"
        )
        with TemporaryDirectory() as scratch:
            folder = options.inputs or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            settings = (
                options.cpu_time,
                options.real_large,
                options.snapshots,
                options.alibaba,
                options.runs,
            )
            for figure in _run(
                Bench(*options.nodes, seed, options.shape, folder, *settings), options.rows or [*ROWS]
            ):
                print(figure, flush=True)
                figures.append(figure)
    targets = [figure for figure in figures if figure.target]
    print(f"\nMet {sum(not figure.missed for figure in targets)} of {len(targets)} targets.")


if __name__ == "__main__":
    main()
