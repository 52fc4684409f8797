"""The state of a controller whose Deployment or pods are in the snapshot."""

from datetime import timedelta

from msgspec.structs import replace

from vacancy.autoscaler.clock import older
from vacancy.autoscaler.definitions import api_of, missing_definitions
from vacancy.autoscaler.drift import chart_version, image_drift, skew
from vacancy.autoscaler.identity import check_identity
from vacancy.autoscaler.installation import Installation, version
from vacancy.autoscaler.results import Controller, Finding, State
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count

_START_UP = timedelta(minutes=2)
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")
_OTHER_LOGGED = {
    "cloud-unreachable": "Its log shows a timeout on the way to AWS: check DNS and the network, not IAM.",
    "region-unknown": "Its log shows that it cannot tell its region: set AWS_REGION.",
}
_BRIEFS = {
    "scaled-to-zero": "is scaled to zero",
    "pending": "is itself Pending",
    "crashing": "is not running",
}

Reading = tuple[State, str, list[Evidence]]


def health(installation: Installation, snapshot: Snapshot) -> tuple[Controller, list[Gap]]:
    state, words, evidence = _state(installation, snapshot)
    controller = Controller(
        name=installation.name,
        product=installation.product,
        state=state,
        summary=f"{installation.name} {words}.{skew(installation, snapshot)}",
        workload=installation.ref,
        version=installation.tag,
        evidence=evidence,
    )
    denied, gaps = check_identity(installation, snapshot)
    if installation.product == "karpenter" and installation.deployment is None:
        command = kubectl("get", "deployments", "-o", "json", namespace=installation.namespace)
        summary = "Without Karpenter's Deployment, its image cannot be compared with its chart."
        gaps.append(Gap("autoscaler-chart-unseen", summary, f"{command} > karpenter.json"))
    faults = [fault for fault in (denied, image_drift(installation)) if fault]
    if not controller.down:
        controller.findings = faults
        return controller, gaps
    if installation.product == "karpenter" and (unserved := missing_definitions(snapshot, installation)):
        faults.insert(0, unserved)
    controller.findings = _outage(controller, installation, faults, snapshot)
    if state == "crashing" and not controller.findings[0].because and installation.pod:
        gaps.append(_log_gap(installation, installation.pod))
    return controller, gaps


def _state(installation: Installation, snapshot: Snapshot) -> Reading:
    deployment, pod = installation.deployment, installation.pod
    if installation.running:
        shown = [observe(deployment, "status.readyReplicas")] if deployment and deployment.ready else []
        return "running", "is running", shown or ([observe(pod, "status.phase")] if pod else [])
    if deployment and deployment.wanted == 0:
        return "scaled-to-zero", "is scaled to zero", [observe(deployment, "spec.replicas")]
    if not (deployment or snapshot.knows(Pod, installation.namespace)):
        return "unknown", "has a pod that is not ready, but its other pods may not be in the snapshot", []
    placed = [each for each in installation.pods if not each.unplaced]
    if pod and not placed:
        return "pending", "cannot run: its own pod is Pending", [observe(pod, "status.phase")]
    if placed:
        return _placed_state(placed[0], snapshot)
    if deployment and (deployment.status.observed_generation or snapshot.knows(Pod, deployment.namespace)):
        return "crashing", "has no ready pod", [derived(installation.ref, "ready replicas", "0", "inferred")]
    return "unknown", "is deployed, but the snapshot does not show whether it runs", []


def _placed_state(pod: Pod, snapshot: Snapshot) -> Reading:
    for index, status in enumerate(pod.status.container_statuses):
        waiting = status.state.waiting
        if waiting and waiting.reason not in _ORDINARY_WAITS:
            path = (index, "state", "waiting", "reason")
        elif status.restart_count and not status.ready:
            path = (index, "restartCount")  # type: ignore[assignment]
        else:
            continue
        ended = status.last_state.terminated or status.state.terminated
        details = (
            waiting and waiting.reason,
            status.restart_count and count(status.restart_count, "restart"),
            ended and ended.reason == "OOMKilled" and "last killed for lack of memory",
        )
        words = f"is not running: {', '.join(str(detail) for detail in details if detail)}"
        return "crashing", words, [observe(pod, "status.containerStatuses", *path)]
    shown = [derived(pod.ref, "Ready", "False", "inferred")]
    if older(pod.metadata.creation_timestamp, _START_UP, snapshot):
        return "crashing", "is not running: its pod is not ready", shown
    return "unknown", "is starting", shown


def _outage(
    controller: Controller, installation: Installation, faults: list[Finding], snapshot: Snapshot
) -> list[Finding]:
    """The outage first, with the faults that explain it beneath it; then those that do not."""
    by_code = {fault.code: fault for fault in faults}
    drift = by_code.pop("autoscaler-image-drift", None)
    if drift and "autoscaler-crd-missing" in by_code and _drift_changes_api(installation):
        by_code["autoscaler-crd-missing"] = replace(by_code["autoscaler-crd-missing"], because=(drift,))
        drift = None
    crashing = controller.state == "crashing"
    logged = installation.signals(snapshot, *_OTHER_LOGGED)[:1] if crashing else []
    outage = Finding(
        "autoscaler-crashing",
        " ".join([controller.summary, *(_OTHER_LOGGED[signal.sign] for signal in logged)]),
        (*controller.evidence, *(observe(signal, "text") for signal in logged)),
        subject=installation.ref,
        brief=f"{controller.name} {_BRIEFS[controller.state]}.",
        because=tuple(by_code.values()) if crashing else (),
    )
    return [outage, *(() if crashing else by_code.values()), *filter(None, [drift])]


def _drift_changes_api(installation: Installation) -> bool:
    wanted = chart_version(installation.deployment) if installation.deployment else ""
    return api_of(version(wanted)) != api_of(version(installation.tag))


def _log_gap(installation: Installation, pod: Pod) -> Gap:
    command = kubectl(
        "logs", f"pod/{pod.name}", "-c", installation.declared.name, "--previous", namespace=pod.namespace
    )
    summary = f"Nothing in the snapshot says why {installation.name} is not running. Its log may."
    return Gap("autoscaler-log-unseen", summary, f"{command} > {installation.product}.log")
