"""Steps that make pods ask for less."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vacancy.capacity.advice import Sizing
from vacancy.causes.revisions import predecessor
from vacancy.causes.typos import meant
from vacancy.cluster.container import Container, Resources
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, amount, amounts, canonical, describe
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Deployment
from vacancy.fit.filters.resources import Insufficient
from vacancy.remedies.case import Stuck
from vacancy.remedies.manifest import Edit, Manifest, helm_warning, pointer
from vacancy.remedies.room import nearest_misses
from vacancy.remedies.step import Step, combined
from vacancy.simulate.apply import previous_revision
from vacancy.simulate.changes import RollBack, SetRequests

_RESTARTS = "Its pods restart, as in any rollout."
_RIGHT_SIZE = "Right-size {}"
_GRAIN = {CPU: 50, MEMORY: 64 * MEBIBYTE}


def roll_back(stuck: Stuck) -> Step | None:
    snapshot = stuck.cluster.snapshot
    deployment, previous = snapshot.find(stuck.workload), previous_revision(stuck.workload, snapshot)
    if not (isinstance(deployment, Deployment) and previous and previous.ready and previous.revision):
        return None
    undo = ("rollout", "undo", f"deployment/{deployment.name}")
    return Step(
        kind="roll-back",
        aim="restore",
        rank=0,
        summary=f"Roll {deployment.name} back to revision {previous.revision}",
        changes=[RollBack(deployment.ref)],
        commands=[kubectl(*undo, f"--to-revision={previous.revision}", namespace=deployment.namespace)],
        undo=[kubectl(*undo, namespace=deployment.namespace)],
        risk="Everything else in the new revision is withdrawn too.",
        warning=helm_warning(deployment),
        temporary=True,
    )


def restore_requests(stuck: Stuck) -> Step | None:
    manifest, old = _manifest(stuck), None
    if manifest and (first := _original(stuck)):
        old = predecessor(first, stuck.workload, stuck.case.shop.scene)
    if not (manifest and old and (grown := _grown(stuck, old))):
        return None
    before = {container.name: container.resources for _, _, container in old.spec.indexed()}
    total = listed(describe(resource, spec_requests(old.spec).get(resource, 0)) for resource in grown)
    summary = f"Restore the requests of {manifest.item.name} to {total} a pod"
    return _set(manifest, before, "restore-requests", 1, summary, "The new revision may really need more.")


def correct_typo(stuck: Stuck) -> Step | None:
    if "request-typo" not in stuck.case.codes or not (manifest := _manifest(stuck)):
        return None

    def corrected(written: Mapping[str, str | int | float]) -> dict[str, str | int | float]:
        largest = {name: int(stuck.cluster.nodes.allocatable(name).max(initial=0)) for name in written}
        return {
            name: fixed for name, value in written.items() if (fixed := meant(name, value, largest[name]))
        }

    wanted = {
        each.name: Resources(requests, corrected(each.resources.limits))
        for _, _, each in manifest.spec.indexed()
        if (requests := corrected(each.resources.limits | each.resources.requests))
    }
    figures = listed(f"{name}: {value}" for each in wanted.values() for name, value in each.requests.items())
    summary = f"Correct the request of {manifest.item.name} to {figures}"
    return _set(manifest, wanted, "correct-request", 0, summary, "Confirm that this is the figure meant.")


def right_size(stuck: Stuck) -> Step | None:
    manifest = _manifest(stuck) if _short_of(stuck) else None
    sizing = stuck.case.shop.sizer.workload(stuck.workload) if manifest else None
    if not (manifest and sizing and any(sizing.freed.get(name, 0) > 0 for name in _short_of(stuck))):
        return None
    return _sized(manifest, sizing)


def right_size_neighbours(stuck: Stuck) -> Step | None:
    """Shrink the workloads that reserve the most beyond their usage on the node that nearly fits."""
    if "over-requested" not in stuck.case.codes:
        return None
    for node, lacking in nearest_misses(stuck.verdict, 3):
        steps: list[Step] = []
        for freed, step in _reclaimable(stuck, node, lacking):
            steps.append(step)
            lacking = {name: need - freed.get(name, 0) for name, need in lacking.items()}
            if max(lacking.values()) <= 0:
                return _merged(steps)
    return None


def _reclaimable(stuck: Stuck, node: int, lacking: dict[str, int]) -> list[tuple[dict[str, int], Step]]:
    world, shop, found = stuck.trial.world, stuck.case.shop, []
    here = [world.workload(row) for row in stuck.cluster.rows_on(node)]
    for ref in dict.fromkeys(here):
        manifest = Manifest.of(ref, shop.cluster)
        untouched = ref not in world.controllers and manifest and isinstance(manifest.item, Deployment)
        sizing = shop.sizer.workload(ref) if untouched else None
        if manifest and sizing and (step := _sized(manifest, sizing)):
            freed = {name: sizing.freed.get(name, 0) * here.count(ref) // sizing.pods for name in lacking}
            found += [(freed, step)] if min(freed.values()) > 0 else []
    return sorted(found, key=lambda each: -min(each[0][name] / need for name, need in lacking.items()))


def _merged(steps: list[Step]) -> Step:
    names = [name for step in steps if step.together for name in step.together[1]]
    whole = combined(steps)
    return replace(
        steps[0],
        together=(_RIGHT_SIZE, names),
        changes=whole.changes,
        commands=whole.commands,
        undo=whole.undo,
    )


def _sized(manifest: Manifest, sizing: Sizing) -> Step | None:
    wanted = {name: Resources(dict(requests)) for name, requests in sizing.requests().items()}
    changing = [advice for advice in sizing.advice if advice.changes]
    figures = listed(describe(advice.resource, advice.recommended or 0) for advice in changing)
    to = f"to {figures}" if len(wanted) == 1 else f"in {count(len(wanted), 'container')}"
    sampled = any(advice.measured and advice.measured.source == "one-sample" for advice in changing)
    risk = "The new requests rest on one usage sample, with double headroom." if sampled else ""
    step = _set(manifest, wanted, "right-size", 4, f"Right-size {manifest.item.name} {to}", risk)
    return step and replace(step, together=(_RIGHT_SIZE, [manifest.item.name]))


def shrink_to_fit(stuck: Stuck) -> Step | None:
    """With no usage to go by, the most that would fit. Only the owner can say whether it is enough."""
    manifest, usable = _manifest(stuck), stuck.verdict.passing(Insufficient)
    if not (manifest and usable.any() and set(_short_of(stuck)) <= set(_GRAIN)):
        return None
    wanted: dict[str, Resources] = {}
    totals = []
    for resource in _short_of(stuck):
        emptied = stuck.case.shop.cluster.nodes.allocatable(resource) - stuck.case.shop.scene.daemon_requests(
            resource
        )
        most = int(emptied[usable[: len(emptied)]].max(initial=0))
        free = int(np.sort(stuck.cluster.free(resource)[usable])[::-1][: len(stuck.pods)][-1])
        room = (free if 2 * free >= min(most, stuck.verdict.requests[resource]) else most) // _GRAIN[resource]
        if 0 < (room := room * _GRAIN[resource]) < stuck.verdict.requests[resource]:
            totals.append(describe(resource, room))
            for name, value in _shares(stuck.pod, resource, room).items():
                wanted[name] = Resources(wanted.get(name, Resources()).requests | {resource: value})
    summary = f"Lower the request of {manifest.item.name} to {listed(totals)} a pod"
    risk = "This is what fits, not what the program is known to need: ask its owner first."
    return _set(manifest, wanted, "lower-request", 8, summary, risk)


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


def _manifest(stuck: Stuck) -> Manifest | None:
    return Manifest.of(stuck.workload, stuck.case.shop.cluster)


def _original(stuck: Stuck) -> Pod | None:
    return next((shape.pods[0] for shape in stuck.case.shapes if shape.workload == stuck.workload), None)


def _short_of(stuck: Stuck) -> list[str]:
    usable = stuck.verdict.passing(Insufficient)
    short = (each for each in stuck.verdict.rejections if isinstance(each, Insufficient))
    return [each.resource for each in short if (each.nodes & usable).any()]


def _grown(stuck: Stuck, old: Pod) -> list[str]:
    before = spec_requests(old.spec)
    return [
        name for name in _short_of(stuck) if 0 < before.get(name, 0) < stuck.verdict.requests.get(name, 0)
    ]


def _set(
    manifest: Manifest, wanted: Mapping[str, Resources], kind: str, rank: int, summary: str, risk: str
) -> Step | None:
    changes, edits = [], []
    for group, index, container in manifest.spec.indexed():
        own, new = container.resources, wanted.get(container.name, Resources())
        requests, limits = (
            {
                name: str(value)
                for name, value in after.items()
                if amount(name, value) != amount(name, before.get(name, -1))
            }
            for before, after in ((own.requests, new.requests), (own.limits, new.limits))
        )
        if requests:
            changes.append(SetRequests(manifest.item.ref, requests, container.name, limits))
            edits.append(Edit(pointer(group, index, "name"), container.name, container.name))
            for field, before, after in (
                ("requests", own.requests, requests),
                ("limits", own.limits, limits),
            ):
                if after:
                    edits.append(
                        Edit(pointer(group, index, "resources", field), before or None, before | after)
                    )
    restarts = "" if isinstance(manifest.item, Pod) else _RESTARTS
    return manifest.step(kind, rank, summary, changes, edits, f"{risk} {restarts}") if changes else None
