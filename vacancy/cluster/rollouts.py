"""Argo Rollouts' replacement for a Deployment."""

from msgspec import field

from vacancy.cluster.meta import Fields, Reference
from vacancy.cluster.workloads import RollingUpdate, UpdateStrategy, Workload, WorkloadSpec, WorkloadStatus


class CanaryStep(Fields):
    set_weight: int | None = None


class TrafficRouting(Fields):
    pass


class Canary(RollingUpdate):
    steps: tuple[CanaryStep, ...] = ()
    traffic_routing: TrafficRouting | None = None
    dynamic_stable_scale: bool = False


class BlueGreen(Fields):
    preview_replica_count: int | None = None


class RolloutStrategy(UpdateStrategy):
    canary: Canary | None = None
    blue_green: BlueGreen | None = None


class RolloutSpec(WorkloadSpec):
    strategy: RolloutStrategy = RolloutStrategy()
    workload_ref: Reference | None = None  # the Deployment that holds its template, if it has none itself


class RolloutStatus(WorkloadStatus):
    # Argo's observedGeneration is a string, in old releases a hash, so it is left undecoded.
    observed_generation: int = field(default=0, name="observedGenerationNumber")
    phase: str = ""
    abort: bool = False
    current_pod_hash: str = ""
    current_step_index: int | None = None
    stable_rs: str = field(default="", name="stableRS")


class Rollout(Workload):
    spec: RolloutSpec = RolloutSpec()
    status: RolloutStatus = RolloutStatus()
