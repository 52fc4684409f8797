"""A workload's template, with what its existing pods show that admission adds to it."""

from msgspec.structs import replace

from vacancy.cluster.container import Container, Resources
from vacancy.cluster.meta import Metadata
from vacancy.cluster.pod import Pod, PodSpec, PodTemplate
from vacancy.cluster.policy import LimitRange
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Workload
from vacancy.simulate.mutations import with_mutations


def template_of(pod: Pod) -> PodTemplate:
    """The nearest thing to a template, where the pod's controller was not collected."""
    metadata = Metadata(labels=pod.labels, annotations=pod.metadata.annotations)
    return PodTemplate(metadata, replace(pod.spec, node_name=""))


def as_admitted(template: PodTemplate, sample: Pod | None, snapshot: Snapshot) -> PodTemplate:
    """Add what webhooks changed, and defaults whose source was not collected, as `sample` received them."""
    owner = sample.controller if sample else None
    if sample is None or owner is None:
        return template
    spec = with_mutations(template.spec, sample, snapshot)
    source = snapshot.find(owner.ref(sample.namespace))
    if isinstance(source, Workload):
        spec = _with_injected(spec, sample.spec, source.spec.template.spec)
    if sample.metadata.annotations.limit_ranger and not snapshot.knows(LimitRange):
        spec = _with_defaults_of(spec, sample.spec)
    if spec.priority_class_name in ("", sample.spec.priority_class_name) and spec.priority is None:
        given = ("priority", "priority_class_name", "preemption_policy")
        spec = replace(spec, **{name: getattr(sample.spec, name) for name in given})
    return PodTemplate(template.metadata, spec)


def _with_injected(spec: PodSpec, admitted: PodSpec, written: PodSpec) -> PodSpec:
    known = {container.name for each in (spec, written) for container in each.all_containers}
    return replace(
        spec,
        containers=spec.containers + tuple(each for each in admitted.containers if each.name not in known),
        init_containers=spec.init_containers
        + tuple(each for each in admitted.init_containers if each.name not in known),
        tolerations=spec.tolerations + tuple(t for t in admitted.tolerations if t not in written.tolerations),
    )


def _with_defaults_of(spec: PodSpec, admitted: PodSpec) -> PodSpec:
    given = {container.name: container.resources for container in admitted.all_containers}

    def filled(container: Container) -> Container:
        own, defaults = container.resources, given.get(container.name, container.resources)
        return replace(container, resources=Resources(defaults.requests | own.stated, own.limits))

    return replace(spec, containers=tuple(map(filled, spec.containers)))
