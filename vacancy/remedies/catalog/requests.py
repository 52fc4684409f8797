"""Fixes that make pods ask for less."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from vacancy.capacity.advice import Sizing
from vacancy.causes.revisions import predecessor
from vacancy.causes.typos import meant
from vacancy.cluster.container import Container, Resources
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, ResourceList, amount, amounts, canonical, describe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Deployment
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import Insufficient
from vacancy.fixes.fix import Fix
from vacancy.remedies.combine import combined
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.room import nearest_misses
from vacancy.remedies.workloads import Editable, editable, with_rollout
from vacancy.simulate.changes import AnyChange, SetRequests
from vacancy.simulate.edits import pod_spec

_RESTARTS = "Its pods restart, as in any rollout."
_GRAIN = {CPU: 50, MEMORY: 64 * MEBIBYTE}


def restore_requests(pending: PendingPods) -> Fix | None:
    item, old = pending.editable, None
    if item and (first := _original(pending)):
        old = predecessor(first, pending.workload, pending.search.context.scene)
    if not (item and old and (grown := _grown(pending, old))):
        return None
    before = {container.name: container.resources for _, _, container in old.spec.indexed()}
    total = listed(describe(resource, spec_requests(old.spec).get(resource, 0)) for resource in grown)
    summary = f"Restore the requests of {item.name} to {total} a pod"
    fix = Fix(kind="restore-requests", rank=1, summary=summary, risk="The new revision may really need more.")
    return _set(fix, item, before, pending.search.context.cluster)


def correct_typo(pending: PendingPods) -> Fix | None:
    if "request-typo" not in pending.search.codes or not (item := pending.editable):
        return None

    def corrected(written: Mapping[str, str | int | float]) -> dict[str, str | int | float]:
        largest = {name: int(pending.cluster.nodes.allocatable(name).max(initial=0)) for name in written}
        return {
            name: fixed for name, value in written.items() if (fixed := meant(name, value, largest[name]))
        }

    wanted = {
        each.name: Resources(requests, corrected(each.resources.limits))
        for _, _, each in pod_spec(item).indexed()
        if (requests := corrected(each.resources.limits | each.resources.requests))
    }
    figures = listed(f"{name}: {value}" for each in wanted.values() for name, value in each.requests.items())
    summary = f"Correct the request of {item.name} to {figures}"
    fix = Fix(kind="correct-request", rank=0, summary=summary, risk="Confirm that this is the figure meant.")
    return _set(fix, item, wanted, pending.search.context.cluster)


def right_size(pending: PendingPods) -> Fix | None:
    item = pending.editable if _short_of(pending) else None
    sizing = pending.search.context.sizer.workload(pending.workload) if item else None
    if not (item and sizing and any(sizing.freed.get(name, 0) > 0 for name in _short_of(pending))):
        return None
    return _sized(item, sizing, pending.search.context.cluster)


def right_size_neighbours(pending: PendingPods) -> Fix | None:
    """Shrink the workloads that reserve the most beyond their usage on the node that nearly fits."""
    if "over-requested" not in pending.search.codes:
        return None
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
    here = [ObjectRef(world.workload(row)) for row in pending.cluster.rows_on(node)]
    for ref in dict.fromkeys(here):
        item = editable(ref, context.cluster)
        untouched = ref not in world.controllers and isinstance(item, Deployment)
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
    sampled = any(advice.measured and advice.measured.source == "one-sample" for advice in changing)
    risk = "The new requests rest on one usage sample, with double headroom." if sampled else ""
    fix = Fix(kind="right-size", summary=f"Right-size {item.name} {to}", plural="Right-size {}", risk=risk)
    return _set(fix, item, wanted, cluster)


def shrink_to_fit(pending: PendingPods) -> Fix | None:
    """With no usage to go by, the most that would fit. Only the owner can say whether it is enough."""
    item, usable = pending.editable, pending.verdict.passing(Insufficient)
    if not (item and usable.any() and set(_short_of(pending)) <= set(_GRAIN)):
        return None
    wanted: dict[str, Resources] = {}
    totals = []
    for resource in _short_of(pending):
        emptied = pending.search.context.cluster.nodes.allocatable(
            resource
        ) - pending.search.context.scene.daemon_requests(resource)
        most = int(emptied[usable[: len(emptied)]].max(initial=0))
        free = int(np.sort(pending.cluster.free(resource)[usable])[::-1][: len(pending.pods)][-1])
        room = (free if 2 * free >= min(most, pending.verdict.requests[resource]) else most) // _GRAIN[
            resource
        ]
        if 0 < (room := room * _GRAIN[resource]) < pending.verdict.requests[resource]:
            totals.append(describe(resource, room))
            for name, value in _shares(pending.pod, resource, room).items():
                wanted[name] = Resources(wanted.get(name, Resources()).requests | {resource: value})
    summary = f"Lower the request of {item.name} to {listed(totals)} a pod"
    risk = "This is what fits, not what the program is known to need: ask its owner first."
    fix = Fix(kind="lower-request", rank=8, summary=summary, risk=risk)
    return _set(fix, item, wanted, pending.search.context.cluster)


def _shares(pod: Pod, resource: str, room: int) -> dict[str, str]:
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


def _short_of(pending: PendingPods) -> list[str]:
    usable = pending.verdict.passing(Insufficient)
    short = (each for each in pending.verdict.rejections if isinstance(each, Insufficient))
    return [each.resource for each in short if (each.nodes & usable).any()]


def _grown(pending: PendingPods, old: Pod) -> list[str]:
    before = spec_requests(old.spec)
    return [
        name for name in _short_of(pending) if 0 < before.get(name, 0) < pending.verdict.requests.get(name, 0)
    ]


def _set(fix: Fix, item: Editable, wanted: Mapping[str, Resources], cluster: Cluster) -> Fix | None:
    """The fix, made to set these containers' resources."""
    changes: list[AnyChange] = [
        SetRequests(item.ref, requests, container.name, _differing(container.resources.limits, new.limits))
        for _, _, container in pod_spec(item).indexed()
        if (new := wanted.get(container.name))
        and (requests := _differing(container.resources.requests, new.requests))
    ]
    risk = fix.risk if isinstance(item, Pod) else f"{fix.risk} {_RESTARTS}".strip()
    return with_rollout(replace(fix, changes=changes, risk=risk), item, cluster)


def _differing(before: ResourceList, after: ResourceList) -> dict[str, str]:
    return {
        name: str(value)
        for name, value in after.items()
        if amount(name, value) != amount(name, before.get(name, -1))
    }
