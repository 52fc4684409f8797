"""Whether a Workload's queue could ever admit it.

Kueue's configuration, which no snapshot holds, can ignore or transform resources. So where Kueue has weighed
a Workload, its message decides; the objects decide only for one that it has not reached.
"""

from collections.abc import Iterator

from vacancy.causes.families import queue_faults as faults
from vacancy.causes.queue_index import Queued
from vacancy.causes.words import excerpt
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.kueue import ClusterQueue, LocalQueue, ResourceFlavor, is_stopped
from vacancy.cluster.kueue_messages import Oversize, PodSetRefusal
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.finding import Finding

_UNCONFIGURED = "Kueue is not configured to ignore or transform this resource."


def fault_of(queued: Queued) -> Finding | None:
    checks = (_deactivated, _missing, _inactive, _namespace, _invalid, _never_fits)
    return next((found for check in checks for found in check(queued)), None)


def _found(cause: faults.QueueFault, queued: Queued, *evidence: Evidence) -> Finding:
    return Finding.of(cause, [*evidence, *queued.evidence])


def _deactivated(queued: Queued) -> Iterator[Finding]:
    workload = queued.workload
    checks = workload.status.admission_checks
    rejected = [at for at, each in enumerate(checks) if each.state == "Rejected"]
    if workload.spec.active and not rejected:
        return
    # An eviction puts every check back to Pending, and notes what it was.
    failed = [c for c in checks if c.state == "Rejected" or c.message.endswith("Previously: Rejected")]
    evicted = workload.status.condition("Evicted")
    by_check = bool(failed) or bool(evicted and "AdmissionCheck" in evicted.reason)
    message = checks[rejected[0]].message if rejected else evicted.message if evicted else ""
    cause = faults.WorkloadDeactivated(
        workload.ref, excerpt(message), by_check, tuple(c.name for c in failed)
    )
    path = ("status.admissionChecks", rejected[0], "state") if rejected else ("spec.active",)
    yield _found(cause, queued, observe(workload, *path))


def _missing(queued: Queued) -> Iterator[Finding]:
    snapshot, said = queued.index.snapshot, queued.said
    if said.pod_sets or queued.workload.reserves or not (queued.seen or queued.local_ref.name):
        return
    reported = said.queue_kind if said.queue_missing else ""
    message = excerpt(queued.message) if reported else ""
    local_known = reported == "LocalQueue" or snapshot.knows(LocalQueue, queued.workload.namespace)
    if not queued.local and (local_known or not queued.local_ref.name):
        yield _found(faults.QueueMissing(queued.local_ref, message), queued)
    elif (
        queued.stated_queue
        and not queued.queue
        and (reported == "ClusterQueue" or snapshot.knows(ClusterQueue))
    ):
        route = [observe(queued.local, "spec.clusterQueue")] if queued.local else []
        yield _found(faults.QueueMissing(queued.line, message), queued, *route)


def _inactive(queued: Queued) -> Iterator[Finding]:
    queue, said = queued.queue, queued.said
    if queued.workload.reserves:
        return
    for each in (queued.local, queue):
        if each and is_stopped(each):
            cause = faults.QueueInactive(each.ref, "", each.spec.stop_policy)
            yield _found(cause, queued, observe(each, "spec.stopPolicy"))
    active = queue.status.condition("Active") if queue else None
    if queue and active and active.status == "False":
        flavors = _missing_flavors(queue, active.message, queued)
        cause = faults.QueueInactive(queue.ref, excerpt(active.message), "", flavors, active.reason)
        at = queue.status.conditions.index(active)
        yield _found(cause, queued, observe(queue, "status.conditions", at, "status"))
    local = said.queue_kind == "LocalQueue"
    if said.queue_kind and not said.queue_missing and not (queued.local if local else active):
        subject = queued.local_ref if local else ObjectRef.of("ClusterQueue", said.queue)
        yield _found(faults.QueueInactive(subject, excerpt(queued.message)), queued)


def _missing_flavors(queue: ClusterQueue, message: str, queued: Queued) -> tuple[str, ...]:
    listing = message.partition("missing ResourceFlavor(s): ")[2].partition(", references")[0]
    named = {word.strip("[].") for word in listing.replace(",", " ").split()}
    flavors = (flavor.name for group in queue.spec.resource_groups for flavor in group.flavors)
    return tuple(
        name for name in flavors if name in named and not queued.index.snapshot.get(ResourceFlavor, name)
    )


def _namespace(queued: Queued) -> Iterator[Finding]:
    name, queue = queued.workload.namespace, queued.queue
    namespace = queued.index.snapshot.get(Namespace, name)
    selector = queue.spec.namespace_selector if queue and queued.stated_queue else None
    unmatched = selector and namespace and not selector.matches(namespace.labels)
    if queued.said.namespace_refused or (unmatched and (queued.line, name) not in queued.index.weighed):
        yield _found(faults.QueueRefusesNamespace(queued.line, "", name), queued)


def _invalid(queued: Queued) -> Iterator[Finding]:
    if queued.said.invalid:
        yield _found(faults.QueueRefusesRequests(queued.local_ref, excerpt(queued.message)), queued)


def _never_fits(queued: Queued) -> Iterator[Finding]:
    for refusal in queued.said.pod_sets:
        if cause := _hopeless(refusal, queued):
            yield _found(cause, queued)
    if queued.queue and queued.stated_queue and not (queued.said.pod_sets or queued.workload.reserves):
        for refusal in _foreseen(queued, queued.queue):
            if cause := _hopeless(refusal, queued):
                yield _found(cause, queued).assuming(_UNCONFIGURED)


def _hopeless(refusal: PodSetRefusal, queued: Queued) -> faults.QueueFault | None:
    line, queue = queued.line, queued.queue
    if refusal.uncovered:
        # Kueue names only the first that it meets.
        names = sorted({*refusal.uncovered, *(_uncovered(queued, queue) if queue else ())})
        return faults.ResourceNotCovered(line, "", tuple((name, queued.requests[name]) for name in names))
    closed = refusal.closed
    if not closed or {flavor for flavor, _ in refusal.short} - closed or _untried(closed, queued):
        return None
    if not refusal.above:
        return faults.NoUsableFlavor(line, "", refusal.tainted, refusal.unmatched)
    flavor, resource, requested, ceiling = min(refusal.above, key=lambda each: each.requested - each.ceiling)
    if not requested and queue:
        quotas = (q for q in queued.index.quotas(queue) if (q.flavor, q.resource) == (flavor, resource))
        requested, ceiling = next(
            ((queued.requests[resource], q.ceiling or q.nominal) for q in quotas), (0, 0)
        )
    return faults.AboveQueueQuota(
        line, "", flavor, resource, requested, ceiling, bool(queue and queue.parent)
    )


def _untried(closed: set[str], queued: Queued) -> bool:
    """Kueue resumes after the last flavor that it tried, so a message can omit one that would do."""
    if (queue := queued.queue) is None:
        return False
    groups = ({flavor.name for flavor in group.flavors} for group in queue.spec.resource_groups)
    others = {name for names in groups if names & closed for name in names - closed}
    return bool(others - {each.flavor for each in _excesses(queued, queue)})


def _foreseen(queued: Queued, queue: ClusterQueue) -> Iterator[PodSetRefusal]:
    if queued.seen and (uncovered := _uncovered(queued, queue)):
        yield PodSetRefusal(uncovered=uncovered)
    excesses = list(_excesses(queued, queue))
    for group in queue.spec.resource_groups if excesses else ():
        yield PodSetRefusal(above=tuple(e for e in excesses if e.resource in group.covered_resources))


def _uncovered(queued: Queued, queue: ClusterQueue) -> tuple[str, ...]:
    """Kueue ignores a resource if another Workload asks for it and was not refused for that."""
    names = (name for name in queued.requests if not queue.group_of(name))
    return tuple(name for name in names if (queue.name, name) not in queued.index.accepted_requests)


def _excesses(queued: Queued, queue: ClusterQueue) -> Iterator[Oversize]:
    if any(each.min_count for each in queued.workload.spec.pod_sets):
        return
    for quota in queued.index.quotas(queue):
        requested, group = queued.requests[quota.resource], queue.group_of(quota.resource)
        if quota.ceiling is None or requested <= quota.ceiling:
            continue
        if group and len(group.flavors) > 1:  # each pod set can take another flavor
            requested = max((each.get(quota.resource, 0) for each in queued.workload.requests()), default=0)
        if requested > quota.ceiling:
            yield Oversize(quota.flavor, quota.resource, requested, quota.ceiling)
