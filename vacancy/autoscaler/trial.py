"""The scheduler's verdict on a node that a group would add, as reasons."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from vacancy.autoscaler.causes import GroupReason, sentence
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, describe, figure, resource_name
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints, ints
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.rejection import Rejection
from vacancy.fit.screen import Screen
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.node_template import NodeTemplate, TemplateNodes

SHORTAGES = frozenset({"pod-limit", "resource-not-offered", "pod-too-large", "daemonset-overhead"})
_ZONAL = frozenset({"volume-zone", "claim-unbound", "topology-spread", "pod-affinity", "pod-anti-affinity"})


class TemplateTrial(TemplateNodes):
    def add(self, pods_on: Mapping[NodeTemplate, Sequence[Pod]]) -> None:
        """Add templates that run copies of just these pods, and not whichever DaemonSets suit them."""
        self.cluster.put_nodes([template.node for template in pods_on])
        for template, pods in pods_on.items():
            self.row[template] = self.cluster.nodes.row[template.node.name]
            for pod in pods:
                self.cluster.add(replace(pod), self.row[template])

    def reasons(self, pod: Pod, template: NodeTemplate) -> list[GroupReason]:
        """None if the pod fits."""
        verdict, row = self._alone(pod, template), self.row[template]
        return [] if verdict.feasible[row] else [_reason(rejection, row) for rejection in verdict.on(row)]

    def welcomes(self, pod: Pod, templates: Sequence[NodeTemplate]) -> bool:
        """Whether it is sure, with no verdict, that each of them takes the pod. Pass the same list again."""
        screen, keys = Screen.of(pod, self.cluster), _spread_keys(pod)
        if not screen.decides(self.cluster):
            return False
        if (key := (id(templates), keys)) not in self._rows_by_fork:
            forks: dict[Cluster, list[int]] = {}
            for template in templates:
                forks.setdefault(self._apart(keys, template), []).append(self.row[template])
            self._rows_by_fork[key] = [(fork, ints(rows)) for fork, rows in forks.items()]
        return all(screen.feasible(fork)[rows].all() for fork, rows in self._rows_by_fork[key])

    def _alone(self, pod: Pod, template: NodeTemplate) -> Verdict:
        if not (keys := _spread_keys(pod)):
            return self.verdict(pod)
        fork = self._apart(keys, template)
        return fork.remember(id(pod), lambda: judge(pod, fork, preempt=False))

    def _apart(self, keys: tuple[str, ...], template: NodeTemplate) -> Cluster:
        """Templates in other domains are taken away, since a spread would count them as empty ones."""
        if not keys:
            return self.cluster
        domain = tuple((key, template.node.labels.get(key)) for key in keys)
        if domain not in self._forks:
            fork = self._forks[domain] = self.cluster.fork()
            fork.remove_nodes(
                [row for t, row in self.row.items() if any(t.node.labels.get(k) != v for k, v in domain)]
            )
        return self._forks[domain]

    @cached_property
    def _rows_by_fork(self) -> dict[object, list[tuple[Cluster, Ints]]]:
        return {}

    @cached_property
    def _forks(self) -> dict[object, Cluster]:
        return {}


def _spread_keys(pod: Pod) -> tuple[str, ...]:
    constraints = pod.spec.topology_spread_constraints
    return constraints and tuple(
        sorted({each.topology_key for each in constraints if each.hard} - {HOSTNAME})
    )


def zones_tried(templates: Sequence[NodeTemplate], reasons: Sequence[GroupReason]) -> str:
    zones = sorted({template.node.zone for template in templates} - {""})
    return f"Tried in {listed(zones)}." if len(zones) > 1 and any(r.code in _ZONAL for r in reasons) else ""


def _reason(rejection: Rejection, row: int) -> GroupReason:
    if isinstance(rejection, Insufficient):
        whole, free = int(rejection.allocatable[row]), int(rejection.free[row])
        return shortage(rejection.resource, rejection.needs, whole, free, rejection.reason)
    facts = rejection.explain(row)
    if facts.startswith(("has ", "does not ", "lacks ", "is ", "runs ", "holds ")):
        facts = f"the node {facts}"
    return GroupReason(rejection.code, sentence(facts), rejection.reason)


def shortage(resource: str, needs: int, whole: int, free: int, wording: str) -> GroupReason:
    """`free` is what a new node's DaemonSets leave of its `whole` allocatable."""
    wants, size = f"The pod needs {describe(resource, needs)}", figure(resource, max(0, whole))
    if resource == PODS:
        return GroupReason("pod-limit", f"DaemonSets would take all {whole} of its pod slots.", wording)
    if not whole:
        return GroupReason("resource-not-offered", f"The node offers no {resource_name(resource)}.", wording)
    if needs > whole:
        return GroupReason("pod-too-large", f"{wants}; the node has {size}.", wording)
    summary = f"{wants}; DaemonSets leave {figure(resource, max(0, free))} of the node's {size}."
    return GroupReason("daemonset-overhead", summary, wording)
