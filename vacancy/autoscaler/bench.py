"""A copy of the cluster with every candidate node added, so that each pod is judged only once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from vacancy.autoscaler.results import Reason, Template
from vacancy.autoscaler.supply import Blueprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts, amounts, describe, figure, resource_name
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.rejection import Rejection
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.nodes import add_nodes


class Bench:
    def __init__(self, cluster: Cluster, blueprints: Iterable[Blueprint]) -> None:
        unique = list(dict.fromkeys(blueprints))
        self.cluster = cluster.fork()
        self.row = dict(zip(unique, add_nodes(self.cluster, [each.node for each in unique]), strict=True))

    def trial(self, pod: Pod) -> "Trial":
        return Trial(self, judge(pod, self.cluster, preempt=False))

    def room(self, blueprint: Blueprint) -> Amounts:
        """What a new node has left once its DaemonSets run."""
        row = self.row[blueprint]
        return {name: int(self.cluster.free(name)[row]) for name in blueprint.node.status.allocatable}

    def template(self, blueprint: Blueprint) -> Template:
        daemons = Counter(amounts(blueprint.node.status.allocatable)) - Counter(self.room(blueprint))
        return Template(
            group=blueprint.group,
            node=blueprint.node,
            like=blueprint.like,
            daemons=dict(daemons),
            estimated=blueprint.estimated,
        )


@dataclass
class Trial:
    bench: Bench
    verdict: Verdict

    def fits(self, blueprint: Blueprint) -> bool:
        return bool(self.verdict.feasible[self.bench.row[blueprint]])

    def reasons(self, blueprint: Blueprint) -> list[Reason]:
        row = self.bench.row[blueprint]
        return [_reason(rejection, row) for rejection in self.verdict.on(row)]


def _reason(rejection: Rejection, row: int) -> Reason:
    if isinstance(rejection, Insufficient):
        return _shortage(rejection, row)
    facts = rejection.explain(row)
    if facts.startswith(("has ", "does not ", "lacks ", "is ", "runs ", "holds ")):
        facts = f"the node {facts}"
    return Reason(rejection.code, f"{facts[:1].upper()}{facts[1:]}.", rejection.reason)


def _shortage(shortage: Insufficient, row: int) -> Reason:
    resource, whole, free = shortage.resource, int(shortage.allocatable[row]), max(0, int(shortage.free[row]))
    needs = f"The pod needs {describe(resource, shortage.needs)}"
    if resource == PODS:
        return Reason("pod-limit", f"DaemonSets would take all {whole} of its pod slots.", shortage.reason)
    if not whole:
        return Reason(
            "resource-not-offered", f"The node offers no {resource_name(resource)}.", shortage.reason
        )
    if shortage.needs > whole:
        return Reason("pod-too-large", f"{needs}; the node has {figure(resource, whole)}.", shortage.reason)
    summary = f"{needs}; DaemonSets leave {figure(resource, free)} of the node's {figure(resource, whole)}."
    return Reason("daemonset-overhead", summary, shortage.reason)
