"""Requests whose unit has slipped."""

from collections.abc import Iterator

import numpy as np

from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.subject import Subject
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Quantity, amount, exact, figure, in_bytes
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet

# The yardstick when no node was collected.
_LARGE_NODE = {CPU: 96_000, MEMORY: 2**39}


def oversized(subject: Subject, resource: str) -> Iterator[Finding]:
    """A request far beyond any node, which a smaller unit would make an ordinary one."""
    pod = subject.pod
    largest = int(subject.cluster.nodes.allocatable(resource).max(initial=0)) or _LARGE_NODE.get(resource, 0)
    for group, index, container in pod.spec.indexed():
        written = container.resources.requests.get(resource)
        if written is not None and (likely := meant(resource, written, largest)):
            reading = (
                f"{figure(CPU, amount(CPU, written))} whole cores"
                if resource == CPU
                else "far beyond any node"
            )
            yield Finding(
                "request-typo",
                subject.workload,
                f"Container {container.name} of {subject.name} requests {resource}: {written}, "
                f"which is {reading}. It probably meant {likely}.",
                [observe(pod, f"spec.{group}", index, "resources", "requests", resource)],
                brief=f"It requests {resource}: {written}, probably a slip for {likely}.",
                basis="inferred",
                assumption="Nobody meant to ask for so much more than the largest node.",
            )
            return


def meant(resource: str, written: Quantity, largest: int) -> str:
    """The quantity in the next smaller unit, or "" if `written` does not look like a slip."""
    value = amount(resource, written)
    if resource == CPU and (value > 2 * largest or (value > largest and value % 100_000 == 0)):
        # The API server prints 500M for a slip of the shift key, and 1k for 1000.
        cores = value // 10**9 if value % 10**9 == 0 else value // 1000
        return f"{cores}m" if value % 1000 == 0 and (cores % 50 == 0 or cores >= 200) else ""
    if in_bytes(resource) and value >= 200 * 10**9 and value > 8 * largest > 0 and value // 1024 <= largest:
        return figure(resource, value // 1024) if value % 2**30 == 0 else f"{value // 10**9}M"
    return ""


def undersized(scene: Scene) -> Iterator[Finding]:
    """Memory in bytes or thousandths of one: it always fits, and reserves nothing."""
    found: dict[str, tuple[Resource, str, PodSpec]] = {
        workload.ref: (workload, "spec.template.spec", workload.spec.template.spec)
        for kind in (Deployment, StatefulSet, DaemonSet)
        for workload in scene.snapshot.all(kind)
    }
    memory = scene.cluster.pods.requests(MEMORY)
    for row in np.flatnonzero((memory > 0) & (memory < MEBIBYTE)).tolist():
        pod = scene.cluster.pods.items[row]
        found.setdefault(workload_ref(pod, scene.snapshot), (pod, "spec", pod.spec))
    for ref, (holder, path, spec) in found.items():
        for group, index, container in spec.indexed():
            if 0 < amount(MEMORY, written := container.resources.requests.get(MEMORY, 0)) < MEBIBYTE // 16:
                yield Finding(
                    "request-typo",
                    ref,
                    f"Container {container.name} of {short_name(ref)} requests memory: {written}, which is "
                    f"{float(exact(written)):g} bytes. It probably meant {_larger(written)}: as written it "
                    "reserves nothing, and is among the first to be evicted.",
                    [observe(holder, f"{path}.{group}", index, "resources", "requests", MEMORY)],
                )
                break


def _larger(written: Quantity) -> str:
    value = exact(written)
    if value.denominator > 1 or value < 16:
        return f"{value * 1000}Mi" if value.denominator > 1 else f"{value}Gi"
    return f"{value}Mi"
