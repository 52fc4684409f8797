"""Pods that would not fit even on an empty node."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vacancy.causes import rules
from vacancy.causes.families.requests import requests_of
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.policies import CAP_REQUESTS
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import WorkloadCause, capital, need
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import describe, figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.filters.resources import Insufficient

_LESSON = (
    "More nodes of the same kind do not help a pod that fits none of them. Its size has to be checked "
    "against the node types on offer."
)


@dataclass(frozen=True)
class ShortResource:
    resource: str
    needs: int
    available: int

    @property
    def less(self) -> str:
        """What is available, which rounding must not make equal to the request."""
        short = describe(self.resource, self.available)
        return f"just under {short}" if short == describe(self.resource, self.needs) else short


def needs_of(short: Iterable[ShortResource]) -> str:
    return listed(describe(each.resource, each.needs) for each in short)


@dataclass(frozen=True)
class PodTooLarge(WorkloadCause):
    short: tuple[ShortResource, ...]  # each with the largest usable node's allocatable
    jointly: bool  # some node is large enough in each resource, but none in all

    code = "pod-too-large"
    role = Role.BLOCKER
    nodes_help = True
    rank = 34
    restates = outlasts_scaling = True
    advice = (
        Advice(
            "fit-nodes {workload}", "Make {workload} fit the nodes on offer, or offer larger ones", "pods-run"
        ),
        CAP_REQUESTS,
    )
    lesson = _LESSON

    @property
    def resources(self) -> tuple[str, ...]:
        return tuple(each.resource for each in self.short)

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}: it {need(voice)} {needs_of(self.short)}, and {self._limit(voice)}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {need(voice)} {needs_of(self.short)}; {self._limit(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} would not {voice.pick('fit', 'have fitted')} even on an empty node"

    def _limit(self, voice: Voice) -> str:
        usable = f"that it {voice.pick('may', 'could')} use"
        if self.jointly:
            return f"no node {usable} {voice.be()} that large in each"
        if any(each.available for each in self.short):
            return f"the largest node {usable} {voice.have()} {listed(each.less for each in self.short)}"
        return f"the nodes {usable} {voice.pick('offer', 'offered')} none"


def never_enough(pending: PendingPod, short: Sequence[Insufficient], usable: Mask) -> Iterator[Finding]:
    absent = list(not_offered(pending, short))
    yield from absent
    offered = [each for each in short if each.allocatable[pending.cluster.nodes.present].any()]
    beyond = [each for each in offered if (each.allocatable[usable] < each.needs).all()]
    jointly = [each for each in offered if (each.allocatable[usable] < each.needs).any()]
    if pending.state.sees_all_nodes and (beyond or (jointly and not absent)):
        yield _too_large(pending, beyond or jointly, np.flatnonzero(usable), jointly=not beyond)


def _too_large(pending: PendingPod, shortages: Sequence[Insufficient], rows: Ints, jointly: bool) -> Finding:
    short = tuple(ShortResource(e.resource, e.needs, int(e.allocatable[rows].max())) for e in shortages)
    nodes = [pending.cluster.nodes.items[rows[each.allocatable[rows].argmax()]] for each in shortages]
    evidence = [
        derived(pending.pod.ref, f"{each.resource} request, whole pod", figure(each.resource, each.needs))
        for each in shortages
    ] + [
        observe(node, "status.allocatable", each.resource)
        for each, node in zip(shortages, nodes, strict=True)
        if each.resource in node.status.allocatable
    ]
    origins = (found for e in short for found in rules.request_origin.run(pending, e.resource, e.available))
    return Finding.of(PodTooLarge(pending.workload, short, jointly), evidence, because=origins)


@dataclass(frozen=True)
class ResourceNotOffered(Cause):
    listed_by: str  # a node that lists it as 0

    code = "resource-not-offered"
    role = Role.BLOCKER
    nodes_help = True
    rank = 36
    shared = restates = outlasts_scaling = True
    advice = (Advice("offer-resource {subject}", "Provide nodes that offer {subject}", "pods-run"),)
    lesson = _LESSON

    def summary(self, voice: Voice) -> str:
        if self.subject.key.startswith("hugepages-"):
            hint = "Huge pages of that size must be reserved on a node before its kubelet starts."
        elif self.listed_by:
            hint = (
                f"{self.listed_by} {voice.pick('lists', 'listed')} it as 0, "
                "as when a device plugin has stopped or finds no healthy device."
            )
        else:
            hint = (
                f"Either no node {voice.have()} the device, "
                f"or no device plugin {voice.pick('advertises', 'advertised')} it."
            )
        return f"{self.brief(voice)} {hint}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"no node {voice.pick('offers', 'offered')} {self.subject.key}"


def not_offered(pending: PendingPod, shortages: Sequence[Insufficient]) -> Iterator[Finding]:
    present = pending.cluster.nodes.present
    for each in shortages:
        if pending.state.sees_all_nodes and not each.allocatable[present].any():
            yield _not_offered(pending, each)


def _not_offered(pending: PendingPod, shortage: Insufficient) -> Finding:
    resource, nodes = shortage.resource, pending.cluster.nodes.items
    evidence = requests_of(pending.pod, resource)[:2]
    evidence.append(
        derived(ALL_NODES, f"allocatable {resource}, summed over {count(len(nodes), 'node')}", "0")
    )
    listing = next((node for node in nodes if resource in node.status.allocatable), None)
    if listing:
        evidence.append(observe(listing, "status.allocatable", resource))
    return Finding.of(
        ResourceNotOffered(ObjectRef.of("Resource", resource), listing.name if listing else ""), evidence
    )
