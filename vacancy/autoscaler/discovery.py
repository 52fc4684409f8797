"""Which autoscalers a cluster has, with their controllers and groups."""

from functools import cached_property

from vacancy.autoscaler.cluster_autoscaler.provider import ClusterAutoscaler
from vacancy.autoscaler.controller.installation import Installation, find_installation
from vacancy.autoscaler.interface import Autoscaler, NodeGroup
from vacancy.autoscaler.karpenter.provider import Karpenter
from vacancy.autoscaler.results import Controller
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster

PROVIDERS: tuple[type[Autoscaler], ...] = (Karpenter, ClusterAutoscaler)


def installations(snapshot: Snapshot) -> list[Installation]:
    return [found for each in PROVIDERS if (found := find_installation(snapshot, each.signature))]


class Autoscalers:
    def __init__(self, cluster: Cluster) -> None:
        self.snapshot = cluster.snapshot
        self.searched = [provider(cluster) for provider in PROVIDERS]
        found = {c.name: (c, each) for each in self.searched for c in each.controllers()}
        self.controllers = {name: controller for name, (controller, _) in found.items()}
        self._provider = {name: provider for name, (_, provider) in found.items()}
        self.retired = self._retire()
        self.active = list(dict.fromkeys(self._provider[name] for name in self.controllers))

    @staticmethod
    def of(cluster: Cluster) -> "Autoscalers":
        """They describe the snapshot, so every fork of a cluster shares them."""
        return cluster.pods.remember("autoscalers", lambda: Autoscalers(cluster))

    @cached_property
    def groups(self) -> list[NodeGroup]:
        return [group for each in self.active for group in each.groups(self.controllers)]

    @cached_property
    def lists_every_group(self) -> bool:
        return all(each.lists_every_group() for each in self.active)

    @cached_property
    def creator(self) -> str:
        return next(filter(None, (each.creator() for each in self.active)), "")

    def group(self, name: str) -> NodeGroup | None:
        return next((each for each in self.groups if each.name == name), None)

    def controller(self, group: NodeGroup) -> Controller:
        return self.controllers[group.summary.controller]

    def provider(self, controller: Controller) -> Autoscaler:
        return self._provider[controller.name]

    def _retire(self) -> list[Controller]:
        """A move from one autoscaler to another ends with the old one switched off, which is no fault."""
        controllers = list(self.controllers.values())
        unused = [each for each in controllers if each.down and not self.provider(each).in_use(each)]
        successors = [each for each in controllers if each not in unused]
        retired = [each for each in unused if each.state in ("scaled-to-zero", "missing") and successors]
        for old in retired:
            old.summary += f" {successors[0].name} appears to have replaced it."
            old.findings, old.repairs = [], []
            del self.controllers[old.name]
        return retired
