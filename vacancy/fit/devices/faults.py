"""The scheduler's words for an error during allocation."""

from collections.abc import Sequence

from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.allocator import MOST_PER_CLAIM, AllocationFault
from vacancy.fit.devices.claims import PodClaim
from vacancy.fit.devices.selection import YES, Selector

_ADVICE = (
    ". consider using CEL optional chaining (.? followed by orValue()) "
    "or guarding the check with has() for optional fields"
)


def fault_message(fault: AllocationFault, claims: Sequence[PodClaim], cluster: Cluster) -> str:
    own = claims[fault.option.claim]
    made_for_pod = (
        f"{own.source.namespace}/<extended-resources>" if own.source.kind == "Pod" else own.source.key
    )
    claim = f"claim {own.key or made_for_pod}"
    request = f"{claim}, request {fault.option.path}"
    match fault.kind:
        case "selector":
            return _selector_message(fault, claim, cluster)
        case "incomplete" | "invalid":
            state = "being updated" if fault.kind == "incomplete" else "invalid"
            return f"{request}: asks for all devices, but resource pool {fault.pool} is currently {state}"
        case "invalid-pool":
            assert fault.pool
            return f"pool {fault.pool.name} is invalid: {fault.pool.invalid}"
        case "too-many":
            requested = f"number of requested devices {fault.number}"
            return f"{claim}: {requested} exceeds the claim limit of {MOST_PER_CLAIM}"
        case "constraint":
            device = cluster.devices.inventory.items[fault.row]
            return f"{request}: cannot add device {device} because a claim constraint would not be satisfied"


def failing_selector(fault: AllocationFault, cluster: Cluster) -> tuple[Selector, str]:
    """The selector that raised the error, and the error."""
    selectors = cluster.devices.selectors
    results = ((each, selectors.result(each.expression, fault.row)) for each in fault.option.selectors)
    return next((each, selectors.errors[result]) for each, result in results if result != YES)


def _selector_message(fault: AllocationFault, claim: str, cluster: Cluster) -> str:
    selector, error = failing_selector(fault, cluster)
    owner = f"class {selector.device_class}" if selector.device_class else claim
    where = f"{owner}: selector #{selector.position}"
    if not cluster.release.explains_selector_errors:
        return f"{where}: CEL runtime error: {error}"
    device = cluster.devices.inventory.items[fault.row]
    return (
        f"{where} on device {device}: CEL runtime error: {error}{_ADVICE if 'no such key' in error else ''}"
    )
