"""The parts of a release that run pods, each seen as a workload whatever its kind."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.policy import HorizontalPodAutoscaler
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import CronJob, Job, Workload, WorkloadSpec
from vacancy.simulate.options import MOST_REPLICAS

# When its pods run: to completion before or after the rollout, as part of it, or not in a release at all.
Stage = Literal["before", "rollout", "after", "never"]


@dataclass
class Unit:
    ref: str
    workload: Workload
    stage: Stage
    autoscaler: HorizontalPodAutoscaler | None

    @property
    def template(self) -> PodTemplate:
        return self.workload.spec.template


def unit_of(item: Resource, snapshot: Snapshot) -> Unit | None:
    """None for an object with no pods, and for a Helm test, which no release runs."""
    workload, hooks = _as_workload(item), _hooks(item)
    if workload is None or (hooks and all(hook.startswith("test") for hook in hooks)):
        return None
    autoscaler = _autoscaler(item, snapshot)
    if autoscaler:
        workload = _autoscaled(workload, autoscaler, snapshot)
    _validate(item.ref, workload)
    return Unit(item.ref, workload, _stage(workload, hooks), autoscaler)


def _validate(ref: str, workload: Workload) -> None:
    if not workload.spec.template.spec.containers:
        raise InvalidInput(f"{ref} has no containers; check its indentation")
    if not 0 <= workload.wanted <= MOST_REPLICAS:
        raise InvalidInput(f"{ref} wants {workload.wanted:,} pods; a check takes 0 to {MOST_REPLICAS:,}")


def _as_workload(item: Resource) -> Workload | None:
    if isinstance(item, CronJob):
        return Job("batch/v1", item.metadata, item.spec.job_template.spec)
    if isinstance(item, Pod):
        return Workload("v1", item.metadata, WorkloadSpec(template=PodTemplate(item.metadata, item.spec)))
    return type(item)(item.api_version, item.metadata, item.spec) if isinstance(item, Workload) else None


def _hooks(item: Resource) -> set[str]:
    return set((item.metadata.annotations.helm_hook or "").replace(",", " ").split())


def _stage(workload: Workload, hooks: set[str]) -> Stage:
    if hooks & {"pre-install", "pre-upgrade"}:
        return "before"
    if hooks:
        return "after" if hooks & {"post-install", "post-upgrade"} else "never"
    return "after" if isinstance(workload, Job) else "rollout"


def _autoscaler(item: Resource, snapshot: Snapshot) -> HorizontalPodAutoscaler | None:
    for each in snapshot.within(HorizontalPodAutoscaler, item.namespace):
        target = each.spec.scale_target_ref
        if (target.kind, target.name) == (type(item).__name__, item.name):
            return each
    return None


def _autoscaled(workload: Workload, autoscaler: HorizontalPodAutoscaler, snapshot: Snapshot) -> Workload:
    """The autoscaler restores today's count within seconds, whatever the manifest says."""
    live = snapshot.find(workload.ref)
    present = live.wanted if isinstance(live, Workload) else workload.wanted
    replicas = max(autoscaler.spec.min_replicas or 1, min(present, autoscaler.spec.max_replicas or present))
    return replace(workload, spec=replace(workload.spec, replicas=replicas))
