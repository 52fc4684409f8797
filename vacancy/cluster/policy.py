"""Objects that constrain or size pods: admission defaults, quotas, budgets and pod autoscalers."""

from msgspec import field

from vacancy.cluster.meta import Conditioned, Fields, Int32, Int64, Labels, Reference, Resource, Time
from vacancy.cluster.quantity import ResourceList, validate
from vacancy.cluster.selectors import LabelSelector, Toleration
from vacancy.cluster.workloads import IntOrPercent, validate_counts


class LimitItem(Fields):
    type: str = ""
    default: ResourceList = {}
    default_request: ResourceList = {}
    min: ResourceList = {}
    max: ResourceList = {}
    max_limit_request_ratio: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.default, self.default_request, self.min, self.max, self.max_limit_request_ratio)


class LimitRangeSpec(Fields):
    limits: tuple[LimitItem, ...] = ()


class LimitRange(Resource):
    spec: LimitRangeSpec = LimitRangeSpec()


class ScopeRequirement(Fields):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class ScopeSelector(Fields):
    match_expressions: tuple[ScopeRequirement, ...] = ()


class QuotaSpec(Fields):
    hard: ResourceList = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector = ScopeSelector()


class QuotaStatus(Fields):
    hard: ResourceList = {}
    used: ResourceList = {}


class ResourceQuota(Resource):
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()

    def __post_init__(self) -> None:
        validate(self.spec.hard, self.status.hard, self.status.used)


class BudgetSpec(Fields):
    selector: LabelSelector | None = None
    min_available: IntOrPercent | None = None
    max_unavailable: IntOrPercent | None = None
    unhealthy_pod_eviction_policy: str | None = None

    def __post_init__(self) -> None:
        validate_counts(self.min_available, self.max_unavailable)


class BudgetStatus(Conditioned):
    observed_generation: Int64 = 0
    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0
    expected_pods: Int32 = 0
    disrupted_pods: dict[str, Time] = {}


class PodDisruptionBudget(Resource):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class PriorityClass(Resource):
    value: Int32 = 0
    global_default: bool = False
    preemption_policy: str | None = None


class Overhead(Fields):
    pod_fixed: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.pod_fixed)


class RuntimeScheduling(Fields):
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Resource):
    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


class MetricTarget(Fields):
    type: str = ""


class ResourceMetric(Fields):
    name: str = ""
    container: str = ""
    target: MetricTarget = MetricTarget()


class ScalingMetric(Fields):
    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None


class HorizontalSpec(Fields):
    scale_target_ref: Reference = Reference()
    min_replicas: Int32 | None = None
    max_replicas: Int32 = 0
    metrics: tuple[ScalingMetric, ...] = ()
    target_cpu_percentage: Int32 | None = field(default=None, name="targetCPUUtilizationPercentage")


class HorizontalStatus(Fields):
    current_replicas: Int32 = 0
    desired_replicas: Int32 = 0
    last_scale_time: Time | None = None


class HorizontalPodAutoscaler(Resource):
    spec: HorizontalSpec = HorizontalSpec()
    status: HorizontalStatus = HorizontalStatus()


class ContainerRecommendation(Fields):
    container_name: str = ""
    target: ResourceList = {}
    lower_bound: ResourceList = {}
    upper_bound: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.target, self.lower_bound, self.upper_bound)


class Recommendation(Fields):
    container_recommendations: tuple[ContainerRecommendation, ...] = ()


class UpdatePolicy(Fields):
    update_mode: str = ""


class ContainerPolicy(Fields):
    container_name: str = ""
    mode: str = ""
    min_allowed: ResourceList = {}
    max_allowed: ResourceList = {}
    controlled_resources: tuple[str, ...] | None = None
    controlled_values: str = ""

    def __post_init__(self) -> None:
        validate(self.min_allowed, self.max_allowed)


class ResourcePolicy(Fields):
    container_policies: tuple[ContainerPolicy, ...] = ()


class VerticalSpec(Fields):
    target_ref: Reference = Reference()
    update_policy: UpdatePolicy = UpdatePolicy()
    resource_policy: ResourcePolicy = ResourcePolicy()


class VerticalStatus(Conditioned):
    recommendation: Recommendation = Recommendation()


class VerticalPodAutoscaler(Resource):
    spec: VerticalSpec = VerticalSpec()
    status: VerticalStatus = VerticalStatus()
