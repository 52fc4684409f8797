"""Requests that a VerticalPodAutoscaler writes can be lowered only there."""

from msgspec.structs import replace

from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.size import PodTooLarge
from vacancy.cluster.policy import ContainerPolicy, VerticalPodAutoscaler
from vacancy.cluster.quantity import amount, describe
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.managers import vpa_of
from vacancy.fixes.patch import with_patch
from vacancy.remedies.catalog.requests import room_for, shares, short_of
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.remedies.workloads import waiting_pods, with_pods_deleted

_POLICY = ("spec", "resourcePolicy")


@fix_for_pods(InsufficientResource, PodTooLarge, use="first")
def cap_vpa(pending: PendingPods) -> Fix | None:
    cluster = pending.search.context.cluster
    if not (vpa := vpa_of(pending.workload, cluster.snapshot)):
        return None
    sized = {each.container_name for each in vpa.status.recommendation.container_recommendations}
    caps: dict[str, dict[str, str]] = {}
    for resource in short_of(pending):
        if not (room := room_for(pending, resource, on_new_nodes=False)):
            return None
        for container, size in shares(pending.pod, resource, room).items():
            caps.setdefault(container, {})[resource] = size
    if not caps or not caps.keys() <= sized or not (edits := _edits(vpa, caps)):
        return None
    figures = listed(
        describe(name, amount(name, size)) for cap in caps.values() for name, size in cap.items()
    )
    fix = Fix(
        kind="cap-vpa",
        rank=4,
        summary=f"Cap VPA {vpa.name} at {figures} with maxAllowed",
        objects=[pending.workload],
        unsimulated=["The cap is what is free now. The VPA's webhook, which applies it, is not simulated."],
        risk="The VPA saw it use more, so it may be throttled, evicted or OOM-killed. Find it more room.",
    )
    fix = with_pods_deleted(
        with_patch(fix, vpa, edits, cluster.snapshot), waiting_pods(pending.workload, cluster)
    )
    return replace(fix, changes=[])


def _edits(vpa: VerticalPodAutoscaler, caps: dict[str, dict[str, str]]) -> list[Edit]:
    """A container follows the policy of its own name, or else the one named `*`."""
    policies = vpa.spec.resource_policy.container_policies
    position = {policy.container_name: index for index, policy in enumerate(policies)}
    edits, added = [], []
    for name, cap in caps.items():
        own = (
            policies[position.get(name, position.get("*", 0))]
            if {name, "*"} & position.keys()
            else ContainerPolicy()
        )
        # The VPA refuses a cap below its floor.
        if any(amount(key, own.min_allowed.get(key, 0)) > amount(key, size) for key, size in cap.items()):
            return []
        if name in position:
            path = (*_POLICY, "containerPolicies", position[name])
            edits.append(Edit((*path, "containerName"), name, name))
            edits.append(Edit((*path, "maxAllowed"), own.max_allowed or None, own.max_allowed | cap))
        else:
            added.append(replace(own, container_name=name, max_allowed=own.max_allowed | cap))
    if not policies:
        return [Edit(_POLICY, None, {"containerPolicies": tuple(added)})]
    return edits + [
        Edit((*_POLICY, "containerPolicies", n), None, new) for n, new in enumerate(added, len(policies))
    ]
