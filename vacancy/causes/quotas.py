"""Pods that were never created, because a ResourceQuota refused them."""

import re
from collections.abc import Iterator
from datetime import datetime

from vacancy.causes.case import Cases, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.unplaced import fall_short
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import revisions, short_name
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload

_EXCEEDED = re.compile(r"requested: (\S+), used: (\S+), limited: (\S+)")
_UNSPECIFIED = re.compile(r"must specify ([\w./,-]+)")


def note_refusals(cases: Cases, scene: Scene) -> None:
    seen = set()
    for kind in (ReplicaSet, Deployment, StatefulSet, DaemonSet, Job):
        for controller in scene.snapshot.all(kind):
            owner = controller.controller if kind is ReplicaSet else None
            ref = f"{owner.kind}/{controller.namespace}/{owner.name}" if owner else controller.ref
            if ref not in seen and (missing := _missing(controller)) > 0:
                for refusal, since in _refusals(controller, scene):
                    seen.add(ref)
                    _file(cases, scene, ref, _exceeded(controller, ref, missing, refusal, scene), since)
                    fall_short(cases[ref], scene, f"{count(missing, 'pod')} refused by a quota")
                    break


def _missing(controller: Workload) -> int:
    status = controller.status
    if isinstance(controller, DaemonSet):
        return controller.wanted - status.current_number_scheduled
    if isinstance(controller, Deployment) and status.holds("ReplicaFailure"):
        return max(1, controller.wanted - status.replicas)
    return controller.wanted - (status.active if isinstance(controller, Job) else status.replicas)


def _refusals(controller: Workload, scene: Scene) -> Iterator[tuple[Evidence, datetime | None]]:
    """The messages that blame a quota now."""
    for index, condition in enumerate(controller.status.conditions):
        if (condition.type, condition.status) == ("ReplicaFailure", "True") and _blames_quota(
            condition.message
        ):
            yield observe(controller, "status.conditions", index, "message"), condition.last_transition_time
    if not isinstance(controller, ReplicaSet | Deployment):
        for event in scene.events(controller.ref, "FailedCreate")[:1]:
            if _blames_quota(event.message):
                yield observe(event, "message"), event.first_seen


def _blames_quota(message: str) -> bool:
    return parse(message).form == "quota"


def _exceeded(controller: Workload, ref: str, missing: int, refusal: Evidence, scene: Scene) -> Finding:
    name = parse(refusal.value).reasons[0].subject
    quota, evidence = scene.snapshot.get(ResourceQuota, name, controller.namespace), [refusal]
    if found := _EXCEEDED.search(refusal.value):
        (resource, wanted), (_, used), (_, hard) = (
            part.split(",")[0].partition("=")[::2] for part in found.groups()
        )
        reason = f"has {used} of {hard} {resource} in use, and another pod needs {wanted}"
        if quota and resource in quota.status.hard and resource in quota.status.used:
            evidence += [observe(quota, field, resource) for field in ("status.hard", "status.used")]
    elif found := _UNSPECIFIED.search(refusal.value):
        reason = f"admits only pods whose containers all set {found[1]}"
    else:
        reason = "refuses them"
    return Finding(
        "quota-exceeded",
        f"ResourceQuota/{controller.namespace}/{name}" if name else ref,
        f"{count(missing, 'pod')} of {short_name(ref)} cannot be created: "
        f"{f'ResourceQuota {controller.namespace}/{name}' if name else 'a quota'} {reason}. "
        "No pod shows as Pending, and more nodes would not help.",
        evidence,
        brief=f"Quota {name} {reason}.",
        joins=True,
    )


def _file(cases: Cases, scene: Scene, ref: str, finding: Finding, since: datetime | None) -> None:
    case, workload = cases[ref], scene.workload(ref)
    case.add([finding], [since])
    *older, newest = (revisions(workload, scene.snapshot) if isinstance(workload, Deployment) else []) or [
        None
    ]
    serving = sum(each.ready for each in older if each)
    if newest and serving and _missing(newest) > 0 and not case.impacts:
        headline = f"{case.name}'s rollout is stuck, with {count(serving, 'old pod')} still serving."
        evidence = [observe(newest, "spec.replicas"), observe(newest, "status.replicas")]
        case.impacts.append(Finding("rollout-stalled", ref, headline, evidence, because=[finding]))
        case.suffers(Harm.STALLED, headline)
