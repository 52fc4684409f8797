"""Whether a PodDisruptionBudget allows an eviction: the eviction API's answer."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import BudgetSpec, BudgetStatus, PodDisruptionBudget
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import SelectorIndex
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import scaled
from vacancy.fit.cluster import GONE, Cluster


def desired_healthy(spec: BudgetSpec, expected: int) -> int:
    if spec.max_unavailable is not None:
        return max(0, expected - scaled(spec.max_unavailable, expected, round_up=True))
    return scaled(spec.min_available or 0, expected, round_up=True)


def covering(pod: Pod, snapshot: Snapshot) -> list[PodDisruptionBudget]:
    budgets, labels = snapshot.within(PodDisruptionBudget, pod.namespace), pod.labels
    if not budgets:
        return []
    index = snapshot.remember(("budgets", pod.namespace), lambda: _indexed(budgets))
    likely = (budgets[position] for position in sorted(index.candidates(labels)))
    return [each for each in likely if each.spec.selector and each.spec.selector.matches(labels)]


def _indexed(budgets: Sequence[PodDisruptionBudget]) -> SelectorIndex[int]:
    index = SelectorIndex[int]()
    for position, budget in enumerate(budgets):
        index.add(budget.spec.selector, position)
    return index


def exhausted(budget: PodDisruptionBudget) -> bool:
    return budget.status.disruptions_allowed < 1


def refusing(
    pod: Pod, budgets: Sequence[PodDisruptionBudget], *, ready: bool | None = None
) -> list[PodDisruptionBudget]:
    """Of the budgets that cover a pod, those that refuse its eviction. Two refuse it whatever they allow.

    `ready` overrides the pod's own status, for a pod that a simulation has started.
    """
    ready = pod.ready if ready is None else ready
    if pod.terminating or (pod.status.phase == "Pending" and not ready):
        return []
    if len(budgets) > 1:
        return list(budgets)
    return [each for each in budgets if exhausted(each) and (ready or not _lets_unready_go(each))]


def _lets_unready_go(budget: PodDisruptionBudget) -> bool:
    always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    return always or budget.status.current_healthy >= budget.status.desired_healthy > 0


class Budgets:
    """The disruption controller: each budget's status, from the simulated state of its pods."""

    def __init__(
        self, fork: Cluster, ready: Callable[[int], bool], wanted: Callable[[ObjectRef], int]
    ) -> None:
        self._cluster, self._ready, self._wanted = fork, ready, wanted
        self.edited: dict[str, BudgetSpec] = {}

    def covering(self, pod: Pod) -> list[PodDisruptionBudget]:
        return covering(pod, self._cluster.snapshot)

    def forbidding(self, row: int) -> list[PodDisruptionBudget]:
        """The budgets that refuse this eviction now."""
        pod = self._cluster.pods.items[row]
        return refusing(pod, [self._current(each) for each in self.covering(pod)], ready=self._ready(row))

    def _current(self, budget: PodDisruptionBudget) -> PodDisruptionBudget:
        cluster, spec = self._cluster, self.edited.get(budget.key, budget.spec)
        matched = cluster.pods.matching(spec.selector, [budget.namespace])
        rows = matched[cluster.node_of[matched] != GONE].tolist()
        healthy = sum(map(self._ready, rows))
        owners = {cluster.pods.items[each].controller: cluster.pods.items[each] for each in rows}
        workloads = {workload_ref(pod, cluster.snapshot) for owner, pod in owners.items() if owner}
        expected = len(rows) if isinstance(spec.min_available, int) else sum(map(self._wanted, workloads))
        desired = desired_healthy(spec, expected)
        allowed = max(0, healthy - desired) if expected else 0
        status = BudgetStatus(disruptions_allowed=allowed, current_healthy=healthy, desired_healthy=desired)
        return replace(budget, spec=spec, status=status)
