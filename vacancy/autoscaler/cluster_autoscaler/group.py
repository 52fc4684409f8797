"""One of Cluster Autoscaler's node groups."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from vacancy.autoscaler.causes import LaunchFailure
from vacancy.autoscaler.clock import spoken
from vacancy.autoscaler.cloud_commands import GroupCommands, commands_for, total_commands
from vacancy.autoscaler.cluster_autoscaler.ceilings import Ceilings
from vacancy.autoscaler.cluster_autoscaler.drainability import Drainability
from vacancy.autoscaler.cluster_autoscaler.empty_group import EmptyGroup
from vacancy.autoscaler.cluster_autoscaler.settings import AutoscalerSettings
from vacancy.autoscaler.cluster_autoscaler.templates import fits_without_expendables, trial_of
from vacancy.autoscaler.fixes import LIMIT_RISK, clear_failure
from vacancy.autoscaler.interface import (
    NODES,
    GrowthBlock,
    NodeChanges,
    NodeGroup,
    Offer,
    total_capacity,
)
from vacancy.autoscaler.results import Hold
from vacancy.autoscaler.trial import TemplateTrial, zones_tried
from vacancy.cluster.durations import age, duration
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.fit.nodes import Nodes
from vacancy.fixes.fix import Fix
from vacancy.simulate.node_template import NodeTemplate
from vacancy.simulate.nodes import wants_daemon


@dataclass(eq=False, kw_only=True)
class CloudGroup(NodeGroup):
    settings: AutoscalerSettings
    ceilings: Ceilings
    drainability: Drainability
    templates: Sequence[NodeTemplate]
    empty: EmptyGroup | None  # set if it has no nodes, and no like group has any
    blocks: Sequence[GrowthBlock]
    shared_trial: Callable[[Cluster], TemplateTrial]  # of every group's templates

    limit_noun = "maximum"
    grows_by_hand = True
    replaces_nodes = False

    def __post_init__(self) -> None:
        self._names = {node.name for node in self.members}
        self._new_names = tuple(template.node.name for template in self.templates)
        self._model = self.templates[0].node if self.templates else None
        self._offers: dict[object, Offer] = {}
        self._table = Nodes([template.node for template in self.templates])

    @property
    def size(self) -> int:
        return self.summary.nodes if self.summary.target is None else self.summary.target

    def owns(self, node: Node) -> bool:
        if node.name in self._names or node.name.startswith(self._new_names):
            return True
        return node.modelled_on in self._names and node.zone in (self.summary.zones or [""])

    def template(self, instance_type: str = "", zone: str = "") -> NodeTemplate | None:
        suitable = (t for t in self.templates if instance_type in ("", t.node.instance_type))
        return next((template for template in suitable if zone in ("", template.node.zone)), None)

    def ignores(self, pod: Pod, cluster: Cluster) -> str:
        return cluster.remember(
            (self.summary.controller, "ignores", id(pod)), lambda: self._ignores(pod, cluster)
        )

    def _ignores(self, pod: Pod, cluster: Cluster) -> str:
        name, cutoff = self.summary.controller, self.settings.cutoff
        if pod.priority < cutoff:
            return f"{name} ignores it: its priority, {pod.priority}, is below the cutoff, {cutoff}."
        if fits_without_expendables(pod, cluster, self.settings):
            return (
                f"{name} does not see pods of priority below {cutoff}, and so takes this one to fit a node."
            )
        delay = max(
            self.settings.flags.duration("new-pod-scale-up-delay", timedelta()),
            duration(pod.metadata.annotations.scale_up_delay) or timedelta(),
        )
        waited = age(pod.metadata.creation_timestamp, cluster.snapshot)
        young = delay and waited is not None and waited <= delay
        return f"{name} waits until the pod is {spoken(delay)} old." if young else ""

    def offer(self, pod: Pod, cluster: Cluster) -> Offer:
        if not self.templates:
            return self._without_template(pod, cluster)
        trial = self.shared_trial(cluster)
        if not (offer := self._offers.get(takers := trial.takers(pod))):
            offer = self._offer(pod, self.templates, trial)
            if takers and offer.fits:  # a misfit states the pod's own figures
                self._offers[takers] = offer
        return offer

    def offer_within(
        self, headroom: Amounts, pod: Pod, replicas: int, cluster: Cluster, lost_zones: Collection[str] = ()
    ) -> Offer:
        if not self.templates:
            return self._without_template(pod, cluster).without_limits()
        # Selectors and taints rule most groups out, at a fraction of a trial's cost.
        suited = zip(self.templates, wants_daemon(pod.spec, self._table), strict=True)
        templates = [template for template, suits in suited if suits and template.node.zone not in lost_zones]
        if not templates:
            return Offer(False)
        return self._offer(pod, templates, trial_of(templates, cluster, self.settings)).without_limits()

    def _offer(self, pod: Pod, templates: Sequence[NodeTemplate], trial: TemplateTrial) -> Offer:
        refusals = [len(trial.refusals(pod, template)) for template in templates]
        if not (fitting := [each for each, number in zip(templates, refusals, strict=True) if not number]):
            nearest = templates[refusals.index(min(refusals))]
            reasons = trial.reasons(pod, nearest)
            return Offer(False, [nearest], self.blocks, reasons, zones_tried(templates, reasons))
        note = (
            f"Only {listed(each.described for each in fitting)} would do. {self.summary.controller} judges a "
            "group by any one of its nodes, and the cloud picks the zone and type, so it may refuse or add "
            "the wrong one."
        )
        return Offer(True, fitting, self.blocks, note=note if len(fitting) < len(self.templates) else "")

    def _without_template(self, pod: Pod, cluster: Cluster) -> Offer:
        if not self.empty:
            note = "None of the snapshot's nodes could be matched to it, so its shape is unknown."
            return Offer(blocks=self.blocks, note=note)
        if misfits := list(self.empty.misfits(pod, cluster)):
            return Offer(False, blocks=self.blocks, misfits=misfits)
        return Offer(blocks=self.blocks, note=self.empty.note(pod, cluster))

    def description_for(self, pod: Pod, cluster: Cluster) -> Fix | None:
        if not self.empty or self.blocks or any(self.empty.misfits(pod, cluster)):
            return None
        return self.empty.tagging(self.title, pod, cluster)

    def headroom(self, changes: NodeChanges, limits: Amounts) -> Amounts:
        added = total_capacity(changes)
        totals = self.ceilings.totals(self._model)
        room = {total.resource: total.most - total.used - added[total.resource] for total in totals}
        if (most := limits.get(NODES, self.summary.maximum)) is not None:
            left = most - self.size - sum(number for node, number in changes if self.owns(node))
            room[NODES] = min(left, room.get(NODES, left))
        return room

    def fixes(self, changes: NodeChanges, findings: Sequence[Finding]) -> Iterator[Fix]:
        yield from (clear_failure(self, each) for each in findings if isinstance(each.cause, LaunchFailure))
        size = self.size + sum(number for node, number in changes if self.owns(node))
        if self.summary.maximum is not None and size > self.summary.maximum:
            yield self._raise_maximum(self.summary.maximum, size)
        added = total_capacity(changes)
        for flag, resource, unit, used, most in self.ceilings.totals(self._model):
            if added[resource] and (needed := used + added[resource]) > most:
                yield self._raise_total(flag, most // unit, math.ceil(needed / unit))

    def _raise_total(self, flag: str, old: int, new: int) -> Fix:
        workload = self.settings.workload
        do, undo = (total_commands(workload, flag, most) for most in (new, old))
        doubt = "A snapshot keeps too little of the autoscaler's arguments to write the patch."
        return Fix(
            kind="raise-limit",
            aim="restore",
            rank=2,
            summary=f"Raise --{flag} of {workload} to {new:,}" + ", in its ClusterAutoscaler" * bool(do),
            commands=do,
            undo=undo,
            unsimulated=[] if do else [doubt],
            risk=LIMIT_RISK,
        )

    def _raise_maximum(self, old: int, new: int) -> Fix:
        cloud = self._commands()
        do, undo = ([f"{cloud.maximum}{most}{cloud.suffix}"] if cloud else [] for most in (new, old))
        return Fix(
            kind="raise-maximum",
            aim="restore",
            rank=2,
            summary=f"Raise the maximum of {self.title} from {old:,} to {new:,}",
            commands=do,
            undo=undo,
            risk=LIMIT_RISK,
            warning=cloud.warning if cloud else "",
        )

    def by_hand(self, nodes: int) -> list[str]:
        cloud = self._commands()
        return [f"{cloud.size}{self.size + nodes}"] if cloud and cloud.resizes_while_autoscaled else []

    def _commands(self) -> GroupCommands | None:
        models = (self.drainability.snapshot.get(Node, template.like) for template in self.templates)
        return commands_for(self.summary.id, next(models, None), self.summary.minimum or 0)

    def holds(self, cluster: Cluster, node: int) -> Iterator[Hold]:
        return self.drainability.holds(cluster, node, self.summary)

    def movers(self, cluster: Cluster, node: int) -> list[int]:
        return self.drainability.movers(cluster, node)

    def stranded(self, cluster: Cluster, node: int, movers: list[int]) -> list[int]:
        return self.drainability.stranded(cluster, node, movers)
