"""The scheduler's verdict on a node that a group would add, as reasons."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, compress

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
        return [_reason(rejection, self.row[template]) for rejection in self.refusals(pod, template)]

    def refusals(self, pod: Pod, template: NodeTemplate) -> list[Rejection]:
        verdict, row = self._alone(pod, template), self.row[template]
        return [] if verdict.feasible[row] else verdict.on(row)

    def takers(self, pod: Pod) -> frozenset[NodeTemplate] | None:
        """The templates for which `reasons` would give none, if that is sure without a verdict.

        Pods that the same templates take get the same set.
        """
        return self.cluster.remember(("takers", id(pod)), lambda: self._takers(pod))

    def _takers(self, pod: Pod) -> frozenset[NodeTemplate] | None:
        screen, keys = Screen.of(pod, self.cluster), _spread_keys(pod)
        if not screen.decides(self.cluster):
            return None
        forks = self.cluster.remember(("forks", keys), lambda: self._by_fork(keys))
        takes = [screen.feasible(fork)[rows] for fork, (_, rows) in forks.items()]
        templates = chain.from_iterable(each for each, _ in forks.values())
        return self.cluster.remember(
            (keys, *(each.tobytes() for each in takes)), lambda: frozenset(compress(templates, chain(*takes)))
        )

    def _by_fork(self, keys: tuple[str, ...]) -> dict[Cluster, tuple[list[NodeTemplate], Ints]]:
        forks: dict[Cluster, list[NodeTemplate]] = {}
        for template in self.row:
            forks.setdefault(self._apart(keys, template), []).append(template)
        return {fork: (each, ints([self.row[one] for one in each])) for fork, each in forks.items()}

    def _alone(self, pod: Pod, template: NodeTemplate) -> Verdict:
        if not (keys := self.cluster.pods.about(pod, "spread keys", lambda: _spread_keys(pod))):
            return self.verdict(pod)
        fork = self._apart(keys, template)
        return fork.remember(id(pod), lambda: judge(pod, fork, preempt=False))

    def _apart(self, keys: tuple[str, ...], template: NodeTemplate) -> Cluster:
        """Templates in other domains are taken away, since a spread would count them as empty ones."""
        if not keys:
            return self.cluster
        domain = tuple([(key, template.node.labels.get(key)) for key in keys])
        if domain not in self._forks:
            fork = self._forks[domain] = self.cluster.fork()
            fork.remove_nodes(
                [row for t, row in self.row.items() if any(t.node.labels.get(k) != v for k, v in domain)]
            )
        return self._forks[domain]

    @cached_property
    def _forks(self) -> dict[object, Cluster]:
        return {}


def _spread_keys(pod: Pod) -> tuple[str, ...]:
    keys = {each.topology_key for each in pod.spec.topology_spread_constraints if each.hard}
    return tuple(sorted(keys - {HOSTNAME}))


def zones_tried(templates: Sequence[NodeTemplate], reasons: Sequence[GroupReason]) -> str:
    zonal = templates if any(each.code in _ZONAL for each in reasons) else ()
    zones = sorted({template.node.zone for template in zonal} - {""})
    return f"Tried in {listed(zones)}." if len(zones) > 1 else ""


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
