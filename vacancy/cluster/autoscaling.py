"""What a snapshot keeps of an autoscaler: allowlisted settings, its status and its identity."""

from typing import Any

from msgspec.structs import force_setattr

from vacancy.cluster.meta import Fields, Resource, Time

# What an autoscaler's events are about, when they concern no one pod or node.
EVENT_SUBJECTS = ("ConfigMap", "NodePool", "NodeClaim")

_FLAGS = frozenset(
    """
    cloud-provider namespace status-config-map-name write-status-configmap leader-elect nodes expander
    max-nodes-total cores-total memory-total gpu-total expendable-pods-priority-cutoff new-pod-scale-up-delay
    ok-total-unready-count max-total-unready-percentage max-node-provision-time enforce-node-group-min-size
    force-ds ignore-taint startup-taint status-taint startup-taint-prefix scale-down-enabled
    scale-down-utilization-threshold scale-down-gpu-utilization-threshold scale-down-unneeded-time
    scale-down-unready-time scale-down-delay-after-add scale-down-delay-after-failure min-replica-count
    ignore-daemonsets-utilization ignore-mirror-pods-utilization skip-nodes-with-custom-controller-pods
    skip-nodes-with-system-pods skip-nodes-with-local-storage blocking-system-pod-distruption-timeout
    """.split()  # noqa: SIM905
)
_VARIABLES = frozenset(
    """
    KARPENTER_SERVICE CLUSTER_NAME FEATURE_GATES MIN_VALUES_POLICY VM_MEMORY_OVERHEAD_PERCENT RESERVED_ENIS
    AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_REGION
    PREFERENCE_POLICY
    """.split()  # noqa: SIM905
)


def kept_flags(words: list[str]) -> list[str]:
    words = [word for text in words for word in text.split()]
    kept = []
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-") and name in _FLAGS:
            kept.append(f"--{name}={value if equals else 'true' if following.startswith('-') else following}")
    return kept


def kept_environment(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name in _VARIABLES}


class StatusData(Fields):
    status: str = ""


class ConfigMap(Resource):
    """Only Cluster Autoscaler's status is kept."""

    data: StatusData = StatusData()

    def __post_init__(self) -> None:
        if "autoscaler" not in self.name and self.metadata.annotations.last_updated is None:
            force_setattr(self, "data", StatusData())


class LeaseSpec(Fields):
    holder_identity: str | None = None
    lease_duration_seconds: int | None = None
    renew_time: Time | None = None


class Lease(Resource):
    spec: LeaseSpec = LeaseSpec()


class ServiceAccount(Resource):
    pass


class ServedVersion(Fields):
    name: str = ""
    served: bool = False


class DefinitionSpec(Fields):
    group: str = ""
    versions: tuple[ServedVersion, ...] = ()


class CustomResourceDefinition(Resource):
    spec: DefinitionSpec = DefinitionSpec()


class IamRole(Resource):
    """The trust policy from `aws iam get-role`; not a Kubernetes kind."""

    arn: str = ""
    trust_policy: dict[str, Any] = {}
