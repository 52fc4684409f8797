"""What keeps Karpenter from consolidating a node."""

from collections.abc import Iterator
from datetime import timedelta

from vacancy.autoscaler.clock import age, duration, spoken
from vacancy.autoscaler.cron import fired_within
from vacancy.autoscaler.pool import Pool
from vacancy.autoscaler.results import Hold
from vacancy.autoscaler.tenancy import Tenancy, spent
from vacancy.cluster.karpenter import DisruptionBudget, NodeClaim
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import Taint
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import scaled

DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")


class Consolidation:
    def __init__(self, pool: Pool, snapshot: Snapshot) -> None:
        self.pool, self.snapshot = pool.source, snapshot
        self.claims = {claim.status.node_name: claim for claim in snapshot.all(NodeClaim)}
        self.allowance = {reason: self._allowance(pool, reason) for reason in ("Empty", "Underutilized")}

    def movers(self, tenancy: Tenancy) -> list[Pod]:
        return [pod for pod in tenancy.pods if not pod.daemon]

    def holds(self, tenancy: Tenancy) -> Iterator[Hold]:
        node, empty = tenancy.node, not self.movers(tenancy)
        yield from self._policy(empty)
        if "true" in (node.metadata.annotations.do_not_disrupt, node.metadata.annotations.do_not_consolidate):
            yield Hold("annotated", "The node is annotated do-not-disrupt.", node.ref)
        if claim := self.claims.get(node.name):
            yield from self._unsettled(claim)
        yield from filter(None, (self._pod_hold(pod, tenancy) for pod in tenancy.pods))

    def _policy(self, empty: bool) -> Iterator[Hold]:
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

    def _pod_hold(self, pod: Pod, tenancy: Tenancy) -> Hold | None:
        if self._protected(pod):
            return Hold("not-safe-to-evict", f"{pod.key} is annotated do-not-disrupt.", pod.ref)
        budgets = tenancy.budgets(pod)
        if not budgets or pod.metadata.annotations.mirror is not None or pod.spec.tolerates(DISRUPTED):
            return None
        if len(budgets) > 1:
            return Hold("budget", f"{pod.key} has more than one budget, so it cannot be evicted.", pod.ref)
        waived = budgets[0].spec.unhealthy_pod_eviction_policy == "AlwaysAllow" and not pod.ready
        return None if waived else spent(budgets[0], pod)

    def _protected(self, pod: Pod) -> bool:
        notes = pod.metadata.annotations
        if notes.do_not_disrupt and (length := duration(notes.do_not_disrupt)):
            return (age(pod.status.start_time, self.snapshot) or timedelta()) < length
        return notes.do_not_disrupt == "true" or (
            notes.do_not_evict == "true" and not self.pool.api_version.endswith("/v1")
        )

    def _allowance(self, pool: Pool, reason: str) -> int:
        budgets = (
            each for each in self.pool.spec.disruption.budgets if reason in (each.reasons or (reason,))
        )
        size = len(pool.members)
        allowed = min((self._allows(budget, size) for budget in budgets), default=size)
        return allowed - sum(node.terminating or not node.ready for node in pool.members)

    def _allows(self, budget: DisruptionBudget, size: int) -> int:
        now, length = self.snapshot.captured_at, duration(budget.duration) or timedelta()
        try:
            active = not budget.schedule or (now is not None and fired_within(budget.schedule, length, now))
        except ValueError:
            return 0
        return scaled(budget.nodes, size, round_up=True) if active else size
