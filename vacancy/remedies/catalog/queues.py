"""Fixes for what Kueue holds. None lifts a gate or resumes a Job, which would take others' quota."""

from difflib import get_close_matches

from msgspec.structs import replace

from vacancy.causes.families import queue_faults as faults
from vacancy.causes.families import queues
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import creating, kubectl
from vacancy.cluster.kueue import QUEUE_LABEL, ClusterQueue, KueueWorkload, LocalQueue, ResourceFlavor
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import show
from vacancy.cluster.quantity import amount, canonical, describe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import Job
from vacancy.findings.cause import Cause
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import patch_command, with_patch
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for, no_fix

_UNSIMULATED = "Kueue is not simulated. The workload may still have to wait for quota, and then for nodes."
_SHARED = "The queue is shared, so ask whoever runs it."
_MOST_JOBS = 10

no_fix(queues.QueueQuotaUse, because="it only says why a queue's workloads wait")


def _fix(kind: str, summary: str, cause: Cause, *commands: str, risk: str = "", rank: int = 4) -> Fix:
    return Fix(
        kind=kind,
        summary=summary,
        rank=rank,
        objects=[cause.subject],
        commands=list(commands),
        risk=risk,
        unsimulated=[_UNSIMULATED],
    )


def _snapshot(search: ProblemSearch) -> Snapshot:
    return search.context.cluster.snapshot


def _listing(kind: str, namespace: str = "") -> str:
    return kubectl("get", KINDS[kind].resource, namespace=namespace)


def _describing(ref: ObjectRef) -> str:
    return show(ref, verb="describe") if ref.name else _listing(ref.qualified_kind, ref.namespace)


def _creating(ref: ObjectRef, like: ClusterQueue, **spec: str) -> str:
    """In the version of the API that the cluster is seen to serve."""
    metadata = {"name": ref.name} | ({"namespace": ref.namespace} if ref.namespace else {})
    manifest = {"apiVersion": like.api_version, "kind": ref.kind, "metadata": metadata, "spec": spec}
    return creating(manifest)


def _jobs(cause: Cause, search: ProblemSearch) -> list[Job]:
    refs = (ref for each in search.causes if each.cause == cause for ref in each.workloads)
    return [job for job in map(_snapshot(search).find, refs) if isinstance(job, Job)][:_MOST_JOBS]


@fix_for(queues.QueueWait)
def wait_in_queue(cause: queues.QueueWait, search: ProblemSearch) -> Fix:
    queue, look = f"{cause.subject.kind} {cause.subject.name}".strip(), _describing(cause.subject)
    if isinstance(cause, queues.QueueUnattended) and not search.problem.expected:
        summary = "Check that Kueue's controller runs and manages this namespace"
        summary += ", and that every pod of the group exists" * (not cause.has_workload)
        pods = kubectl("get", "pods", "-A", "-l", "app.kubernetes.io/name=kueue")
        return _fix("check-kueue", summary, cause, pods)
    if isinstance(cause, queues.AwaitsAdmissionCheck):
        verb = "Wait for" if search.problem.expected else "Ask why there is no answer from"
        checks = kubectl("describe", "admissionchecks.kueue.x-k8s.io", *cause.checks)
        return _fix("wait", f"{verb} admission check {listed(cause.checks)}", cause, checks)
    if search.problem.expected:
        return _fix("wait", f"Wait: Kueue admits workloads as quota in {queue} is freed", cause, look)
    return _fix("review-queue", f"Ask whoever runs {queue} for more quota, or to free some", cause, look)


@fix_for(faults.QueueMissing)
def use_existing_queue(cause: faults.QueueMissing, search: ProblemSearch) -> Fix | None:
    names = [each.name for each in _snapshot(search).within(LocalQueue, cause.subject.namespace)]
    likely = get_close_matches(cause.subject.name, names, 1) or names
    if len(likely) != 1:
        return None
    fix = _fix("change-queue", f"Submit to LocalQueue {likely[0]} instead", cause, rank=3)
    for job in _jobs(cause, search):
        if QUEUE_LABEL in job.labels:
            edit = Edit(("metadata", "labels", QUEUE_LABEL), job.labels[QUEUE_LABEL], likely[0])
            fix = with_patch(fix, job, [edit], _snapshot(search))
        else:
            label = f"{QUEUE_LABEL}={likely[0]}"
            fix.commands.append(kubectl("label", f"job/{job.name}", label, namespace=job.namespace))
            fix.objects.append(job.ref)
    return fix


@fix_for(faults.QueueMissing)
def create_queue(cause: faults.QueueMissing, search: ProblemSearch) -> Fix:
    ref, snapshot = cause.subject, _snapshot(search)
    if not ref.name:
        summary = f"Label the workload with {QUEUE_LABEL} and the name of a LocalQueue"
        return _fix("name-queue", summary, cause, _describing(ref), rank=5)
    if ref.kind == "ClusterQueue":
        summary = f"Create ClusterQueue {ref.name}, or recreate the LocalQueue to point to one that exists"
        return _fix("create-queue", summary, cause, _listing("ClusterQueue"), risk=_SHARED)
    namespace = snapshot.get(Namespace, ref.namespace)
    open_to_it = [
        each
        for each in snapshot.all(ClusterQueue)
        if (selector := each.spec.namespace_selector)
        and selector.matches(namespace.labels if namespace else {})
    ]
    likely = [each for each in open_to_it if each.name == ref.name] or open_to_it
    summary = f"Create LocalQueue {ref.name} in {ref.namespace}"
    if len(likely) != 1:
        return _fix(
            "create-queue", f"{summary}, for your team's ClusterQueue", cause, _listing("ClusterQueue")
        )
    create = _creating(ref, likely[0], clusterQueue=likely[0].name)
    fix = _fix("create-queue", f"{summary}, for ClusterQueue {likely[0].name}", cause, create, risk=_SHARED)
    fix.undo.append(show(ref, verb="delete"))
    return fix


@fix_for(faults.QueueInactive)
def activate_queue(cause: faults.QueueInactive, search: ProblemSearch) -> Fix:
    ref, queue = cause.subject, _snapshot(search).find(cause.subject)
    if queue and cause.stop_policy:
        risk = "Someone stopped it on purpose: ask whether their work is done."
        fix = _fix("resume-queue", f"Resume {ref.kind} {ref.name}", cause, risk=risk)
        return with_patch(
            fix, queue, [Edit(("spec", "stopPolicy"), cause.stop_policy, "None")], _snapshot(search)
        )
    if isinstance(queue, ClusterQueue) and (names := cause.missing_flavors):
        commands = (_creating(ObjectRef.of("ResourceFlavor", name), queue) for name in names)
        risk = "A flavor with no nodeLabels lets its pods go to any node: add those of its hardware."
        return _fix("create-flavor", f"Create ResourceFlavor {listed(names)}", cause, *commands, risk=risk)
    summary = f"Mend what the Active condition of {ref.kind} {ref.name} names"
    return _fix("activate-queue", summary, cause, _describing(ref))


@fix_for(faults.QueueRefusesNamespace)
def open_queue(cause: faults.QueueRefusesNamespace, search: ProblemSearch) -> Fix:
    queue, name = _snapshot(search).find(cause.subject), cause.namespace
    selector = queue.spec.namespace_selector if isinstance(queue, ClusterQueue) else None
    labels = selector.match_labels if selector and not selector.match_expressions else {}
    if labels and "kubernetes.io/metadata.name" not in labels:
        pairs = [f"{key}={value}" for key, value in labels.items()]
        summary = f"Label namespace {name} {listed(pairs)}, which {cause.subject.name} selects"
        return _fix("open-queue", summary, cause, kubectl("label", "namespace", name, *pairs), risk=_SHARED)
    summary = f"Add namespace {name} to the namespaceSelector behind {cause.subject.name}"
    return _fix("open-queue", summary, cause, _describing(cause.subject), risk=_SHARED)


@fix_for(faults.AboveQueueQuota)
def raise_queue_quota(cause: faults.AboveQueueQuota, search: ProblemSearch) -> Fix:
    peers = (each.cause for each in search.causes if isinstance(each.cause, faults.AboveQueueQuota))
    same = (each for each in peers if (each.flavor, each.resource) == (cause.flavor, cause.resource))
    cause, queue = max(same, key=lambda each: each.requested), _snapshot(search).find(cause.subject)
    summary = f"Raise the quota of {cause.subject.name} in flavor {cause.flavor}"
    risk = f"{_SHARED} Quota adds no nodes."
    groups = queue.spec.resource_groups if isinstance(queue, ClusterQueue) and cause.requested else ()
    found = (
        (("spec", "resourceGroups", g, "flavors", f, "resources", r), limits)
        for g, group in enumerate(groups)
        for f, flavor in enumerate(group.flavors)
        for r, limits in enumerate(flavor.resources)
        if (flavor.name, limits.name) == (cause.flavor, cause.resource)
    )
    if not queue or (first := next(found, None)) is None:
        return _fix("raise-queue-quota", summary, cause, _describing(cause.subject), risk=risk)
    path, limits = first
    nominal = amount(cause.resource, limits.nominal_quota) + cause.requested - cause.ceiling
    edits = [
        Edit((*path[:-2], "name"), cause.flavor, cause.flavor),
        Edit((*path, "name"), cause.resource, cause.resource),
        Edit((*path, "nominalQuota"), limits.nominal_quota, canonical(cause.resource, nominal)),
    ]
    fix = _fix("raise-queue-quota", f"{summary} to {describe(cause.resource, nominal)}", cause, risk=risk)
    if cause.requested > search.context.cluster.nodes.allocatable(cause.resource).sum():
        fix = replace(fix, rank=6, warning="That is more than all of today's nodes have.")
    return with_patch(fix, queue, edits, _snapshot(search))


@fix_for(faults.AboveQueueQuota)
def ask_for_less(cause: faults.AboveQueueQuota, _: ProblemSearch) -> Fix | None:
    summary = f"Submit it again, asking for at most {describe(cause.resource, cause.ceiling)} in all"
    return _fix("resubmit", summary, cause, rank=5) if cause.ceiling else None


@fix_for(faults.ResourceNotCovered)
def cover_resource(cause: faults.ResourceNotCovered, search: ProblemSearch) -> Fix:
    queue, nodes = _snapshot(search).find(cause.subject), search.context.cluster.nodes
    summary = f"Give {cause.subject.name} a quota for {listed(name for name, _ in cause.requests)}"
    # Devices are what queues ration, so they get only what this workload needs.
    sizes = {n: max(asked, 0 if "/" in n else int(nodes.allocatable(n).sum())) for n, asked in cause.requests}
    if not (isinstance(queue, ClusterQueue) and queue.spec.resource_groups and all(sizes.values())):
        return _fix("cover-resource", summary, cause, _describing(cause.subject), risk=_SHARED)
    group, path, edits = queue.spec.resource_groups[0], ("spec", "resourceGroups", 0), []
    for added, (name, size) in enumerate(sizes.items()):
        edits.append(Edit((*path, "coveredResources", len(group.covered_resources) + added), None, name))
        quota = {"name": name, "nominalQuota": canonical(name, size)}
        for at, flavor in enumerate(group.flavors):
            edits.append(
                Edit((*path, "flavors", at, "resources", len(flavor.resources) + added), None, quota)
            )
    risk = f"{_SHARED} Every flavor of its first resource group gets the quota: check that their nodes suit."
    return with_patch(_fix("cover-resource", summary, cause, risk=risk), queue, edits, _snapshot(search))


@fix_for(faults.NoUsableFlavor)
def suit_flavor(cause: faults.NoUsableFlavor, search: ProblemSearch) -> Fix:
    name = (cause.tainted or cause.unmatched)[0]
    flavor = _snapshot(search).get(ResourceFlavor, name) or ResourceFlavor()
    if cause.tainted:
        how = f"tolerating {listed(map(str, flavor.spec.node_taints)) or 'the taints'}"
    else:
        how = f"selecting {listed(f'{k}={v}' for k, v in flavor.spec.node_labels.items()) or 'the labels'}"
    look = show(ObjectRef.of("ResourceFlavor", name), "-o", "yaml")
    return _fix("resubmit", f"Submit it again, {how} of flavor {name}, or to another queue", cause, look)


@fix_for(faults.QueueRefusesRequests)
def correct_requests(cause: faults.QueueRefusesRequests, _: ProblemSearch) -> Fix:
    look = kubectl("describe", "limitranges", namespace=cause.subject.namespace)
    return _fix("resubmit", "Submit it again with requests within its limits and the LimitRange", cause, look)


@fix_for(faults.WorkloadDeactivated)
def reactivate(cause: faults.WorkloadDeactivated, search: ProblemSearch) -> Fix | None:
    workload = _snapshot(search).find(cause.subject)
    if not isinstance(workload, KueueWorkload):
        return None
    first = "Mend what the admission check reports, then reactivate" if cause.check_failed else "Reactivate"
    risk = "If what stopped it remains, it is deactivated again. If a person did, ask them first."
    # The Workload's owner does not put this field back, so it is patched directly.
    edit = Edit(("spec", "active"), False, True)
    fix = _fix(
        "reactivate", f"{first} Workload {workload.name}", cause, patch_command(workload, [edit]), risk=risk
    )
    return replace(fix, undo=[patch_command(workload, [edit.reversed()])], plural=f"{first} Workloads {{}}")


@fix_for(faults.QueueHeadBlocked)
def let_others_pass(cause: faults.QueueHeadBlocked, search: ProblemSearch) -> Fix | None:
    if (queue := _snapshot(search).find(cause.subject)) is None:
        return None
    risk = f"{_SHARED} The first workload still waits, and small workloads can then overtake large ones."
    fix = _fix("best-effort-queue", f"Let the others in {queue.name} pass it", cause, risk=risk, rank=6)
    edit = Edit(("spec", "queueingStrategy"), "StrictFIFO", "BestEffortFIFO")
    return with_patch(fix, queue, [edit], _snapshot(search))
