"""Add-ons' objects that own, scale or reapply workloads.

Their specs and messages can hold chart values, repository URLs and connection strings, so only the settings
that decide whether a change would stay are decoded.
"""

from msgspec.structs import force_setattr

from vacancy.cluster.meta import Fields, Int32, Reference, Resource, Time
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.refusal_text import kept_refusal


class BareCondition(Fields):
    """A condition that keeps of its message only the API server's refusal, if it quotes one."""

    type: str = ""
    status: str | bool = ""
    reason: str = ""
    last_transition_time: Time | None = None
    message: str | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "message", kept_refusal(self.message or "") or None)

    @property
    def holds(self) -> bool:
        return self.status in ("True", True)


class BareStatus(Fields):
    conditions: tuple[BareCondition, ...] = ()


class CustomObject(Resource):
    """An object of a kind that Vacancy does not model. It is kept if it owns one that is, or was refused."""

    original: Reference = Reference()  # its own kind and API version
    status: BareStatus = BareStatus()

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef.of(self.original.qualified_kind, self.name, self.namespace)


class ScaledObjectSpec(Fields):
    scale_target_ref: Reference = Reference()
    min_replica_count: Int32 | None = None
    max_replica_count: Int32 | None = None


class ScaledObject(Resource):
    """KEDA's. It owns a HorizontalPodAutoscaler."""

    spec: ScaledObjectSpec = ScaledObjectSpec()
    status: BareStatus = BareStatus()

    @property
    def target(self) -> ObjectRef:
        target = self.spec.scale_target_ref
        return Reference(target.kind or "Deployment", name=target.name, api_version=target.api_version).ref(
            self.namespace
        )


class AutomatedSync(Fields):
    enabled: bool | None = None  # unset means enabled
    self_heal: bool = False
    prune: bool = False


class SyncPolicy(Fields):
    automated: AutomatedSync | None = None


class ApplicationSource(Fields):
    path: str = ""
    chart: str = ""
    target_revision: str = ""


class Destination(Fields):
    namespace: str = ""


class ApplicationSpec(Fields):
    source: ApplicationSource | None = None
    sources: tuple[ApplicationSource, ...] = ()
    destination: Destination = Destination()
    sync_policy: SyncPolicy = SyncPolicy()


class StatusWord(Fields):
    status: str = ""


class ApplicationStatus(BareStatus):
    sync: StatusWord = StatusWord()
    health: StatusWord = StatusWord()


class ArgoApplication(Resource, tag="Application.argoproj.io"):
    spec: ApplicationSpec = ApplicationSpec()
    status: ApplicationStatus = ApplicationStatus()


class DriftDetection(Fields):
    mode: str = "disabled"


class FluxSpec(Fields):
    """The union of a Kustomization's spec and a HelmRelease's."""

    suspend: bool = False
    interval: str = ""
    path: str = ""
    source_ref: Reference | None = None
    release_name: str = ""
    target_namespace: str = ""
    drift_detection: DriftDetection = DriftDetection()


class FluxKustomization(Resource, tag="Kustomization.kustomize.toolkit.fluxcd.io"):
    spec: FluxSpec = FluxSpec()
    status: BareStatus = BareStatus()


class HelmRelease(Resource):
    """Flux's."""

    spec: FluxSpec = FluxSpec()
    status: BareStatus = BareStatus()
