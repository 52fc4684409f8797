"""What a change does to an object. The simulator and the printed patch both come from here."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from vacancy.cluster.container import Container, Resources
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Resource
from vacancy.cluster.placement import NodeAffinity, PodAffinity, PreferredPods
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod, PodSpec
from vacancy.cluster.policy import PodDisruptionBudget, ResourceQuota
from vacancy.cluster.selectors import NodeSelector, terms_of
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import CronJob, Workload, WorkloadSpec
from vacancy.simulate import changes as c

R = TypeVar("R", bound=Resource)
Quantities = Mapping[str, Mapping[str, str]]  # container -> resource -> quantity


def pod_spec(item: Pod | Workload | CronJob) -> PodSpec:
    if isinstance(item, CronJob):
        return item.spec.job_template.spec.template.spec
    return item.spec if isinstance(item, Pod) else item.spec.template.spec


def edited_object(item: R, change: c.AnyChange) -> R:
    return replace(item, spec=_edited_spec(item, change))


def _edited_spec(item: Resource, change: c.AnyChange) -> object:
    match item, change:
        case Pod(spec=spec), _ if isinstance(change, c.TemplateChange):
            return edited(spec, change)
        case Workload(spec=own), _ if isinstance(change, c.TemplateChange):
            return _with_template(own, change)
        case CronJob(spec=cron), _ if isinstance(change, c.TemplateChange):
            job = replace(cron.job_template, spec=_with_template(cron.job_template.spec, change))
            return replace(cron, job_template=job)
        case Workload(spec=own), c.SetReplicas(replicas=replicas):
            return replace(own, replicas=replicas)
        case Workload(spec=own), c.SetUnavailable(pods=pods):
            rolling = replace(own.strategy.rolling_update, max_unavailable=pods)
            return replace(own, strategy=replace(own.strategy, rolling_update=rolling))
        case PodDisruptionBudget(spec=budget), c.SetBudget(min_available=least, max_unavailable=most):
            return replace(budget, min_available=least, max_unavailable=most)
        case ResourceQuota(spec=quota), c.SetQuota(hard=hard):
            return replace(quota, hard=quota.hard | hard)
    raise TypeError(f"{type(change).__name__} does not edit {item.ref}")


def _with_template(spec: WorkloadSpec, change: c.TemplateChange) -> WorkloadSpec:
    return replace(spec, template=replace(spec.template, spec=edited(spec.template.spec, change)))


def edited(spec: PodSpec, change: c.TemplateChange) -> PodSpec:
    match change:
        case c.SetRequests():
            return _with_requests(spec, change)
        case c.Tolerate():
            return replace(spec, tolerations=(*spec.tolerations, change.toleration))
        case c.SetSelector():
            return _with_selector(spec, change)
        case c.SetSpread():
            return _with_spread(spec, change)
        case c.RelaxAffinity():
            field = "pod_anti_affinity" if change.anti else "pod_affinity"
            rules: PodAffinity = getattr(spec.affinity, field)
            preferred = (*rules.preferred, *(PreferredPods(100, term) for term in rules.required))
            return replace(spec, affinity=replace(spec.affinity, **{field: PodAffinity((), preferred)}))
        case c.UseDefaultScheduler():
            return replace(spec, scheduler_name=DEFAULT_SCHEDULER)
        case c.SetPriorityClass():
            return replace(spec, priority_class_name=change.name, priority=None, preemption_policy=None)
        case c.Ungate():
            return replace(spec, scheduling_gates=())
        case c.Restart():
            return spec


def _with_requests(spec: PodSpec, change: c.SetRequests) -> PodSpec:
    names = [container.name for container in spec.all_containers]
    chosen = change.container or (names[0] if len(spec.containers) == 1 else "")
    if chosen not in names:
        raise InvalidInput(f"{change.workload}: name one of its containers: {listed(names, 10, 'or')}")
    return resized(spec, {chosen: change.requests}, {chosen: change.limits})


def resized(spec: PodSpec, requests: Quantities, limits: Quantities | None = None) -> PodSpec:
    def updated(container: Container) -> Container:
        own, name = container.resources, container.name
        if name not in requests:
            return container
        new = Resources({**own.requests, **requests[name]}, {**own.limits, **(limits or {}).get(name, {})})
        return replace(container, resources=new)

    return replace(
        spec,
        containers=tuple(map(updated, spec.containers)),
        init_containers=tuple(map(updated, spec.init_containers)),
    )


def _with_selector(spec: PodSpec, change: c.SetSelector) -> PodSpec:
    labels = (spec.node_selector or {}) | change.labels
    dropped = {key for key, value in change.labels.items() if value is None}
    affinity = replace(
        spec.affinity.node_affinity, required=without_keys(spec.affinity.node_affinity, dropped)
    )
    return replace(
        spec,
        node_selector={key: value for key, value in labels.items() if value is not None},
        affinity=replace(spec.affinity, node_affinity=affinity),
    )


def without_keys(affinity: NodeAffinity, keys: set[str]) -> NodeSelector | None:
    """Required node affinity, less its clauses on these labels. A term left empty lifts it altogether."""
    terms = tuple(
        replace(
            term, match_expressions=tuple(each for each in term.match_expressions if each.key not in keys)
        )
        for term in terms_of(affinity.required)
    )
    return (
        NodeSelector(terms) if terms and all(t.match_expressions or t.match_fields for t in terms) else None
    )


def _with_spread(spec: PodSpec, change: c.SetSpread) -> PodSpec:
    keys = [each.topology_key for each in spec.topology_spread_constraints if each.hard]
    if change.topology_key not in keys:
        known = f"; it spreads over {listed(keys)}" if keys else ""
        raise InvalidInput(f"{change.workload} has no hard spread over {change.topology_key}{known}")
    fields = (
        {"when_unsatisfiable": "ScheduleAnyway", "min_domains": None}
        if change.max_skew is None
        else {"max_skew": change.max_skew}
    )
    constraints = tuple(
        replace(each, **fields) if each.hard and each.topology_key == change.topology_key else each
        for each in spec.topology_spread_constraints
    )
    return replace(spec, topology_spread_constraints=constraints)
