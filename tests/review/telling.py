"""Series of snapshots for tests: recorded ones by name, and small ones made to order."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from tests import build
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from vacancy.intake.read import read
from vacancy.postmortem.series import SnapshotSeries
from vacancy.postmortem.story import Story

STAGED = Path(__file__).parents[1] / "corpus" / "series"
WITHOUT_IMPACT = {"healthy-auto-mode", "helm-image-drift", "kubelet-rejection"}
RECORDED = {
    folder.name: sorted(path for path in folder.iterdir() if path.is_dir())
    for folder in sorted([*INCIDENTS.iterdir(), *STAGED.iterdir()])
    if folder.is_dir() and folder.name not in WITHOUT_IMPACT
}
LONG_AGO = "2026-02-01T00:00:00Z"


@cache
def recorded(name):
    series = SnapshotSeries()
    for stage in RECORDED[name]:
        series.add(stage.name, read([stage]))
    return series


def story_of(series, zone=UTC, **options):
    return Story.of((recorded(series) if isinstance(series, str) else series).history(), zone, **options)


def at(clock):
    return datetime.fromisoformat(f"2026-03-09T{clock}Z")


def stamp(clock):
    return at(clock).isoformat().replace("+00:00", "Z") if clock else LONG_AGO


def node(name, joined="", **options):
    made = k.node(name, **options)
    made["metadata"]["creationTimestamp"] = stamp(joined)
    return made


def workload(*pods, name="web", cpu="3", namespace="shop"):
    """Each pod is (node, since) if it is ready, (None, since) if it waits, or (node, since, False)."""
    deployment = k.deployment(name, len(pods), namespace, cpu=cpu)
    deployment["metadata"]["creationTimestamp"] = LONG_AGO
    made = build.deployed(deployment, *(pod[0] for pod in pods))
    for manifest, (host, since, *unready) in zip(made[2:], pods, strict=True):
        condition = {"type": "Ready" if host else "PodScheduled", "status": str(bool(host and not unready))}
        manifest["status"] = {
            "phase": "Running" if host else "Pending",
            "conditions": [condition | {"lastTransitionTime": stamp(since)}],
        }
    return made


def event(name, message, first, last, count=1, reason="FailedScheduling", kind="Pod"):
    about = {"kind": kind, "namespace": "shop", "name": name}
    times = {"firstTimestamp": stamp(first), "lastTimestamp": stamp(last), "count": count}
    fields = {"type": "Warning", "reason": reason, "message": message, "involvedObject": about, **times}
    return k.resource("v1", "Event", f"{name}.{first}", "shop", **fields)


def flat(*manifests):
    return [each for item in manifests for each in (item if isinstance(item, list) else [item])]


def series_of(moments):
    """`moments` maps a time of day to the manifests of a snapshot."""
    series = SnapshotSeries()
    for clock, manifests in moments.items():
        series.add(clock, build.snapshot(*manifests, captured_at=at(clock)))
    return series


# web has a pod on each of two nodes, loses one node at 09:00, and gets another at 09:30.
HEALTHY = [node("a"), node("b"), workload(("a", ""), ("b", ""))]
STUCK = [node("a"), workload(("a", ""), (None, "09:00"))]
RECOVERED = [node("a"), node("c", "09:30"), workload(("a", ""), ("c", "09:31"))]
