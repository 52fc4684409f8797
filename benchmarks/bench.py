"""One run's settings, its input files, and the measurements that several rows share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.shapes import write_cluster

T = TypeVar("T")
VACANCY = Path(sys.executable).with_name("vacancy")
_JSON_LOAD = "import json, os, sys; json.load(open(sys.argv[1])); os._exit(0)"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    output: Path  # until the next program runs


@dataclass
class Bench:
    small: int
    large: int
    seed: int
    shape: str
    folder: Path
    cpu_time: bool
    real_large: bool
    snapshots: int
    alibaba: Path | None
    runs: int = 1
    _costs: dict[tuple[object, ...], Cost] = field(default_factory=dict, init=False)

    @property
    def clock(self) -> Callable[[], float]:
        return time.process_time if self.cpu_time else time.perf_counter

    def cluster(self, nodes: int, shape: str = "") -> Path:
        shape = shape or self.shape
        return self.written(write_cluster, shape, nodes, "yaml" if shape == "yaml" else "json")

    def written(
        self, write: Callable[[Path, str, int, int], None], name: str, nodes: int, suffix: str = "json"
    ) -> Path:
        path = self.folder / f"{name.replace(' ', '-') or 'quiet'}-{nodes}-seed{self.seed}.{suffix}"
        if not path.exists():
            unfinished = path.with_suffix(".part")
            apart(write, unfinished, name, nodes, self.seed)
            unfinished.rename(path)
        return path

    def measure(self, *command: object) -> Cost:
        output = self.folder / "output"
        with output.open("wb") as file:
            started = time.perf_counter()
            process = subprocess.Popen([str(word) for word in command], stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime if self.cpu_time else elapsed, peak, output)

    def quickest(self, *command: object) -> Cost:
        """Other work on the machine only ever adds time."""
        if command not in self._costs:
            self._costs[command] = min(self.measure(*command) for _ in range(self.runs))
        return self._costs[command]

    def explain(self, path: Path) -> Cost:
        return self.quickest(VACANCY, "explain", path, "--json")

    def json_load(self, path: Path) -> Cost:
        return self.quickest(sys.executable, "-c", _JSON_LOAD, path)


def apart(function: Callable[..., T], *arguments: object) -> T:
    """In a process of its own. A child's peak memory starts at its parent's, so this one must stay small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
