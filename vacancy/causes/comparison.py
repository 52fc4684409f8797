"""A request in the old pod, the new pod, the template and the LimitRange, side by side."""

from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.revisions import predecessor, source_of
from vacancy.cluster.container import Container
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.quantity import figure, resource_name
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.findings.finding import Comparison


def side_by_side(pending: PendingPod, resource: str, default: int | None = None) -> Comparison:
    """Each container's request in the old pod, the new pod, the template and the LimitRange."""
    old = predecessor(pending.pod, pending.workload, pending.state)
    source = source_of(pending.pod, pending.snapshot)
    specs = {"Old pod": old.spec} if old else {}
    specs["New pod" if old else "Pod"] = pending.pod.spec
    specs |= {"Template": source.spec.template.spec} if source else {}
    containers = [by_name(spec) for spec in specs.values()]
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
        return figure(resource, request_of(container, resource))
    return (
        f"limit {figure(resource, request_of(container, resource))}"
        if request_of(container, resource)
        else "not set"
    )


def request_of(container: Container, resource: str) -> int:
    return container_requests(container).get(resource, 0)


def by_name(spec: PodSpec) -> dict[str, Container]:
    return {container.name: container for container in spec.all_containers}
