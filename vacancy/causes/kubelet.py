"""Pods that were placed, and that the kubelet then refused or could not start."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from vacancy.causes import nodes
from vacancy.causes.case import Cases
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.unplaced import fall_short
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.meta import created
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import short_name
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count, listed

_REFUSALS = frozenset(
    {
        "NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "UnexpectedAdmissionError",
        "TopologyAffinityError", "SMTAlignmentError", "PodOSNotSupported", "SysctlForbidden", "AppArmor",
    }
)  # fmt: skip
_ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")
_START_FAILURES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_USUAL_START = timedelta(minutes=1)


def note_refusals(cases: Cases, scene: Scene) -> Iterator[Finding]:
    """Yields, as risks, the refusals that have been made good."""
    refused = [pod for pod in scene.snapshot.all(Pod) if pod.status.phase == "Failed" and _refused(pod)]
    for ref, pods in scene.by_workload(refused).items():
        latest = max(pods, key=created)
        finding = _refusal(ref, latest, pods)
        if _replaced(ref, latest, scene):
            outcome = "A replacement runs" if scene.members(ref) else "The workload wants no pod now"
            finding.summary += f" {outcome}, so no action is needed."
            yield finding
        else:
            finding.summary += (
                " No replacement runs." if latest.controller else " Nothing replaces a bare pod."
            )
            cases[ref].add([finding], [latest.metadata.creation_timestamp])
            fall_short(cases[ref], scene, f"{count(len(pods), 'pod')} refused by the kubelet")


def _refused(pod: Pod) -> bool:
    status = pod.status
    return (
        status.reason in _REFUSALS
        or status.reason.startswith("OutOf")
        or "was rejected" in status.message[:20]
    )


def _replaced(ref: str, pod: Pod, scene: Scene) -> bool:
    workload = scene.workload(ref)
    if workload and workload.ready >= workload.wanted:
        return True
    running = [each for each in scene.members(ref) if each.status.phase == "Running"]
    if workload and len(running) >= workload.wanted:
        return True
    # With a replica still missing, only a pod made after the refused one can be its replacement.
    return any(
        created(each) > created(pod) or (created(each) == created(pod) and not workload) for each in running
    )


def _refusal(ref: str, latest: Pod, pods: Sequence[Pod]) -> Finding:
    status, hosts = latest.status, listed(sorted({pod.spec.node_name for pod in pods}), most=3)
    detail = status.message.removeprefix("Pod was rejected: ").rstrip(". ")[:200]
    fields = [
        field for field, value in (("status.reason", status.reason), ("status.message", detail)) if value
    ]
    what = f"{count(len(pods), 'pod')} of" if latest.controller else "pod"
    return Finding(
        "kubelet-rejected",
        ref,
        f"The kubelet on {hosts} refused {what} {short_name(ref)} "
        f"({': '.join(filter(None, (status.reason, detail)))}).",
        [observe(latest, field) for field in (*fields, "spec.nodeName")],
        brief=f"The kubelet on {latest.spec.node_name} refused it: {status.reason}.",
        pods=[pod.key for pod in pods],
    )


def note_stuck(cases: Cases, scene: Scene) -> None:
    starting = (p for p in scene.cluster.pods.items if p.status.phase == "Pending" and p.spec.node_name)
    stuck = [pod for pod in starting if not pod.terminating and _stuck(pod, scene)]
    for ref, pods in scene.by_workload(stuck).items():
        cases[ref].add([_stuck_starting(ref, pods, scene)], map(_placed_at, pods))
        fall_short(cases[ref], scene, f"{count(len(pods), 'pod')} stuck starting")


def _placed_at(pod: Pod) -> datetime | None:
    scheduled = pod.status.condition("PodScheduled")
    return (scheduled and scheduled.last_transition_time) or pod.metadata.creation_timestamp


def _stuck(pod: Pod, scene: Scene) -> bool:
    placed = _placed_at(pod)
    return placed is None or scene.older_than(placed, _USUAL_START) or _failure(pod, scene) is not None


def _failure(pod: Pod, scene: Scene) -> tuple[str, Evidence] | None:
    status = pod.status
    groups = {
        "initContainerStatuses": status.init_container_statuses,
        "containerStatuses": status.container_statuses,
    }
    for group, statuses in groups.items():
        for index, each in enumerate(statuses):
            if (waiting := each.state.waiting) and waiting.reason not in _ORDINARY_WAITS:
                fact = observe(pod, f"status.{group}", index, "state", "waiting", "reason")
                return f"container {each.name} is in {waiting.reason}", fact
    for event in scene.events(pod.ref, *_START_FAILURES)[:1]:
        return f"the kubelet reports {event.reason}", observe(event, "message")
    return None


def _stuck_starting(ref: str, pods: Sequence[Pod], scene: Scene) -> Finding:
    pod = pods[0]
    failure = _failure(pod, scene)
    reason = failure[0] if failure else "no container has started"
    return Finding(
        "stuck-starting",
        ref,
        f"{short_name(ref)} has {count(len(pods), 'pod')} placed but still Pending: on {pod.spec.node_name}, "
        f"{reason}. The scheduler is not at fault.",
        [observe(pod, "status.phase"), observe(pod, "spec.nodeName"), *([failure[1]] if failure else [])],
        brief=f"It has a node, but {reason}.",
        because=nodes.failed(scene, pod.spec.node_name),
        pods=[each.key for each in pods],
    )
