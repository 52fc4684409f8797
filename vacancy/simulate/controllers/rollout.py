"""Argo Rollouts' controller, with every pause and analysis taken to pass."""

from vacancy.cluster.pod import PodTemplate
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import ROLLOUT_HASH, UpdateStrategy, Workload
from vacancy.simulate.controllers.deployment import DeploymentController
from vacancy.simulate.population import Population


def template_in_use(workload: Workload, snapshot: Snapshot) -> PodTemplate:
    """A Rollout may borrow a Deployment's template."""
    source = workload.spec.workload_ref if isinstance(workload, Rollout) else None
    lender = snapshot.find(source.ref(workload.namespace)) if source else None
    return (lender if isinstance(lender, Workload) else workload).spec.template


def rolling_strategy(workload: Workload) -> UpdateStrategy | None:
    """None for a Rollout that keeps every old pod until every new one is ready."""
    if not isinstance(workload, Rollout):
        return workload.spec.strategy
    strategy, canary = workload.spec.strategy, workload.spec.strategy.canary
    if strategy.blue_green or (canary and canary.traffic_routing and not canary.dynamic_stable_scale):
        return None
    return UpdateStrategy(rolling_update=canary) if canary else strategy


class RolloutController(DeploymentController):
    revision_label = ROLLOUT_HASH

    def __init__(self, ref: ObjectRef, workload: Workload, rows: list[int], population: Population) -> None:
        super().__init__(ref, workload, rows, population)
        self.template = template_in_use(workload, population.cluster.snapshot)

    def advance(self) -> None:
        if strategy := rolling_strategy(self.workload):
            self.roll(strategy)
            return
        self.scale_new(self.replicas)
        if sum(map(self.population.ready, self.new)) >= self.replicas:
            self.stop(self.old)
