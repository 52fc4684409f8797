"""Fixes for pods that the API server refuses. Meeting a control always comes before weakening it."""

import re
from typing import Any

from vacancy.causes.families.admission import (
    AdmissionDenied,
    CreationRefused,
    OutOfBounds,
    PodSecurityViolated,
    ReferenceMissing,
)
from vacancy.causes.families.paused import WorkloadPaused
from vacancy.causes.families.refused import Refused
from vacancy.causes.families.typos import RequestTypo
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import show
from vacancy.cluster.quantity import amount, canonical, milli
from vacancy.cluster.serial import to_json
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, Job, StatefulSet
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.managers import managers_of
from vacancy.fixes.patch import disowned, edits_of, spec_path, strategic_patch, with_commands, with_patch
from vacancy.remedies.catalog.templates import by_hand, holder_of, with_template
from vacancy.remedies.catalog.webhooks import RETRY
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import advise, fix_for
from vacancy.remedies.workloads import Holder, recreated
from vacancy.simulate.changes import SetRequests
from vacancy.simulate.edits import pod_spec
from vacancy.simulate.limit_ranges import limit_bounds

NEXT_CHECK = "Vacancy does not run admission's checks, and another may refuse the pods next."
# What the restricted level asks for, by the name that the API server gives the rule.
_HARDENING: dict[str, dict[str, Any]] = {
    "allowPrivilegeEscalation != false": {"allowPrivilegeEscalation": False},
    "unrestricted capabilities": {"capabilities": {"drop": ["ALL"]}},
    "runAsNonRoot != true": {"runAsNonRoot": True},
    "seccompProfile": {"seccompProfile": {"type": "RuntimeDefault"}},
}


advise(OutOfBounds, "Bring the requests and limits within the LimitRange, or ask its owner to widen it.")


@fix_for(Refused)
def await_retry(cause: Refused, _: ProblemSearch) -> Fix | None:
    summary = "Wait for the controller to retry"
    return (
        Fix(kind="wait", summary=summary, warning=RETRY, unsimulated=[NEXT_CHECK]) if cause.lifted else None
    )


@fix_for(AdmissionDenied)
def comply(cause: AdmissionDenied, search: ProblemSearch) -> Fix:
    rule = "a security context constraint that its account may use" if cause.by == "scc" else cause.denier
    says = "The refusal says" if cause.reason else "The whole refusal, in its events or conditions, may say"
    fix = Fix(
        kind="comply",
        summary=f"Change the pod template of {cause.workload.name} to meet {rule}",
        warning=f"{says} what it lacks. If the rule is wrong, ask its owner for an exception.",
        unsimulated=[NEXT_CHECK],
    )
    return by_hand(fix, cause.workload, search)


@fix_for(CreationRefused)
def answer_refusal(cause: CreationRefused, _: ProblemSearch) -> Fix:
    if cause.webhooks:
        return Fix(
            kind="restore-webhook",
            summary=f"Check that webhook {listed(cause.webhooks, word='or')} answers the API server in time",
            commands=[kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations")],
            unsimulated=["An overloaded API server times out in the same way."],
        )
    if "because it is being terminated" in cause.message:
        name = cause.workload.namespace
        return Fix(
            kind="recreate-namespace",
            summary=f"Let namespace {name} finish being deleted, then create it and its contents again",
            commands=[kubectl("describe", f"namespace/{name}")],
            warning="A deletion cannot be called off. The namespace's conditions say what holds it up.",
            unsimulated=["The snapshot does not show whether the deletion was meant."],
        )
    return Fix(
        kind="comply",
        summary=f"Correct what the refusal names, in {cause.subject.name} or in the check that refuses it",
        objects=[cause.subject],
        commands=[show(cause.subject, "-o", "yaml")],
        warning=RETRY,
        unsimulated=["Vacancy does not know this refusal."],
    )


@fix_for(PodSecurityViolated)
def harden(cause: PodSecurityViolated, search: ProblemSearch) -> Fix | None:
    if cause.lifted:
        return None
    name, item = cause.workload.name, holder_of(cause.workload, search)
    beyond = [rule for rule, how in cause.violations if rule not in _HARDENING or "must not" in how]
    fix = Fix(
        kind="harden",
        summary=f"Give {name} the securityContext that level {cause.level} requires",
        objects=[cause.workload],
        risk="The image must be able to run as a user other than root, with no capabilities.",
        unsimulated=[NEXT_CHECK],
    )
    if beyond:
        fix.summary = f"Make {name} do without {listed(beyond)}, or move it to a namespace that allows this"
        fix.risk = ""
    if item and (added := _injected(cause, {each.name for _, _, each in pod_spec(item).indexed()})):
        fix.summary = f"Configure the webhook that adds {listed(added)} to {name} to meet level {cause.level}"
        fix.commands, fix.risk = [show("MutatingWebhookConfiguration")], ""
        return fix
    # A custom resource takes no strategic merge patch.
    patchable = isinstance(item, Deployment | StatefulSet | DaemonSet | CronJob | Job)
    if not (item and patchable and not beyond and (containers := _hardening(cause, item))):
        return by_hand(fix, cause.workload, search)
    snapshot, (body, command) = search.context.cluster.snapshot, strategic_patch(item.ref, containers)
    if isinstance(item, Job):
        patch = to_json(body).decode()
        return recreated(
            fix, item, [], snapshot, kubectl("patch", "--local", "-f", "-", "-p", patch, "-o", "json")
        )
    managers = managers_of(item, snapshot)
    return with_commands(fix, item, disowned(command, item, managers), [], managers)


def _hardening(cause: PodSecurityViolated, item: Holder) -> dict[str, Any]:
    containers: dict[str, Any] = {}
    for group, _, each in pod_spec(item).indexed():
        rules = (rule for rule, how in cause.violations if f'"{each.name}"' in how)
        if context := {key: value for rule in rules for key, value in _HARDENING[rule].items()}:
            containers.setdefault(group, []).append({"name": each.name, "securityContext": context})
    return containers


def _injected(cause: PodSecurityViolated, own: set[str]) -> list[str]:
    """Containers that the refusal names and the template lacks."""
    lists = (
        found for _, how in cause.violations for found in re.findall(r'containers? ((?:"[^"]+",? )+)', how)
    )
    return sorted({name for each in lists for name in re.findall(r'"([^"]+)"', each)} - own)


@fix_for(PodSecurityViolated)
def lower_level(cause: PodSecurityViolated, _: ProblemSearch) -> Fix | None:
    """Only for a node agent, which may be unable to do its work without the host."""
    if cause.lifted or cause.workload.kind != "DaemonSet":
        return None
    label, namespace = "pod-security.kubernetes.io/enforce", cause.subject.name
    level = (
        "baseline"
        if cause.level == "restricted" and all(r in _HARDENING for r, _ in cause.violations)
        else "privileged"
    )
    return Fix(
        kind="pod-security-level",
        aim="restore",
        rank=9,
        summary=f"If it must have this access, let namespace {namespace} run {level} pods",
        objects=[cause.subject],
        commands=[kubectl("label", "namespace", namespace, f"{label}={level}", "--overwrite")],
        undo=[kubectl("label", "namespace", namespace, f"{label}={cause.level}", "--overwrite")],
        risk="This weakens a security control for every pod in the namespace. Ask its owner first.",
        warning=RETRY,
        unsimulated=[NEXT_CHECK],
    )


@fix_for(ReferenceMissing)
def create_reference(cause: ReferenceMissing, _: ProblemSearch) -> Fix | None:
    ref = cause.subject
    fix = Fix(kind="create", summary=f"Create {ref.kind} {ref.key}", objects=[ref], warning=RETRY)
    fix.unsimulated = [NEXT_CHECK]
    if ref.kind == "ServiceAccount":
        fix.commands = [kubectl("create", "serviceaccount", ref.name, namespace=ref.namespace)]
        fix.risk = (
            "It starts with no cloud identity or pull secret. If the name is a slip, correct that instead."
        )
    elif ref.kind == "PriorityClass":
        fix.commands = [f'{kubectl("create", "priorityclass", ref.name)} --value="${{PRIORITY:?}}"']
        fix.risk = "Set PRIORITY first. Its pods can preempt any pod of a lower one."
    else:
        fix.summary = f"Install the runtime that provides RuntimeClass {ref.name}, or correct the name"
        fix.commands = [show("RuntimeClass")]
    return None if cause.lifted else fix


@fix_for(ReferenceMissing)
def drop_priority(cause: ReferenceMissing, search: ProblemSearch) -> Fix | None:
    item = holder_of(cause.workload, search)
    if cause.lifted or cause.subject.kind != "PriorityClass" or not item:
        return None
    fix = Fix(
        kind="drop-priority",
        aim="restore",
        rank=5,
        summary=f"Remove priorityClassName from {item.name}",
        risk="Its pods get the default priority.",
        unsimulated=[NEXT_CHECK],
    )
    edit = Edit((*spec_path(item.ref), "priorityClassName"), cause.subject.name, None)
    return (
        with_template(fix, item, [edit], search) if pod_spec(item).priority_class_name == edit.old else None
    )


@fix_for(OutOfBounds)
def meet_bounds(cause: OutOfBounds, search: ProblemSearch) -> Fix | None:
    """One patch for all of a workload's containers, as two would each assert the other's old values."""
    if search.has(RequestTypo):
        return None
    item = holder_of(cause.workload, search)
    causes = [
        f.cause
        for f in search.causes
        if isinstance(f.cause, OutOfBounds) and f.cause.workload == cause.workload
    ]
    if not (item and all(each.container for each in causes)):
        summary = f"Bring the requests and limits of {cause.workload.name} within its namespace's LimitRange"
        look = kubectl("describe", "limitrange", namespace=cause.workload.namespace)
        fix = Fix(kind="bounds", summary=summary, commands=[look], unsimulated=[NEXT_CHECK])
        return by_hand(fix, cause.workload, search)
    changes = [_within(each, search) for each in causes]
    figures = (
        f"{change.container}'s {name} {part} to {value}"
        for change in changes
        for part, values in (("request", change.requests), ("limit", change.limits))
        for name, value in values.items()
    )
    fix = Fix(
        kind="bounds",
        rank=2,
        summary=f"In {item.name}, set {listed(dict.fromkeys(figures))}",
        changes=[*changes],
        risk="Check that it can run within these. If not, ask the LimitRange's owner to widen it.",
    )
    return with_template(fix, item, edits, search) if (edits := edits_of(item, changes)) else None


def _within(cause: OutOfBounds, search: ProblemSearch) -> SetRequests:
    """The least change that meets the bound."""
    request, limit = cause.request or "0", cause.limit
    if cause.rule == "min":
        request, limit = cause.bound, limit and max(limit, cause.bound, key=milli)
    elif cause.rule == "max":
        request, limit = min(request, cause.bound, key=milli), cause.bound
    elif cause.rule == "default" or not limit:
        limit = request
    else:
        bounds = limit_bounds(search.context.cluster.snapshot, cause.workload.namespace, "Container")
        ratio = next(each for each in bounds if (each.rule, each.resource) == (cause.rule, cause.resource))
        request = canonical(cause.resource, ratio.request(amount(cause.resource, limit)))
    requests = {cause.resource: request} if request != (cause.request or "0") else {}
    limits = {cause.resource: limit} if limit != cause.limit else {}
    return SetRequests(cause.workload, requests, cause.container, limits)


@fix_for(WorkloadPaused)
def resume(cause: WorkloadPaused, search: ProblemSearch) -> Fix | None:
    snapshot, job = search.context.cluster.snapshot, cause.subject.kind == "Job"
    item = snapshot.find(cause.subject)
    if search.problem.expected or item is None:
        return None
    if cause.queue:
        return Fix(
            kind="manual",
            summary=f"Check that Kueue manages namespace {item.namespace}, and has queue {cause.queue}",
            objects=[item.ref],
            commands=[kubectl("get", "localqueues,workloads.kueue.x-k8s.io", namespace=item.namespace)],
            warning="Do not resume it by hand: that would take it past the queue's quota.",
            unsimulated=["Kueue's configuration is not in the snapshot."],
        )
    fix = Fix(
        kind="resume",
        rank=1,
        summary=f"Resume {'Job' if job else 'the rollout of'} {item.name}",
        risk="Someone stopped it on purpose: find out why first.",
        unsimulated=[NEXT_CHECK],
    )
    return with_patch(fix, item, [Edit(("spec", "suspend" if job else "paused"), True, False)], snapshot)
