"""Where a request that does not fit came from, when nobody wrote it as such."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vacancy.causes import typos
from vacancy.causes.cause import Comparison
from vacancy.causes.finding import Finding
from vacancy.causes.revisions import predecessor, source_of
from vacancy.causes.subject import Subject
from vacancy.cluster.container import Container
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import LimitRange
from vacancy.cluster.quantity import CPU, MEMORY, amount, describe, figure, resource_name
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.fit.filters.resources import Insufficient

_DEFAULTED = re.compile(r"([^:;]+) request for (?:init )?container ([^\s;]+)")


def of(subject: Subject, resource: str, room: int) -> Iterator[Finding]:
    """`room` is the most that the pod could get."""
    needs = subject.verdict.requests[resource]

    def decisive(names: set[str]) -> bool:
        """Whether these containers' requests tip the balance, or make most of the total."""
        rest = spec_requests(_without(subject.pod.spec, names)).get(resource, 0)
        return rest < needs and (rest <= room or rest * 2 <= needs)

    yield from typos.oversized(subject, resource)
    if (names := _defaulted(subject, resource)) and decisive(names):
        yield _limit_range(subject, resource, names)
    if (names := _limit_only(subject, resource)) and decisive(names):
        yield _limit_as_request(subject, resource, names)
    if (names := {each.name for each in subject.pod.spec.init_containers}) and decisive(names):
        yield _init_containers(subject, resource)


def _without(spec: PodSpec, names: set[str]) -> PodSpec:
    main, init = (
        tuple(each for each in group if each.name not in names)
        for group in (spec.containers, spec.init_containers)
    )
    return replace(spec, containers=main, init_containers=init)


def requests_of(pod: Pod, resource: str, names: set[str] | None = None) -> list[Evidence]:
    """Each container's request as its manifest states it, for the first few."""
    return [
        observe(pod, f"spec.{group}", index, "resources", "requests", resource)
        for group, index, container in pod.spec.indexed()
        if resource in container.resources.requests and (names is None or container.name in names)
    ][:4]


def _request(container: Container, resource: str) -> int:
    return container_requests(container).get(resource, 0)


def _by_name(spec: PodSpec) -> dict[str, Container]:
    return {container.name: container for _, _, container in spec.indexed()}


def _defaults(subject: Subject, resource: str) -> Iterator[tuple[LimitRange, int, int]]:
    """Each LimitRange item with a default request, as its owner, index and amount."""
    for limit_range in subject.snapshot.within(LimitRange, subject.pod.namespace):
        for index, item in enumerate(limit_range.spec.limits):
            if item.type == "Container" and resource in item.default_request:
                yield limit_range, index, amount(resource, item.default_request[resource])


def _defaulted(subject: Subject, resource: str) -> set[str]:
    """The containers whose request admission wrote."""
    note = subject.pod.metadata.annotations.limit_ranger or ""
    noted = {
        name for resources, name in _DEFAULTED.findall(note) if resource in resources.strip().split(", ")
    }
    # With several LimitRanges, the last one overwrites the annotation, so the template is asked too.
    source, values = (
        source_of(subject.pod, subject.snapshot),
        {each[2] for each in _defaults(subject, resource)},
    )
    written = _by_name(source.spec.template.spec) if source and values else {}
    return {
        name
        for name, container in _by_name(subject.pod.spec).items()
        if name in noted
        or (
            name in written
            and resource not in container_requests(written[name])
            and _request(container, resource) in values
        )
    }


def _limit_range(subject: Subject, resource: str, names: set[str]) -> Finding:
    pod, needs = subject.pod, subject.verdict.requests[resource]
    given = _request(_by_name(pod.spec)[min(names)], resource)
    found = next((each for each in _defaults(subject, resource) if each[2] == given), None)
    noted = pod.metadata.annotations.limit_ranger is not None
    evidence = [observe(pod, "metadata.annotations", "kubernetes.io/limit-ranger")] if noted else []
    evidence += requests_of(pod, resource, names)
    if found:
        evidence.append(observe(found[0], "spec.limits", found[1], "defaultRequest", resource))
    author = f"LimitRange {found[0].key}" if found else f"a LimitRange in {pod.namespace}"
    takers = f"each of {len(names)} containers" if len(names) > 1 else f"container {min(names)}"
    old = predecessor(pod, subject.workload, subject.scene)
    before = spec_requests(old.spec).get(resource, 0) if old else 0
    total = describe(resource, needs)
    change = f"from {figure(resource, before)} to {total}" if 0 < before < needs else f"to {total}"
    return Finding(
        "limitrange-default",
        found[0].ref if found else subject.workload,
        f"{subject.name} declares no {resource_name(resource)} request{'s' * (len(names) > 1)}, "
        f"so {author} gave {takers} {describe(resource, given)}.",
        evidence,
        brief=f"A LimitRange default raised its request {change}.",
        basis="observed" if noted else "inferred",
        assumption="" if noted else "Nothing else gave the pod a request equal to that default.",
        comparison=side_by_side(subject, resource, default=given if found else None),
        joins=True,
    )


def side_by_side(subject: Subject, resource: str, default: int | None = None) -> Comparison:
    """Each container's request in the old pod, the new pod, the template and the LimitRange."""
    old = predecessor(subject.pod, subject.workload, subject.scene)
    source = source_of(subject.pod, subject.snapshot)
    specs = {"Old pod": old.spec} if old else {}
    specs["New pod" if old else "Pod"] = subject.pod.spec
    specs |= {"Template": source.spec.template.spec} if source else {}
    containers = [_by_name(spec) for spec in specs.values()]
    names = list(dict.fromkeys(name for each in containers for name in each))[:12]
    rows = [[name, *(_cell(each.get(name), resource) for each in containers)] for name in names]
    totals = (spec_requests(spec).get(resource) for spec in specs.values())
    rows.append(["Whole pod", *(figure(resource, total) if total else "not set" for total in totals)])
    columns = [f"Request for {resource_name(resource)}", *specs]
    if default is None:
        return Comparison(columns, rows)
    defaults = [figure(resource, default)] * len(names) + [""]
    return Comparison(
        [*columns, "LimitRange"], [[*row, cell] for row, cell in zip(rows, defaults, strict=True)]
    )


def _cell(container: Container | None, resource: str) -> str:
    if container is None:
        return "absent"
    if resource in container.resources.requests:
        return figure(resource, _request(container, resource))
    return (
        f"limit {figure(resource, _request(container, resource))}"
        if _request(container, resource)
        else "not set"
    )


def _limit_only(subject: Subject, resource: str) -> set[str]:
    """The API server copies limits into a pod's requests, so only its template shows who wrote what."""
    source = source_of(subject.pod, subject.snapshot)
    written = _by_name(source.spec.template.spec if source else subject.pod.spec)
    return {
        name
        for name, container in _by_name(subject.pod.spec).items()
        if resource in (CPU, MEMORY)
        and name in written
        and resource in written[name].resources.limits.keys() - written[name].resources.requests.keys()
        and _request(written[name], resource) == _request(container, resource)
    }


def untraced(subject: Subject) -> Iterator[Gap]:
    """Without a template, a request that equals its limit may have been written or copied."""
    short = {each.resource for each in subject.verdict.rejections if isinstance(each, Insufficient)}
    if subject.verdict.feasible.any() or source_of(subject.pod, subject.snapshot):
        return
    if any(_at_limit(c, name) for name in short & {CPU, MEMORY} for *_, c in subject.pod.spec.indexed()):
        yield Gap(
            "request-origin-unknown",
            "A request that does not fit equals its limit, and its pod has no template in the input. "
            "Check its manifest: if that sets only the limit, Kubernetes copied it into the request.",
        )


def _at_limit(container: Container, resource: str) -> bool:
    written = container.resources.requests.get(resource)
    return written is not None and written == container.resources.limits.get(resource)


def _limit_as_request(subject: Subject, resource: str, names: set[str]) -> Finding:
    source = source_of(subject.pod, subject.snapshot)
    spec, path = (source.spec.template.spec, "spec.template.spec") if source else (subject.pod.spec, "spec")
    limited = [each for each in spec.indexed() if each[2].name in names][:3]
    evidence = [
        observe(source or subject.pod, f"{path}.{group}", index, "resources", "limits", resource)
        for group, index, _ in limited
    ]
    limit = describe(resource, max(_request(container, resource) for *_, container in limited))
    return Finding(
        "limit-as-request",
        subject.workload,
        f"{subject.name} sets a limit of {limit} and no request for "
        f"container{'s' * (len(names) > 1)} {listed(sorted(names))}, so Kubernetes reserves the whole limit.",
        evidence + requests_of(subject.pod, resource, names),
        brief=f"It sets no request, so its limit of {limit} became one.",
        comparison=side_by_side(subject, resource),
    )


def _init_containers(subject: Subject, resource: str) -> Finding:
    spec, needs = subject.pod.spec, subject.verdict.requests[resource]
    main = spec_requests(replace(spec, init_containers=())).get(resource, 0)
    largest = max(spec.init_containers, key=lambda container: _request(container, resource))
    sidecars = {each.name for each in spec.init_containers if each.sidecar and _request(each, resource)}
    running = spec_requests(_without(spec, {e.name for e in spec.init_containers} - sidecars)).get(
        resource, 0
    )
    if running == needs:
        names, author = sidecars, f"{count(len(sidecars), 'sidecar')} ({listed(sorted(sidecars))})"
        effect = "Sidecars add to the request for as long as the pod runs."
    else:
        names, author = {largest.name, *sidecars}, f"init container {largest.name}"
        effect = "The scheduler reserves that for the pod's whole life, not only while it starts."
    change = f"from {figure(resource, main)} to {describe(resource, needs)}"
    return Finding(
        "init-container-request",
        subject.workload,
        f"{subject.name}'s request is raised {change} by {author}. {effect}",
        requests_of(subject.pod, resource, names) or requests_of(subject.pod, resource),
        brief=f"Its request is raised {change} by {author}.",
        comparison=side_by_side(subject, resource),
    )
