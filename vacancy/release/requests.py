"""Whether a release says what each of its containers needs."""

from collections.abc import Iterator
from functools import partial

from vacancy.cluster.container import Container
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts, describe_all, resource_name
from vacancy.cluster.requests import container_requests
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.release.findings import Flaw
from vacancy.release.units import ReleaseUnit
from vacancy.simulate.admission import with_default_resources
from vacancy.simulate.limit_ranges import limit_items
from vacancy.simulate.slips import negligible_memory

REASON = "vacancy/request-reason"


def request_flaws(unit: ReleaseUnit, snapshot: Snapshot, thresholds: Amounts) -> Iterator[Flaw]:
    spec = unit.template.spec
    admitted = with_default_resources(spec, unit.workload.namespace, snapshot)
    for container, filled in zip(spec.all_containers, admitted.all_containers, strict=True):
        own = container_requests(container)
        written = {name: value for name, value in container_requests(filled).items() if name not in own}
        if written:
            yield _defaulted(unit, container, written, snapshot)
        else:
            yield from _unstated(unit, container)
        yield from _slipped(unit, container)
        yield from _large(unit, container.name, own, thresholds)
    yield from _large(unit, "", _shared(spec), thresholds)


def _shared(spec: PodSpec) -> Amounts:
    """Requests that the pod states for all its containers together."""
    return amounts(spec.resources.stated) if spec.resources else {}


def _defaulted(unit: ReleaseUnit, container: Container, written: Amounts, snapshot: Snapshot) -> Flaw:
    writers = {
        limit_range.key
        for limit_range, item in limit_items(snapshot, unit.workload.namespace, "Container")
        if written.keys() & (item.default_request | item.default | item.max | item.min)
    }
    missing = listed(map(resource_name, written), word="or")
    lacks = f"no {missing} request" if container_requests(container) else "no requests"
    return Flaw(
        "limitrange-default",
        unit.ref,
        f"Container {container.name} has {lacks}, so LimitRange {listed(sorted(writers))} "
        f"would write {describe_all(written)}.",
        "Set resources.requests to what it uses.",
        container.name,
    )


def _unstated(unit: ReleaseUnit, container: Container) -> Iterator[Flaw]:
    flaw = partial(Flaw, object=unit.ref, container=container.name)
    stated = container_requests(container) | _shared(unit.template.spec)
    missing = [name for name in (CPU, MEMORY) if not stated.get(name)]
    if len(missing) == 2:
        summary = (
            f"Container {container.name} has no requests for CPU or memory, so nothing is reserved for it."
        )
        yield flaw("no-requests", summary=summary, advice="Set resources.requests to what it uses.")
    elif missing:
        summary = f"Container {container.name} requests no {resource_name(missing[0])}."
        yield flaw("partial-requests", summary=summary)
    own = container.resources
    if limited := {name: stated[name] for name in (CPU, MEMORY) if name in own.limits.keys() - own.requests}:
        summary = (
            f"Container {container.name} has a limit and no request, so it reserves {describe_all(limited)}."
        )
        yield flaw("limit-as-request", summary=summary)


def _slipped(unit: ReleaseUnit, container: Container) -> Iterator[Flaw]:
    if negligible_memory(written := container.resources.stated.get(MEMORY, 0)):
        summary = f"Container {container.name} requests memory: {written}, which reserves next to nothing."
        advice = "Write the unit as Mi or Gi: m means thousandths of a byte, and a bare number means bytes."
        yield Flaw("request-typo", unit.ref, summary, advice, container.name)


def _large(unit: ReleaseUnit, container: str, requests: Amounts, thresholds: Amounts) -> Iterator[Flaw]:
    over = [name for name, most in thresholds.items() if requests.get(name, 0) > most]
    reasons = (each.metadata.annotations.request_reason or "" for each in (unit.workload, unit.template))
    if over and not "".join(reasons).strip():
        asked, most = (describe_all({name: each[name] for name in over}) for each in (requests, thresholds))
        yield Flaw(
            "large-request",
            unit.ref,
            f"{f'Container {container}' if container else 'The pod'} requests {asked}, "
            f"above the threshold of {most}, and gives no reason.",
            f"Lower it, or say why in the annotation {REASON}.",
            container,
        )
