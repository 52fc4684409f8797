"""Signals that prove less than they seem to, and alarms that need no action."""

import heapq
from collections.abc import Iterator
from functools import cached_property

from vacancy.causes.case import Case
from vacancy.causes.scene import Scene, created
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.messages import parse
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import describe, resource_name
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.cluster.wording import count, listed, percent
from vacancy.fit.provisioning import delayed_claims


class Signals:
    def __init__(self, scene: Scene, waste: Waste) -> None:
        self.scene = scene
        self.waste = waste

    def misleading(self, case: Case) -> Iterator[str]:
        findings = [each for finding in case.findings[:20] for each in finding.walk()]
        codes = {finding.code for finding in findings}
        contended = {resource: nodes for each in findings for resource, nodes in each.contended.items()}
        for resource, nodes in contended.items():
            if (load := self.waste.load(nodes, resource)) and load.used < 0.6 * load.allocatable:
                yield (
                    f"Low {resource_name(resource)} usage ({percent(load.used, load.allocatable)}) does not mean "
                    "that there is room: the scheduler counts requests, not usage."
                )
        for subject in case.subjects[:1]:
            yield from self._smaller_pod(subject, case, list(contended))
            yield from _incomplete_message(subject, codes)
            yield from _waiting_claims(subject, codes)
            yield from _stale_event(subject)
        if "stuck-starting" in codes:
            yield "Pending does not always mean unscheduled: these pods have a node, so more nodes would not help."
        if "quota-exceeded" in codes and not case.unplaced:
            yield "An empty list of Pending pods does not mean all is well: a quota stops pods from being created."

    @cached_property
    def _newest_rows(self) -> list[int]:
        pods = self.scene.cluster.pods.items
        placed = (self.scene.cluster.node_of >= 0).nonzero()[0].tolist()
        return heapq.nlargest(50, placed, key=lambda row: created(pods[row]))

    def _smaller_pod(self, subject: Subject, case: Case, resources: list[str]) -> Iterator[str]:
        pods = self.scene.cluster.pods
        for resource in resources[:1] if case.since else ():
            for row in self._newest_rows:
                pod, request = pods.items[row], pods.amounts(row).get(resource, 0)
                later = case.since is not None and created(pod) > case.since
                if later and not pod.daemon and 0 < request < subject.verdict.requests.get(resource, 0):
                    yield (
                        f"{pod.key} was placed after this began, which proves room only for its own "
                        f"{describe(resource, request)}."
                    )
                    return

    def harmless(self) -> Iterator[str]:
        snapshot = self.scene.snapshot
        claims = [claim for claim in snapshot.all(PersistentVolumeClaim) if not claim.spec.volume_name]
        if waiting := delayed_claims(self.scene.cluster, claims):
            yield (
                f"Pending is normal for {'claim' if len(waiting) == 1 else 'claims'} "
                f"{listed((claim.key for claim in waiting), most=3)}: the class binds only once a pod is placed."
            )
        refused = (snapshot.find(ref) for ref in {e.about for e in self.scene.events_for("FailedScheduling")})
        if placed := sorted(pod.key for pod in refused if isinstance(pod, Pod) and pod.spec.node_name):
            yield (
                f"FailedScheduling events remain for {count(len(placed), 'pod')} that "
                f"{'has' if len(placed) == 1 else 'have'} since been placed ({listed(placed, most=2)})."
            )


def _incomplete_message(subject: Subject, codes: set[str]) -> Iterator[str]:
    said = parse(subject.recorded).codes
    if said and "volume-zone" in codes - said:
        yield (
            f"The scheduler's message for {subject.name} does not mention its volume, as it gives only each "
            "node's first blocker. Room on a node that cannot reach the volume would not help."
        )


def _waiting_claims(subject: Subject, codes: set[str]) -> Iterator[str]:
    claims = delayed_claims(subject.cluster, subject.cluster.volumes.claims_of(subject.pod))
    if claims and "claim-unbound" not in codes:
        yield f"Claim {claims[0].name} is Pending because the pod is, not the reverse: it waits for its first consumer."


def _stale_event(subject: Subject) -> Iterator[str]:
    then, now = parse(subject.recorded).nodes, int(subject.cluster.nodes.present.sum())
    if then is not None and then != now and subject.scene.sees_all_nodes:
        yield f"The scheduler's last message is stale: it counts {count(then, 'node')}, and there are now {now:,}."
