"""A CronJob. A Job's template is fixed, so a new one reaches only later runs."""

from vacancy.cluster.pod import PodTemplate
from vacancy.simulate.controllers.base import Replacer


class CronJobController(Replacer):
    def roll_out(self, template: PodTemplate, revision: str = "") -> None:
        """Runs that have started go on, those that wait are dropped, and the next run begins."""
        super().roll_out(template, revision)
        node_of, rows = self.population.cluster.node_of, self.old
        self.new, self.old = (
            [row for row in rows if node_of[row] >= 0],
            [row for row in rows if node_of[row] < 0],
        )
        self.replicas = len(self.new) + (self.workload.spec.parallelism or 1)
