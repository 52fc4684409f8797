"""What keeps Cluster Autoscaler from removing a node."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec.structs import replace

from vacancy.autoscaler import releases
from vacancy.autoscaler.cluster_autoscaler.settings import (
    GPU,
    AutoscalerSettings,
    in_daemon_set,
    tied_to_node,
)
from vacancy.autoscaler.cluster_autoscaler.templates import as_it_sees
from vacancy.autoscaler.results import Group, Hold
from vacancy.cluster.durations import older
from vacancy.cluster.node import NodeSpec
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, resource_name
from vacancy.cluster.selectors import Taint
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, percent
from vacancy.fit.cluster import Cluster
from vacancy.simulate.budgets import covering, exhausted, refusing
from vacancy.simulate.eviction import Hindrance, hindrances, local_volumes, marked_safe, move_off

_DRAINED = Taint("ToBeDeletedByClusterAutoscaler", "", "NoSchedule")
# It goes by the name of the kind, whatever the API group.
_REPLICATED = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")


class Drainability:
    def __init__(self, settings: AutoscalerSettings, snapshot: Snapshot) -> None:
        self.settings, self.snapshot, self.flags, self.release = (
            settings,
            snapshot,
            settings.flags,
            settings.release,
        )
        self.spares_system = self.flags.on("skip-nodes-with-system-pods", True)
        self.spares_storage = self.flags.on("skip-nodes-with-local-storage", True)
        self.spares_custom = self.flags.on("skip-nodes-with-custom-controller-pods", True)

    def movers(self, cluster: Cluster, node: int) -> list[int]:
        pods, rows = cluster.pods.items, as_it_sees(cluster, self.settings).rows_on(node)
        return [row for row in rows if not (tied_to_node(pods[row]) or pods[row].terminating)]

    def stranded(self, cluster: Cluster, node: int, movers: list[int]) -> list[int]:
        fork, pods = as_it_sees(cluster, self.settings).fork(), cluster.pods.items
        spreads = any(each.hard for row in movers for each in pods[row].spec.topology_spread_constraints)
        if not (spreads and self.release >= releases.KEEPS_DRAINED_DOMAIN):
            return move_off(fork, [node], movers)
        item = cluster.nodes.items[node]
        fork.put_nodes(
            [replace(item, spec=NodeSpec(unschedulable=True, taints=(*item.spec.taints, _DRAINED)))]
        )
        return move_off(fork, [], movers)

    def holds(self, cluster: Cluster, node: int, group: Group) -> Iterator[Hold]:
        item = cluster.nodes.items[node]
        if not self.flags.on("scale-down-enabled", True):
            yield Hold("disabled", "Scale-down is switched off.")
        if item.metadata.annotations.scale_down_disabled == "true":
            yield Hold("annotated", "The node is annotated scale-down-disabled.", item.ref)
        if group.minimum and (group.nodes if group.target is None else group.target) <= group.minimum:
            yield Hold("minimum-size", f"Its group is at its minimum of {count(group.minimum, 'node')}.")
        yield from self._too_busy(as_it_sees(cluster, self.settings), node)
        yield from filter(
            None, (self._pod_hold(cluster.pods.items[row]) for row in self.movers(cluster, node))
        )

    def _too_busy(self, cluster: Cluster, node: int) -> Iterator[Hold]:
        gpu = cluster.nodes.allocatable(GPU)[node] > 0
        threshold = self.flags.number(f"scale-down-{'gpu-' if gpu else ''}utilization-threshold", 0.5)
        share, resource = max(
            (self._share(cluster, node, each), each) for each in ((GPU,) if gpu else (CPU, MEMORY))
        )
        if share > threshold or (share == threshold and self.release < releases.REMOVES_AT_THRESHOLD):
            summary = f"{percent(share, 1)} of its {resource_name(resource)} is requested"
            yield Hold("utilisation", f"{summary}; the threshold is {percent(threshold, 1)}.")

    def _share(self, cluster: Cluster, node: int, resource: str) -> float:
        daemons = self.flags.on("ignore-daemonsets-utilization", False)
        mirrors = self.flags.on("ignore-mirror-pods-utilization", False)
        ignored = sum(
            cluster.pods.amounts(row).get(resource, 0)
            for row in (cluster.rows_on(node) if daemons or mirrors else ())
            if tied_to_node(pod := cluster.pods.items[row]) and (daemons if in_daemon_set(pod) else mirrors)
        )
        whole = int(cluster.nodes.allocatable(resource)[node]) - ignored
        return (int(cluster.requested(resource)[node]) - ignored) / whole if whole > 0 else 0

    def _pod_hold(self, pod: Pod) -> Hold | None:
        """In upstream's order: the first rule that applies decides."""
        found, budgets = hindrances(pod, self.snapshot), covering(pod, self.snapshot)
        if Hindrance.CONTROLLER_GONE in found and self.spares_custom:
            return Hold("orphan", f"The controller of {pod.key} is gone.", pod.ref)
        if not marked_safe(pod) and (hold := self._unsafe(pod, found, budgeted=bool(budgets))):
            return hold
        # Even a pod that is marked safe is evicted through its budget.
        spent = [each for each in budgets if exhausted(each)] or refusing(pod, budgets)
        return (
            Hold("budget", f"Budget {spent[0].key} allows no eviction of {pod.name}.", spent[0].ref)
            if spent
            else None
        )

    def _unsafe(self, pod: Pod, found: set[Hindrance], *, budgeted: bool) -> Hold | None:
        if Hindrance.RUNS_TO_COMPLETION in found and self.release >= releases.AWAITS_COMPLETION:
            return Hold("not-safe-to-evict", f"{pod.key} is annotated to run to completion.", pod.ref)
        custom = pod.controller and pod.controller.kind not in _REPLICATED
        if Hindrance.NO_CONTROLLER in found or (custom and self.spares_custom):
            return Hold(
                "not-replicated", f"{pod.key} has no controller that is known to replace it.", pod.ref
            )
        if Hindrance.SYSTEM_POD in found and self.spares_system and not budgeted:
            # Its age lets it go before the rules below are asked.
            summary = f"{pod.key} is a system pod with no disruption budget."
            return None if self._aged(pod) else Hold("system-pod", summary, pod.ref)
        if Hindrance.NOT_SAFE_TO_EVICT in found:
            return Hold("not-safe-to-evict", f"{pod.key} is annotated safe-to-evict: false.", pod.ref)
        if Hindrance.LOCAL_STORAGE in found and self.spares_storage:
            return Hold(
                "local-storage", f"{pod.key} has local storage: volume {local_volumes(pod)[0]}.", pod.ref
            )
        return None

    def _aged(self, pod: Pod) -> bool:
        patience = self.flags.duration("blocking-system-pod-distruption-timeout", timedelta(hours=1))
        old = older(pod.metadata.creation_timestamp, patience, self.snapshot)
        return old and self.release >= releases.EVICTS_OLD_SYSTEM_PODS
