"""Fixes that make pods ask for less."""

from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from vacancy.capacity.advice import Sizing
from vacancy.capacity.guards import scales_on, within_bounds
from vacancy.capacity.measurements import Source
from vacancy.causes.families.admission import OutOfBounds
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.causes.families.requests import InitContainerRequest, LimitAsRequest, LimitRangeDefault
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.size import PodTooLarge
from vacancy.causes.families.typos import RequestTypo, meant
from vacancy.causes.families.waste import CopiedDefaultRequest, OverRequested
from vacancy.causes.revisions import predecessor
from vacancy.cluster.container import Container, Resources
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, ResourceList, amount, amounts, canonical, describe
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import CronJob, Deployment, Job
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import Insufficient
from vacancy.fixes.fix import Fix
from vacancy.fixes.managers import hpa_of, vpa_of
from vacancy.remedies.combine import combined
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.registry import fix_for, fix_for_pods
from vacancy.remedies.room import nearest_misses
from vacancy.remedies.workloads import Editable, editable, with_rollout
from vacancy.simulate.changes import SetRequests
from vacancy.simulate.edits import pod_spec
from vacancy.simulate.limit_ranges import limit_bounds

_RESTARTS = "Its pods restart, as in any rollout."
_ONE_SAMPLE = "One usage sample, even doubled, may miss the daily peak. Three days of usage would settle it."
# Small enough to fit almost anywhere. A low request does not cap what a container may use.
_STARTING = {CPU: 100, MEMORY: 128 * MEBIBYTE}
_GRAIN = {CPU: 50, MEMORY: 64 * MEBIBYTE}


@fix_for_pods(InsufficientResource, PodTooLarge)
def restore_requests(pending: PendingPods) -> Fix | None:
    item, old = pending.editable, None
    if item and (first := _original(pending)):
        old = predecessor(first, pending.workload, pending.search.context.state)
    if not (item and old and (grown := _grown(pending, old))):
        return None
    before = {container.name: container.resources for _, _, container in old.spec.indexed()}
    total = listed(describe(resource, spec_requests(old.spec).get(resource, 0)) for resource in grown)
    summary = f"Restore the requests of {item.name} to {total} a pod"
    fix = Fix(kind="restore-requests", rank=1, summary=summary, risk="The new revision may really need more.")
    return _set(fix, item, before, pending.search.context.cluster)


@fix_for_pods(RequestTypo)
def correct_typo(pending: PendingPods) -> Fix | None:
    return _corrected(pending.editable, pending.search.context.cluster)


@fix_for(RequestTypo)
def correct_refused_typo(cause: RequestTypo, search: ProblemSearch) -> Fix | None:
    cluster = search.context.cluster
    refused = search.has(QuotaExceeded, OutOfBounds)
    return _corrected(editable(cause.subject, cluster), cluster) if refused else None


def _corrected(item: Editable | None, cluster: Cluster) -> Fix | None:
    if not item:
        return None

    def corrected(written: Mapping[str, str | int | float]) -> dict[str, str | int | float]:
        largest = {name: int(cluster.nodes.allocatable(name).max(initial=0)) for name in written}
        return {
            name: fixed for name, value in written.items() if (fixed := meant(name, value, largest[name]))
        }

    wanted = {
        each.name: Resources(requests, corrected(each.resources.limits))
        for _, _, each in pod_spec(item).indexed()
        if (requests := corrected(each.resources.stated))
    }
    figures = listed(f"{name}: {value}" for each in wanted.values() for name, value in each.requests.items())
    summary = f"Correct the request of {item.name} to {figures}"
    fix = Fix(kind="correct-request", rank=0, summary=summary, risk="Confirm that this is the figure meant.")
    return _set(fix, item, wanted, cluster)


@fix_for_pods(LimitRangeDefault)
def state_requests(pending: PendingPods) -> Fix | None:
    """Give requests to just the containers that have none, so that a LimitRange's default does not apply."""
    item, context = pending.editable, pending.search.context
    if item is None or restore_requests(pending):
        return None
    stated = {each.name: each.resources.stated for _, _, each in pod_spec(item).indexed()}
    bounds = list(limit_bounds(context.cluster.snapshot, item.namespace, "Container"))
    wanted: dict[str, Resources] = {}
    for resource in sorted(set(short_of(pending)) & set(_STARTING)):
        for _, _, each in pending.pod.spec.indexed():
            size = within_bounds(_STARTING[resource], each, resource, bounds).value
            if resource not in stated.get(each.name, [resource]) and size < container_requests(each).get(
                resource, 0
            ):
                requests = wanted.get(each.name, Resources()).requests | {resource: canonical(resource, size)}
                wanted[each.name] = Resources(requests)
    fix = Fix(
        kind="state-requests",
        rank=4,
        summary=f"State the requests of {listed(wanted)} in {item.name}",
        risk="These figures are a starting point, not measured usage: correct them once the pods run.",
    )
    return _set(fix, item, wanted, context.cluster)


@fix_for_pods(InsufficientResource, PodTooLarge, LimitAsRequest)
def right_size(pending: PendingPods) -> Fix | None:
    item = pending.editable if short_of(pending) else None
    sizing = pending.search.context.sizer.workload(pending.workload) if item else None
    if not (item and sizing and any(sizing.freed.get(name, 0) > 0 for name in short_of(pending))):
        return None
    return _sized(item, sizing, pending.search.context.cluster)


@fix_for_pods(OverRequested, CopiedDefaultRequest, use="first")
def right_size_neighbours(pending: PendingPods) -> Fix | None:
    """Shrink the workloads that reserve the most beyond their usage on the node that nearly fits."""
    for node, lacking in nearest_misses(pending.verdict, 3):
        fixes: list[Fix] = []
        for freed, fix in _reclaimable(pending, node, lacking):
            fixes.append(fix)
            lacking = {name: need - freed.get(name, 0) for name, need in lacking.items()}
            if max(lacking.values()) <= 0:
                return combined(fixes)
    return None


def _reclaimable(
    pending: PendingPods, node: int, lacking: dict[str, int]
) -> list[tuple[dict[str, int], Fix]]:
    world, context, found = pending.trial.world, pending.search.context, []
    here = [world.workload(row) for row in pending.cluster.rows_on(node)]
    for ref in dict.fromkeys(here):
        item = editable(ref, context.cluster)
        untouched = not world.watches(ref) and isinstance(item, Deployment)
        sizing = context.sizer.workload(ref) if untouched else None
        if item and sizing and (fix := _sized(item, sizing, context.cluster)):
            freed = {name: sizing.freed.get(name, 0) * here.count(ref) // sizing.pods for name in lacking}
            found += [(freed, fix)] if min(freed.values()) > 0 else []
    return sorted(found, key=lambda each: -min(each[0][name] / need for name, need in lacking.items()))


def _sized(item: Editable, sizing: Sizing, cluster: Cluster) -> Fix | None:
    wanted = {name: Resources(dict(requests)) for name, requests in sizing.requests().items()}
    changing = [advice for advice in sizing.advice if advice.changes]
    figures = listed(describe(advice.resource, advice.recommended or 0) for advice in changing)
    to = f"to {figures}" if len(wanted) == 1 else f"in {count(len(wanted), 'container')}"
    sampled = any(advice.measured and advice.measured.source is Source.ONE_SAMPLE for advice in changing)
    fix = Fix(kind="right-size", summary=f"Right-size {item.name} {to}", plural="Right-size {}")
    if sampled:
        fix.rank, fix.unsimulated = 6, [_ONE_SAMPLE]
    return _set(fix, item, wanted, cluster)


@fix_for_pods(InsufficientResource, PodTooLarge, InitContainerRequest, use="last")
def shrink_to_fit(pending: PendingPods) -> Fix | None:
    """With no usage to go by, the most that would fit. Only the owner can say whether it is enough."""
    rooms = {resource: room_for(pending, resource) for resource in short_of(pending)}
    rooms = {resource: room for resource, room in rooms.items() if room}
    if not (item := pending.editable) or not set(short_of(pending)) <= set(_GRAIN):
        return None
    stated = {each.name: container_requests(each) for _, _, each in pod_spec(item).indexed()}
    wanted: dict[str, Resources] = {}
    for resource, room in rooms.items():
        for name, value in shares(pending.pod, resource, room).items():
            # The pod may ask for more than its template does, and this must never raise the template.
            if not 0 < stated.get(name, {}).get(resource, 0) <= amount(resource, value):
                wanted[name] = Resources(wanted.get(name, Resources()).requests | {resource: value})
    totals = listed(describe(resource, room) for resource, room in rooms.items())
    risk = "This is what fits, not what the program is known to need: ask its owner first."
    fix = Fix(
        kind="lower-request", rank=8, summary=f"Lower the request of {item.name} to {totals} a pod", risk=risk
    )
    return _set(fix, item, wanted, pending.search.context.cluster)


def room_for(pending: PendingPods, resource: str, *, on_new_nodes: bool = True) -> int:
    """The most that each pod could have: what is free now, or if that is little, a whole node. Else 0."""
    context, usable = pending.search.context, pending.verdict.passing(Insufficient)
    if resource not in _GRAIN or not usable.any():
        return 0
    needs, grain = pending.verdict.requests[resource], _GRAIN[resource]
    emptied = context.cluster.nodes.allocatable(resource) - context.state.daemon_requests(resource)
    most = int(emptied[usable[: len(emptied)]].max(initial=0))
    free = int(np.sort(pending.cluster.free(resource)[usable])[::-1][: len(pending.pods)][-1])
    room = (most if on_new_nodes and 2 * free < min(most, needs) else free) // grain * grain
    return room if 0 < room < needs else 0


def shares(pod: Pod, resource: str, room: int) -> dict[str, str]:
    """Scale running containers alike, and cap those that only initialise."""

    def need(container: Container) -> int:
        return container_requests(container).get(resource, 0)

    sidecars = [each for each in pod.spec.init_containers if each.sidecar]
    room -= amounts(pod.spec.overhead or {}).get(resource, 0)
    running = sum(map(need, (*pod.spec.containers, *sidecars)))
    grain = _GRAIN[resource] // 10 if resource == CPU else MEBIBYTE

    def cap(container: Container) -> int:
        if container.sidecar or container in pod.spec.containers:
            return need(container) * room // running // grain * grain if running > room else need(container)
        return room - sum(map(need, sidecars))

    return {c.name: canonical(resource, cap(c)) for _, _, c in pod.spec.indexed() if 0 < cap(c) < need(c)}


def _original(pending: PendingPods) -> Pod | None:
    return next(
        (shape.pods[0] for shape in pending.search.shapes if shape.workload == pending.workload), None
    )


def short_of(pending: PendingPods) -> list[str]:
    usable = pending.verdict.passing(Insufficient)
    short = (each for each in pending.verdict.rejections if isinstance(each, Insufficient))
    return [each.resource for each in short if (each.nodes & usable).any()]


def _grown(pending: PendingPods, old: Pod) -> list[str]:
    before = spec_requests(old.spec)
    return [
        name for name in short_of(pending) if 0 < before.get(name, 0) < pending.verdict.requests.get(name, 0)
    ]


def _set(fix: Fix, item: Editable, wanted: Mapping[str, Resources], cluster: Cluster) -> Fix | None:
    """The fix, made to set these containers' resources."""
    changes = [
        SetRequests(item.ref, requests, container.name, _differing(container.resources.limits, new.limits))
        for _, _, container in pod_spec(item).indexed()
        if (new := wanted.get(container.name))
        and (requests := _differing(container.resources.requests, new.requests))
        # A custom resource is stored as written, so it may have no `resources` to patch.
        and not (isinstance(item, Rollout) and container.resources == Resources())
    ]
    risk = fix.risk if isinstance(item, Pod | Job | CronJob) else f"{fix.risk} {_RESTARTS}".strip()
    doubts = [*fix.unsimulated, *_reactions(fix, item, changes, cluster.snapshot)]
    return with_rollout(replace(fix, changes=[*changes], risk=risk, unsimulated=doubts), item, cluster)


def _reactions(fix: Fix, item: Editable, changes: list[SetRequests], snapshot: Snapshot) -> Iterator[str]:
    if vpa := vpa_of(item.ref, snapshot):
        yield f"VPA {vpa.name} sets the requests of {item.name}'s pods, whatever the template says."
    edited = [(change.container, resource) for change in changes for resource in change.requests]
    # Going back to the figures that ran before brings back the replica count that went with them.
    hpa = None if fix.kind in ("restore-requests", "correct-request") else hpa_of(item.ref, snapshot)
    if hpa and any(scales_on(hpa, *each) for each in edited):
        yield f"HPA {hpa.name} measures usage against this request, so a lower one makes it add replicas."


def _differing(before: ResourceList, after: ResourceList) -> dict[str, str]:
    return {
        name: str(value)
        for name, value in after.items()
        if amount(name, value) != amount(name, before.get(name, -1))
    }
