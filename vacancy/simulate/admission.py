"""What the API server makes of a pod template: defaults first, then what it refuses."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from vacancy.cluster.container import Container, Resources
from vacancy.cluster.evidence import Gap
from vacancy.cluster.meta import Labels, Metadata
from vacancy.cluster.node import Namespace
from vacancy.cluster.placement import PodAffinity, PodAffinityTerm
from vacancy.cluster.pod import Pod, PodSpec, PodStatus, PodTemplate
from vacancy.cluster.policy import PriorityClass, RuntimeClass
from vacancy.cluster.quantity import ResourceList, canonical, milli
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.selectors import Toleration
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.simulate.limit_ranges import broken_bounds, limit_items

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def pod_from(template: PodTemplate, namespace: str, name: str, snapshot: Snapshot) -> Pod:
    labels = template.metadata.labels
    spec = with_default_resources(template.spec, namespace, snapshot)
    spec = _with_label_keys(_with_runtime(_with_priority(spec, snapshot), snapshot), labels)
    spec = _with_namespace_rules(spec, namespace, snapshot)
    metadata = Metadata(name, namespace, labels=labels, annotations=template.metadata.annotations)
    return Pod("v1", metadata, spec, PodStatus(phase="Pending"))


def with_default_resources(spec: PodSpec, namespace: str, snapshot: Snapshot) -> PodSpec:
    """A limit stands in for a missing request, and then LimitRanges fill what is still absent."""
    requests: ResourceList = {}
    limits: ResourceList = {}
    for _, item in limit_items(snapshot, namespace, "Container"):
        limits = item.max | item.default | limits
        requests = item.min | item.max | item.default | item.default_request | requests

    def filled(container: Container) -> Container:
        own = container.resources
        return replace(container, resources=Resources(requests | own.stated, limits | own.limits))

    return replace(
        spec,
        containers=tuple(map(filled, spec.containers)),
        init_containers=tuple(map(filled, spec.init_containers)),
    )


def _with_priority(spec: PodSpec, snapshot: Snapshot) -> PodSpec:
    if spec.priority is not None:
        return spec
    if spec.priority_class_name:
        chosen = snapshot.get(PriorityClass, spec.priority_class_name)
    else:
        defaults = (each for each in snapshot.all(PriorityClass) if each.global_default)
        chosen = min(defaults, key=lambda each: each.value, default=None)
    if chosen is None:
        return replace(spec, priority=_SYSTEM_PRIORITIES.get(spec.priority_class_name))
    return replace(
        spec,
        priority=chosen.value,
        priority_class_name=chosen.name,
        preemption_policy=chosen.preemption_policy,
    )


def _with_runtime(spec: PodSpec, snapshot: Snapshot) -> PodSpec:
    runtime = snapshot.get(RuntimeClass, spec.runtime_class_name or "")
    if runtime is None:
        return spec
    return replace(
        spec,
        overhead=runtime.overhead.pod_fixed or None,
        node_selector=runtime.scheduling.node_selector | (spec.node_selector or {}),
        tolerations=spec.tolerations + runtime.scheduling.tolerations,
    )


def namespace_rules(snapshot: Snapshot, name: str) -> tuple[Labels, tuple[Toleration, ...]]:
    """The node selector and tolerations that PodNodeSelector and PodTolerationRestriction would add."""
    if not (namespace := snapshot.get(Namespace, name)):
        return {}, ()
    return snapshot.remember(
        ("namespace rules", name), lambda: (namespace.node_selector, namespace.default_tolerations)
    )


def namespace_assumptions(snapshot: Snapshot, namespaces: Iterable[str]) -> Iterator[Gap]:
    if ruled := sorted(name for name in namespaces if any(namespace_rules(snapshot, name))):
        yield Gap(
            "namespace-rules",
            f"New pods in {listed(ruled)} get the namespace's node selector and default tolerations. "
            "The snapshot does not show whether the API server runs the plugins that add them.",
        )


def _with_namespace_rules(spec: PodSpec, namespace: str, snapshot: Snapshot) -> PodSpec:
    selector, tolerations = namespace_rules(snapshot, namespace)
    added = tuple(each for each in tolerations if each not in spec.tolerations)
    merged = selector | (spec.node_selector or {}) if selector else spec.node_selector
    return replace(spec, node_selector=merged, tolerations=spec.tolerations + added)


def _with_label_keys(spec: PodSpec, labels: Labels) -> PodSpec:
    def merged(term: PodAffinityTerm) -> PodAffinityTerm:
        if term.label_selector is None or not (term.match_label_keys or term.mismatch_label_keys):
            return term
        selector = term.label_selector.narrowed(term.match_label_keys, labels)
        return replace(term, label_selector=selector.narrowed(term.mismatch_label_keys, labels, "NotIn"))

    def each_of(rules: PodAffinity) -> PodAffinity:
        return replace(rules, required=tuple(map(merged, rules.required)))

    old = spec.affinity
    new = replace(
        old, pod_affinity=each_of(old.pod_affinity), pod_anti_affinity=each_of(old.pod_anti_affinity)
    )
    return replace(spec, affinity=new)


def refusals(pod: Pod, snapshot: Snapshot) -> Iterator[str]:
    """Why the API server would not create the pod, quotas aside."""
    spec = pod.spec
    if spec.priority is None and spec.priority_class_name and snapshot.knows(PriorityClass):
        yield f"PriorityClass {spec.priority_class_name} does not exist"
    for key, value in namespace_rules(snapshot, pod.namespace)[0].items():
        if (selected := (spec.node_selector or {}).get(key, value)) != value:
            yield f"it selects {key}={selected}, and namespace {pod.namespace} selects {key}={value}"
    for container in spec.all_containers:
        own = container.resources
        for resource, limit in own.limits.items():
            if milli(request := own.requests.get(resource, 0)) > milli(limit):
                yield f"container {container.name} requests {request} {resource}, above its limit of {limit}"
        for bound in broken_bounds(snapshot, pod.namespace, "Container", own):
            yield bound.demand(f"container {container.name}")
    if limit_items(snapshot, pod.namespace, "Pod"):
        for bound in broken_bounds(snapshot, pod.namespace, "Pod", pod_resources(spec)):
            yield bound.demand("the pod")


def pod_resources(spec: PodSpec) -> Resources:
    """A whole pod's requests and limits. Limits add up by the same rules as requests."""

    def as_requests(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(replace(each, resources=Resources(each.resources.limits)) for each in containers)

    limited = PodSpec(
        containers=as_requests(spec.containers),
        init_containers=as_requests(spec.init_containers),
        resources=Resources(spec.resources.limits) if spec.resources else None,
    )
    requests, limits = (
        {name: canonical(name, value) for name, value in spec_requests(each).items()}
        for each in (spec, limited)
    )
    return Resources(dict(requests), dict(limits))
