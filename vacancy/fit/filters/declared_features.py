"""NodeDeclaredFeatures: a pod that uses a new kubelet feature needs a node that declares it."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.cluster.pod import PodSpec
from vacancy.fit.arrays import Mask
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.nodes import Nodes
from vacancy.fit.plugin import Plugin, independent
from vacancy.fit.rejection import Rejection


@dataclass(eq=False)
class FeatureMissing(Rejection):
    feature: str

    code = "node-feature"
    reason = "node(s) didn't match Pod's required features"
    depends_on_pods = False

    @property
    def label(self) -> str:
        return f"No {self.feature} feature"

    def explain(self, node: int) -> str:
        return f"its kubelet does not declare {self.feature}, which the pod needs"


def node_declared_features(attempt: Attempt) -> Filter | None:
    if not attempt.cluster.release.checks_declared_features:
        return None
    nodes = attempt.cluster.nodes
    return fixed([FeatureMissing(~_declaring(nodes, each), each) for each in _required(attempt.pod.spec)])


def _declaring(nodes: Nodes, feature: str) -> Mask:
    return nodes.coded(
        ("declares", feature), lambda node: feature in node.status.declared_features or None
    ).present


def _required(spec: PodSpec) -> Iterator[str]:
    rules = (rule for each in spec.all_containers for rule in each.restart_policy_rules)
    if any(rule.action == "RestartAllContainers" for rule in rules):
        yield "RestartAllContainersOnContainerExits"
    if spec.host_network and spec.host_users is False:
        yield "UserNamespacesHostNetworkSupport"


NODE_DECLARED_FEATURES = Plugin(node_declared_features, independent)
