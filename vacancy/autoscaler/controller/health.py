"""The state of a controller whose Deployment or pods are in the snapshot."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from vacancy.autoscaler.controller.causes import LOGGED_HINTS, ControllerDown, stops_controller
from vacancy.autoscaler.controller.installation import Installation
from vacancy.autoscaler.results import Controller, State
from vacancy.cluster.container import ContainerStatus
from vacancy.cluster.durations import older
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.findings.finding import Finding

_START_UP = timedelta(minutes=2)


class _Reading(NamedTuple):
    state: State
    evidence: list[Evidence]
    words: str = ""  # unless it is down
    failing: ContainerStatus | None = None


def health(installation: Installation, snapshot: Snapshot) -> Controller:
    reading = _state(installation, snapshot)
    controller = Controller(
        name=installation.name,
        product=installation.product,
        state=reading.state,
        summary=f"{installation.name} {reading.words}.",
        workload=installation.ref,
        version=installation.tag,
        evidence=reading.evidence,
    )
    if controller.down:
        outage = _outage(installation, reading, snapshot)
        controller.findings, controller.summary = [outage], outage.summary
    return controller


def add_faults(controller: Controller, faults: Sequence[Finding]) -> None:
    """Those that explain a crash go beneath it, and the rest beside it."""
    explaining = [each for each in faults if controller.state == "crashing" and stops_controller(each)]
    outage = [each.explained_by(*explaining) for each in controller.findings]
    controller.findings = [*outage, *(each for each in faults if each not in explaining)]


def _state(installation: Installation, snapshot: Snapshot) -> _Reading:
    deployment, pod = installation.deployment, installation.pod
    if installation.running:
        shown = [observe(deployment, "status.readyReplicas")] if deployment and deployment.ready else []
        return _Reading("running", shown or ([observe(pod, "status.phase")] if pod else []), "is running")
    if deployment and deployment.wanted == 0:
        return _Reading("scaled-to-zero", [observe(deployment, "spec.replicas")])
    if not (deployment or snapshot.knows(Pod, installation.namespace)):
        return _Reading(
            "unknown", [], "has a pod that is not ready, but its others may not be in the snapshot"
        )
    if placed := [each for each in installation.pods if not each.unplaced]:
        return _placed_state(placed[0], snapshot)
    if pod:
        return _Reading("pending", [observe(pod, "status.phase")])
    if deployment and (deployment.status.observed_generation or snapshot.knows(Pod, deployment.namespace)):
        return _Reading("crashing", [derived(installation.ref, "ready replicas", "0", "inferred")])
    return _Reading("unknown", [], "is deployed, but the snapshot does not show whether it runs")


def _placed_state(pod: Pod, snapshot: Snapshot) -> _Reading:
    for index, status in enumerate(pod.status.container_statuses):
        waiting = status.state.waiting
        stuck = waiting and waiting.is_fault
        if stuck or (status.restart_count and not status.ready):
            path = ("state", "waiting", "reason") if stuck else ("restartCount",)
            return _Reading(
                "crashing", [observe(pod, "status.containerStatuses", index, *path)], failing=status
            )
    shown = [derived(pod.ref, "Ready", "False", "inferred")]
    late = older(pod.metadata.creation_timestamp, _START_UP, snapshot)
    return _Reading("crashing", shown) if late else _Reading("unknown", shown, "is starting")


def _outage(installation: Installation, reading: _Reading, snapshot: Snapshot) -> Finding:
    logged = installation.signals(snapshot, *LOGGED_HINTS)[:1] if reading.state == "crashing" else []
    hint = logged[0].sign if logged else ""
    cause = ControllerDown(installation.ref, installation.name, reading.state, hint=hint)
    if status := reading.failing:
        ended = status.last_state.terminated or status.state.terminated
        cause = replace(
            cause,
            waiting=status.state.waiting.reason if status.state.waiting else "",
            restarts=status.restart_count,
            out_of_memory=bool(ended and ended.reason == "OOMKilled"),
        )
    return Finding.of(cause, [*reading.evidence, *(observe(signal, "text") for signal in logged)])
