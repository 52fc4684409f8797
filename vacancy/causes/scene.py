"""The cluster under diagnosis, with the indexes that several rules share. Each is built on first use."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from vacancy.cluster.events import Event
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.node import Node
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.workloads import Workload
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.simulate.members import members


class Scene:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.snapshot = cluster.snapshot
        self.sees_all_pods = self.snapshot.knows(Pod)
        self.sees_all_nodes = self.snapshot.knows(Node)
        # `kubectl describe` does not print affinity.
        self.sketched = self.snapshot.from_text
        self._daemon_requests: dict[str, Ints] = {}

    def older_than(self, moment: datetime | None, age: timedelta) -> bool:
        """False where the snapshot cannot tell."""
        now = self.snapshot.captured_at
        return now is not None and moment is not None and now - moment > age

    def events(self, ref: str, *reasons: str) -> list[Event]:
        """The events about an object, newest first."""
        found = [event for event in self._events.get(ref, ()) if event.reason in reasons]
        return sorted(found, key=lambda event: event.last_seen or EPOCH, reverse=True)

    def events_for(self, *reasons: str) -> list[Event]:
        return [event for reason in reasons for event in self._events_by_reason.get(reason, ())]

    @cached_property
    def _events(self) -> dict[str, list[Event]]:
        groups = defaultdict(list)
        for event in self.snapshot.all(Event):
            groups[event.about].append(event)
        return groups

    @cached_property
    def _events_by_reason(self) -> dict[str, list[Event]]:
        groups = defaultdict(list)
        for event in self.snapshot.all(Event):
            groups[event.reason].append(event)
        return groups

    def workload(self, ref: str) -> Workload | None:
        found = self.snapshot.find(ref)
        return found if isinstance(found, Workload) else None

    def selected(self, selector: LabelSelector, namespace: str) -> list[Pod]:
        """The unfinished pods that a selector matches."""
        pods = self.cluster.pods
        return [pods.items[row] for row in pods.matching(selector, [namespace]).tolist()]

    def members(self, ref: str) -> Sequence[Pod]:
        """A workload's pods that have not finished and are not being deleted."""
        return [self.cluster.pods.items[row] for row in members(self.cluster, ref)]

    def by_workload(self, pods: Sequence[Pod]) -> dict[str, list[Pod]]:
        groups: dict[str, list[Pod]] = {}
        for pod in pods:
            groups.setdefault(workload_ref(pod, self.snapshot), []).append(pod)
        return groups

    def nodes(self, mask: Mask, most: int) -> list[Node]:
        return [self.cluster.nodes.items[row] for row in np.flatnonzero(mask)[:most].tolist()]

    def daemon_requests(self, resource: str) -> Ints:
        """What DaemonSets' pods hold on each node."""
        if resource not in self._daemon_requests:
            pods = self.cluster.pods
            self._daemon_requests[resource] = self.cluster.total(pods.requests(resource) * pods.daemon)
        return self._daemon_requests[resource]

    @cached_property
    def leaving(self) -> Ints:
        """The rows of placed pods that are being deleted."""
        return np.flatnonzero(self.cluster.pods.terminating & (self.cluster.node_of >= 0))

    @cached_property
    def after_deletions(self) -> Cluster:
        fork = self.cluster.fork()
        for row in self.leaving.tolist():
            fork.remove(row)
        return fork
