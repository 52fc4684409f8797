"""What keeps Karpenter from consolidating a node."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from cronsim import CronSimError

from vacancy.autoscaler.clock import spoken
from vacancy.autoscaler.karpenter.cron import fired_within
from vacancy.autoscaler.results import Hold
from vacancy.cluster.durations import age, duration
from vacancy.cluster.karpenter import DisruptionBudget, NodeClaim, NodePool
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import Taint
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import scaled
from vacancy.simulate.budgets import covering, refusing
from vacancy.simulate.eviction import Hindrance, hindrances

DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")


class Consolidation:
    def __init__(
        self, pool: NodePool, members: Sequence[Node], claims: Sequence[NodeClaim], snapshot: Snapshot
    ) -> None:
        self.pool, self.snapshot = pool, snapshot
        self.claims = {claim.status.node_name: claim for claim in claims}
        self.allowance = {reason: self._allowance(members, reason) for reason in ("Empty", "Underutilized")}
        self.honoured = {
            Hindrance.DO_NOT_DISRUPT,
            *([] if pool.api_version.endswith("/v1") else [Hindrance.DO_NOT_EVICT]),
        }

    def holds(self, node: Node, pods: Sequence[Pod]) -> Iterator[Hold]:
        active = [pod for pod in pods if not pod.terminating]
        yield from self._policy(empty=all(pod.daemon for pod in active))
        if "true" in (node.metadata.annotations.do_not_disrupt, node.metadata.annotations.do_not_consolidate):
            yield Hold("annotated", "The node is annotated do-not-disrupt.", node.ref)
        if claim := self.claims.get(node.name):
            yield from self._unsettled(claim)
        yield from filter(None, map(self._pod_hold, active))

    def _policy(self, *, empty: bool) -> Iterator[Hold]:
        pool, policy = self.pool, self.pool.spec.disruption
        if policy.consolidate_after == "Never" or pool.spec.replicas is not None:
            yield Hold("disabled", f"NodePool {pool.name} never consolidates.", pool.ref)
        elif policy.consolidation_policy == "WhenEmpty" and not empty:
            yield Hold("policy", f"NodePool {pool.name} removes only empty nodes.", pool.ref)
        if self.allowance["Empty" if empty else "Underutilized"] <= 0:
            yield Hold(
                "pool-budget", f"The budgets of NodePool {pool.name} allow no disruption now.", pool.ref
            )

    def _unsettled(self, claim: NodeClaim) -> Iterator[Hold]:
        if claim.status.conditions and not (claim.status.holds("Initialized") or claim.status.holds("Ready")):
            yield Hold("uninitialised", "It is not initialised yet.", claim.ref)
        wait = duration(self.pool.spec.disruption.consolidate_after)
        quiet = age(claim.status.last_pod_event_time, self.snapshot)
        if wait and quiet is not None and quiet < wait:
            summary = f"Its pods changed {spoken(quiet)} ago, and consolidateAfter is {spoken(wait)}."
            yield Hold("timer", summary, claim.ref)

    def _pod_hold(self, pod: Pod) -> Hold | None:
        if self.honoured & hindrances(pod, self.snapshot):
            return Hold("not-safe-to-evict", f"{pod.key} is annotated do-not-disrupt.", pod.ref)
        budgets = refusing(pod, covering(pod, self.snapshot))
        if not budgets or pod.metadata.annotations.mirror is not None or pod.spec.tolerates(DISRUPTED):
            return None
        if len(budgets) > 1:
            return Hold("budget", f"{pod.key} has more than one budget, so it cannot be evicted.", pod.ref)
        return Hold("budget", f"Budget {budgets[0].key} allows no eviction of {pod.name}.", budgets[0].ref)

    def _allowance(self, members: Sequence[Node], reason: str) -> int:
        budgets = (
            each for each in self.pool.spec.disruption.budgets if reason in (each.reasons or (reason,))
        )
        allowed = min((self._allows(budget, len(members)) for budget in budgets), default=len(members))
        return allowed - sum(node.terminating or not node.ready for node in members)

    def _allows(self, budget: DisruptionBudget, size: int) -> int:
        now, length = self.snapshot.captured_at, duration(budget.duration) or timedelta()
        try:
            active = not budget.schedule or (now is not None and fired_within(budget.schedule, length, now))
        except (CronSimError, OverflowError):
            return 0
        return scaled(budget.nodes, size, round_up=True) if active else size
