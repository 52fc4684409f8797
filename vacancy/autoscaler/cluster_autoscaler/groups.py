"""Cluster Autoscaler's node groups, read from its status, flags and events."""

from collections import Counter
from collections.abc import Iterator, Sequence

from vacancy.autoscaler.causes import NodesComing
from vacancy.autoscaler.clock import ago
from vacancy.autoscaler.cluster_autoscaler import membership
from vacancy.autoscaler.cluster_autoscaler.activity import Activity
from vacancy.autoscaler.cluster_autoscaler.causes import GroupAtMaximum, GroupFailing, Trouble
from vacancy.autoscaler.cluster_autoscaler.ceilings import Ceilings
from vacancy.autoscaler.cluster_autoscaler.drainability import Drainability
from vacancy.autoscaler.cluster_autoscaler.empty_group import EmptyGroup
from vacancy.autoscaler.cluster_autoscaler.group import CloudGroup
from vacancy.autoscaler.cluster_autoscaler.settings import AutoscalerSettings
from vacancy.autoscaler.cluster_autoscaler.status import GroupStatus, Status
from vacancy.autoscaler.cluster_autoscaler.templates import templates_of, trial_of
from vacancy.autoscaler.controller.presence import Presence
from vacancy.autoscaler.events import CURRENT
from vacancy.autoscaler.interface import GrowthBlock, UpcomingNodes, distinct
from vacancy.autoscaler.results import Controller, Group
from vacancy.autoscaler.trial import TemplateTrial
from vacancy.cluster.durations import older
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.karpenter import NODEPOOL, NodePool
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.simulate.node_template import NodeTemplate

_WORDINGS = {"unready": "not ready for scale-up", "backoff": "in backoff after failed scale-up"}


class GroupReader:
    def __init__(
        self,
        presence: Presence,
        controller: Controller,
        settings: AutoscalerSettings,
        statuses: Sequence[Status],
    ) -> None:
        self.snapshot, self.controller, self.settings = presence.snapshot, controller, settings
        self.nodes = self.snapshot.all(Node)
        self.status = max(statuses, key=lambda status: len(status.groups), default=None)
        self.stale = bool(self.status and older(self.status.time, CURRENT, self.snapshot))
        self.ceilings = Ceilings(self.nodes, settings, None if self.stale else self.status)
        self.drainability = Drainability(settings, self.snapshot)
        self.activity = Activity(presence.events, self.snapshot)
        self.halts = list(self.ceilings.halts())
        reported = {group.id: group for status in statuses for group in status.groups}
        self.states = list(reported.values()) if lists_groups(statuses) else self._unreported()
        self.members = membership.members(self.states, self.nodes)
        short = Counter(membership.short_name(state.id) for state in self.states)
        short.update(pool.name for pool in self.snapshot.all(NodePool))
        names = ((state, membership.short_name(state.id)) for state in self.states)
        self.groups = [self._group(s, name if short[name] == 1 else f"{s.id} (group)") for s, name in names]

    def _unreported(self) -> list[GroupStatus]:
        """Without a status: the groups that its flags name, or else those that the nodes' labels suggest."""
        if flagged := self.settings.flags.ranges("nodes", r"(\d{1,9}):(\d{1,9}):(.+)"):
            return [GroupStatus(found[3], minimum=int(found[1]), maximum=int(found[2])) for found in flagged]
        return [
            GroupStatus(pool) for pool in distinct(n.pool for n in self.nodes if NODEPOOL not in n.labels)
        ]

    def _group(self, state: GroupStatus, name: str) -> CloudGroup:
        own, ref = self.members[state.id], ObjectRef.of("NodeGroup", name)
        templates = templates_of(name, own, self.settings.flags) or self._from_sibling(state, name)
        size = len(own) if state.target is None else state.target
        blocks = [*self.halts, *self._failures(state, ref), *self._at_maximum(state, ref, size)]
        blocks += self.ceilings.against(templates[0].node if templates else None)
        upcoming = list(self._upcoming(state, ref, own, templates))
        nodes = len(own) or state.registered or 0
        summary = Group(
            name=name,
            id=state.id,
            controller=self.controller.name,
            source=self._source(state),
            size=count(nodes, "node") + _bounds(state),
            nodes=nodes,
            target=state.target,
            minimum=state.minimum,
            maximum=state.maximum,
            arriving=sum(each.count for each in upcoming),
            zones=distinct(each.node.zone for each in templates),
            instance_types=distinct(node.instance_type for node in own),
            taints=[str(taint) for first in templates[:1] for taint in first.node.spec.taints],
            findings=[block.finding for block in blocks],
        )
        return CloudGroup(
            ref=ref,
            summary=summary,
            members=own,
            upcoming=upcoming,
            limits_known=state.maximum is not None,
            settings=self.settings,
            ceilings=self.ceilings,
            drainability=self.drainability,
            templates=templates,
            empty=None if nodes or templates else self._empty(state),
            blocks=blocks,
            shared_trial=self._trial,
        )

    def _empty(self, state: GroupStatus) -> EmptyGroup:
        named = state.id.startswith("eks-") or self.settings.flags.text("cloud-provider") == "aws"
        on_aws = named or any(node.spec.provider_id.startswith("aws:") for node in self.nodes[:1])
        return EmptyGroup(state.id, self.settings, on_aws)

    def _trial(self, cluster: Cluster) -> TemplateTrial:
        templates = (template for group in self.groups for template in group.templates)
        return cluster.remember("node group trial", lambda: trial_of(templates, cluster, self.settings))

    def _from_sibling(self, state: GroupStatus, name: str) -> list[NodeTemplate]:
        """A GKE pool is one group per zone, all alike."""
        pool, zone = membership.gke_pool(state.id)
        siblings = (nodes for other, nodes in self.members.items() if membership.gke_pool(other)[0] == pool)
        return templates_of(name, next(filter(None, siblings), []), self.settings.flags, zone) if pool else []

    def _at_maximum(self, state: GroupStatus, ref: ObjectRef, size: int) -> Iterator[GrowthBlock]:
        if state.maximum is not None and size >= state.maximum:
            evidence = (
                self._fact(state, "maxSize", state.maximum),
                self._fact(state, "cloudProviderTarget", size),
                *self.activity.logged("max-size", state.id),
            )
            finding = Finding.of(GroupAtMaximum(ref, state.maximum), evidence)
            yield GrowthBlock(finding, "max node group size reached")

    def _failures(self, state: GroupStatus, ref: ObjectRef) -> Iterator[GrowthBlock]:
        event, reported = self.activity.failure(state.id), state.source and not self.stale
        trouble: Trouble | None = _trouble(state) if reported else "failed" if event else None
        if trouble:
            evidence = (
                *([self._fact(state, "scaleUp", state.scale_up)] if reported else ()),
                *([observe(event, "message")] if event else ()),
                *self.activity.logged("backoff", state.id),
            )
            cause = GroupFailing(
                ref, trouble, state.never_joined, state.error or (event.message if event else "")
            )
            yield GrowthBlock(
                Finding.of(cause, evidence), _WORDINGS.get(trouble if state.healthy else "unready", "")
            )

    def _upcoming(
        self, state: GroupStatus, ref: ObjectRef, own: Sequence[Node], templates: list[NodeTemplate]
    ) -> Iterator[UpcomingNodes]:
        if self.controller.down or _trouble(state):
            return
        counts = (*self._reported_coming(state, own), *self._requested_since(state, own))
        if (coming := max((number for number, _ in counts), default=0)) > 0:
            finding = Finding.of(NodesComing(ref, coming), (shown for number, shown in counts if number > 0))
            yield UpcomingNodes(templates, coming, finding, state.id)

    def _reported_coming(self, state: GroupStatus, own: Sequence[Node]) -> Iterator[tuple[int, Evidence]]:
        if state.target is not None and not self.stale:
            # The nodes may have been listed after the status was written.
            coming = min(state.awaited(len(own)) + state.starting, state.target - sum(n.ready for n in own))
            yield coming, self._fact(state, "cloudProviderTarget", state.target)

    def _requested_since(self, state: GroupStatus, own: Sequence[Node]) -> Iterator[tuple[int, Evidence]]:
        request, written = self.activity.request(state.id), self.status and self.status.time
        if request and not (written and request.event.last_seen and request.event.last_seen < written):
            ready = sum(node.ready for node in own) or state.ready
            yield request.size - ready, observe(request.event, "message")

    def _source(self, state: GroupStatus) -> ObjectRef:
        return state.source.ref if state.source else self.settings.workload

    def _fact(self, state: GroupStatus, what: str, value: object) -> Evidence:
        return derived(
            self._source(state), f"{what} of {membership.short_name(state.id)}", str(value), "inferred"
        )

    def gaps(self) -> Iterator[Gap]:
        if self.status and self.stale:
            written = f"wrote its status {ago(self.status.time, self.snapshot)}; it should every 10 seconds"
            yield Gap("autoscaler-status-stale", f"{self.controller.name} {written}.")
        if lost := [
            membership.short_name(s.id) for s in self.states if s.registered and not self.members[s.id]
        ]:
            yield Gap("node-group-unmapped", f"No node could be matched to {listed(lost)}.")


def lists_groups(statuses: Sequence[Status]) -> bool:
    read = not any(status.unread_groups for status in statuses)
    return read and any(status.groups or not status.initialising for status in statuses)


def _trouble(state: GroupStatus) -> Trouble | None:
    if not state.healthy or state.scale_up == "Unhealthy":
        return "never-joined" if state.never_joined else "unready"
    if state.scale_up == "Backoff":
        return "backoff"
    retrying = state.scale_up == "InProgress" and (state.awaited(0) or state.starting)
    return "never-joined" if state.never_joined and not retrying else None


def _bounds(state: GroupStatus) -> str:
    return "" if state.maximum is None else f", of {state.minimum or 0:,} to {state.maximum:,}"
