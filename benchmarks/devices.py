"""A cluster with eight GPUs a node and a distinct claim for every Pending pod, against the same without."""

import copy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.bench import Bench, apart
from benchmarks.figures import Figure
from benchmarks.shapes import Object, generated, write_json
from tests.lab import device_objects as d

_MEMORY = ("16Gi", "24Gi", "40Gi", "80Gi")
_ROOT = "resource.kubernetes.io/pcieRoot"


def devices(bench: Bench) -> Iterator[Figure]:
    nodes = 2 * bench.small
    for small, waiting in ((False, "also short of CPU"), (True, "short of devices alone")):
        paths = [
            bench.folder / f"devices-{nodes}-seed{bench.seed}-{small:d}{gpus:d}.json"
            for gpus in (True, False)
        ]
        for path, gpus in zip(paths, (True, False), strict=True):
            if not path.exists():
                apart(write_jobs, path, nodes, bench.seed, small, gpus)
        with_gpus, without = (bench.explain(path).seconds for path in paths)
        yield Figure(
            f"explain, {nodes:,} GPU nodes, {waiting}", with_gpus, "s", "without devices", without, 2
        )


def write_jobs(path: Path, nodes: int, seed: int, small: bool, gpus: bool) -> None:
    jobs = _jobs(nodes, seed, small)
    write_json(path, _with_gpus(jobs, Random(seed)) if gpus else jobs)


def _jobs(nodes: int, seed: int, small: bool) -> Iterator[Object]:
    for number, item in enumerate(generated(nodes, seed)):
        if item["kind"] == "Pod" and "nodeName" not in item["spec"]:
            item = copy.deepcopy(item)
            item["metadata"]["ownerReferences"][0] |= {"kind": "Job", "name": f"job-{number}"}
            for container in item["spec"]["containers"] if small else ():
                container["resources"] = {"requests": {"cpu": "1m"}}
        yield item


def _with_gpus(objects: Iterator[Object], random: Random) -> Iterator[Object]:
    """Seven GPUs in eight are held, each by a claim of its own."""
    yield d.device_class()
    seen = Counter[str]()
    for item in objects:
        name, namespace = item["metadata"]["name"], item["metadata"].get("namespace")
        if item["kind"] == "Node":
            memory = random.choice(_MEMORY)
            traits = (
                {"uuid": f"GPU-{name}-{i}", "index": i, _ROOT: f"pci{i // 2}", "driverVersion": "570.1.0"}
                for i in range(8)
            )
            yield d.resource_slice(
                name, [d.device(f"gpu-{i}", each, memory=memory) for i, each in enumerate(traits)]
            )
        elif item["kind"] == "Pod":
            node = item["spec"].get("nodeName", "")
            index, seen[node] = seen[node], seen[node] + 1
            if not node:
                yield _waiting_claim(name, namespace, index, random)
            elif index < 8 and random.random() < 7 / 8:
                claim = d.allocated(name, node, [f"gpu-{index}"], name, namespace=namespace)
                claim["status"]["reservedFor"][0]["uid"] = item["metadata"]["uid"]
                yield claim
            else:
                yield item
                continue
            item["spec"]["resourceClaims"] = d.named(name)
        yield item


def _waiting_claim(name: str, namespace: str, number: int, random: Random) -> Object:
    least = (
        f"device.capacity['{d.DRIVER}'].memory.compareTo(quantity('{8000 + 300 * number % 70000}Mi')) >= 0"
    )
    newer = f"{d.ATTRIBUTES}.driverVersion.isGreaterThan(semver('550.{number}.0'))"
    count = random.choice([2, 4, 4, 8])
    constraints = [{"matchAttribute": _ROOT}] * (count == 2)
    return d.claim(name, d.ask(count, least, newer), namespace=namespace, constraints=constraints)
