"""Pods that were never created, because a ResourceQuota refused them."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from vacancy.causes.case import Cases, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.unplaced import fall_short
from vacancy.cluster.evidence import Basis, Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import revisions, short_name
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from vacancy.simulate.admission import pod_from
from vacancy.simulate.quotas import Excess, Quotas

_EXCEEDED = re.compile(r"requested: (\S+), used: (\S+), limited: (\S+)")
_UNSPECIFIED = re.compile(r"must specify ([\w./,-]+)")


class Refusal(NamedTuple):
    quota: str  # its name, if known
    reason: str
    evidence: list[Evidence]
    since: datetime | None = None
    basis: Basis = "observed"


def note_refusals(cases: Cases, scene: Scene) -> None:
    seen = set()
    for kind in (ReplicaSet, Deployment, StatefulSet, DaemonSet, Job):
        for controller in scene.snapshot.all(kind):
            owner = controller.controller if kind is ReplicaSet else None
            ref = f"{owner.kind}/{controller.namespace}/{owner.name}" if owner else controller.ref
            missing = 0 if ref in seen else _missing(controller)
            if missing > 0 and (refusal := _refusal(controller, scene)):
                seen.add(ref)
                _file(cases, scene, ref, _exceeded(ref, missing, refusal), refusal.since)
                fall_short(cases[ref], scene, f"{count(missing, 'pod')} refused by a quota")


def _missing(controller: Workload) -> int:
    status = controller.status
    if isinstance(controller, DaemonSet):
        return controller.wanted - status.current_number_scheduled
    if isinstance(controller, Deployment) and status.holds("ReplicaFailure"):
        return max(1, controller.wanted - status.replicas)
    return controller.wanted - (status.active if isinstance(controller, Job) else status.replicas)


def _refusal(controller: Workload, scene: Scene) -> Refusal | None:
    """A message can outlast a raised quota, and an event expires while the quota still refuses."""
    recorded = next(_recorded(controller, scene), None)
    if not scene.snapshot.within(ResourceQuota, controller.namespace):
        return None if scene.snapshot.knows(ResourceQuota, controller.namespace) else recorded
    pod = pod_from(controller.spec.template, controller.namespace, controller.name, scene.snapshot)
    excesses = Quotas(scene.snapshot).excesses(pod)
    if recorded:
        return recorded if excesses or not _lifted(recorded, controller, scene) else None
    return _simulated(excesses[0]) if excesses and _is_creating(controller) else None


def _lifted(recorded: Refusal, controller: Workload, scene: Scene) -> bool:
    """Whether the entry that the message blames has changed since."""
    quota = scene.snapshot.get(ResourceQuota, recorded.quota, controller.namespace)
    found = _EXCEEDED.search(recorded.evidence[0].value)
    if not (quota and found):
        return False
    then = [part.split(",")[0].partition("=") for part in found.groups()[1:]]
    return [value for *_, value in then] != [
        each.get(then[0][0]) for each in (quota.status.used, quota.spec.hard)
    ]


def _is_creating(controller: Workload) -> bool:
    """Whether it is trying to make a pod. ReplicaSets say so themselves when they fail."""
    if isinstance(controller, StatefulSet):
        parallel = controller.spec.pod_management_policy == "Parallel"
        return controller.status.observed_generation > 0 and (
            parallel or controller.ready == controller.status.replicas
        )
    # A Job with no count of completions starts no more pods once one has succeeded.
    draining = controller.spec.completions is None and controller.status.succeeded > 0
    return isinstance(controller, Job | DaemonSet) and bool(controller.metadata.uid) and not draining


def _recorded(controller: Workload, scene: Scene) -> Iterator[Refusal]:
    for index, condition in enumerate(controller.status.conditions):
        if (condition.type, condition.status) == ("ReplicaFailure", "True"):
            message = observe(controller, "status.conditions", index, "message")
            yield from _read(message, controller.namespace, condition.last_transition_time, scene)
    if not isinstance(controller, ReplicaSet | Deployment):
        for event in scene.events(controller.ref, "FailedCreate")[:1]:
            yield from _read(observe(event, "message"), controller.namespace, event.first_seen, scene)


def _read(message: Evidence, namespace: str, since: datetime | None, scene: Scene) -> Iterator[Refusal]:
    parsed = parse(message.value)
    if parsed.form != "quota":
        return
    name = parsed.reasons[0].subject
    if found := _EXCEEDED.search(message.value):
        (entry, wanted), (_, used), (_, hard) = (
            part.split(",")[0].partition("=")[::2] for part in found.groups()
        )
        quota = scene.snapshot.get(ResourceQuota, name, namespace)
        reason = f"has {used} of {hard} {entry} in use, and another pod needs {wanted}"
        yield Refusal(name, reason, [message, *(_usage(quota, entry) if quota else ())], since)
    elif found := _UNSPECIFIED.search(message.value):
        yield Refusal(name, f"admits only pods whose containers all set {found[1]}", [message], since)
    else:
        yield Refusal(name, "refuses them", [message], since)


def _usage(quota: ResourceQuota, entry: str) -> list[Evidence]:
    fields = {"spec.hard": quota.spec.hard, "status.used": quota.status.used}
    return [observe(quota, field, entry) for field, entries in fields.items() if entry in entries]


def _simulated(excess: Excess) -> Refusal:
    quota, entry = excess.quota, excess.entry
    if excess.needed is None:
        reason = f"admits only pods whose containers all set {entry}"
    else:
        used, hard = quota.status.used.get(entry, 0), quota.spec.hard[entry]
        reason = f"has {used} of {hard} {entry} in use, too much for another pod"
    return Refusal(quota.name, reason, _usage(quota, entry), basis="simulated")


def _exceeded(ref: str, missing: int, refusal: Refusal) -> Finding:
    key = f"{ref.split('/')[1]}/{refusal.quota}"
    author = f"ResourceQuota {key}" if refusal.quota else "a quota"
    return Finding(
        "quota-exceeded",
        f"ResourceQuota/{key}" if refusal.quota else ref,
        f"{count(missing, 'pod')} of {short_name(ref)} cannot be created: "
        f"{author} {refusal.reason}. More nodes would not help.",
        refusal.evidence,
        brief=f"{f'Quota {refusal.quota}' if refusal.quota else 'A quota'} {refusal.reason}.",
        basis=refusal.basis,
        joins=True,
    )


def _file(cases: Cases, scene: Scene, ref: str, finding: Finding, since: datetime | None) -> None:
    case, workload = cases[ref], scene.workload(ref)
    case.add([finding], [since])
    history = revisions(workload, scene.snapshot) if isinstance(workload, Deployment) else []
    serving = sum(each.ready for each in history[:-1])
    if serving and _missing(newest := history[-1]) > 0 and not case.impacts:
        headline = f"{case.name}'s rollout is stuck, with {count(serving, 'old pod')} still serving."
        evidence = [observe(newest, "spec.replicas"), observe(newest, "status.replicas")]
        case.impacts.append(Finding("rollout-stalled", ref, headline, evidence, because=[finding]))
        case.suffers(Harm.STALLED, headline)
