"""What every Kubernetes object shares. A field that no struct names is never decoded or stored."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, dataclass_transform

import msgspec
from msgspec import field

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.serial import to_msgpack

Time = Annotated[datetime, msgspec.Meta(tz=True)]
# The decoder checks these as it goes. No valid name, label key or label value is longer than a prefixed key.
Name = Annotated[str, msgspec.Meta(max_length=253 + 1 + 63)]
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
# The API server bounds these only by an object's size, but a report lists each entry.
FEW, ONE_PER_NODE = msgspec.Meta(max_length=2_000), msgspec.Meta(max_length=20_000)
Labels = Annotated[dict[Name, Name], FEW]
EPOCH = datetime.min.replace(tzinfo=UTC)


# Subclasses inherit `frozen` at run time; the decorator tells type checkers so.
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Fields(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """Base of all Kubernetes-shaped structs. Instances are shared freely, so never mutate their dicts."""


# A hashable stand-in for structs that hold dicts.
fingerprint: Callable[[object], bytes] = to_msgpack


def _note(key: str) -> str | None:
    return field(default=None, name=key)


class Annotations(Fields):
    """The allowlist: annotations that steer scheduling, volumes, eviction, rollouts and ownership."""

    limit_ranger: str | None = _note("kubernetes.io/limit-ranger")
    mirror: str | None = _note("kubernetes.io/config.mirror")
    request_reason: str | None = _note("vacancy/request-reason")
    pod_group: str | None = _note("scheduling.k8s.io/group-name")

    bind_completed: str | None = _note("pv.kubernetes.io/bind-completed")
    selected_node: str | None = _note("volume.kubernetes.io/selected-node")
    storage_class: str | None = _note("volume.beta.kubernetes.io/storage-class")
    default_class: str | None = _note("storageclass.kubernetes.io/is-default-class")
    provisioner: str | None = _note("volume.kubernetes.io/storage-provisioner")
    beta_provisioner: str | None = _note("volume.beta.kubernetes.io/storage-provisioner")
    provisioned_by: str | None = _note("pv.kubernetes.io/provisioned-by")

    revision: str | None = _note("deployment.kubernetes.io/revision")
    helm_release: str | None = _note("meta.helm.sh/release-name")
    helm_namespace: str | None = _note("meta.helm.sh/release-namespace")
    helm_hook: str | None = _note("helm.sh/hook")
    rollout_revision: str | None = _note("rollout.argoproj.io/revision")
    argo_tracking_id: str | None = _note("argocd.argoproj.io/tracking-id")
    argo_skip_reconcile: str | None = _note("argocd.argoproj.io/skip-reconcile")
    flux_reconcile: str | None = _note("kustomize.toolkit.fluxcd.io/reconcile")
    flux_drift_detection: str | None = _note("helm.toolkit.fluxcd.io/driftDetection")
    keda_paused_replicas: str | None = _note("autoscaling.keda.sh/paused-replicas")
    vpa_updates: str | None = _note("vpaUpdates")
    vpa_observed_containers: str | None = _note("vpaObservedContainers")

    safe_to_evict: str | None = _note("cluster-autoscaler.kubernetes.io/safe-to-evict")
    safe_local_volumes: str | None = _note("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")
    daemonset_pod: str | None = _note("cluster-autoscaler.kubernetes.io/daemonset-pod")
    scale_down_disabled: str | None = _note("cluster-autoscaler.kubernetes.io/scale-down-disabled")
    scale_up_delay: str | None = _note("cluster-autoscaler.kubernetes.io/pod-scale-up-delay")
    last_updated: str | None = _note("cluster-autoscaler.kubernetes.io/last-updated")
    do_not_disrupt: str | None = _note("karpenter.sh/do-not-disrupt")
    do_not_evict: str | None = _note("karpenter.sh/do-not-evict")
    do_not_consolidate: str | None = _note("karpenter.sh/do-not-consolidate")
    role_arn: str | None = _note("eks.amazonaws.com/role-arn")

    machine: str | None = _note("cluster.x-k8s.io/machine")
    machine_owner: str | None = _note("cluster.x-k8s.io/owner-name")
    openshift_machine: str | None = _note("machine.openshift.io/machine")
    namespace_node_selector: str | None = _note("scheduler.alpha.kubernetes.io/node-selector")
    openshift_node_selector: str | None = _note("openshift.io/node-selector")
    default_tolerations: str | None = _note("scheduler.alpha.kubernetes.io/defaultTolerations")


class Owner(Fields):
    kind: Name = ""
    name: Name = ""
    uid: str = ""
    controller: bool = False
    api_version: str = ""  # empty in snapshots stored without it, where the kind's usual group is meant

    @property
    def qualified_kind(self) -> str:
        """Compare this, not `kind`: OpenKruise has a StatefulSet, and Volcano a Job."""
        return _resolve(self.kind, self.api_version)[0]

    def ref(self, namespace: str) -> ObjectRef:
        """`namespace` is that of the owned object."""
        return _ref(self.kind, self.api_version, self.name, namespace)


class Metadata(Fields):
    name: Name = ""
    namespace: Name = ""
    uid: str = ""
    generation: Int64 = 0
    labels: Labels = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[Owner, ...] = ()
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: Int64 | None = None
    finalizers: tuple[str, ...] = ()


class Condition(Fields):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None
    last_update_time: Time | None = None
    last_heartbeat_time: Time | None = None


class Conditioned(Fields):
    """A status that has conditions."""

    conditions: tuple[Condition, ...] = ()

    def condition(self, kind: str) -> Condition | None:
        for condition in self.conditions:
            if condition.type == kind:
                return condition
        return None

    def holds(self, kind: str) -> bool:
        condition = self.condition(kind)
        return condition is not None and condition.status == "True"


class Reference(Fields):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    api_version: str = ""

    @property
    def qualified_kind(self) -> str:
        return _resolve(self.kind, self.api_version)[0]

    def ref(self, namespace: str = "") -> ObjectRef:
        """`namespace` applies where the reference states none, as in an autoscaler's target."""
        return _ref(self.kind, self.api_version, self.name, self.namespace or namespace)


def _ref(kind: str, api_version: str, name: str, namespace: str) -> ObjectRef:
    qualified, namespaced = _resolve(kind, api_version)
    return ObjectRef.of(qualified, name, namespace if namespaced else "")


@lru_cache(maxsize=1024)
def _resolve(kind: str, api_version: str) -> tuple[str, bool]:
    # The table of kinds imports every struct, so it cannot be imported before them.
    from vacancy.cluster.kinds import KINDS, qualify

    qualified = qualify(kind, api_version)
    return qualified, qualified not in KINDS or KINDS[qualified].namespaced


class _Tag:
    """A struct's tag, read from its class or from an instance."""

    def __get__(self, _: object, struct: type[msgspec.Struct]) -> str:
        return str(struct.__struct_config__.tag)


class Resource(Fields, tag_field="kind", tag=True):
    """A top-level object.

    A subclass is named after its kind. Where groups share that name, its tag gives both:
    `class VolcanoJob(Resource, tag="Job.batch.volcano.sh")`.
    """

    qualified_kind = _Tag()  # its key in `KINDS`, and the start of its `ref`

    api_version: str = ""
    metadata: Metadata = Metadata()

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def labels(self) -> Labels:
        return self.metadata.labels

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone for a cluster-wide object."""
        meta = self.metadata
        return f"{meta.namespace}/{meta.name}" if meta.namespace else meta.name

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(f"{self.qualified_kind}/{self.key}")

    @property
    def controller_ref(self) -> ObjectRef | None:
        owner = self.controller
        return owner.ref(self.metadata.namespace) if owner else None

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def controller(self) -> Owner | None:
        for owner in self.metadata.owner_references:
            if owner.controller:
                return owner
        return None


def created(item: Resource) -> datetime:
    """For ordering by age; an object that does not say counts as the oldest."""
    return item.metadata.creation_timestamp or EPOCH
