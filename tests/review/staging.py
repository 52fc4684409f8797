"""Stage two incidents that unfold over several snapshots, on a real control plane.

usage: python -m tests.review.staging tests/corpus/series

Each step takes seconds. Its timestamps are then moved to the time of day that the script gives it.
"""

import gzip
import re
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.lab import objects as k
from tests.lab.stage import Stage

DAY = "2026-04-14"
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z")


class Script:
    def __init__(self, stage, folder):
        self.stage, self.folder, self.steps, self.snapshots = stage, folder, [], 0

    @contextmanager
    def at(self, clock):
        time.sleep(1.1)
        self.steps.append(
            (datetime.now(UTC).replace(microsecond=0), datetime.fromisoformat(f"{DAY}T{clock}Z"))
        )
        yield self.stage

    def snapshot(self, clock, name):
        self.snapshots += 1
        target = self.folder / f"{self.snapshots}-{name}"
        target.mkdir(parents=True, exist_ok=True)
        with self.at(clock), TemporaryDirectory() as scratch:
            for file in self.stage.dump(Path(scratch), usage=0.6).iterdir():
                moved = TIMESTAMP.sub(self._moved, file.read_text())
                (target / f"{file.name}.gz").write_bytes(gzip.compress(moved.encode(), mtime=0))

    def _moved(self, found):
        moment = datetime.fromisoformat(found[0])
        real, scripted = max((step for step in self.steps if step[0] <= moment), default=self.steps[0])
        return f"{scripted + (moment - real):%Y-%m-%dT%H:%M:%SZ}"


def failed_node(script):
    """A node fails under a one-per-node service. The first replacement lacks the label that it selects."""
    web = {"role": "web"}
    checkout = k.deployment("checkout", 3, cpu="1", nodeSelector=web, affinity=k.apart_from("checkout"))
    with script.at("06:00") as stage:
        nodes = [k.node(f"web-{n}", zone=zone, labels=web) for n, zone in enumerate(k.ZONES, 1)]
        stage.add(nodes, k.node("batch-1"), checkout, k.service("checkout"))
        stage.add(k.deployment("ledger", 2, "finance", nodeSelector={k.HOST: "batch-1"}))
    script.snapshot("13:55", "before")
    with script.at("14:02") as stage:
        stage.fail_node("web-2")
    with script.at("14:07") as stage:
        for pod in stage.pods("spec.nodeName=web-2"):
            stage.kubectl("delete", "pod", pod["metadata"]["name"], "-n", k.NAMESPACE, "--wait=false")
        stage.settle()
    script.snapshot("14:15", "stuck")
    with script.at("14:22") as stage:
        stage.add(k.node("web-4", zone=k.ZONES[1]))
    script.snapshot("14:30", "wrong-node")
    with script.at("14:38") as stage:
        stage.change(k.node("web-4"), {"metadata": {"labels": web}})
    script.snapshot("14:45", "labelled")


def quota_then_memory(script):
    """A scale-up hits a quota. Raising it shows that the nodes are full, until another team scales down."""
    search = k.deployment("search", 4, memory="3Gi")
    reindex = k.deployment("reindex", 3, "data", memory="7Gi")
    with script.at("06:00") as stage:
        stage.add([k.node(f"worker-{n}", zone=zone) for n, zone in enumerate(k.ZONES, 1)])
        stage.add(k.quota({"requests.memory": "18Gi"}), reindex, search, k.service("search"))
    script.snapshot("17:50", "before")
    with script.at("18:00") as stage:
        stage.change(search, {"spec": {"replicas": 12}})
    script.snapshot("18:12", "quota")
    with script.at("18:20") as stage:
        stage.change(k.quota({}), {"spec": {"hard": {"requests.memory": "48Gi"}}})
        while len(stage.unplaced()) < 3:
            time.sleep(0.5)
        stage.settle()
    script.snapshot("18:30", "memory")
    with script.at("18:41") as stage:
        stage.change(reindex, {"spec": {"replicas": 0}})
        while stage.unplaced():
            time.sleep(0.5)
        stage.settle()
    script.snapshot("18:50", "recovered")


if __name__ == "__main__":
    for incident in (failed_node, quota_then_memory):
        with Stage() as lab:
            incident(Script(lab, Path(sys.argv[1], incident.__name__.replace("_", "-"))))
