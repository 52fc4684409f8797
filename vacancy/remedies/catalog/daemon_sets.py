"""A DaemonSet's pod is tied to its node, so something else there must give way."""

from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.ports import HostPortTaken
from vacancy.causes.families.room import InsufficientResource
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.ports import PortConflict
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.narrowing import NotNamed
from vacancy.fit.profile import passing
from vacancy.fit.rejection import Rejection
from vacancy.fixes.fix import Fix
from vacancy.fixes.managers import hpa_of
from vacancy.fixes.patch import with_changes
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.simulate.changes import SetPriorityClass, SetReplicas
from vacancy.simulate.describe import describe

_NODE_CRITICAL = "system-node-critical"
_GKE_QUOTA = f"On GKE, a namespace other than kube-system needs a ResourceQuota scoped to {_NODE_CRITICAL}."


@fix_for_pods(InsufficientResource, PodLimit)
def raise_priority(pending: PendingPods) -> Fix | None:
    node = _own_node(pending)
    if node is None or not any(isinstance(each, Insufficient) for each in pending.verdict.on(node)):
        return None
    labels = pending.cluster.nodes.items[node].labels
    on_gke = "cloud.google.com/gke-nodepool" in labels and pending.pod.namespace != "kube-system"
    change = SetPriorityClass(pending.workload, _NODE_CRITICAL)
    fix = Fix(
        kind="priority",
        rank=2,
        summary=describe(change),
        changes=[change],
        unsimulated=[_GKE_QUOTA] * on_gke,
        risk=f"{pending.workload.name} restarts on every node, and preempts pods where there is no room.",
    )
    return pending.patched(fix)


@fix_for_pods(HostPortTaken)
def free_host_port(pending: PendingPods) -> Fix | None:
    """Moving the holder would only block the DaemonSet on another node."""
    node = _own_node(pending)
    blockers: list[Rejection] = [] if node is None else pending.verdict.on(node)
    conflict = next((each for each in blockers if isinstance(each, PortConflict)), None)
    rows = conflict.holders.rows[conflict.holders.nodes == node].tolist() if conflict else []
    holder = pending.trial.world.workload(rows[0]) if rows else pending.workload
    if conflict is None or holder == pending.workload:
        return None
    snapshot = pending.cluster.snapshot
    fix = Fix(kind="free-host-port", rank=6, summary="", objects=[holder])
    if isinstance(item := snapshot.find(holder), Deployment | StatefulSet):
        fix.summary = f"Scale {holder.name} to 0 to free host port {conflict.port}"
        fix.changes = [SetReplicas(holder, 0)]
        fix.risk = f"{holder.name} stops. If it is still needed, give one of the two another port instead."
        if hpa := hpa_of(holder, snapshot):
            fix.unsimulated = [f"HPA {hpa.name} scales {holder.name}, which may be started again."]
        return with_changes(fix, item, snapshot)
    fix.summary = f"Remove {holder.kind} {holder.name}, or move it off host port {conflict.port}"
    fix.unsimulated = [
        f"Only its owner can say whether {holder.name} or {pending.workload.name} should yield."
    ]
    return fix


def _own_node(pending: PendingPods) -> int | None:
    ties = (each for each in pending.verdict.rejections if isinstance(each, NotNamed | SelectorMismatch))
    own = passing(ties, pending.verdict.present)
    return int(own.argmax()) if isinstance(pending.editable, DaemonSet) and own.sum() == 1 else None
