"""Dynamic Resource Allocation: device classes, slices and claims.

A driver's opaque `config`, and what it reports in a claim's `status.devices`, can hold anything. No struct
names them.
"""

from msgspec import field

from vacancy.cluster.meta import Fields, Int32, Int64, Resource
from vacancy.cluster.quantity import Quantity, ResourceList, validate
from vacancy.cluster.selectors import NodeSelector, Taint, Toleration

# Every class can be requested as an extended resource under this prefix.
CLASS_RESOURCE_PREFIX = "deviceclass.resource.kubernetes.io/"


class CelSelector(Fields):
    expression: str = ""


class DeviceSelector(Fields):
    cel: CelSelector = CelSelector()


class DeviceClassSpec(Fields):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: str | None = None


class DeviceClass(Resource):
    spec: DeviceClassSpec = DeviceClassSpec()


class DeviceAttribute(Fields):
    """One of these is set."""

    string: str | None = None
    integer: Int64 | None = field(default=None, name="int")
    boolean: bool | None = field(default=None, name="bool")
    version: str | None = None

    @property
    def value(self) -> str | int | bool | None:
        values = (self.string, self.integer, self.boolean, self.version)
        return next((value for value in values if value is not None), None)


def _validate(*quantities: Quantity | None) -> None:
    validate({str(quantity): quantity for quantity in quantities if quantity is not None})


class ValidRange(Fields):
    min: Quantity = 0
    max: Quantity | None = None
    step: Quantity | None = None

    def __post_init__(self) -> None:
        _validate(self.min, self.max, self.step)


class CapacityRequestPolicy(Fields):
    default: Quantity | None = None
    valid_values: tuple[Quantity, ...] = ()
    valid_range: ValidRange | None = None

    def __post_init__(self) -> None:
        _validate(self.default, *self.valid_values)


class DeviceCapacity(Fields):
    """A capacity, or a counter that partitions share."""

    value: Quantity = 0
    request_policy: CapacityRequestPolicy | None = None

    def __post_init__(self) -> None:
        validate({"value": self.value})


class CounterSet(Fields):
    name: str = ""
    counters: dict[str, DeviceCapacity] = {}


class CounterConsumption(Fields):
    counter_set: str = ""
    counters: dict[str, DeviceCapacity] = {}


class NodeSelection(Fields):
    """The nodes that can reach a slice's devices, or one device."""

    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class Device(NodeSelection):
    name: str = ""
    attributes: dict[str, DeviceAttribute] = {}
    capacity: dict[str, DeviceCapacity] = {}
    consumes_counters: tuple[CounterConsumption, ...] = ()
    taints: tuple[Taint, ...] = ()
    allow_multiple_allocations: bool = False
    binds_to_node: bool = False


class ResourcePool(Fields):
    name: str = ""
    generation: Int64 = 0
    resource_slice_count: Int64 = 1


class ResourceSliceSpec(NodeSelection):
    driver: str = ""
    pool: ResourcePool = ResourcePool()
    devices: tuple[Device, ...] = ()
    per_device_node_selection: bool = False
    shared_counters: tuple[CounterSet, ...] = ()


class ResourceSlice(Resource):
    spec: ResourceSliceSpec = ResourceSliceSpec()


class DeviceTaintSelector(Fields):
    driver: str | None = None
    pool: str | None = None
    device: str | None = None
    # Only the first alpha API has these two.
    device_class_name: str | None = None
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceTaintRuleSpec(Fields):
    device_selector: DeviceTaintSelector | None = None
    taint: Taint = Taint()


class DeviceTaintRule(Resource):
    """An administrator's taint, on devices that their driver publishes without it."""

    spec: DeviceTaintRuleSpec = DeviceTaintRuleSpec()

    def selects(self, driver: str, pool: str, device: str) -> bool:
        wanted = self.spec.device_selector
        if wanted is None or wanted.device_class_name or wanted.selectors:
            return False
        return (
            wanted.driver in (None, driver)
            and wanted.pool in (None, pool)
            and wanted.device in (None, device)
        )


class CapacityRequirements(Fields):
    requests: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.requests)


class ExactRequest(Fields):
    """A request's `exactly`, or one of its `firstAvailable` options, which alone have a name."""

    name: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: Int32 = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: CapacityRequirements = CapacityRequirements()

    @property
    def wants_all(self) -> bool:
        return self.allocation_mode == "All"

    def is_repelled_by(self, taint: Taint) -> bool:
        return taint.blocks and not any(each.tolerates(taint) for each in self.tolerations)


class DeviceRequest(Fields):
    name: str = ""
    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @property
    def options(self) -> tuple[ExactRequest, ...]:
        """In order of preference. Empty for a request in a beta format."""
        return (self.exactly,) if self.exactly else self.first_available

    def path(self, option: ExactRequest) -> str:
        return f"{self.name}/{option.name}" if option.name else self.name


class DeviceConstraint(Fields):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""

    @property
    def attribute(self) -> str:
        return self.match_attribute or self.distinct_attribute

    def covers(self, request: DeviceRequest, option: ExactRequest) -> bool:
        return not self.requests or request.name in self.requests or request.path(option) in self.requests


class DeviceClaim(Fields):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()


class ResourceClaimSpec(Fields):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(Fields):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None
    share_id: str | None = field(default=None, name="shareID")
    consumed_capacity: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.consumed_capacity)


class AllocatedDevices(Fields):
    results: tuple[AllocatedDevice, ...] = ()


class AllocationResult(Fields):
    devices: AllocatedDevices = AllocatedDevices()
    node_selector: NodeSelector | None = None


class ClaimConsumer(Fields):
    resource: str = ""
    name: str = ""
    uid: str = ""


class ResourceClaimStatus(Fields):
    allocation: AllocationResult | None = None
    reserved_for: tuple[ClaimConsumer, ...] = ()


class ResourceClaim(Resource):
    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()


class ResourceClaimTemplateSpec(Fields):
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Resource):
    spec: ResourceClaimTemplateSpec = ResourceClaimTemplateSpec()
