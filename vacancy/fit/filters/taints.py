"""NodeUnschedulable and TaintToleration."""

from dataclasses import dataclass

import numpy as np

from vacancy.cluster.pod import PodSpec
from vacancy.cluster.selectors import CORDON, Taint
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.cluster import Cluster
from vacancy.fit.plugin import Plugin, independent
from vacancy.fit.rejection import Rejection


class Cordoned(Rejection):
    code = "node-cordoned"
    reason = "node(s) were unschedulable"
    label = "Cordoned"
    depends_on_pods = False

    def explain(self, node: int) -> str:
        return "is cordoned"


@dataclass(eq=False)
class UntoleratedTaint(Rejection):
    taint: Taint
    named: bool

    depends_on_pods = False

    @property
    def code(self) -> str:
        if self.taint.key == CORDON.key:
            return "node-cordoned"
        return "node-unhealthy" if self.taint.marks_failure else "untolerated-taint"

    @property
    def reason(self) -> str:
        which = f" {{{self.taint.key}: {self.taint.value}}}" if self.named else "(s)"
        return f"node(s) had untolerated taint{which}"

    @property
    def label(self) -> str:
        return f"Taint {self.taint}"

    def explain(self, node: int) -> str:
        return f"has the taint {self.taint}, which the pod does not tolerate"


def node_unschedulable(attempt: Attempt) -> Filter | None:
    nodes = attempt.cluster.nodes
    cordons = nodes.remember("cordons", lambda: [Cordoned(nodes.cordoned)] if nodes.cordoned.any() else [])
    return fixed(cordons) if cordons and not attempt.pod.spec.tolerates(CORDON) else None


def taint_toleration(attempt: Attempt) -> Filter | None:
    return fixed(untolerated(attempt.pod.spec, attempt.cluster))


def untolerated(spec: PodSpec, cluster: Cluster) -> list[UntoleratedTaint]:
    return cluster.nodes.remember(("untolerated", spec.tolerations), lambda: _untolerated(spec, cluster))


def _untolerated(spec: PodSpec, cluster: Cluster) -> list[UntoleratedTaint]:
    nodes = cluster.nodes
    blocking = [taint for taint in nodes.tainted if taint.blocks and not spec.tolerates(taint)]
    position = {taint: index for index, taint in enumerate(blocking)}
    # The scheduler names only a node's first untolerated taint.
    firsts = [next((position[t] for t in taints if t in position), -1) for taints in nodes.taint_lists.values]
    first = np.array(firsts, np.int64)[nodes.taint_lists.codes]
    return [
        UntoleratedTaint(nodes.tainted[taint], taint, cluster.release.names_taints, reported=first == index)
        for taint, index in position.items()
    ]


NODE_UNSCHEDULABLE = Plugin(node_unschedulable, independent)
TAINT_TOLERATION = Plugin(taint_toleration, independent)
