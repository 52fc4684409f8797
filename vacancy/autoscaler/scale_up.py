"""The nodes that healthy autoscalers would add to a simulated cluster, within their limits."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from vacancy.autoscaler.causes import AtLimit
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.interface import NodeChanges, NodeGroup, Offer, as_changes, capacity_of
from vacancy.autoscaler.replicas import replicas_in, replicas_per_zone
from vacancy.autoscaler.results import Controller
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.claims import ClaimRefused
from vacancy.fit.loads import room_needed, room_on
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.members import members
from vacancy.simulate.node_template import NodeCounts, NodeTemplate
from vacancy.simulate.nodes import add_nodes, node_like
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import MOST

MOST_ROUNDS = 100  # of choosing a node and adding as many of it as are needed
_HELD = {
    "gated": "A scheduling gate holds the pod, so autoscalers ignore it.",
    "deleting": "The pod is being deleted.",
    "other-scheduler": "The pod names another scheduler, whose rules are not simulated.",
}


@dataclass
class ScaleUp:
    nodes: NodeCounts = field(default_factory=Counter)
    unplaced: list[int] = field(default_factory=list)  # pods that no node within the limits would take
    at_limit: list[str] = field(default_factory=list)  # groups that would have added one but for a limit
    unknown: str = ""  # if set, why `unplaced` pods may get a node after all
    stopped: str = ""  # if set, why an autoscaler adds nothing
    controllers: list[str] = field(default_factory=list)  # those that add the nodes

    @property
    def described(self) -> str:
        verb = "add" if len(self.controllers) > 1 else "adds"
        return f"{listed(self.controllers)} {verb} {count(self.nodes.total(), 'node')}" if self.nodes else ""


def scale_up(
    cluster: Cluster,
    rows: Sequence[int],
    limits: Mapping[str, Amounts] | None = None,
    *,
    lost_zones: Collection[str] = (),
    unlimited: bool = False,
) -> ScaleUp:
    """For these waiting pods of `cluster`, which is left as it is.

    Nodes that it has gained or lost since the snapshot count towards the limits, and those already on their
    way are part of the answer. `limits` override a group's own, by its name.
    """
    autoscalers = Autoscalers.of(cluster)
    if not (rows and autoscalers.controllers):
        return ScaleUp(unplaced=list(rows))
    return _Provisioner(cluster, autoscalers, None if unlimited else limits or {}, lost_zones).run(rows)


def group_names(cluster: Cluster) -> list[str]:
    return [group.name for group in Autoscalers.of(cluster).groups]


def group_template(
    cluster: Cluster, name: str, instance_type: str = "", zone: str = ""
) -> NodeTemplate | None:
    """A node that the named group could add. None if there is no such group or node, or it is unknown."""
    group = Autoscalers.of(cluster).group(name)
    return group.template(instance_type, zone) if group else None


def beyond_new_nodes(verdict: Verdict) -> str:
    """Why no autoscaler would add a node for this pod, whatever its groups; or ""."""
    if verdict.held:
        return _HELD[verdict.held]
    if verdict.pod.daemon:
        return "A DaemonSet's pod is tied to its node, so a new one cannot help."
    refused = [each for each in verdict.rejections if isinstance(each, ClaimRefused)]
    return f"{refused[0].label}, so a new node cannot help." if refused else ""


def allowed_count(template: NodeTemplate, headroom: Amounts, wanted: int) -> int:
    sizes = capacity_of(template.node)
    return max(0, min([wanted, *(left // sizes[name] for name, left in headroom.items() if sizes.get(name))]))


def standing_changes(cluster: Cluster, groups: Sequence[NodeGroup]) -> NodeChanges:
    """What sets a cluster's nodes apart from those that the groups count as theirs."""
    nodes, known = cluster.nodes, len(cluster.snapshot.all(Node))
    return [
        *((nodes.items[row], -1) for row in np.flatnonzero(~nodes.present[:known]).tolist()),
        *((node, 1) for node, here in zip(nodes.items[known:], nodes.present[known:], strict=True) if here),
        *((t.node, -each.count) for group in groups for each in group.upcoming for t in each.templates[:1]),
    ]


class _Provisioner:
    def __init__(
        self,
        cluster: Cluster,
        autoscalers: Autoscalers,
        limits: Mapping[str, Amounts] | None,
        lost_zones: Collection[str],
    ) -> None:
        self.fork, self.autoscalers, self.limits, self.lost_zones = (
            cluster.fork(),
            autoscalers,
            limits,
            lost_zones,
        )
        self.result, self.rounds = ScaleUp(), 0
        self.changes = standing_changes(cluster, autoscalers.groups)
        running = {name for name, each in autoscalers.controllers.items() if self._runs(each)}
        self.groups = [group for group in autoscalers.groups if group.summary.controller in running]

    def _runs(self, controller: Controller) -> bool:
        cluster, own = self.fork, members(self.fork, controller.workload) if controller.workload else []
        installation = self.autoscalers.provider(controller).presence.installation
        ran_here = controller.workload and installation and installation.pods
        if controller.down:
            self.result.stopped = f"{controller.name} is not running, so it adds no node."
        elif ran_here and not (cluster.node_of[own] >= 0).any():
            self.result.stopped = f"{controller.name} would itself be left without a node, so it adds none."
        else:
            return True
        return False

    def run(self, rows: Sequence[int]) -> ScaleUp:
        table, result = self.fork.pods, self.result
        row_of = {id(table.items[row]): row for row in rows}
        shapes = alike(table.items[row] for row in rows)
        # The largest first, so that smaller pods fill what they leave.
        for pods in sorted(shapes, key=lambda pods: sorted(table.needs(pods[0]).items()), reverse=True):
            result.unplaced += self._provide(pods[0], [row_of[id(pod)] for pod in pods])
        doubted = [each for each in self.autoscalers.controllers.values() if each.state == "unknown"]
        if doubted and (result.nodes or result.unplaced):
            return ScaleUp(unplaced=list(rows), unknown=doubted[0].summary)
        return result

    def _provide(self, pod: Pod, waiting: list[int]) -> list[int]:
        """Add nodes until these replicas are placed, or no more can be. Returns those that are not."""
        while waiting := self._place(self.fork, waiting):
            verdict = judge(pod, self.fork, preempt=False)
            if not self.groups or beyond_new_nodes(verdict):
                break
            self.rounds += 1
            if self.rounds > MOST_ROUNDS:
                self.result.unknown = (
                    "Too many different nodes are needed for the autoscaler to be simulated."
                )
                break
            if not (placed := self._grow(pod, waiting)):
                break
            waiting = [row for row in waiting if row not in placed]
        return waiting

    def _place(self, fork: Cluster, waiting: list[int]) -> list[int]:
        placed = set(place(fork, waiting, MOST))
        return [row for row in waiting if row not in placed]

    def _grow(self, pod: Pod, waiting: list[int]) -> set[int]:
        """Add nodes from the first group that will. Returns the pods that they take."""
        limited, doubts = [], []
        for group in (each for each in self.groups if not each.ignores(pod, self.fork)):
            headroom = self._headroom(group)
            offer = group.offer_within(headroom, pod, len(waiting), self.fork, self.lost_zones)
            if offer.without_limits().blocks or offer.fits is False:
                continue
            if offer.fits is None or not group.limits_known:
                doubts.append(group.name)
            elif offer.findings(AtLimit) or not allowed_count(offer.templates[0], headroom, 1):
                limited.append(group.name)
            elif placed := self._add(group, offer, headroom, waiting):
                return placed
        self.result.at_limit += [name for name in limited if name not in self.result.at_limit]
        if doubts or not self.autoscalers.lists_every_group:
            who = listed(doubts, 3, "or") or "a group that is not in it"
            self.result.unknown = f"The snapshot does not show whether {who} would add a node."
        return set()

    def _headroom(self, group: NodeGroup) -> Amounts:
        changes = [*self.changes, *as_changes(self.result.nodes)]
        return {} if self.limits is None else group.headroom(changes, self.limits.get(group.name, {}))

    def _add(self, group: NodeGroup, offer: Offer, headroom: Amounts, waiting: list[int]) -> set[int]:
        for template in offer.templates:
            fork, pod = self.fork.fork(), self.fork.pods.items[waiting[0]]
            (first,) = rows = self._launch(fork, template, 1)
            each = max(1, replicas_in(room_on(fork, first), pod, room_needed(pod, fork)))
            wanted = max(1, replicas_per_zone(pod, len(waiting), len(group.summary.zones)) // each)
            rows += self._launch(fork, template, allowed_count(template, headroom, wanted) - 1)
            if placed := set(waiting) - set(self._place(fork, waiting)):
                used = set(rows) & set(fork.node_of[list(placed)].tolist())
                if unused := set(rows) - used:
                    fork.remove_nodes(list(unused))
                self.fork = fork
                self.result.nodes[template] += len(used)
                self.result.controllers = list(
                    dict.fromkeys([*self.result.controllers, group.summary.controller])
                )
                return placed
        return set()

    def _launch(self, fork: Cluster, template: NodeTemplate, number: int) -> list[int]:
        names = (f"{template.node.name}-{len(fork.nodes) + index}" for index in range(number))
        nodes = [
            replace(node_like(template.node, name), modelled_on=template.node.modelled_on) for name in names
        ]
        return add_nodes(fork, nodes) if nodes else []
