"""The rows whose baselines need a real control plane: kube-scheduler's attempts, and kubectl."""

import re
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPSConnection
from itertools import islice
from pathlib import Path
from statistics import median

from apps.capture.wanted import LISTED
from benchmarks.bench import VACANCY, Bench, apart
from benchmarks.figures import Figure
from benchmarks.shapes import generated
from tests.lab.controlplane import ControlPlane, free_ports, wait_for
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import judge
from vacancy.intake.read import read

_ATTEMPTS = r'scheduler_scheduling_attempt_duration_seconds_{}{{.*result="unschedulable"}} (\S+)'


def control_plane(bench: Bench) -> Iterator[Figure]:
    with _loaded(bench.small, bench.seed) as plane:
        yield from _capture(bench, plane)
        attempt = _failed_attempt(plane, bench.small)
    yield _verdict(bench, bench.small, "kube-scheduler", attempt, 10)
    if bench.real_large:
        with _loaded(bench.large, bench.seed) as plane:
            yield _verdict(bench, bench.large, "kube-scheduler", _failed_attempt(plane, bench.large), 30)
    else:
        scale = bench.large / bench.small
        yield _verdict(bench, bench.large, f"{scale:g} × its time at {bench.small:,}", attempt * scale, 30)


@contextmanager
def _loaded(nodes: int, seed: int) -> Iterator[ControlPlane]:
    objects = generated(nodes, seed)
    with ControlPlane() as plane, ThreadPoolExecutor(8) as pool:
        # The first batch is the namespaces, which must exist before their pods.
        while batch := list(islice(objects, 50)):
            list(pool.map(plane.create, batch))
        yield plane


def _capture(bench: Bench, plane: ControlPlane) -> Iterator[Figure]:
    served = plane.kubectl("api-resources", "-o", "name").split()
    kinds = ",".join(kind.resource for kind in LISTED if kind.resource in served)
    options = (f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.dir}/cache")
    kubectl = bench.measure(plane.bin / "kubectl", *options, "get", kinds, "-A", "-o", "json")
    ours = bench.measure(VACANCY, "capture", options[0], "-o", plane.dir / "captured.json.gz")
    yield Figure(f"Live capture, {bench.small:,} nodes", ours.seconds, "s", "kubectl get", kubectl.seconds, 1)
    yield Figure("  peak memory", ours.peak_bytes, "B", "kubectl get", kubectl.peak_bytes, 1 / 2)


def _failed_attempt(plane: ControlPlane, nodes: int) -> float:
    """The mean by the scheduler's own metric, once it has tried every Pending pod."""
    [port] = free_ports(1)
    plane.spawn(
        "kube-scheduler", f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false",
        "--bind-address=127.0.0.1", f"--secure-port={port}", f"--cert-dir={plane.dir}",
        "--authorization-always-allow-paths=/metrics",
    )  # fmt: skip

    def mean() -> float | None:
        metrics = _metrics(port, plane.dir / "kube-scheduler.crt")
        total, tried = (re.search(_ATTEMPTS.format(part), metrics) for part in ("sum", "count"))
        return (
            float(total[1]) / float(tried[1])
            if total and tried and float(tried[1]) >= nodes // 25 * 5
            else None
        )

    return float(wait_for(mean, seconds=900))


def _metrics(port: int, certificate: Path) -> str:
    context = ssl.create_default_context(cafile=certificate)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    connection = HTTPSConnection("127.0.0.1", port, context=context)
    try:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def _verdict(bench: Bench, nodes: int, against: str, attempt: float, times_faster: int) -> Figure:
    first, mean = apart(_judging, bench.cluster(nodes, "plain"), bench.clock)
    work = f"All filters and the message, one pod, {nodes:,} nodes"
    note = f"{first * 1000:.3g} ms with its share of building the indexes"
    return Figure(work, mean, "s", against, attempt, 1 / times_faster, note=note)


def _judging(path: Path, clock: Callable[[], float]) -> tuple[float, float]:
    """The mean per distinct pod: at first, and once the indexes exist, as the scheduler's caches do."""
    cluster = Cluster.of(read([path]))
    pods, passes = [replicas[0] for replicas in alike(cluster.waiting())], []
    for _ in range(4):
        started, fresh = clock(), cluster.fork()
        for pod in pods:
            judge(pod, fresh)
        passes.append((clock() - started) / len(pods))
    return passes[0], median(passes[1:])
