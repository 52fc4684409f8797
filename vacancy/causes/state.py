"""The cluster under diagnosis, with the indexes that several rules share. Each is built on first use."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from vacancy.causes.events import EventIndex
from vacancy.cluster.durations import older
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.workloads import StatefulSet, Workload
from vacancy.findings.cause import Cause
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.simulate.members import by_workload, members

# What evidence names when it is a total over a kind.
ALL_NODES, ALL_PODS = ObjectRef("Node"), ObjectRef("Pod")
START_UP = timedelta(minutes=5)  # how long a new node may take to become usable
_UNHEALTHY_SHARE = 0.55  # the node lifecycle controller's default --unhealthy-zone-threshold


class ClusterState:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.snapshot = cluster.snapshot
        self.events = EventIndex.of(cluster)
        self.sees_all_pods = self.snapshot.knows(Pod)
        self.sees_all_nodes = self.snapshot.knows(Node)
        # For each shortage that a rule has found: by resource, the nodes that lack it.
        self.contended: dict[Cause, dict[str, Mask]] = {}

    def older_than(self, moment: datetime | None, age: timedelta) -> bool:
        return older(moment, age, self.snapshot)

    def younger_than(self, moment: datetime | None, age: timedelta) -> bool:
        """False unless it is sure. Without nodes, or in text, the newest object always seems new."""
        dated = self.snapshot.captured_at and self.snapshot.all(Node) and not self.snapshot.from_text
        return bool(moment and dated) and not self.older_than(moment, age)

    def workload(self, ref: ObjectRef) -> Workload | None:
        found = self.snapshot.find(ref)
        return found if isinstance(found, Workload) else None

    def ready(self, workload: Workload) -> int:
        """A Rollout's status need not say, and a described StatefulSet counts pods that merely run."""
        described = (
            self.snapshot.from_text
            and isinstance(workload, StatefulSet)
            and by_workload(self.cluster).get(workload.ref)
        )
        uncounted = described or (isinstance(workload, Rollout) and not workload.ready)
        return sum(pod.ready for pod in self.members(workload.ref)) if uncounted else workload.ready

    def selected(self, selector: LabelSelector, namespace: str) -> list[Pod]:
        """The unfinished pods that a selector matches."""
        pods = self.cluster.pods
        return [pods.items[row] for row in pods.matching(selector, [namespace]).tolist()]

    def members(self, ref: ObjectRef) -> Sequence[Pod]:
        """A workload's pods that have not finished and are not being deleted."""
        return [self.cluster.pods.items[row] for row in members(self.cluster, ref)]

    def nodes(self, mask: Mask, most: int) -> list[Node]:
        return [self.cluster.nodes.items[row] for row in np.flatnonzero(mask)[:most].tolist()]

    def daemon_requests(self, resource: str) -> Ints:
        """What DaemonSets' pods hold on each node."""
        cluster, pods = self.cluster, self.cluster.pods
        key = ("daemon requests", resource)
        return cluster.remember(key, lambda: cluster.total(pods.requests(resource) * pods.daemon))

    @cached_property
    def failed_nodes(self) -> dict[str, Node]:
        """Those whose kubelet does not report that they are ready, by name."""
        nodes = self.snapshot.all(Node)
        return {node.name: node for node in nodes if node.failed}

    @cached_property
    def lost_zones(self) -> dict[str, Mask]:
        """The failed nodes of each zone that has mostly failed, while another has not."""
        nodes, failed = self.cluster.nodes, defaultdict[str, list[str]](list)
        for node in self.failed_nodes.values() if self.sees_all_nodes else ():
            if not self.joining(node):
                failed[node.zone].append(node.name)
        sizes = Counter(node.zone for node in nodes.items if node.zone) if failed else Counter[str]()
        lost = [zone for zone, size in sizes.items() if len(failed[zone]) >= max(2, _UNHEALTHY_SHARE * size)]
        return {zone: nodes.only(failed[zone]) for zone in lost} if len(lost) < len(sizes) else {}

    def joining(self, node: Node) -> bool:
        """Whether it is new enough to be still starting. A kubelet that has fallen silent is not."""
        ready, born = node.status.condition("Ready"), node.metadata.creation_timestamp
        return self.younger_than(born, START_UP) and not (ready and ready.status == "Unknown")

    @cached_property
    def leaving(self) -> Ints:
        """The rows of placed pods that are being deleted."""
        return np.flatnonzero(self.cluster.pods.terminating & (self.cluster.node_of >= 0))

    @cached_property
    def after_deletions(self) -> Cluster:
        fork = self.cluster.fork()
        fork.remove_all(self.leaving)
        return fork
