"""The scheduler's verdict on one pod, with every blocker on every node."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from vacancy.cluster.evidence import Gap
from vacancy.cluster.node import Node
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.quantity import Amounts
from vacancy.fit import message
from vacancy.fit.arrays import Mask, some
from vacancy.fit.attempt import Attempt
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.claims import refused_claims
from vacancy.fit.filters.dynamic_resources import (
    ClaimElsewhere,
    DeviceClaimUnusable,
    refused_device_claims,
    wants_devices,
)
from vacancy.fit.narrowing import Narrowing, NotNamed
from vacancy.fit.preemption import Preemption, awaits_victims, dry_run
from vacancy.fit.profile import Profile, aborted, first_failures, passing, within
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Shift

Held = Literal["", "gated", "other-scheduler", "deleting"]
HELD_WORDS = {
    "gated": "A scheduling gate holds it, so the scheduler does not try.",
    "other-scheduler": "It names another scheduler, whose rules may differ.",
    "deleting": "It is being deleted.",
}


@dataclass
class Verdict:
    pod: Pod
    requests: Amounts
    present: Mask
    rejections: list[Rejection]
    feasible: Mask
    held: Held  # why the default scheduler never attempts the pod
    unknowns: list[Gap]
    message: str | None = None
    preemption: Preemption | None = field(default=None, repr=False)

    @property
    def victims(self) -> dict[str, list[str]]:
        """Each node where preemption would work, with the pods that it would evict."""
        return self.preemption.by_node if self.preemption else {}

    @cached_property
    def pattern(self) -> Hashable:
        """Equal for pods that are refused by the same nodes for the same reasons, whatever the figures."""
        return tuple([each.pattern() for each in self.rejections])

    def on(self, node: int) -> list[Rejection]:
        return [rejection for rejection in self.rejections if rejection.nodes[node]]

    @property
    def eligible(self) -> Mask:
        """The nodes that would take the pod if other pods were in the right places."""
        return passing((each for each in self.rejections if not each.depends_on_pods), self.present)

    def passing(self, *ignored: type[Rejection]) -> Mask:
        """The nodes that would take the pod but for rejections of these types."""
        return passing((each for each in self.rejections if not isinstance(each, ignored)), self.present)


def judge(pod: Pod, cluster: Cluster, *, preempt: bool = True) -> Verdict:
    """Without `preempt`, the message and victims are left out."""
    if wants_devices(pod, cluster):
        # Devices are counted only when somebody asks why, and by then the cluster may have changed.
        cluster = cluster.remember("as it is now", cluster.fork)
    cycle = SchedulingCycle(pod, cluster)
    verdict = cycle.verdict
    if preempt and not verdict.held and not some(verdict.feasible):
        verdict.message = (
            cluster.remember((verdict.pattern, pod.spec.preemption_policy), cycle.fail)
            if cycle.is_routine
            else cycle.fail()
        )
    return verdict


def held(pod: Pod) -> Held:
    if pod.terminating:
        return "deleting"
    if pod.spec.scheduling_gates:
        return "gated"
    return "" if pod.spec.scheduler_name in ("", DEFAULT_SCHEDULER) else "other-scheduler"


class SchedulingCycle:
    """One scheduling cycle: PreFilter and Filter on construction, then PostFilter."""

    def __init__(self, pod: Pod, cluster: Cluster) -> None:
        self.attempt = attempt = Attempt(pod, cluster, cluster.pods.needs(pod))
        self.refused = refused_claims(attempt)
        self.refused_devices = refused_device_claims(attempt)
        self.narrowing = Narrowing.of(attempt)
        self.profile = Profile(attempt)
        present = self.searched = cluster.nodes.present
        self.filtered = self.profile.rejections(Shift(cluster))
        rejections = [*self.refused, *self.refused_devices, *self.filtered]
        if (names := self.narrowing.names) is not None:
            # The pod's nominated node is tried first, whatever the PreFilters say.
            self.searched = present & cluster.nodes.only([*names, pod.status.nominated_node_name])
            rejections += within([NotNamed(~self.searched, names)], passing(self.filtered, present))
        self.error = aborted(self.filtered, self.searched)
        if self.error and self.error.nodes.any():
            rejections.append(self.error)
        self._rejections, self._present = rejections, present
        self.feasible = passing(rejections, present)

    @cached_property
    def verdict(self) -> Verdict:
        """Placing a pod needs only `feasible`."""
        attempt, present = self.attempt, self._present
        rejections = (
            self._rejections if attempt.cluster.nodes.all_present else within(self._rejections, present)
        )
        return Verdict(
            attempt.pod,
            attempt.requests,
            present,
            rejections,
            self.feasible,
            held(attempt.pod),
            attempt.unknowns,
        )

    @property
    def is_routine(self) -> bool:
        """Whether the verdict's pattern settles the message: no victim, name or device comes into it."""
        pod, cluster = self.attempt.pod, self.attempt.cluster
        special = (
            pod.status.nominated_node_name or self.narrowing.names is not None or wants_devices(pod, cluster)
        )
        return not special and pod.priority <= cluster.pods.lowest_priority

    def preempt(self, among: Mask) -> Preemption | None:
        """Look for victims on some of the nodes. None if the pod may not preempt."""
        if self._refusal() or self.refused_devices or self.error or self._ineligible(self.resolvable):
            return None
        return dry_run(self.profile, self.resolvable & among)

    @cached_property
    def resolvable(self) -> Mask:
        return first_failures(self.filtered, self.searched).resolvable

    def fail(self) -> str | None:
        """The message for a pod that fits nowhere, looking for victims on the way."""
        cluster = self.attempt.cluster
        release, present = cluster.release, cluster.nodes.present
        total = int(np.count_nonzero(present))
        if any(isinstance(each, DeviceClaimUnusable) for each in self.refused_devices):
            return None
        if not total:
            return message.NO_NODES if len(present) or cluster.snapshot.knows(Node) else None
        if refusal := self._refusal():
            first = message.refusal(total, refusal)
            if release.has_dynamic_resources:
                # DynamicResources' PostFilter fails to find state that its PreFilter never got to write.
                return f"{first} not found"
            resolvable = present & (refusal == self.narrowing.conflict and release.preempts_after_conflict)
            return self._after_preemption(first, resolvable)
        if self.refused_devices:
            return self._after_preemption(
                message.refusal(total, self.refused_devices[0].reason), present & False
            )
        if self.error:
            return self.error.reason
        left_out = present & ~self.searched
        reasons, resolvable = first_failures(self.filtered, self.searched)
        if release.narrowed_out_reason:
            reasons[release.narrowed_out_reason] = left_out
        if release.preempts_outside_narrowed_set:
            if unknown := sorted(
                name for name in self.narrowing.names or () if name not in cluster.nodes.row
            ):
                return f'nodeinfo not found for node name "{unknown[0]}"'
            resolvable = resolvable | left_out
        return self._after_preemption(message.histogram(total, reasons), resolvable)

    def _refusal(self) -> str | None:
        if self.narrowing.by_affinity == frozenset():
            return "pod affinity terms conflict"
        return self.refused[0].reason if self.refused else self.narrowing.conflict

    def _ineligible(self, resolvable: Mask) -> str | None:
        pod = self.attempt.pod
        if pod.spec.preemption_policy == "Never":
            return message.NEVER
        return message.AWAITING if awaits_victims(pod, self.attempt.cluster, resolvable) else None

    def _after_preemption(self, first: str, resolvable: Mask) -> str:
        present = self.verdict.present
        if not (outcome := self._ineligible(resolvable)):
            preemption = dry_run(self.profile, resolvable)
            if len(preemption.victims.rows):
                self.verdict.preemption = preemption
                return first + self._placement(preemption)
            if preemption.error:
                return f"{first} preemption: {preemption.error.reason}"
            reasons = preemption.reasons | {message.NOT_HELPFUL: present & ~resolvable}
            outcome = message.histogram(int(np.count_nonzero(present)), reasons)
        pod, cluster = self.attempt.pod, self.attempt.cluster
        claims = wants_devices(pod, cluster) and not self.refused_devices
        deallocates = claims and self._deallocates()
        return (
            f"{first} {message.post_filter(cluster.release, outcome, claims=claims, deallocates=deallocates)}"
        )

    def _placement(self, preemption: Preemption) -> str:
        cluster = self.attempt.cluster
        if not cluster.release.reports_preemption:
            return ""
        victims = preemption.best()
        return f" {message.preempting(cluster.nodes.names[victims.nodes[0]], len(victims.rows))}"

    def _deallocates(self) -> bool:
        """Whether a claim that no other pod uses kept the pod off a node, so that the scheduler frees it."""
        idle = [each for each in self.filtered if isinstance(each, ClaimElsewhere) and not each.users]
        reached = first_failures(self.filtered, self.searched).reasons.get(ClaimElsewhere.reason)
        return reached is not None and any((each.nodes & reached).any() for each in idle)
