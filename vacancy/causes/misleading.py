"""Signals that prove less than they seem to, and alarms that need no action."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes.affected import AffectedWorkload, Stage
from vacancy.causes.families.claims import ClaimUnbound
from vacancy.causes.families.volumes import VolumeZone
from vacancy.causes.families.waste import measure
from vacancy.causes.state import ClusterState
from vacancy.causes.words import does_not
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import created
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import describe, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed, percent
from vacancy.findings.problem import Statement
from vacancy.fit.cluster import Cluster
from vacancy.fit.provisioning import delayed_claims

_LOW_USAGE = 0.5


def signals(workloads: Sequence[AffectedWorkload]) -> list[Statement]:
    """One of each sort, about the worst-hit workload that has one."""
    sorts = (_low_usage, _smaller_pod, _hidden_volume, _waiting_claim, _stale_message, _pending_list)
    firsts = (next((found for each in workloads[:5] for found in sort(each)), None) for sort in sorts)
    return list(filter(None, firsts))


@dataclass(frozen=True)
class LowUsage(Statement):
    resource: str
    used: float
    allocatable: float

    def words(self, voice: Voice) -> str:
        return (
            f"Low {resource_name(self.resource)} usage ({percent(self.used, self.allocatable)}) "
            f"{does_not(voice)} mean there {voice.be()} room: the scheduler counts requests, not usage."
        )


def _low_usage(affected: AffectedWorkload) -> Iterator[Statement]:
    for resource, nodes in dict(affected.contended(affected.walk())).items():
        load = measure(affected.state.cluster, nodes, resource)
        if load and load.used <= _LOW_USAGE * load.allocatable:
            yield LowUsage(resource, load.used, load.allocatable)


@dataclass(frozen=True)
class SmallerPodPlaced(Statement):
    pod: ObjectRef
    resource: str
    request: int

    def words(self, voice: Voice) -> str:
        return (
            f"{voice.key(self.pod) if voice.shows(self.pod) else 'Another pod'} was placed after this began, "
            f"which {voice.pick('proves', 'proved')} room only for its "
            f"own {describe(self.resource, self.request)}."
        )


def _smaller_pod(affected: AffectedWorkload) -> Iterator[Statement]:
    cluster, resource = affected.state.cluster, next(iter(dict(affected.contended(affected.walk()))), "")
    if not (resource and affected.since and affected.traced):
        return
    needs = affected.traced[0].verdict.requests.get(resource, 0)
    for row in cluster.remember("newest placed pods", lambda: _newest_rows(cluster)):
        pod, request = cluster.pods.items[row], cluster.pods.amounts(row).get(resource, 0)
        if created(pod) > affected.since and not pod.daemon and 0 < request < needs:
            yield SmallerPodPlaced(pod.ref, resource, request)


def _newest_rows(cluster: Cluster) -> list[int]:
    pods, placed = cluster.pods.items, (cluster.node_of >= 0).nonzero()[0].tolist()
    return heapq.nlargest(50, placed, key=lambda row: created(pods[row]))


@dataclass(frozen=True)
class VolumeUnmentioned(Statement):
    workload: ObjectRef

    def words(self, voice: Voice) -> str:
        return (
            f"The scheduler's message for {voice.name(self.workload)} {does_not(voice)} mention its volume, "
            "as it gives only each node's first blocker. Room on a node that "
            + voice.pick(
                "cannot reach the volume would not help.", "could not reach it would not have helped."
            )
        )


def _hidden_volume(affected: AffectedWorkload) -> Iterator[Statement]:
    said = {code for pending in affected.traced for code in parse(pending.recorded).codes}
    if said and VolumeZone.code in {each.code for each in affected.walk()} - said:
        yield VolumeUnmentioned(affected.ref)


@dataclass(frozen=True)
class ClaimAwaitsConsumer(Statement):
    claim: ObjectRef

    def words(self, voice: Voice) -> str:
        which = f"Claim {self.claim.name}" if voice.shows(self.claim) else "Its claim"
        return (
            f"{which} {voice.be()} Pending only because the pod {voice.be()}: "
            f"it {voice.pick('waits', 'waited')} for its first consumer."
        )


def _waiting_claim(affected: AffectedWorkload) -> Iterator[Statement]:
    cluster = affected.state.cluster
    for pending in () if any(each.code == ClaimUnbound.code for each in affected.walk()) else affected.traced:
        for claim in delayed_claims(cluster, cluster.volumes.claims_of(pending.pod)):
            yield ClaimAwaitsConsumer(claim.ref)


@dataclass(frozen=True)
class StaleMessage(Statement):
    counted: int
    nodes: int

    def words(self, voice: Voice) -> str:
        return (
            f"The scheduler's last message {voice.be()} stale: it {voice.pick('counts', 'counted')} "
            f"{count(self.counted, 'node')}, and there {voice.pick('are now', 'were')} {self.nodes:,}."
        )


def _stale_message(affected: AffectedWorkload) -> Iterator[Statement]:
    for pending in affected.traced:
        then, now = parse(pending.recorded).nodes, int(pending.cluster.nodes.present.sum())
        if then is not None and then != now and affected.state.sees_all_nodes:
            yield StaleMessage(then, now)


@dataclass(frozen=True)
class PendingListMisleads(Statement):
    stage: Stage

    def words(self, voice: Voice) -> str:
        if self.stage == "starting":
            return "Pending does not always mean unscheduled: these pods " + voice.pick(
                "have a node, so more would not help.", "had a node, so more would not have helped."
            )
        return (
            f"Having no Pending pod {does_not(voice)} mean that all {voice.be()} well: "
            f"these pods {voice.pick('are not being', 'were never')} created."
        )


def _pending_list(affected: AffectedWorkload) -> Iterator[Statement]:
    if "starting" in affected.stages:
        yield PendingListMisleads("starting")
    if "uncreated" in affected.stages and not affected.unplaced:
        yield PendingListMisleads("uncreated")


def harmless(state: ClusterState, blamed: set[ObjectRef]) -> Iterator[str]:
    unbound = (claim for claim in state.snapshot.all(PersistentVolumeClaim) if not claim.spec.volume_name)
    claims = [c for c in unbound if c.ref not in blamed and not c.metadata.annotations.selected_node]
    if waiting := delayed_claims(state.cluster, claims):
        names = listed((claim.key for claim in waiting), most=3)
        noun = "claim" if len(waiting) == 1 else "claims"
        yield f"Pending is normal for {noun} {names}: the class binds only once a pod is placed."
    refused = map(state.snapshot.find, {each.about for each in state.events.with_reason("FailedScheduling")})
    if placed := sorted(pod.key for pod in refused if isinstance(pod, Pod) and pod.spec.node_name):
        yield (
            f"FailedScheduling events remain for {count(len(placed), 'pod')} that "
            f"{'has' if len(placed) == 1 else 'have'} since been placed ({listed(placed, most=2)})."
        )
