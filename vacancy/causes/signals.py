"""Signals that prove less than they seem to, and alarms that need no action."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from vacancy.causes.case import Case
from vacancy.causes.scene import Scene
from vacancy.causes.waste import Waste
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import created
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import describe, resource_name
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.cluster.wording import count, listed, percent
from vacancy.fit.arrays import Mask
from vacancy.fit.provisioning import delayed_claims

_LOW_USAGE = 0.5


class Signals:
    def __init__(self, scene: Scene, waste: Waste) -> None:
        self.scene = scene
        self.waste = waste

    def misleading(self, cases: Sequence[Case]) -> list[str]:
        """One note of each sort, about the worst case that has one."""
        notes = ([note for case in cases[:5] for note in sort(case)] for sort in self._sorts())
        return [each[0] for each in notes if each]

    def _sorts(self) -> list[Callable[[Case], Iterator[str]]]:
        return [
            self._low_usage,
            self._smaller_pod,
            _hidden_volume,
            _waiting_claim,
            _stale_event,
            _pending_list,
        ]

    def _low_usage(self, case: Case) -> Iterator[str]:
        for resource, nodes in _contended(case).items():
            if (load := self.waste.load(nodes, resource)) and load.used <= _LOW_USAGE * load.allocatable:
                usage = f"{resource_name(resource)} usage ({percent(load.used, load.allocatable)})"
                yield f"Low {usage} does not mean there is room: the scheduler counts requests, not usage."

    @cached_property
    def _newest_rows(self) -> list[int]:
        pods = self.scene.cluster.pods.items
        placed = (self.scene.cluster.node_of >= 0).nonzero()[0].tolist()
        return heapq.nlargest(50, placed, key=lambda row: created(pods[row]))

    def _smaller_pod(self, case: Case) -> Iterator[str]:
        pods, resource = self.scene.cluster.pods, next(iter(_contended(case)), "")
        if not (resource and case.since and case.subjects):
            return
        needs = case.subjects[0].verdict.requests.get(resource, 0)
        for row in self._newest_rows:
            pod, request = pods.items[row], pods.amounts(row).get(resource, 0)
            if created(pod) > case.since and not pod.daemon and 0 < request < needs:
                size = describe(resource, request)
                yield f"{pod.key} was placed after this began, which proves room only for its own {size}."

    def harmless(self) -> Iterator[str]:
        snapshot = self.scene.snapshot
        claims = [claim for claim in snapshot.all(PersistentVolumeClaim) if not claim.spec.volume_name]
        if waiting := delayed_claims(self.scene.cluster, claims):
            names = listed((claim.key for claim in waiting), most=3)
            noun = "claim" if len(waiting) == 1 else "claims"
            yield f"Pending is normal for {noun} {names}: the class binds only once a pod is placed."
        refused = (snapshot.find(ref) for ref in {e.about for e in self.scene.events_for("FailedScheduling")})
        if placed := sorted(pod.key for pod in refused if isinstance(pod, Pod) and pod.spec.node_name):
            yield (
                f"FailedScheduling events remain for {count(len(placed), 'pod')} that "
                f"{'has' if len(placed) == 1 else 'have'} since been placed ({listed(placed, most=2)})."
            )


def _codes(case: Case) -> set[str]:
    return {each.code for finding in case.findings[:20] for each in finding.walk()}


def _contended(case: Case) -> dict[str, Mask]:
    findings = (each for finding in case.findings[:20] for each in finding.walk())
    return {resource: nodes for each in findings for resource, nodes in each.contended.items()}


def _hidden_volume(case: Case) -> Iterator[str]:
    said = {code for subject in case.subjects for code in parse(subject.recorded).codes}
    if said and "volume-zone" in _codes(case) - said:
        yield (
            f"The scheduler's message for {case.name} does not mention its volume, as it gives only each "
            "node's first blocker. Room on a node that cannot reach the volume would not help."
        )


def _waiting_claim(case: Case) -> Iterator[str]:
    for subject in case.subjects if "claim-unbound" not in _codes(case) else ():
        for claim in delayed_claims(subject.cluster, subject.cluster.volumes.claims_of(subject.pod)):
            yield f"Claim {claim.name} is Pending only because the pod is: it waits for its first consumer."


def _stale_event(case: Case) -> Iterator[str]:
    for subject in case.subjects:
        then, now = parse(subject.recorded).nodes, int(subject.cluster.nodes.present.sum())
        if then is not None and then != now and subject.scene.sees_all_nodes:
            counts = f"it counts {count(then, 'node')}, and there are now {now:,}"
            yield f"The scheduler's last message is stale: {counts}."


def _pending_list(case: Case) -> Iterator[str]:
    if "stuck-starting" in _codes(case):
        yield "Pending does not always mean unscheduled: these pods have a node, so more would not help."
    if "quota-exceeded" in _codes(case) and not case.unplaced:
        yield "Having no Pending pod does not mean that all is well: a quota stops pods from being created."
