"""The eviction API's answer, from the simulated state of a budget's pods."""

from collections.abc import Callable

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import BudgetSpec, PodDisruptionBudget
from vacancy.cluster.workloads import scaled
from vacancy.fit.cluster import GONE, Cluster


def desired_healthy(spec: BudgetSpec, expected: int) -> int:
    if spec.max_unavailable is not None:
        return max(0, expected - scaled(spec.max_unavailable, expected, round_up=True))
    return scaled(spec.min_available or 0, expected, round_up=True)


class Budgets:
    def __init__(self, fork: Cluster, ready: Callable[[int], bool], wanted: Callable[[str], int]) -> None:
        self._cluster, self._ready, self._wanted = fork, ready, wanted
        self.edited: dict[str, BudgetSpec] = {}

    def covering(self, pod: Pod) -> list[PodDisruptionBudget]:
        budgets = self._cluster.snapshot.within(PodDisruptionBudget, pod.namespace)
        return [each for each in budgets if each.spec.selector and each.spec.selector.matches(pod.labels)]

    def forbidding(self, row: int) -> list[PodDisruptionBudget]:
        """The budgets that refuse this eviction now. Two that overlap refuse it whatever they allow."""
        pod = self._cluster.pods.items[row]
        starting = pod.status.phase == "Pending" and not self._ready(row)
        budgets = [] if starting or pod.terminating else self.covering(pod)
        return budgets if len(budgets) > 1 else [each for each in budgets if not self._allows(each, row)]

    def _allows(self, budget: PodDisruptionBudget, row: int) -> bool:
        cluster, spec = self._cluster, self.edited.get(budget.key, budget.spec)
        matched = cluster.pods.matching(spec.selector, [budget.namespace])
        rows = matched[cluster.node_of[matched] != GONE].tolist()
        healthy = sum(map(self._ready, rows))
        owners = {cluster.pods.items[each].controller: cluster.pods.items[each] for each in rows}
        workloads = {workload_ref(pod, cluster.snapshot) for owner, pod in owners.items() if owner}
        expected = len(rows) if isinstance(spec.min_available, int) else sum(map(self._wanted, workloads))
        desired = desired_healthy(spec, expected)
        if not self._ready(row):
            return spec.unhealthy_pod_eviction_policy == "AlwaysAllow" or healthy >= desired > 0
        return expected > 0 and healthy > desired
