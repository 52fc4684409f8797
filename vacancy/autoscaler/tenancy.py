"""A node that might be removed, and its pods."""

from dataclasses import dataclass
from functools import cached_property

from vacancy.autoscaler.results import Hold
from vacancy.autoscaler.supply import Supplier
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import judge


@dataclass
class Tenancy:
    cluster: Cluster
    row: int
    supplier: Supplier | None

    @property
    def snapshot(self) -> Snapshot:
        return self.cluster.snapshot

    @property
    def node(self) -> Node:
        return self.cluster.nodes.items[self.row]

    @cached_property
    def rows(self) -> list[int]:
        return self.cluster.rows_on(self.row)

    @cached_property
    def pods(self) -> list[Pod]:
        return [pod for row in self.rows if not (pod := self.cluster.pods.items[row]).terminating]

    def budgets(self, pod: Pod) -> list[PodDisruptionBudget]:
        budgets = self.snapshot.within(PodDisruptionBudget, pod.namespace)
        return self.cluster.remember(
            ("budgets", pod.namespace, *pod.labels.items()) if budgets else "no budgets",
            lambda: [
                each for each in budgets if each.spec.selector and each.spec.selector.matches(pod.labels)
            ],
        )

    def stranded(self, movers: list[Pod]) -> Pod | None:
        """The first of these pods that no other node would take, if they left together."""
        fork = self.cluster.fork()
        fork.remove_nodes([self.row])
        for pod in movers:
            feasible = judge(pod, fork, preempt=False).feasible
            if not feasible.any():
                return pod
            fork.bind(fork.pods.row(pod), int(feasible.argmax()))
        return None


def spent(budget: PodDisruptionBudget, pod: Pod) -> Hold | None:
    if budget.status.disruptions_allowed > 0:
        return None
    return Hold("budget", f"Budget {budget.key} allows no eviction of {pod.name}.", budget.ref)
