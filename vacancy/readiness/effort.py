"""A bound on the work of one readiness analysis. It counts steps, so the same input gets the same answers."""

from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import DaemonSet, Deployment, scaled
from vacancy.simulate.controllers.base import MOST_CREATED, MOST_REPLICAS, WorkloadController
from vacancy.simulate.controllers.deployment import fenceposts
from vacancy.simulate.controllers.rollout import rolling_strategy

SCALE_UP_EFFORT = 60  # of asking the autoscaler once, apart from placing the pods


def allowance(nodes: int) -> float:
    """In verdicts on one pod, which cost more on more nodes: up to about 20 seconds."""
    return 600_000_000 / (5_000 + nodes)


def preemption_extra(nodes: int) -> float:
    """What one pod's search for victims costs, beyond what the scheduler counts for it."""
    return nodes / 100


class WorkLimit:
    def __init__(self, allowance: float) -> None:
        self.left = allowance
        self._reserved = 0.0

    def share(self, fraction: float) -> None:
        """Let what follows use only this much of what is left."""
        self._reserved = self.left * (1 - fraction)

    def affords(self, cost: float) -> bool:
        return cost <= self.left - self._reserved

    def spend(self, cost: float) -> bool:
        """Whether it could be afforded."""
        if affordable := self.affords(cost):
            self.left -= cost
        return affordable


def overhead(moving: int, rounds: int, waiting: int, waiting_shapes: int) -> float:
    """A simulation's work apart from placing pods: every round looks over all that wait."""
    return 5 + moving / 3 + rounds * (1 + moving / 100 + waiting / 500 + waiting_shapes / 150)


def rollout_size(controller: WorkloadController) -> tuple[int, int]:
    """About how many pods move, and in how many rounds."""
    workload, wanted = controller.workload, controller.replicas
    replicas = max(wanted if wanted <= MOST_REPLICAS else MOST_CREATED, len(controller.new))
    if isinstance(workload, Deployment | Rollout):
        strategy = rolling_strategy(workload)
        at_once = (
            sum(fenceposts(strategy, replicas)) if strategy and strategy.type != "Recreate" else replicas
        )
    elif isinstance(workload, DaemonSet):
        at_once = scaled(
            workload.spec.update_strategy.rolling_update.max_unavailable or 1, replicas, round_up=True
        )
    else:
        at_once = 1
    return replicas, 2 + 2 * replicas // max(at_once, 1)
