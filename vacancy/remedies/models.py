"""The kinds of node that could be added, and which of them would take a pod."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vacancy.cluster.meta import Labels
from vacancy.cluster.node import HOSTNAME, INSTANCE_TYPE, POOL_LABELS, ZONE, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS, Amounts
from vacancy.cluster.selectors import Requirement
from vacancy.fit.arrays import combined
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.volume_binding import VolumeElsewhere
from vacancy.fit.rejection import Rejection
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.nodes import add_nodes, in_zone, node_like, transient

MOST_KINDS = 120


@dataclass(frozen=True)
class Model:
    like: str
    labels: tuple[tuple[str, str], ...] = ()

    @property
    def relabelled(self) -> bool:
        """Whether it differs from its node in more than the zone."""
        zone = dict(self.labels).get(ZONE)
        return any(value != zone for _, value in self.labels)


def plain_models(cluster: Cluster) -> list[Model]:
    """One node of each kind that a waiting pod could tell apart, the commonest first."""

    def find() -> list[Model]:
        nodes = cluster.nodes
        keys = {ZONE, INSTANCE_TYPE, *POOL_LABELS, *(key for pod in cluster.waiting() for key in _keys(pod))}
        lasting = nodes.coded("lasting taints", lambda n: tuple(t for t in n.spec.taints if not transient(t)))
        offers = nodes.coded("offers", lambda node: tuple(sorted(node.status.allocatable)))
        kinds = combined(
            lasting.codes,
            offers.codes,
            *(nodes.column(key).codes for key in sorted(keys - {HOSTNAME})),
            *(nodes.allocatable(name) // grain for name, grain in ((CPU, 100), (MEMORY, 2**28), (PODS, 1))),
        )
        order = np.argsort([_unwell(node) for node in nodes.items], kind="stable")
        _, firsts, counts = np.unique(kinds[order], return_index=True, return_counts=True)
        rows = order[firsts[np.lexsort((firsts, -counts))][:MOST_KINDS]].tolist()
        return [Model(nodes.names[row]) for row in rows if not _control_plane(nodes.items[row])] or [
            Model(nodes.names[row]) for row in rows
        ]

    return cluster.remember("models", find) if len(cluster.nodes) else []


def _keys(pod: Pod) -> Iterator[str]:
    spec = pod.spec
    yield from spec.node_selector or ()
    required = spec.affinity.node_affinity.required
    for term in required.node_selector_terms if required else ():
        yield from (requirement.key for requirement in term.match_expressions)
    yield from (constraint.topology_key for constraint in spec.topology_spread_constraints)
    yield from (term.topology_key for term in spec.affinity.pod_affinity.required)


def _unwell(node: Node) -> bool:
    return node.spec.unschedulable or any(map(transient, node.spec.taints))


def _control_plane(node: Node) -> bool:
    return any(taint.key.startswith("node-role.kubernetes.io/") for taint in node.spec.taints)


def altered_models(cluster: Cluster, verdicts: Iterable[Verdict]) -> list[Model]:
    """Plain models moved to another zone, or given the labels that these pods and their volumes ask for."""
    wishes = (
        tuple(r for r in _requirements(each) if r.operator == "In" and r.key != HOSTNAME) for each in verdicts
    )
    found = (model for needs in list(dict.fromkeys(wishes))[:3] for model in _altered(cluster, needs))
    return list(dict.fromkeys(found))


def _altered(cluster: Cluster, needs: Sequence[Requirement]) -> Iterator[Model]:
    for model in plain_models(cluster)[:20]:
        node = cluster.nodes.items[cluster.nodes.row[model.like]]
        unmet = {
            each.key: each.values[0]
            for each in needs
            if each.values and not each.accepts(node.labels.get(each.key))
        }
        wanted = [value for key, value in unmet.items() if "zone" in key.rpartition("/")[2]]
        for zone in wanted[:1] or [node.zone, *cluster.nodes.column(ZONE).values[:6]]:
            moved: Labels = in_zone(node, zone) if zone != node.zone else {}
            if labels := moved | unmet:
                yield Model(model.like, tuple(sorted(labels.items())))


def _requirements(verdict: Verdict) -> Iterator[Requirement]:
    for rejection in verdict.rejections:
        if isinstance(rejection, SelectorMismatch):
            yield from (clause.requirement for clauses in rejection.alternatives[:1] for clause in clauses)
        elif isinstance(rejection, VolumeElsewhere):
            yield from rejection.requirements


class Bench:
    """A cluster with one new node of each model, to try pods on."""

    def __init__(self, cluster: Cluster, models: Sequence[Model]) -> None:
        self.cluster, self.models = cluster.fork(), list(models)
        nodes = [
            node_like(
                cluster.nodes.items[cluster.nodes.row[model.like]], f"bench-{index}", dict(model.labels)
            )
            for index, model in enumerate(models)
        ]
        self._verdicts: dict[int, Verdict] = {}
        self._rows = dict(zip(models, add_nodes(self.cluster, nodes), strict=True))

    def suiting(self, pod: Pod, *ignored: type[Rejection]) -> list[Model]:
        if id(pod) not in self._verdicts:
            self._verdicts[id(pod)] = judge(pod, self.cluster, preempt=False)
        feasible = self._verdicts[id(pod)].passing(*ignored)
        return [model for model, row in self._rows.items() if feasible[row]]

    def room(self, model: Model, resources: Iterable[str]) -> Amounts:
        return {name: int(self.cluster.free(name)[self._rows[model]]) for name in resources}
