"""Changing a workload's pods: by patching its template, or by replacing a pod that has none."""

from msgspec.structs import replace

from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fixes.fix import Fix
from vacancy.fixes.patch import edits_of, patch_command, with_patch
from vacancy.simulate.changes import Evict
from vacancy.simulate.members import members

Editable = Deployment | StatefulSet | DaemonSet | Pod


def editable(ref: ObjectRef, cluster: Cluster) -> Editable | None:
    item = cluster.snapshot.find(ref)
    placed = isinstance(item, Pod) and not item.unplaced
    return item if isinstance(item, Editable) and not placed else None


def with_rollout(fix: Fix, item: Editable, cluster: Cluster) -> Fix | None:
    """The fix, with the commands that make its changes. None if they change nothing."""
    if not (edits := edits_of(item, fix.changes)):
        return None
    if isinstance(item, Pod):
        edited = patch_command(item, edits, "--dry-run=client", "-o", "json")
        command = f"{edited} | {kubectl('replace', '--force', '-f', '-', namespace=item.namespace)}"
        risk = f"{fix.risk} The waiting pod is deleted and created again.".strip()
        return replace(fix, objects=[item.ref], commands=[command], risk=risk)
    return _with_stale_pods_deleted(with_patch(fix, item, edits, cluster.snapshot), item, cluster)


def _with_stale_pods_deleted(fix: Fix, item: Editable, cluster: Cluster) -> Fix:
    """A StatefulSet does not update past a pod that is not ready, even one that never started."""
    rows = members(cluster, item.ref) if isinstance(item, StatefulSet) else []
    if not (pods := [cluster.pods.items[row] for row in rows if cluster.node_of[row] == WAITING]):
        return fix
    delete = kubectl("delete", "pod", *(p.name for p in pods), "--ignore-not-found", namespace=item.namespace)
    evictions = [Evict(pod.key) for pod in pods]
    return replace(fix, changes=[*fix.changes, *evictions], commands=[*fix.commands, delete])
