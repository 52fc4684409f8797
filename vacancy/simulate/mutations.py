"""Where a pod differs from the template that it was made from, and nothing that is modelled says why.

A webhook, an admission policy or a VPA made such a difference, and will presumably make it again.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from vacancy.cluster.admission import MutatingAdmissionPolicy, MutatingWebhookConfiguration
from vacancy.cluster.container import Container, Resources
from vacancy.cluster.node import Namespace
from vacancy.cluster.owners import workload_of
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod, PodSpec
from vacancy.cluster.policy import RuntimeClass
from vacancy.cluster.quantity import amount
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import REVISION_HASH, DaemonSet, Deployment, StatefulSet, Workload
from vacancy.simulate.admission import namespace_rules

_FIELDS = dict(zip(PodSpec.__struct_fields__, PodSpec.__struct_encode_fields__, strict=True))


def written_spec(pod: Pod, snapshot: Snapshot) -> PodSpec | None:
    """The template that the pod was made from, if the snapshot is sure to hold it still."""
    source = (pod.controller_ref and snapshot.find(pod.controller_ref)) or workload_of(pod, snapshot)
    if not isinstance(source, Workload):
        return None
    status = source.status
    match source:
        case StatefulSet():
            current = status.update_revision == pod.labels.get(REVISION_HASH)
        case DaemonSet():
            current = status.updated_number_scheduled >= status.current_number_scheduled > 0
        case Deployment():
            current = status.updated_replicas == status.replicas > 0
        case _:
            return source.spec.template.spec
    return (
        source.spec.template.spec
        if current and status.observed_generation >= source.metadata.generation
        else None
    )


def mutated_fields(pod: Pod, snapshot: Snapshot) -> list[str]:
    """As a manifest names them, such as `nodeSelector` or `resources`."""
    if (written := written_spec(pod, snapshot)) is None:
        return []
    resized = any(_changed_requests(pod, *pair) for pair in _containers(pod, written))
    return [_FIELDS[name] for name, _ in _changed_rules(pod, written, snapshot)] + ["resources"] * resized


def may_be_mutated(pod: Pod, snapshot: Snapshot) -> bool:
    """For a pod that has no template to be compared with."""
    hooks = [hook for each in snapshot.all(MutatingWebhookConfiguration) for hook in each.webhooks]
    policies = [each.spec.match_constraints for each in snapshot.all(MutatingAdmissionPolicy)]
    namespace = snapshot.get(Namespace, pod.namespace)
    return not snapshot.knows(MutatingWebhookConfiguration) or any(
        each.may_see(pod.labels, namespace) for each in hooks + policies
    )


def with_mutations(spec: PodSpec, pod: Pod, snapshot: Snapshot) -> PodSpec:
    """A new template, changed as `pod` was."""
    if (written := written_spec(pod, snapshot)) is None:
        return spec
    rules = dict(_changed_rules(pod, written, snapshot))
    if "node_selector" in rules:
        rules["node_selector"] = (spec.node_selector or {}) | rules["node_selector"]
    pairs = {admitted.name: (admitted, own) for admitted, own in _containers(pod, written)}

    def resized(container: Container) -> Container:
        if container.name not in pairs or not (names := _changed_requests(pod, *pairs[container.name])):
            return container
        given, before, new = (each.resources for each in (*pairs[container.name], container))
        # What only filled a gap yields to a template that now states it.
        names = [name for name in names if name in before.stated or name not in new.stated]
        requests = new.requests | {name: given.requests[name] for name in names}
        limits = new.limits | {name: given.limits[name] for name in names if name in given.limits}
        return replace(container, resources=Resources(requests, limits))

    containers, starters = (tuple(map(resized, each)) for each in (spec.containers, spec.init_containers))
    return replace(spec, containers=containers, init_containers=starters, **rules)


def _changed_rules(pod: Pod, written: PodSpec, snapshot: Snapshot) -> Iterator[tuple[str, Any]]:
    """Only what the pod has gained counts, since `kubectl describe` leaves some rules out."""
    spec, runtime = pod.spec, snapshot.get(RuntimeClass, written.runtime_class_name or "")
    if spec.scheduler_name not in ("", written.scheduler_name or DEFAULT_SCHEDULER):
        yield "scheduler_name", spec.scheduler_name
    explained = namespace_rules(snapshot, pod.namespace)[0] | (
        runtime.scheduling.node_selector if runtime else {}
    )
    explained |= written.node_selector or {}
    if added := {
        key: value for key, value in (spec.node_selector or {}).items() if explained.get(key) != value
    }:
        yield "node_selector", added
    # The DaemonSet controller rewrites node affinity, and the API server narrows pod selectors.
    ours, theirs = written.affinity, spec.affinity
    if (
        (not pod.daemon and theirs.node_affinity.required not in (None, ours.node_affinity.required))
        or len(theirs.pod_affinity.required) > len(ours.pod_affinity.required)
        or len(theirs.pod_anti_affinity.required) > len(ours.pod_anti_affinity.required)
    ):
        yield "affinity", theirs
    if len(spec.topology_spread_constraints) > len(written.topology_spread_constraints):
        yield "topology_spread_constraints", spec.topology_spread_constraints


def _containers(pod: Pod, written: PodSpec) -> Iterator[tuple[Container, Container]]:
    own = {container.name: container for container in written.all_containers}
    return ((each, own[each.name]) for each in pod.spec.all_containers if each.name in own)


def _changed_requests(pod: Pod, admitted: Container, written: Container) -> list[str]:
    stated, defaulted = written.resources.stated, pod.metadata.annotations.limit_ranger is not None
    return [
        name
        for name, value in admitted.resources.requests.items()
        if (amount(name, value) != amount(name, stated[name]) if name in stated else not defaulted)
    ]
