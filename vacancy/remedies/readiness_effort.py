"""A bound on the work of one readiness analysis. It counts steps, so the same input gets the same answers."""

from vacancy.cluster.workloads import DaemonSet, Deployment, scaled
from vacancy.simulate.controllers.base import Controller
from vacancy.simulate.controllers.deployment import fenceposts

# In verdicts on one pod. At 5,000 nodes this many take about 15 seconds.
MOST_EFFORT = 60_000


class Effort:
    def __init__(self, allowance: float) -> None:
        self.left = allowance

    def spend(self, cost: float, keeping: float = 0) -> bool:
        """Whether it could be afforded."""
        if affordable := cost <= self.left - keeping:
            self.left -= cost
        return affordable


def simulation_cost(moving: int, rounds: int, waiting: int, waiting_shapes: int) -> float:
    """Every round queues all the waiting pods again, and looks for room for each shape."""
    return 10 + moving * 0.8 + rounds * (1 + moving / 100 + waiting / 100 + waiting_shapes / 8)


def rollout_rounds(controller: Controller) -> int:
    workload, replicas = controller.workload, max(controller.replicas, len(controller.new))
    if isinstance(workload, Deployment):
        at_once = (
            replicas
            if workload.spec.strategy.type == "Recreate"
            else sum(fenceposts(workload.spec.strategy, replicas))
        )
    elif isinstance(workload, DaemonSet):
        at_once = scaled(
            workload.spec.update_strategy.rolling_update.max_unavailable or 1, replicas, round_up=True
        )
    else:
        at_once = 1
    return 2 + 2 * replicas // max(at_once, 1)
