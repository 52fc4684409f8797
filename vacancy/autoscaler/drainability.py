"""What keeps Cluster Autoscaler from removing a node."""

from collections.abc import Iterator
from datetime import timedelta

from vacancy.autoscaler.ceilings import GPU
from vacancy.autoscaler.clock import older
from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.installation import Version
from vacancy.autoscaler.results import Hold
from vacancy.autoscaler.tenancy import Tenancy, spent
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, resource_name
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, percent
from vacancy.cluster.workloads import Job, ReplicaSet, StatefulSet

_OWNERS = {kind.__name__: kind for kind in (ReplicaSet, StatefulSet, Job)}


class Drainability:
    def __init__(self, flags: Flags, release: Version) -> None:
        self.flags, self.release = flags, release
        self.cutoff = flags.number("expendable-pods-priority-cutoff", -10)
        self.spares_system = flags.on("skip-nodes-with-system-pods", True)
        self.spares_storage = flags.on("skip-nodes-with-local-storage", True)
        self.spares_custom = flags.on("skip-nodes-with-custom-controller-pods", True)

    def movers(self, tenancy: Tenancy) -> list[Pod]:
        return [pod for pod in tenancy.pods if not pod.daemon and pod.priority >= self.cutoff]

    def holds(self, tenancy: Tenancy) -> Iterator[Hold]:
        group = tenancy.supplier.group if tenancy.supplier else None
        if not self.flags.on("scale-down-enabled", True):
            yield Hold("disabled", "Scale-down is switched off.")
        if tenancy.node.metadata.annotations.scale_down_disabled == "true":
            yield Hold("annotated", "The node is annotated scale-down-disabled.", tenancy.node.ref)
        if (
            group
            and group.minimum
            and (group.nodes if group.target is None else group.target) <= group.minimum
        ):
            yield Hold("minimum-size", f"Its group is at its minimum of {count(group.minimum, 'node')}.")
        yield from self._too_busy(tenancy)
        yield from filter(None, (self._pod_hold(pod, tenancy) for pod in self.movers(tenancy)))

    def _too_busy(self, tenancy: Tenancy) -> Iterator[Hold]:
        gpu = tenancy.cluster.nodes.allocatable(GPU)[tenancy.row] > 0
        threshold = self.flags.number(f"scale-down-{'gpu-' if gpu else ''}utilization-threshold", 0.5)
        share, resource = max(
            (self._share(tenancy, name), name) for name in ((GPU,) if gpu else (CPU, MEMORY))
        )
        if share > threshold or (share == threshold and self.release < (1, 35)):
            summary = f"{percent(share, 1)} of its {resource_name(resource)} is requested"
            yield Hold("utilisation", f"{summary}; the threshold is {percent(threshold, 1)}.")

    def _share(self, tenancy: Tenancy, resource: str) -> float:
        cluster, row = tenancy.cluster, tenancy.row
        daemons = self.flags.on("ignore-daemonsets-utilization", False)
        mirrors = self.flags.on("ignore-mirror-pods-utilization", False)
        ignored = sum(
            cluster.pods.amounts(each).get(resource, 0)
            for each in (tenancy.rows if daemons or mirrors else ())
            if (pod := cluster.pods.items[each]).daemon
            and (daemons if pod.metadata.annotations.mirror is None else mirrors)
        )
        whole = int(cluster.nodes.allocatable(resource)[row]) - ignored
        return (int(cluster.requested(resource)[row]) - ignored) / whole if whole > 0 else 0

    def _pod_hold(self, pod: Pod, tenancy: Tenancy) -> Hold | None:
        """In upstream's order: the first rule that applies decides."""
        if _orphaned(pod, tenancy.snapshot):
            return Hold("orphan", f"The controller of {pod.key} is gone.", pod.ref)
        budgets, safe = tenancy.budgets(pod), pod.metadata.annotations.safe_to_evict == "true"
        if not safe and (hold := self._unsafe(pod, tenancy, budgeted=bool(budgets))):
            return hold
        # Even a pod that is marked safe is evicted through its budget.
        return next(filter(None, (spent(budget, pod) for budget in budgets)), None)

    def _unsafe(self, pod: Pod, tenancy: Tenancy, *, budgeted: bool) -> Hold | None:
        verdict, owner = pod.metadata.annotations.safe_to_evict, pod.controller
        if verdict == "on-completion" and self.release >= (1, 36):
            return Hold("not-safe-to-evict", f"{pod.key} is annotated to run to completion.", pod.ref)
        if not owner or (self.spares_custom and owner.kind not in (*_OWNERS, "ReplicationController")):
            return Hold(
                "not-replicated", f"{pod.key} has no controller that is known to replace it.", pod.ref
            )
        if (
            pod.namespace == "kube-system"
            and self.spares_system
            and not budgeted
            and not self._aged(pod, tenancy)
        ):
            return Hold("system-pod", f"{pod.key} is a system pod with no disruption budget.", pod.ref)
        if verdict == "false":
            return Hold("not-safe-to-evict", f"{pod.key} is annotated safe-to-evict: false.", pod.ref)
        if self.spares_storage and (volume := _local_volume(pod)):
            return Hold("local-storage", f"{pod.key} has local storage: volume {volume}.", pod.ref)
        return None

    def _aged(self, pod: Pod, tenancy: Tenancy) -> bool:
        patience = self.flags.duration("blocking-system-pod-distruption-timeout", timedelta(hours=1))
        return self.release >= (1, 33) and older(pod.metadata.creation_timestamp, patience, tenancy.snapshot)


def _orphaned(pod: Pod, snapshot: Snapshot) -> bool:
    owner = pod.controller
    if owner is None or (kind := _OWNERS.get(owner.kind)) is None:
        return False
    return snapshot.knows(kind, pod.namespace) and snapshot.get(kind, owner.name, pod.namespace) is None


def _local_volume(pod: Pod) -> str:
    for volume in pod.spec.volumes:
        local = volume.host_path is not None or (volume.empty_dir and volume.empty_dir.medium != "Memory")
        if local and volume.name not in (pod.metadata.annotations.safe_local_volumes or "").split(","):
            return volume.name
    return ""
