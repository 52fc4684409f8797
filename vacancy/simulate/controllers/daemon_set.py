"""The DaemonSet controller: one pod on every node that wants it."""

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.workloads import scaled
from vacancy.fit.arrays import ints
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.nodes import daemon_template, pinned, wants_daemon

# One node at a time, the default, would make a large cluster's rollout quadratic.
_MOST_ROUNDS = 25


class DaemonSetController(WorkloadController):
    def step(self) -> None:
        nodes, template = self.population.cluster.nodes, daemon_template(self.template)
        wanted = nodes.named(wants_daemon(template.spec, nodes))
        self.replicas = len(wanted)
        if self.old and self.workload.spec.update_strategy.type != "OnDelete":
            self._update(template)
        served = set(map(self._node, self.new + self.old))
        for name in (name for name in wanted if name not in served):
            pod = self.pod(template=template)
            if not self.start(replace(pod, spec=pinned(pod.spec, name))):
                return

    def _update(self, template: PodTemplate) -> None:
        """A surge is modelled as the same number of pods replaced in place."""
        rolling, ready = self.workload.spec.update_strategy.rolling_update, self.population.ready
        allowed = max(
            1, scaled(rolling.max_unavailable or rolling.max_surge or 1, self.replicas, round_up=True)
        )
        broken = [row for row in self.old if not ready(row)]
        spare = allowed - len(broken) - sum(not ready(row) for row in self.new)
        running = [row for row in self.old if ready(row)]
        if spare == allowed and self.new and (batch := running[: self.replicas // _MOST_ROUNDS]):
            spare = max(spare, self._with_room(batch, self.pod(template=template)))
        self.stop(broken + running[: max(0, spare)])

    def _with_room(self, rows: list[int], new: Pod) -> int:
        """How many of the first pods leave room for their replacements, and so need no round of their own."""
        cluster, olds = self.population.cluster, ints(rows)
        fits = np.ones(len(rows), np.bool_)
        for resource, need in cluster.pods.needs(new).items():
            fits &= (
                cluster.free(resource)[cluster.node_of[olds]] + cluster.pods.requests(resource)[olds] >= need
            )
        return int(np.cumprod(fits).sum())

    def _node(self, row: int) -> str:
        cluster = self.population.cluster
        if (node := int(cluster.node_of[row])) >= 0:
            return cluster.nodes.names[node]
        terms = terms_of(self.pods[row].spec.affinity.node_affinity.required)
        return next((name for term in terms for field in term.match_fields for name in field.values), "")
