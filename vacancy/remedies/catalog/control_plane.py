"""Fixes for pods that wait on the control plane, or on a node that has fallen silent."""

from vacancy.causes.families.controllers import (
    AboutToBeCreated,
    ControllerManagerDown,
    NotCreated,
    OldPodLingers,
    OldPodStopping,
)
from vacancy.causes.families.kubelet import KubeletRejected
from vacancy.causes.families.nodes import NodeUnhealthy, ZoneDown
from vacancy.causes.families.schedulers import KUBE_SCHEDULER, DefaultSchedulerDown, SchedulerFailed
from vacancy.causes.families.spread import TopologySpreadUnmet
from vacancy.causes.families.unready import PodsNotReady, PodsUnseen, PodsWarmingUp
from vacancy.causes.leases import SYSTEM, Lapse
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import advise, fix_for, no_fix
from vacancy.simulate.changes import LoseZone

_MAY_STILL_RUN = (
    "First make sure that the machine is off. If it is only cut off, two pods with one identity run at once, "
    "and may corrupt their data."
)

advise(
    NotCreated,
    "Read the controller's events and the kube-controller-manager's log.",
    (ControllerManagerDown,),
)
advise(PodsUnseen, "Collect the workload's pods and events, and analyse again.")
advise(ZoneDown, "Check the zone with your provider, and meanwhile add nodes in the other zones.")
no_fix(AboutToBeCreated, OldPodStopping, PodsWarmingUp, because="It clears by itself.")


def _restore(name: str, lapse: Lapse | None) -> Fix:
    pod = lapse.pod if lapse else ""
    return Fix(
        kind="restore-control-plane",
        rank=1,
        summary=f"Get {name} working again, beginning with its log",
        commands=[
            kubectl("get", f"lease/{name}", "-o", "yaml", namespace=SYSTEM),
            kubectl("logs", *([pod] if pod else ["-l", f"component={name}"]), "--tail=50", namespace=SYSTEM),
        ],
        warning=f"If it is not a pod, run journalctl -u {name} on a control-plane host, and check that its "
        "kubeconfig's certificate is valid. On a managed cluster, only the provider can mend it.",
        unsimulated=["A snapshot cannot show why it stopped."],
    )


@fix_for(ControllerManagerDown)
def restore_controller_manager(cause: ControllerManagerDown, _: ProblemSearch) -> Fix:
    return _restore(cause.subject.name, cause.lapse)


@fix_for(DefaultSchedulerDown)
def restore_scheduler(cause: DefaultSchedulerDown, _: ProblemSearch) -> Fix:
    return _restore(KUBE_SCHEDULER, cause.lapse)


@fix_for(SchedulerFailed)
def mend_scheduler_error(cause: SchedulerFailed, _: ProblemSearch) -> Fix:
    parts = {
        "webhook": "the webhook on pods/binding",
        "Policy": "the policy on pods/binding",
        "http": "the scheduler's extender",
    }
    part = next((name for word, name in parts.items() if word in cause.message), "what the error names")
    return Fix(
        kind="scheduler-error",
        rank=1,
        summary=f"Mend {part}; the scheduler then retries by itself",
        commands=[kubectl("logs", "-l", f"component={KUBE_SCHEDULER}", "--tail=50", namespace=SYSTEM)],
        unsimulated=["The scheduler's extenders and its calls to the API server are not simulated."],
    )


@fix_for(OldPodLingers)
def release_old_pod(cause: OldPodLingers, search: ProblemSearch) -> Fix | None:
    pod, silent = cause.pod, cause.node in search.context.state.failed_nodes
    if cause.by_design:
        return None
    fix = Fix(kind="release-pod", aim="restore", rank=5, summary="", objects=[pod])
    fix.unsimulated = ["A snapshot cannot tell whether its containers have stopped."]
    if cause.finalizers and not silent:
        fix.summary = f"Mend what owns finalizer {cause.finalizers[0]}, or remove it from pod {pod.name}"
        patch = '{"metadata":{"finalizers":null}}'
        fix.commands = [
            kubectl("patch", f"pod/{pod.name}", "--type=merge", "-p", patch, namespace=pod.namespace)
        ]
        fix.risk = "Whatever clean-up the finalizer stands for is skipped."
    else:
        fix.summary, fix.risk = f"Force-delete pod {pod.name}, so that it is made again", _MAY_STILL_RUN
        fix.commands = [
            kubectl("delete", f"pod/{pod.name}", "--force", "--grace-period=0", namespace=pod.namespace)
        ]
    return fix


@fix_for(ZoneDown)
def forget_zone(cause: ZoneDown, search: ProblemSearch) -> Fix | None:
    """Dead nodes keep their zone in every spread for as long as their objects exist."""
    if cause.nodes.number < cause.total or not search.has(TopologySpreadUnmet):
        return None
    zone = cause.subject.name
    return Fix(
        kind="forget-zone",
        aim="restore",
        rank=7,
        summary=f"Delete the Node objects of {zone} (spreads then stop counting that zone)",
        changes=[LoseZone(zone)],
        commands=[kubectl("delete", "nodes", "--selector", f"{ZONE}={zone}")],
        risk=f"{_MAY_STILL_RUN} A node that comes back rejoins only when its kubelet restarts.",
    )


@fix_for(KubeletRejected)
def relieve_pressure(cause: KubeletRejected, search: ProblemSearch) -> Fix | None:
    nodes = filter(None, (search.context.cluster.snapshot.get(Node, name) for name in cause.nodes))
    pressed = [node for node in nodes if any(map(node.status.holds, cause.pressures))]
    if not pressed:
        return None
    return Fix(
        kind="relieve-pressure",
        summary=f"Relieve the {listed(cause.pressures)} on {listed([each.name for each in pressed], most=3)}",
        objects=[each.ref for each in pressed],
        commands=[kubectl("describe", f"node/{pressed[0].name}")],
        warning="Until then its kubelet refuses new pods, so deleting the rejected ones does not help.",
        unsimulated=["The snapshot does not show what uses the node up."],
    )


@fix_for(PodsNotReady)
def read_the_application(cause: PodsNotReady, search: ProblemSearch) -> Fix | None:
    pod, container = cause.example, ("-c", cause.container) if cause.container else ()
    if search.has(NodeUnhealthy):
        return None
    if cause.gates:
        return Fix(
            kind="readiness-gate",
            rank=8,
            summary=f"Check the controller that sets {listed(cause.gates)}, often a load balancer's",
            objects=[cause.subject],
            commands=[kubectl("describe", f"pod/{pod.name}", namespace=pod.namespace)],
            unsimulated=["The snapshot does not show why the gate is unmet."],
        )
    return Fix(
        kind="application",
        rank=8,
        summary=f"Ask the owners of {cause.subject.name} why it is not ready: its log and its probe will say",
        objects=[cause.subject],
        commands=[
            kubectl("logs", pod.name, *container, "--tail=50", namespace=pod.namespace),
            kubectl("events", "--for", f"pod/{pod.name}", namespace=pod.namespace),
        ],
        unsimulated=["Vacancy does not read an application's logs or probes."],
    )
