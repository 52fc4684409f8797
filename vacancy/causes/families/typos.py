"""Requests whose unit has slipped."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.policies import CAP_REQUESTS
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Quantity, amount, exact, figure, in_bytes
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.simulate.nodes import machines
from vacancy.simulate.slips import negligible_memory

# The yardstick when no node was collected.
_LARGE_NODE = {CPU: 96_000, MEMORY: 2**39}


@dataclass(frozen=True)
class RequestTypo(WorkloadCause):
    container: str
    resource: str
    written: str
    likely: str

    code = "request-typo"
    role = Role.BLOCKER
    nodes_help = True
    rank = 10
    advice = (
        Advice("correct-unit {workload}", "Correct the unit in the request of {workload}", "pods-run"),
        CAP_REQUESTS,
    )
    lesson = (
        "The API server accepts any well-formed quantity, however absurd. A slip of the unit has to be "
        "caught before it is applied."
    )

    @property
    def resources(self) -> tuple[str, ...]:
        return (self.resource,)

    def summary(self, voice: Voice) -> str:
        cores = self.resource == CPU
        reading = f"{figure(CPU, amount(CPU, self.written))} whole cores" if cores else "far beyond any node"
        return f"{self.opening(voice)}, which is {reading}. It probably meant {self.likely}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._requests(voice)}, probably a slip for {self.likely}."

    def clause(self, voice: Voice) -> str:
        return f"it {self._requests(voice)}, probably a slip for {self.likely}"

    def opening(self, voice: Voice) -> str:
        return f"Container {self.own(voice, self.container)} of {self.name(voice)} {self._requests(voice)}"

    def _requests(self, voice: Voice) -> str:
        return f"{voice.pick('requests', 'requested')} {self.resource}: {self.written}"


@dataclass(frozen=True)
class TinyMemoryRequest(RequestTypo):
    def summary(self, voice: Voice) -> str:
        return (
            f"{self.opening(voice)}, which is {float(exact(self.written)):g} bytes. "
            f"It probably meant {self.likely}: as written it {voice.pick('reserves', 'reserved')} nothing, "
            f"and {voice.be()} among the first to be evicted."
        )


@rules.request_origin
def oversized(pending: PendingPod, resource: str, _room: int) -> Iterator[Finding]:
    """A request far beyond any node, which a smaller unit would make an ordinary one."""
    return _slip(pending.workload, pending.pod, "spec", pending.pod.spec, resource, pending.cluster)


def slips_in(missing: MissingPods) -> list[Finding]:
    """A quota or a LimitRange refuses such a request before the scheduler can."""
    item, cluster = missing.controller, missing.state.cluster
    place = (missing.workload, item, "spec.template.spec", item.spec.template.spec)
    return [found for resource in (CPU, MEMORY) for found in _slip(*place, resource, cluster)]


def _slip(
    workload: ObjectRef, holder: Resource, path: str, spec: PodSpec, resource: str, cluster: Cluster
) -> Iterator[Finding]:
    sizes = cluster.nodes.allocatable(resource)[machines(cluster)]
    largest = int(sizes.max(initial=0)) or _LARGE_NODE.get(resource, 0)
    for group, index, container in spec.indexed():
        written = container.resources.requests.get(resource)
        if written is not None and (likely := meant(resource, written, largest)):
            cause = RequestTypo(workload, container.name, resource, str(written), likely)
            fact = observe(holder, f"{path}.{group}", index, "resources", "requests", resource)
            yield Finding.of(cause, [fact]).assuming(
                "Nobody meant to ask for so much more than the largest node."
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


@rules.risk
def _undersized(state: ClusterState) -> Iterator[Finding]:
    """Memory in bytes or thousandths of one: it always fits, and reserves nothing."""
    found: dict[ObjectRef, tuple[Resource, str, PodSpec]] = {
        workload.ref: (workload, "spec.template.spec", workload.spec.template.spec)
        for kind in (Deployment, StatefulSet, DaemonSet)
        for workload in state.snapshot.all(kind)
    }
    memory = state.cluster.pods.requests(MEMORY)
    for row in np.flatnonzero((memory > 0) & (memory < MEBIBYTE)).tolist():
        pod = state.cluster.pods.items[row]
        found.setdefault(workload_ref(pod, state.snapshot), (pod, "spec", pod.spec))
    for ref, (holder, path, spec) in found.items():
        for group, index, container in spec.indexed():
            if negligible_memory(written := container.resources.requests.get(MEMORY, 0)):
                cause = TinyMemoryRequest(ref, container.name, MEMORY, str(written), meant_memory(written))
                fact = observe(holder, f"{path}.{group}", index, "resources", "requests", MEMORY)
                yield Finding.of(cause, [fact], workloads=[ref])
                break


def meant_memory(written: Quantity) -> str:
    value = exact(written)
    if value.denominator > 1 or value < 16:
        return f"{value * 1000}Mi" if value.denominator > 1 else f"{value}Gi"
    return f"{value}Mi"
