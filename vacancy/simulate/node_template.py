"""Nodes that do not exist yet, and trying pods on them."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from vacancy.cluster.meta import Labels
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.loads import room_needed, room_on
from vacancy.fit.rejection import Rejection
from vacancy.fit.screen import Screen
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.changes import AddNodes
from vacancy.simulate.nodes import add_nodes, in_zone, node_like


class NodeTemplate(Struct, kw_only=True, frozen=True):
    """A node that could be added. Templates that are tried together need nodes of different names."""

    node: Node
    group: str = ""  # the node group or pool that would supply it
    like: str = ""  # the real node that gave it its size, if any
    estimated: bool = False  # sized from the instance table, not from a node
    daemons: Amounts = {}  # what its DaemonSet pods request, once that has been worked out
    overrides: Labels | None = None  # set if it is a plain copy of `like`: the labels that differ

    @classmethod
    def copy_of(cls, model: Node, labels: Labels | None = None, *, zone: str = "", group: str = "") -> Self:
        moved = in_zone(model, zone) if zone not in ("", model.zone) else {}
        overrides = dict(sorted((moved | (labels or {})).items()))
        name = "-".join(("new", model.name, *(f"{key}={value}" for key, value in overrides.items())))
        return cls(node=node_like(model, name, overrides), group=group, like=model.name, overrides=overrides)

    def __hash__(self) -> int:
        return hash(self.node.metadata.name)

    @property
    def extra_labels(self) -> Labels:
        """How a copy differs from its model, apart from its zone."""
        overrides = self.overrides or {}
        return {key: value for key, value in overrides.items() if value != overrides.get(ZONE)}

    @property
    def described(self) -> str:
        kind = self.node.instance_type or (f"a node like {self.like}" if self.like else "a new node")
        return f"{kind} in {self.node.zone}" if self.node.zone else kind

    def add(self, count: int) -> AddNodes:
        if self.overrides is None:
            return AddNodes(self.like or self.node.instance_type, count, template=self.node)
        return AddNodes(self.like, count, self.overrides)


NodeCounts = Counter[NodeTemplate]  # how many of each to add


class TemplateNodes:
    """A copy of the cluster with one new node of each template, so that each pod is judged only once."""

    def __init__(self, cluster: Cluster, templates: Iterable[NodeTemplate]) -> None:
        unique = list(dict.fromkeys(templates))
        self.cluster = cluster.fork()
        self.row = dict(zip(unique, add_nodes(self.cluster, [each.node for each in unique]), strict=True))
        self._first_new = min(self.row.values(), default=0)
        self._verdicts: dict[int, Verdict] = {}
        self._fitting: dict[bytes, list[NodeTemplate]] = {}

    def verdict(self, pod: Pod) -> Verdict:
        if id(pod) not in self._verdicts:
            self._verdicts[id(pod)] = judge(pod, self.cluster, preempt=False)
        return self._verdicts[id(pod)]

    def fitting(self, pod: Pod, *ignored: type[Rejection]) -> list[NodeTemplate]:
        """Pods that fit the same templates get the same list."""
        screen = Screen.of(pod, self.cluster)
        if id(pod) not in self._verdicts and set(ignored) <= {SpreadSkew} and screen.decides(self.cluster):
            feasible = screen.feasible(self.cluster, skew=not ignored)
        else:
            feasible = self.verdict(pod).passing(*ignored)
        suited = feasible[self._first_new :].tobytes()
        if suited not in self._fitting:
            self._fitting[suited] = [template for template, row in self.row.items() if feasible[row]]
        return self._fitting[suited]

    def room(self, template: NodeTemplate) -> Amounts:
        """What a new node has left once its DaemonSets run."""
        return room_on(self.cluster, self.row[template])

    def needs(self, pod: Pod) -> Amounts:
        """What a pod takes of that room."""
        return self.cluster.remember(("needs", id(pod)), lambda: room_needed(pod, self.cluster))
