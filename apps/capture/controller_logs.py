"""The recognised lines of a failing autoscaler's log. No other pod's log is requested."""

from http import HTTPStatus

from apps.capture.api import Api, Refused
from apps.capture.kubeconfig import CaptureFailed
from vacancy.autoscaler.controller.installation import Installation
from vacancy.autoscaler.discovery import installations
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.logs import LogSignal, recognise
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot

_TAIL = {"tailLines": "2000", "limitBytes": str(4 * 2**20)}
_SECONDS = 10  # the kubelet that holds the log may be the thing that is down


def controller_logs(api: Api, snapshot: Snapshot) -> tuple[list[LogSignal], list[Gap]]:
    signals: dict[str, LogSignal] = {}
    gaps = []
    for installation in installations(snapshot):
        pod = installation.pod
        if installation.running or pod is None or not pod.spec.node_name:
            continue
        try:
            signals |= {each.name: each for each in recognise(_log(api, pod, installation), pod.key)}
        except CaptureFailed as failure:
            gaps.append(_unread(installation, pod, failure))
    return list(signals.values()), gaps


def _log(api: Api, pod: Pod, installation: Installation) -> str:
    """A container that crashes has its error in the run before this one."""
    path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/log"
    runs = []
    for previous in ("true", "false"):
        query = {"container": installation.container.name, "previous": previous, **_TAIL}
        try:
            runs.append(api.get(path, query, _SECONDS).decode(errors="replace"))
        except Refused as refusal:
            if refusal.status != HTTPStatus.BAD_REQUEST:  # there is no such run
                raise
    return "\n".join(runs)


def _unread(installation: Installation, pod: Pod, failure: CaptureFailed) -> Gap:
    denied = isinstance(failure, Refused) and failure.status == HTTPStatus.FORBIDDEN
    why = f"permission to get pods/log in {pod.namespace} was denied" if denied else "its node did not answer"
    command = kubectl("logs", pod.name, "-c", installation.container.name, "-p", namespace=pod.namespace)
    summary = f"{installation.name}'s log could not be read: {why}."
    return Gap("log-unread", summary, f"{command} > {installation.product}.log")
