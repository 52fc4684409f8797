"""Unplaced pods that no node has refused: the scheduler has not got to them, or never will."""

from collections.abc import Iterator
from datetime import timedelta

from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.meta import created
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.wording import count, listed

# A working scheduler tries a new pod within seconds, and retries a refused one within five minutes.
PATIENCE = timedelta(minutes=10)


def gated(subject: Subject) -> Finding:
    gates = [gate.name for gate in subject.pod.spec.scheduling_gates]
    return Finding(
        "scheduling-gate",
        subject.workload,
        f"{subject.name} is held by scheduling gate {listed(gates)}. "
        "The scheduler ignores it until whatever set the gate removes it.",
        [observe(subject.pod, "spec.schedulingGates", index, "name") for index in range(min(4, len(gates)))],
        brief=f"Scheduling gate {listed(gates, most=2)} holds it.",
    )


def deleting(subject: Subject) -> Finding:
    return Finding(
        "being-deleted",
        subject.workload,
        f"{subject.name} has a pod that was deleted before it was placed. Only a finalizer keeps it listed.",
        [observe(subject.pod, "metadata.deletionTimestamp")],
        brief="It was deleted, and a finalizer keeps it listed.",
    )


def unattended(subject: Subject) -> Iterator[Finding]:
    """No scheduler has looked at the pod, and nothing shows that its scheduler is at work."""
    pod, scene = subject.pod, subject.scene
    name = pod.spec.scheduler_name or DEFAULT_SCHEDULER
    overdue = name != DEFAULT_SCHEDULER or scene.older_than(pod.metadata.creation_timestamp, PATIENCE)
    if pod.status.conditions or not overdue or subject.record or _alive(subject, name):
        return
    evidence = [observe(pod, "spec.schedulerName")] if pod.spec.scheduler_name else []
    evidence.append(derived(pod.ref, "PodScheduled condition", "absent", "inferred"))
    yield Finding(
        "scheduler-missing",
        f"Scheduler/{name}",
        f"{subject.name} waits for scheduler {name}, which has never looked at it"
        f"{' and has placed no pod since' if scene.sees_all_pods else ''}.",
        evidence,
        brief=f"There is no sign of its scheduler, {name}.",
        basis="inferred",
        assumption="A running scheduler would have recorded an attempt on the pod.",
        joins=True,
    )


def _alive(subject: Subject, name: str) -> bool:
    scene = subject.scene
    latest = scene.cluster.remember(("last placed by", name), lambda: _last_placed(subject, name))
    if latest and created(latest) >= created(subject.pod):
        return True
    return name != DEFAULT_SCHEDULER and scene.cluster.remember(("runs", name), lambda: _runs(subject, name))


def _last_placed(subject: Subject, name: str) -> Pod | None:
    pods = subject.snapshot.all(Pod)
    theirs = (p for p in pods if p.spec.node_name and (p.spec.scheduler_name or DEFAULT_SCHEDULER) == name)
    return max((pod for pod in theirs if pod.metadata.annotations.mirror is None), key=created, default=None)


def _runs(subject: Subject, name: str) -> bool:
    """A ready pod or a fresh lease that bears the scheduler's name."""
    stem = name.removesuffix("-scheduler")
    names = (pod.name for pod in subject.snapshot.all(Pod) if stem in pod.name and pod.ready)
    leases = (lease.spec.renew_time for lease in subject.snapshot.all(Lease) if lease.name == name)
    return any(f"{stem}-scheduler" in each for each in names) or any(
        renewed and not subject.scene.older_than(renewed, PATIENCE) for renewed in leases
    )


def fits(subject: Subject) -> Finding:
    pod, feasible = subject.pod, subject.verdict.feasible
    if subject.verdict.held:
        outlook = f"Its own scheduler, {pod.spec.scheduler_name}, may apply rules that are not simulated."
    elif pod.unscheduled:
        outlook = (
            "The scheduler refused it earlier and retries within five minutes. "
            "If that changes nothing, it is stuck or applies a rule that is not simulated."
        )
    else:
        outlook = "The scheduler has not tried it yet."
    whole = subject.scene.sees_all_pods
    when = "now" if whole else "beside the pods that were collected"
    return Finding(
        "fits-now",
        subject.workload if pod.controller else "",
        f"{subject.name} fits on {subject.where(feasible)} {when}. {outlook}",
        [derived(pod.ref, "nodes that pass every filter", f"{feasible.sum():,}"), *subject.record],
        brief=f"Nothing {'' if whole else 'in the input '}blocks it now: "
        f"it fits on {count(int(feasible.sum()), 'node')}.",
        basis="simulated" if whole else "inferred",
        assumption="" if whole else "The pods that were not collected leave it room.",
        joins=pod.controller is None,
        passing=True,
    )


def unexplained(subject: Subject) -> Finding:
    pod, scene = subject.pod, subject.scene
    if subject.recorded:
        reason = f"The scheduler's reason is not one that Vacancy models: “{subject.recorded[:300]}”"
    elif pod.spec.resource_claims:
        reason = "It has dynamic resource claims, which are not simulated, and no scheduler's message."
    else:
        lacking = "nodes" if not scene.sees_all_nodes else "pods" if not scene.sees_all_pods else "objects"
        reason = f"It has no scheduler's message, and the input lacks {lacking} needed to work one out."
    return Finding(
        "unexplained",
        subject.workload,
        f"Why {subject.name} is unplaced is unknown. {reason}",
        subject.record or [derived(pod.ref, "node", "none")],
        brief="The input does not show why.",
        basis="inferred",
    )
