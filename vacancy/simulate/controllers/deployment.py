"""The Deployment controller: Recreate, and rolling updates within surge and unavailability."""

from vacancy.cluster.owners import revisions
from vacancy.cluster.workloads import TEMPLATE_HASH, UpdateStrategy, scaled
from vacancy.simulate.controllers.base import WorkloadController


def fenceposts(strategy: UpdateStrategy, replicas: int) -> tuple[int, int]:
    """How many extra pods a rollout may create, and how many it may do without."""
    rolling = strategy.rolling_update
    surge = scaled("25%" if rolling.max_surge is None else rolling.max_surge, replicas, round_up=True)
    spare = scaled(
        "25%" if rolling.max_unavailable is None else rolling.max_unavailable, replicas, round_up=False
    )
    return surge, min(replicas, spare if surge or spare else 1)


class DeploymentController(WorkloadController):
    revision_label = TEMPLATE_HASH

    def current_revision(self, rows: list[int]) -> str:
        snapshot = self.population.cluster.snapshot
        known = revisions(self.workload, snapshot)
        if known and self.revision_label in (labels := known[-1].spec.template.metadata.labels):
            return labels[self.revision_label]
        return super().current_revision(rows)

    def renews(self, row: int) -> bool:
        """An old ReplicaSet makes its own replacements."""
        return row not in self.old

    def step(self) -> None:
        if not (self.workload.spec.paused and self.old):
            self.advance()

    def advance(self) -> None:
        self.roll(self.workload.spec.strategy)

    def roll(self, strategy: UpdateStrategy) -> None:
        if strategy.type == "Recreate":
            self.stop(self.old)
        surge, spare = fenceposts(strategy, self.replicas)
        wanted = min(self.replicas, max(len(self.new), self.replicas + surge - len(self.old)))
        self.scale_new(wanted)
        # A pod that a quota refuses still counts as wanted and unavailable, hence `ready` and not `len`.
        ready = sum(map(self.population.ready, self.new))
        if self.old and (surplus := len(self.old) + ready - (self.replicas - spare)) > 0:
            self.stop(self.population.least_valued(self.old, self.new + self.old)[:surplus])
