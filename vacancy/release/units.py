"""The parts of a release that run pods, each seen as a workload whatever its kind."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.policy import HorizontalPodAutoscaler
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import CronJob, Job, Workload, WorkloadSpec
from vacancy.fixes.managers import hpa_of
from vacancy.release.manifests import EmbeddedPod, Manifest
from vacancy.release.sources import Location
from vacancy.simulate.controllers.base import MOST_REPLICAS
from vacancy.simulate.controllers.rollout import template_in_use

# When its pods run: to completion before or after the rollout, as part of it, or not in a release at all.
Stage = Literal["before", "rollout", "after", "never", "unknown"]


@dataclass
class ReleaseUnit:
    ref: ObjectRef
    workload: Workload
    stage: Stage
    source: Location
    autoscaler: HorizontalPodAutoscaler | None = None

    @property
    def template(self) -> PodTemplate:
        return self.workload.spec.template


def unit_of(manifest: Manifest, release: Snapshot, snapshot: Snapshot) -> ReleaseUnit | None:
    """None for an object with no pods, and for a Helm test, which no release runs."""
    item, workload = manifest.object, _as_workload(manifest.object)
    if workload is None or _is_test(item):
        return None
    if isinstance(workload, Rollout) and (lender := workload.spec.workload_ref):
        source = release if release.find(lender.ref(item.namespace)) else snapshot
        workload = replace(workload, spec=replace(workload.spec, template=template_in_use(workload, source)))
        if not workload.spec.template.spec.containers:
            raise InvalidInput(
                f"{item.ref} refers to {lender.name}, which neither the release nor the snapshot has"
            )
    if autoscaler := hpa_of(item.ref, snapshot):
        workload = _autoscaled(workload, autoscaler, snapshot)
    _validate(item.ref, workload)
    return ReleaseUnit(item.ref, workload, _stage(workload, _hooks(item)), manifest.source, autoscaler)


def embedded_unit(embedded: EmbeddedPod, namespace: str) -> ReleaseUnit | None:
    """Only its own controller knows when and how often it runs."""
    pod = replace(embedded.pod, metadata=replace(embedded.pod.metadata, namespace=namespace))
    ref = ObjectRef.of(embedded.kind, pod.name, namespace)
    return None if _is_test(pod) else ReleaseUnit(ref, _bare(pod), "unknown", embedded.source)


def _is_test(item: Resource) -> bool:
    hooks = _hooks(item)
    return bool(hooks) and all(hook.startswith("test") for hook in hooks)


def _bare(pod: Pod) -> Workload:
    return Workload("v1", pod.metadata, WorkloadSpec(template=PodTemplate(pod.metadata, pod.spec)))


def _validate(ref: ObjectRef, workload: Workload) -> None:
    if not workload.spec.template.spec.containers:
        raise InvalidInput(f"{ref} has no containers; check its indentation")
    if not 0 <= workload.wanted <= MOST_REPLICAS:
        raise InvalidInput(f"{ref} wants {workload.wanted:,} pods; a check takes 0 to {MOST_REPLICAS:,}")


def _as_workload(item: Resource) -> Workload | None:
    if isinstance(item, CronJob):
        return Job("batch/v1", item.metadata, item.spec.job_template.spec)
    if isinstance(item, Pod):
        return _bare(item)
    return type(item)(item.api_version, item.metadata, item.spec) if isinstance(item, Workload) else None


def _hooks(item: Resource) -> set[str]:
    return set((item.metadata.annotations.helm_hook or "").replace(",", " ").split())


def _stage(workload: Workload, hooks: set[str]) -> Stage:
    if hooks & {"pre-install", "pre-upgrade"}:
        return "before"
    if hooks:
        return "after" if hooks & {"post-install", "post-upgrade"} else "never"
    return "after" if isinstance(workload, Job) else "rollout"


def _autoscaled(workload: Workload, autoscaler: HorizontalPodAutoscaler, snapshot: Snapshot) -> Workload:
    """The autoscaler restores today's count within seconds, whatever the manifest says."""
    live = snapshot.find(workload.ref)
    present = live.wanted if isinstance(live, Workload) else workload.wanted
    replicas = max(autoscaler.spec.min_replicas or 1, min(present, autoscaler.spec.max_replicas or present))
    return replace(workload, spec=replace(workload.spec, replicas=replicas))
