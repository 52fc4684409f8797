"""What the rules could not tell, mostly for want of a kind of object."""

from collections.abc import Iterator, Sequence

from vacancy.causes.refusal_reports import refusal_reports
from vacancy.causes.state import ClusterState
from vacancy.causes.webhook_index import dead_webhooks
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.observe import show
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import LimitRange, PodDisruptionBudget, ResourceQuota
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim
from vacancy.cluster.usage import NodeMetrics, PodMetrics
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import DaemonSet, Deployment, EndpointSlice, ReplicaSet, Service, StatefulSet

REFUSALS_UNKNOWN = "refusals-unknown"
_NEEDED_FOR: dict[type[Resource], str] = {
    Deployment: "replica counts",
    StatefulSet: "replica counts",
    DaemonSet: "replica counts",
    ReplicaSet: "pod templates",
    Service: "outages",
    EndpointSlice: "outages",
    PodDisruptionBudget: "blocked drains",
    ResourceQuota: "quotas",
    LimitRange: "default requests",
    Event: "triggers",
    PersistentVolumeClaim: "volumes",
    PersistentVolume: "volumes",
}


def unseen(snapshot: Snapshot) -> Iterator[Gap]:
    def lacks(kind: type[Resource]) -> bool:
        return snapshot.coverage(kind) is Coverage.UNSEEN

    if lacks(Node):
        summary = (
            "No nodes were collected, so pods are explained from the scheduler's messages, not simulated."
        )
        yield Gap("nodes-unseen", summary, _collect([Node], "nodes"))
    if lacks(Pod):
        summary = "No pods were collected, so what is requested and what is Pending are unknown."
        yield Gap("pods-unseen", summary, _collect([Pod], "pods"))
    if kinds := [kind for kind in _NEEDED_FOR if lacks(kind) and _could_matter(kind, snapshot)]:
        names, topics = [kind.__name__ for kind in kinds], dict.fromkeys(_NEEDED_FOR[kind] for kind in kinds)
        yield Gap(
            "kinds-unseen",
            f"The input has no {listed(names, len(names), 'or')}, and does not say whether any exist. "
            f"If some do, {listed(topics, len(topics))} were not fully checked.",
            _collect(kinds, "more"),
        )
    if lacks(NodeMetrics) or lacks(PodMetrics):
        which = (
            "Nodes'" if not lacks(PodMetrics) else "Pods'" if not lacks(NodeMetrics) else "Nodes' and pods'"
        )
        summary = f"{which} usage was not collected, so requests could not all be compared with it."
        yield Gap("usage-unseen", summary, _collect([NodeMetrics, PodMetrics], "usage"))


def unknown_refusals(state: ClusterState) -> Iterator[Gap]:
    """Signs that pods may be refused, where no workload shows it."""
    if reports := [each for each in refusal_reports(state) if not each.of_pods]:
        who = listed([f"{each.about.kind} {each.about.key}" for each in reports], 3)
        summary = f"Admission refused a request for {who}. Whether pods are missing for it is unknown."
        yield Gap(REFUSALS_UNKNOWN, summary, show(reports[0].about, verb="describe"))
    if names := list(dict.fromkeys(each.webhook.name for each in dead_webhooks(state.snapshot))):
        summary = (
            f"New pods are refused if they go through admission webhook {listed(names, 3, 'or')}, which has "
            "no ready server. An operator need not record that, so whether its pods are missing is unknown."
        )
        warnings = kubectl("get", "events", "-A", "--field-selector", "type=Warning")
        yield Gap(REFUSALS_UNKNOWN, summary, warnings)


def _could_matter(kind: type[Resource], snapshot: Snapshot) -> bool:
    if kind is PersistentVolume:
        return any(claim.spec.volume_name for claim in snapshot.all(PersistentVolumeClaim))
    if kind is PersistentVolumeClaim:
        return any(
            each for pod in snapshot.all(Pod) for each in pod.spec.volumes if each.persistent_volume_claim
        )
    return True


def _collect(kinds: Sequence[type[Resource]], file: str) -> str:
    resources = ",".join(KINDS[kind.__name__].resource for kind in kinds)
    return f"{kubectl('get', resources, '-A', '-o', 'json')} > {file}.json"
