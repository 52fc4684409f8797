"""What the input itself is known to lack, and the command that supplies it."""

from collections.abc import Iterator, Sequence

from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload

OF_COVERAGE = frozenset({"pods-partial", "nodes-partial", "kinds-forbidden", "kinds-failed"})
_ALL_PODS = kubectl("get", "pods", "-A", "-o", "json") + " > pods.json"
_UNPRINTED: dict[type[Resource], str] = {
    **dict.fromkeys((Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob), "a template's affinity"),
    PersistentVolumeClaim: "what an unbound claim asks for",
    ResourceQuota: "a quota's scope selector",
}


def of_coverage(snapshot: Snapshot) -> Iterator[Gap]:
    if snapshot.coverage(Pod) == Coverage.PARTIAL:
        namespaces = sorted(snapshot.listed_in.get("Pod", ()))
        held = f"the pods of {listed(namespaces)} only" if namespaces else "only some of the cluster's pods"
        summary = f"The input holds {held}, so requests are a lower bound and free room is an upper bound."
        yield Gap("pods-partial", summary, _ALL_PODS)
    if snapshot.coverage(Node) == Coverage.PARTIAL:
        nodes = count(len(snapshot.all(Node)), "node")
        summary = f"The input holds {nodes}, and the cluster may have more. Other nodes were not judged."
        yield Gap("nodes-partial", summary, kubectl("get", "nodes", "-o", "json") + " > nodes.json")
    if forbidden := _resources(snapshot, Coverage.FORBIDDEN):
        summary = f"Permission to list {listed(forbidden, 8)} was denied, so they are unknown."
        yield Gap("kinds-forbidden", summary, kubectl("auth", "can-i", "list", forbidden[0], "-A"))
    if failed := _resources(snapshot, Coverage.UNSEEN):
        summary = f"Listing {listed(failed, 8)} failed, so they are unknown."
        yield Gap("kinds-failed", summary, kubectl("get", ",".join(failed), "-A", "-o", "json"))


def of_text(described: Sequence[Resource]) -> Iterator[Gap]:
    if any(_from_events(item) for item in described):
        summary = (
            "Some objects are known only from their events, which give no requests, rules or replica counts, "
            "and which outlast a problem by an hour. More pods may be missing, or by now none."
        )
        yield Gap("described-pods", summary, _ALL_PODS)
    if any(isinstance(item, Pod) and item.spec.containers for item in described):
        summary = (
            "kubectl describe does not print affinity or mark sidecars. A node's table gives only its pods' "
            "names, CPU and memory, so its largest pod stands in for its other requests. Other rules may "
            "block a pod, and other pods may be Pending. Where the scheduler's message differs, trust it."
        )
        yield Gap("described-pods", summary, _ALL_PODS)
    if kinds := [kind for kind in _UNPRINTED if any(_lacks_something(item, kind) for item in described)]:
        omitted = listed(dict.fromkeys(_UNPRINTED[kind] for kind in kinds), word="or")
        resources = ",".join(KINDS[kind.qualified_kind].resource for kind in kinds)
        command = kubectl("get", resources, "-A", "-o", "json") + " > objects.json"
        yield Gap("described-objects", f"kubectl describe does not print {omitted}.", command)


def _from_events(item: Resource) -> bool:
    if isinstance(item, Workload):
        return item.from_events
    return isinstance(item, Pod) and not item.spec.containers


def _lacks_something(item: Resource, kind: type[Resource]) -> bool:
    bound = isinstance(item, PersistentVolumeClaim) and item.bound
    return type(item) is kind and not bound and not _from_events(item)


def _resources(snapshot: Snapshot, coverage: Coverage) -> list[str]:
    return [kind.resource for name, kind in KINDS.items() if snapshot.recorded.get(name) == coverage]
