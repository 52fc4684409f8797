"""What the input itself is known to lack, and the command that supplies it."""

from collections.abc import Iterator, Sequence

from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.wording import count, listed

OF_COVERAGE = frozenset({"pods-partial", "nodes-partial", "kinds-forbidden", "kinds-failed"})
_ALL_PODS = kubectl("get", "pods", "-A", "-o", "json") + " > pods.json"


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
    if any(isinstance(item, Pod) for item in described):
        summary = (
            "kubectl describe does not print affinity or mark sidecars. A node's table gives only its pods' "
            "names, CPU and memory, so its largest pod stands in for its other requests. Other rules may "
            "block a pod, and other pods may be Pending. Where the scheduler's message differs, trust it."
        )
        yield Gap("described-pods", summary, _ALL_PODS)


def _resources(snapshot: Snapshot, coverage: Coverage) -> list[str]:
    return [kind.resource for name, kind in KINDS.items() if snapshot.recorded.get(name) == coverage]
