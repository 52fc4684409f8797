"""The claims through which a pod asks for devices, including the one made for its extended resources."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from vacancy.cluster.devices import (
    CLASS_RESOURCE_PREFIX,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    ExactRequest,
    ResourceClaim,
    ResourceClaimTemplate,
)
from vacancy.cluster.meta import Resource, created
from vacancy.cluster.pod import Pod, PodResourceClaim
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import container_requests
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.release import Release

ClaimFault = Literal["missing", "not-created", "deleting", "foreign"]


class PodClaim(NamedTuple):
    key: str  # a ResourceClaim's; empty for one that is yet to be made for this pod alone
    source: ObjectRef  # where its requests are written: a claim, a template, or the pod itself
    devices: DeviceClaim


class UnusableClaim(NamedTuple):
    """It keeps the pod out of the scheduler's queue."""

    kind: type[Resource]
    ref: ObjectRef
    fault: ClaimFault


def claims_of(pod: Pod, snapshot: Snapshot) -> Iterator[PodClaim | UnusableClaim]:
    made = {status.name: status.resource_claim_name for status in pod.status.resource_claim_statuses}
    for entry in pod.spec.resource_claims:
        if entry.resource_claim_name:
            yield _existing(entry.resource_claim_name, pod, snapshot)
        elif entry.name not in made or pod.spec.node_name:
            yield _from_template(entry, made.get(entry.name), pod, snapshot)
        elif name := made[entry.name]:
            yield _existing(name, pod, snapshot, entry.resource_claim_template_name)


def _existing(name: str, pod: Pod, snapshot: Snapshot, template: str = "") -> PodClaim | UnusableClaim:
    ref = ObjectRef.of("ResourceClaim", name, pod.namespace)
    if (claim := snapshot.get(ResourceClaim, name, pod.namespace)) is None:
        return UnusableClaim(ResourceClaim, ref, "missing")
    if claim.terminating:
        return UnusableClaim(ResourceClaim, ref, "deleting")
    if template and not (claim.controller and claim.controller.uid == pod.metadata.uid):
        return UnusableClaim(ResourceClaim, ref, "foreign")
    source = ObjectRef.of("ResourceClaimTemplate", template, pod.namespace) if template else ref
    return PodClaim(claim.key, source, claim.spec.devices)


def _from_template(
    entry: PodResourceClaim, made: str | None, pod: Pod, snapshot: Snapshot
) -> PodClaim | UnusableClaim:
    """A pod that is on a node is only ever judged as its replacement, which gets a claim of its own."""
    ref = ObjectRef.of("ResourceClaimTemplate", entry.resource_claim_template_name, pod.namespace)
    if template := snapshot.get(ResourceClaimTemplate, ref.key):
        if pod.metadata.uid and not pod.spec.node_name:
            return UnusableClaim(ResourceClaimTemplate, ref, "not-created")
        return PodClaim("", ref, template.spec.spec.devices)
    claim = snapshot.get(ResourceClaim, made or "", pod.namespace)
    if claim and not snapshot.knows(ResourceClaimTemplate, pod.namespace):
        return PodClaim("", ref, claim.spec.devices)
    return UnusableClaim(ResourceClaimTemplate, ref, "missing")


def device_quota(pod: Pod, snapshot: Snapshot) -> ResourceQuota | None:
    """One that could refuse a new claim in the pod's namespace."""
    quotas = snapshot.within(ResourceQuota, pod.namespace)
    return next((each for each in quotas if any(".resource.k8s.io" in name for name in each.spec.hard)), None)


def extended_resources(snapshot: Snapshot, release: Release) -> dict[str, DeviceClass]:
    """The class that serves each extended resource on the nodes where no device plugin does."""
    # Of two classes that name one resource the newer serves it, and then the first by name.
    classes = sorted(sorted(snapshot.all(DeviceClass), key=lambda each: each.name, reverse=True), key=created)
    named = {name: each for each in classes if (name := each.spec.extended_resource_name)}
    # The API server drops that field unless the feature is on, so it also tells of an earlier release's gate.
    if not (named or release.serves_extended_resources):
        return {}
    return named | {CLASS_RESOURCE_PREFIX + each.name: each for each in classes}


def extended_claim(pod: Pod, needs: Amounts, classes: Mapping[str, DeviceClass]) -> PodClaim:
    """A request for each container that keeps running, and one for what init containers need beyond those."""
    lasting = [each for each in pod.spec.init_containers if each.sidecar] + list(pod.spec.containers)
    requests = []
    for resource, device_class in classes.items():
        counts = [container_requests(each).get(resource, 0) for each in lasting]
        requests += [
            DeviceRequest(
                f"{resource}-{index}", ExactRequest(device_class_name=device_class.name, count=count)
            )
            for index, count in enumerate([*counts, needs[resource] - sum(counts)])
            if count > 0
        ]
    return PodClaim("", pod.ref, DeviceClaim(tuple(requests)))
