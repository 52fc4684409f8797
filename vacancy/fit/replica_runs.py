"""Runs of replicas. The API lists pods by name, so a workload's follow one another, and whatever they have
in common is worked out once for the run."""

from collections.abc import Iterator, Sequence

from vacancy.cluster.pod import Pod
from vacancy.cluster.requests import resize_infeasible


def run_starts(pods: Sequence[Pod]) -> Iterator[int]:
    """The position of each run's first pod.

    The pods of a run have one controller, and agree in their namespace, labels, annotations, containers,
    resources, affinity, priority and containers' statuses. They may differ in anything else.
    """
    earlier: object = None
    for position, pod in enumerate(pods):
        meta, spec, status = pod.metadata, pod.spec, pod.status
        common = (
            meta.owner_references,
            meta.namespace,
            meta.labels,
            meta.annotations,
            spec.containers,
            spec.init_containers,
            spec.resources,
            spec.overhead,
            spec.affinity,
            spec.priority,
            not spec.node_name,
            status.container_statuses,
            status.init_container_statuses,
            status.resources,
            status.allocated_resources,
            resize_infeasible(pod),
        )
        if common != earlier:
            # A bare or static pod is a workload of its own.
            earlier = common if (owner := pod.controller) and owner.kind != "Node" else None
            yield position
