"""Where a request that does not fit came from, when nobody wrote it as such."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from vacancy.causes import rules
from vacancy.causes.comparison import by_name, request_of, side_by_side
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.policies import CAP_REQUESTS, requests_policy
from vacancy.causes.revisions import predecessor, source_of
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.container import Container
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import LimitRange
from vacancy.cluster.quantity import CPU, MEMORY, amount, describe, figure, resource_name
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import LATER, Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.resources import Insufficient
from vacancy.simulate.limit_ranges import limit_items

_DEFAULTED = re.compile(r"([^:;]+) request for (?:init )?container ([^\s;]+)")


@dataclass(frozen=True)
class RequestOrigin(WorkloadCause):
    resource: str
    containers: tuple[str, ...]

    role = Role.BLOCKER
    nodes_help = True

    @property
    def resources(self) -> tuple[str, ...]:
        return (self.resource,)

    def named(self, voice: Voice) -> str:
        return self.own(voice, listed(self.containers))

    def change(self, before: int | None, after: int) -> str:
        start = "" if before is None else f"from {figure(self.resource, before)} "
        return f"{start}to {describe(self.resource, after)}"


@dataclass(frozen=True)
class LimitRangeDefault(RequestOrigin):
    """Its subject is the LimitRange, or the workload if that was not collected."""

    default: int
    before: int | None = field(compare=False)  # the whole pod's request, in the revision before
    after: int = field(compare=False)

    code = "limitrange-default"
    rank = 11
    shared = True
    lead_in = "That request was in no manifest."
    advice = (
        Advice(
            "state-requests {workload}", "State requests for every container of {workload}", "requests-stated"
        ),
        Advice(
            "require-requests",
            "Reject workloads that state no requests",
            days=LATER,
            material=requests_policy,
            why="It checks workloads, because a LimitRange fills in a pod before any policy sees it.",
        ),
    )
    lesson = (
        "Leaving out a request does not mean asking for nothing. The namespace's default fills the gap, "
        "once for every container, and no manifest shows the result."
    )

    def summary(self, voice: Voice) -> str:
        several, known = (
            len(self.containers) > 1,
            self.subject.kind == "LimitRange" and voice.shows(self.subject),
        )
        author = f"LimitRange {self.subject.key}" if known else "a LimitRange in its namespace"
        states = voice.pick("state" if several else "states", "stated")
        return (
            f"In {self.name(voice)}, container{'s' * several} {self.named(voice)} {states} no "
            f"{resource_name(self.resource)} request, so {author} gave {'each' if several else 'it'} "
            f"{describe(self.resource, self.default)}."
        )

    def brief(self, voice: Voice) -> str:
        whose = voice.pick("its", self.its(voice))
        return f"A LimitRange default raised {whose} request {self.change(self.before, self.after)}."

    def clause(self, voice: Voice) -> str:
        return (
            f"a LimitRange default {voice.have()} raised its request {self.change(self.before, self.after)}"
        )


@dataclass(frozen=True)
class LimitAsRequest(RequestOrigin):
    limit: int

    code = "limit-as-request"
    rank = 12
    advice = (
        Advice(
            "own-requests {workload}", "Give {workload} requests of its own, below its limits", "no-relapse"
        ),
        CAP_REQUESTS,
    )
    lesson = (
        "A limit with no request is also a request. A ceiling that was meant as generous becomes a "
        "reservation."
    )

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)} {voice.pick('sets', 'set')} a limit of {self._limit} and no request for "
            f"container{'s' * (len(self.containers) > 1)} {self.named(voice)}, "
            f"so Kubernetes {voice.pick('reserves', 'reserved')} the whole limit."
        )

    def brief(self, voice: Voice) -> str:
        return (
            f"{self.it(voice)} {voice.pick('sets', 'set')} no request, "
            f"so its limit of {self._limit} became one."
        )

    def clause(self, voice: Voice) -> str:
        return f"its limit of {self._limit} {voice.have()} become its request"

    @property
    def _limit(self) -> str:
        return describe(self.resource, self.limit)


@dataclass(frozen=True)
class InitContainerRequest(RequestOrigin):
    sidecars: bool
    without: int
    whole: int

    code = "init-container-request"
    rank = 13
    advice = (
        Advice(
            "shrink-init {workload}", "Shrink the init containers or sidecars of {workload}", "no-relapse"
        ),
        CAP_REQUESTS,
    )
    lesson = (
        "A pod reserves the most that any phase of it asks for, so a brief init container can set its "
        "size for life."
    )

    def summary(self, voice: Voice) -> str:
        effect = (
            "Sidecars add to the request for as long as the pod runs."
            if self.sidecars
            else "The scheduler reserves that for the pod's whole life, not only while it starts."
        )
        return f"{self.name(voice)}'s {self._raised(voice)}. {effect}"

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._raised(voice)}."

    def clause(self, voice: Voice) -> str:
        number = len(self.containers)
        author = count(number, "sidecar") if self.sidecars else "an init container"
        return f"{author} {voice.have(number)} raised its request {self.change(self.without, self.whole)}"

    def _raised(self, voice: Voice) -> str:
        sidecars = f"{count(len(self.containers), 'sidecar')} ({self.named(voice)})"
        author = sidecars if self.sidecars else f"init container {self.named(voice)}"
        return f"request {voice.be()} raised {self.change(self.without, self.whole)} by {author}"


@rules.request_origin
def _origins(pending: PendingPod, resource: str, room: int) -> Iterator[Finding]:
    needs = pending.verdict.requests[resource]

    def decisive(names: set[str]) -> bool:
        """Whether these containers' requests tip the balance, or make most of the total."""
        rest = spec_requests(without(pending.pod.spec, names)).get(resource, 0)
        return rest < needs and (rest <= room or rest * 2 <= needs)

    if (names := defaulted(pending, resource)) and decisive(names):
        yield _limit_range(pending, resource, names)
    if (names := _limit_only(pending, resource)) and decisive(names):
        yield _limit_as_request(pending, resource, names)
    if (names := {each.name for each in pending.pod.spec.init_containers}) and decisive(names):
        yield _init_containers(pending, resource)


def without(spec: PodSpec, names: set[str]) -> PodSpec:
    main, init = (
        tuple(each for each in group if each.name not in names)
        for group in (spec.containers, spec.init_containers)
    )
    return replace(spec, containers=main, init_containers=init)


def requests_of(pod: Pod, resource: str, names: set[str] | None = None) -> list[Evidence]:
    """Each container's request as its manifest states it, for the first few."""
    stated = (
        observe(pod, f"spec.{group}", index, "resources", "requests", resource)
        for group, index, container in pod.spec.indexed()
        if resource in container.resources.requests and (names is None or container.name in names)
    )
    return list(islice(stated, 4))


def defaults_for(snapshot: Snapshot, namespace: str, resource: str) -> Iterator[tuple[LimitRange, int, int]]:
    """Each LimitRange item with a default request, as its owner, index and amount."""
    for source, item in limit_items(snapshot, namespace, "Container"):
        if resource in item.default_request:
            yield source, source.spec.limits.index(item), amount(resource, item.default_request[resource])


def defaulted(pending: PendingPod, resource: str) -> set[str]:
    """The containers whose request admission wrote."""
    note = pending.pod.metadata.annotations.limit_ranger or ""
    noted = {
        name for resources, name in _DEFAULTED.findall(note) if resource in resources.strip().split(", ")
    }
    # With several LimitRanges, the last one overwrites the annotation, so the template is asked too.
    source, values = (
        source_of(pending.pod, pending.snapshot),
        {each[2] for each in defaults_for(pending.snapshot, pending.pod.namespace, resource)},
    )
    written = by_name(source.spec.template.spec) if source and values else {}
    return {
        name
        for name, container in by_name(pending.pod.spec).items()
        if name in noted
        or (
            name in written
            and resource not in container_requests(written[name])
            and request_of(container, resource) in values
        )
    }


def _limit_range(pending: PendingPod, resource: str, names: set[str]) -> Finding:
    pod, needs = pending.pod, pending.verdict.requests[resource]
    given = request_of(by_name(pod.spec)[min(names)], resource)
    defaults = defaults_for(pending.snapshot, pod.namespace, resource)
    found = next((each for each in defaults if each[2] == given), None)
    noted = pod.metadata.annotations.limit_ranger is not None
    evidence = [observe(pod, "metadata.annotations", "kubernetes.io/limit-ranger")] if noted else []
    evidence += requests_of(pod, resource, names)
    if found:
        evidence.append(observe(found[0], "spec.limits", found[1], "defaultRequest", resource))
    old = predecessor(pod, pending.workload, pending.state)
    before = spec_requests(old.spec).get(resource, 0) if old else 0
    subject, containers = found[0].ref if found else pending.workload, tuple(sorted(names))
    grew_from = before if 0 < before < needs else None
    cause = LimitRangeDefault(
        subject, resource, containers, given, grew_from, needs, workload=pending.workload
    )
    finding = Finding.of(
        cause, evidence, comparison=side_by_side(pending, resource, given if found else None)
    )
    return (
        finding if noted else finding.assuming("Nothing else gave the pod a request equal to that default.")
    )


def _limit_only(pending: PendingPod, resource: str) -> set[str]:
    """The API server copies limits into a pod's requests, so only its template shows who wrote what."""
    source = source_of(pending.pod, pending.snapshot)
    written = by_name(source.spec.template.spec if source else pending.pod.spec)
    return {
        name
        for name, container in by_name(pending.pod.spec).items()
        if resource in (CPU, MEMORY)
        and name in written
        and resource in written[name].resources.limits.keys() - written[name].resources.requests.keys()
        and request_of(written[name], resource) == request_of(container, resource)
    }


def untraced(pending: PendingPod) -> Iterator[Gap]:
    """Without a template, a request that equals its limit may have been written or copied."""
    short = {each.resource for each in pending.verdict.rejections if isinstance(each, Insufficient)}
    if pending.verdict.feasible.any() or source_of(pending.pod, pending.snapshot):
        return
    if any(_at_limit(c, name) for name in short & {CPU, MEMORY} for c in pending.pod.spec.all_containers):
        yield Gap(
            "request-origin-unknown",
            "A request that does not fit equals its limit, and its pod has no template in the input. "
            "Check its manifest: if that sets only the limit, Kubernetes copied it into the request.",
        )


def _at_limit(container: Container, resource: str) -> bool:
    written = container.resources.requests.get(resource)
    return written is not None and written == container.resources.limits.get(resource)


def _limit_as_request(pending: PendingPod, resource: str, names: set[str]) -> Finding:
    source = source_of(pending.pod, pending.snapshot)
    spec, path = (source.spec.template.spec, "spec.template.spec") if source else (pending.pod.spec, "spec")
    limited = [each for each in spec.indexed() if each[2].name in names][:3]
    evidence = [
        observe(source or pending.pod, f"{path}.{group}", index, "resources", "limits", resource)
        for group, index, _ in limited
    ]
    limit = max(request_of(container, resource) for *_, container in limited)
    return Finding.of(
        LimitAsRequest(pending.workload, resource, tuple(sorted(names)), limit),
        evidence + requests_of(pending.pod, resource, names),
        comparison=side_by_side(pending, resource),
    )


def _init_containers(pending: PendingPod, resource: str) -> Finding:
    spec, needs = pending.pod.spec, pending.verdict.requests[resource]
    main = spec_requests(replace(spec, init_containers=())).get(resource, 0)
    largest = max(spec.init_containers, key=lambda each: (not each.sidecar, request_of(each, resource)))
    sidecars = {each.name for each in spec.init_containers if each.sidecar and request_of(each, resource)}
    running = without(spec, {each.name for each in spec.init_containers} - sidecars)
    by_sidecars = spec_requests(running).get(resource, 0) == needs
    authors = tuple(sorted(sidecars)) if by_sidecars else (largest.name,)
    rest = main if by_sidecars else spec_requests(running).get(resource, 0)
    return Finding.of(
        InitContainerRequest(pending.workload, resource, authors, by_sidecars, rest, needs),
        requests_of(pending.pod, resource, {*authors, *sidecars}) or requests_of(pending.pod, resource),
        comparison=side_by_side(pending, resource),
    )
