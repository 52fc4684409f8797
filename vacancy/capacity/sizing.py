"""Recommend each container's requests from its usage, or say why not."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

from msgspec.structs import replace

from vacancy.capacity import guards
from vacancy.capacity.advice import RequestAdvice, Sizing, requests_of
from vacancy.capacity.measurements import (
    PERCENTILE,
    Measurement,
    Measurements,
    Sample,
    Source,
)
from vacancy.cluster.container import Container
from vacancy.cluster.meta import created
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import HorizontalPodAutoscaler
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Amounts, amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.usage import UsageSeries
from vacancy.cluster.workloads import CronJob, Workload
from vacancy.fixes.managers import managers_of, vpa_of
from vacancy.simulate.admission import pod_resources
from vacancy.simulate.edits import pod_spec, resized
from vacancy.simulate.limit_ranges import LimitBound, broken_bounds, limit_bounds
from vacancy.simulate.members import group_by_workload

SIZED = (CPU, MEMORY)
HEADROOM_PERCENT = {CPU: 15, MEMORY: 20}
STEP = {CPU: 5, MEMORY: 8 * MEBIBYTE}
SMALLEST = {CPU: 10, MEMORY: 32 * MEBIBYTE}
LEAST_PLAUSIBLE = {CPU: 0, MEMORY: 100 * 1024}
# A change restarts every replica, which a few percent does not repay.
WORTHWHILE = 0.1
FORMULA = (
    f"CPU is the {PERCENTILE}th percentile of the busiest replica plus {HEADROOM_PERCENT[CPU]}%; "
    f"memory is the peak plus {HEADROOM_PERCENT[MEMORY]}%. A VPA's target is taken as it is. "
    f"Limits stay as they are, and so does a request within {WORTHWHILE:.0%} of the result."
)
_POINT_SAMPLES = (Source.SAMPLES, Source.ONE_SAMPLE)


class Sizer:
    def __init__(
        self,
        snapshot: Snapshot,
        *,
        series: Sequence[UsageSeries] = (),
        samples: Sequence[Sample] = (),
        trust_one_sample: bool = False,
    ) -> None:
        """`series` and `samples` add usage that is kept outside the snapshot."""
        self._snapshot, self._series, self._samples = snapshot, series, samples
        self._trust_one_sample = trust_one_sample

    @cached_property
    def pods(self) -> dict[ObjectRef, list[Pod]]:
        return group_by_workload(self._snapshot.all(Pod), self._snapshot)

    def all(self) -> list[Sizing]:
        return [sizing for ref in sorted(self.pods) if (sizing := self.workload(ref))]

    def workload(self, ref: ObjectRef) -> Sizing | None:
        if not (live := self._live(ref)):
            return None
        model = max(live, key=created)
        advice = self._guard_pod(list(self._advise_containers(ref, model)), model, len(live))
        freed = _freed(model.spec, resized(model.spec, requests_of(advice)), len(live))
        sizing = Sizing(ref, len(live), advice, freed)
        return self._with_managers(sizing, ref) if requests_of(advice) else sizing

    def observed(self, ref: ObjectRef) -> Amounts:
        """One pod's 95th-percentile CPU and peak memory, where series cover all its containers."""
        live, observed = self._live(ref), {}
        names = [container.name for container in guards.running_containers(live[0].spec)] if live else []
        for resource in SIZED if names else ():
            found = [self._measurements.from_series(ref, name, resource) for name in names]
            if all(found):
                observed[resource] = sum(item.value for item in found if item)
        return observed

    def peaks(self) -> dict[ObjectRef, int]:
        """The most replicas that each HPA was seen to run, within its present maximum."""
        return {
            ref: min(
                max(self._measurements.most_replicas(ref), hpa.status.desired_replicas), hpa.spec.max_replicas
            )
            for ref, (hpa, *_) in self._hpas.items()
        }

    def _live(self, ref: ObjectRef) -> list[Pod]:
        return [pod for pod in self.pods.get(ref, ()) if not pod.finished and not pod.terminating]

    def _advise_containers(self, ref: ObjectRef, model: Pod) -> Iterator[RequestAdvice]:
        killed = guards.oom_killed(self.pods[ref])
        bounds = list(limit_bounds(self._snapshot, model.namespace, "Container"))
        for container in guards.running_containers(model.spec):
            for resource in SIZED:
                advice = self._unadvised(ref, container, resource)
                if objection := self._objection(ref, model, advice):
                    yield advice.abstain(objection)
                else:
                    yield _guard_memory(self._recommend(advice, container, bounds), container.name in killed)

    def _unadvised(self, ref: ObjectRef, container: Container, resource: str) -> RequestAdvice:
        return RequestAdvice(
            container.name,
            resource,
            current=container_requests(container).get(resource, 0),
            limit=guards.limit_of(container, resource) or None,
            measured=self._measurements.best(ref, container.name, resource),
            sidecar=container.sidecar,
        )

    def _objection(self, ref: ObjectRef, model: Pod, advice: RequestAdvice) -> str:
        for hpa in self._hpas.get(ref, ()):
            if guards.scales_on(hpa, advice.container, advice.resource):
                return f"HPA {hpa.name} scales on it, so a new request would change the replica count."
        if model.spec.resources and (model.spec.resources.requests or model.spec.resources.limits):
            return "The pod sets its resources as a whole."
        if self._implausible(advice):
            return "No container on these nodes could use that amount: check the units of its usage."
        if self._injected(ref, advice.container):
            return "The container is injected, so its requests are not in the workload's template."
        return ""

    def _implausible(self, advice: RequestAdvice) -> bool:
        if not advice.measured or advice.measured.source is not Source.PROMETHEUS:
            return False
        least, most = LEAST_PLAUSIBLE[advice.resource], self._largest_node.get(advice.resource) or math.inf
        return not least <= advice.measured.value <= most

    def _injected(self, ref: ObjectRef, name: str) -> bool:
        workload = self._snapshot.find(ref)
        if not isinstance(workload, Workload | CronJob):
            return False
        declared = guards.running_containers(pod_spec(workload))
        return bool(declared) and all(container.name != name for container in declared)

    def _recommend(
        self, advice: RequestAdvice, container: Container, bounds: Sequence[LimitBound]
    ) -> RequestAdvice:
        if not (measured := advice.measured):
            return advice.abstain("Too little data: no usage was measured.")
        trusted = self._trust_one_sample and measured.source is Source.ONE_SAMPLE and advice.resource == CPU
        if measured.flaw and not trusted:
            return advice.abstain(f"Too little data: {measured.flaw}.")
        wanted = _with_headroom(measured, advice.resource)
        request, why = guards.within_bounds(wanted, container, advice.resource, bounds)
        close = abs(request - advice.current) < WORTHWHILE * advice.current
        reason = f"Held at {why}." if why else ""
        return replace(advice, recommended=advice.current if close else request, reason=reason)

    def _guard_pod(self, advice: list[RequestAdvice], model: Pod, replicas: int) -> list[RequestAdvice]:
        """Apply the rules that concern the pod as a whole."""
        if not requests_of(advice):
            return advice
        spec = resized(model.spec, requests_of(advice))
        for resource, freed in _freed(model.spec, spec, replicas).items():
            if objection := self._policy_objection(spec, model.namespace, resource, growth=-freed):
                advice = _withdrawn(advice, objection, [resource])
        before, after = (
            guards.qos_class(model.spec),
            guards.qos_class(resized(model.spec, requests_of(advice))),
        )
        if before != after:
            return _withdrawn(advice, f"The QoS class would change from {before} to {after}.", SIZED)
        return advice

    def _policy_objection(self, spec: PodSpec, namespace: str, resource: str, growth: int) -> str:
        for bound in broken_bounds(self._snapshot, namespace, "Pod", pod_resources(spec)):
            if bound.resource == resource:
                return f"The pod would break {bound}."
        if quota := guards.exceeded_quota(self._snapshot, namespace, spec, resource, growth):
            return f"It needs more, which ResourceQuota {quota} has no room for."
        return ""

    def _with_managers(self, sizing: Sizing, ref: ObjectRef) -> Sizing:
        """What would undo a patch."""
        workload, vpa = self._snapshot.find(ref), vpa_of(ref, self._snapshot)
        managers = managers_of(workload, self._snapshot) if workload else []
        notes = [f"VPA {vpa.name} also sets these requests."] if vpa else []
        return replace(sizing, notes=notes, managed_by=[each.name for each in managers])

    @cached_property
    def _measurements(self) -> Measurements:
        return Measurements(self._snapshot, self.pods, self._series, self._samples)

    @cached_property
    def _largest_node(self) -> Amounts:
        sizes = [
            amounts(node.status.capacity or node.status.allocatable) for node in self._snapshot.all(Node)
        ]
        return {name: max(size.get(name, 0) for size in sizes) for name in SIZED if sizes}

    @cached_property
    def _hpas(self) -> dict[ObjectRef, list[HorizontalPodAutoscaler]]:
        hpas: dict[ObjectRef, list[HorizontalPodAutoscaler]] = {}
        for hpa in self._snapshot.all(HorizontalPodAutoscaler):
            hpas.setdefault(hpa.spec.scale_target_ref.ref(hpa.namespace), []).append(hpa)
        return hpas


def _with_headroom(measured: Measurement, resource: str) -> int:
    if measured.source is Source.VPA:
        unit = MEBIBYTE if resource == MEMORY else 1
        return max(math.ceil(Fraction(measured.value, unit)), 1) * unit
    percent = 100 if measured.source is Source.ONE_SAMPLE else HEADROOM_PERCENT[resource]
    steps = math.ceil(Fraction(measured.value * (100 + percent), 100 * STEP[resource]))
    return max(steps * STEP[resource], SMALLEST[resource])


def _guard_memory(advice: RequestAdvice, killed: bool) -> RequestAdvice:
    """Too little CPU slows a container; too little memory kills it."""
    if advice.resource != MEMORY or advice.measured is None or advice.recommended is None:
        return advice
    if killed and advice.recommended <= advice.current:
        return advice.abstain("It was OOM-killed, so its real peak is unknown: consider a higher limit.")
    if killed:
        return replace(advice, reason="It was OOM-killed, so it may need more still, and a higher limit.")
    if advice.measured.source in _POINT_SAMPLES and advice.recommended < advice.current:
        return advice.abstain("Point samples miss peaks, so they never lower memory.")
    return advice


def _withdrawn(advice: list[RequestAdvice], reason: str, resources: Sequence[str]) -> list[RequestAdvice]:
    return [item.abstain(reason) if item.changes and item.resource in resources else item for item in advice]


def _freed(before: PodSpec, after: PodSpec, replicas: int) -> Amounts:
    old, new = spec_requests(before), spec_requests(after)
    return {resource: (old.get(resource, 0) - new.get(resource, 0)) * replicas for resource in SIZED}
