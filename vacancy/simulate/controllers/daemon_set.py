"""The DaemonSet controller: one pod on every node that wants it."""

from msgspec.structs import replace

from vacancy.cluster.workloads import scaled
from vacancy.simulate.controllers.base import Controller
from vacancy.simulate.nodes import daemon_template, pinned, wants_daemon


class DaemonSetController(Controller):
    def step(self) -> None:
        nodes, template = self.population.cluster.nodes, daemon_template(self.template)
        wanted = nodes.named(wants_daemon(template.spec, nodes))
        self.replicas = len(wanted)
        if self.old and self.workload.spec.update_strategy.type != "OnDelete":
            self._update()
        served = set(map(self._node, self.new + self.old))
        for name in (name for name in wanted if name not in served):
            pod = self.pod(template=template)
            if not self.start(replace(pod, spec=pinned(pod.spec, name))):
                return

    def _update(self) -> None:
        """A surge is modelled as the same number of pods replaced in place."""
        rolling, ready = self.workload.spec.update_strategy.rolling_update, self.population.ready
        allowed = max(
            1, scaled(rolling.max_unavailable or rolling.max_surge or 1, self.replicas, round_up=True)
        )
        broken = [row for row in self.old if not ready(row)]
        spare = allowed - len(broken) - sum(not ready(row) for row in self.new)
        self.stop(broken + [row for row in self.old if ready(row)][: max(0, spare)])

    def _node(self, row: int) -> str:
        cluster = self.population.cluster
        if (node := int(cluster.node_of[row])) >= 0:
            return cluster.nodes.names[node]
        required = self.pods[row].spec.affinity.node_affinity.required
        terms = required.node_selector_terms if required else ()
        return next((name for term in terms for field in term.match_fields for name in field.values), "")
