"""Fixes for device claims. Held devices need none of their own: a new node brings its model's."""

from vacancy.causes.families.device_claims import (
    DeviceClaimElsewhere,
    DeviceClaimMissing,
    DeviceClassMissing,
    DeviceRequestError,
)
from vacancy.causes.families.devices import InsufficientDevices
from vacancy.causes.families.node_support import NodeFeatureMissing, VolumeDriverMissing
from vacancy.cluster.kubectl import kubectl
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import advise, fix_for

advise(InsufficientDevices, "Add a node with such devices and their driver, or ask for others.")
advise(
    DeviceClassMissing, "Install the driver that provides the DeviceClass, or correct its name in the claim."
)
advise(
    DeviceClaimElsewhere, "Make room where the claim's devices are, or give each pod its own from a template."
)
advise(NodeFeatureMissing, "Upgrade the kubelets or turn the feature on, or stop using it in the pod.")
advise(VolumeDriverMissing, "Find out why the CSI driver's node plugin does not run on those nodes.")


@fix_for(DeviceClaimMissing)
def provide_claim(cause: DeviceClaimMissing, search: ProblemSearch) -> Fix:
    which, events = f"{cause.subject.kind} {cause.subject.name}", "reason=FailedResourceClaimCreation"
    summary = {
        "missing": f"Create {which}, or correct its name in {cause.workload.name}",
        "not-created": f"Find out why no claim was made from {which}: its events name any quota or denial",
        "deleting": f"Create {which} again once it has gone",
        "foreign": f"Delete the waiting pods of {cause.workload.name}, so that new ones get their own claims",
    }[cause.fault]
    look = kubectl("get", "events", "--field-selector", events, namespace=cause.subject.namespace)
    return Fix(
        kind="device-claim",
        summary=summary,
        objects=[cause.subject, cause.workload],
        commands=[look] if cause.fault == "not-created" else [],
        unsimulated=["The claim's requests are not known until it exists."],
    )


@fix_for(DeviceRequestError)
def mend_request(cause: DeviceRequestError, search: ProblemSearch) -> Fix:
    which = f"{cause.subject.kind} {cause.subject.name}"
    summary = {
        "selector": f"Correct the selector in {which}, guarding optional attributes with has()",
        "too-many": f"Split the requests of {which} among several claims",
        "constraint": f"Remove the constraint from {which}, or ask for a number of devices",
    }.get(cause.kind)
    return Fix(
        kind="device-request",
        summary=summary or f"Restart the driver that publishes pool {cause.detail} on {cause.node}",
        objects=[cause.subject],
        unsimulated=[
            "What the corrected request would get is not known." if summary else "Drivers are not simulated."
        ],
        risk="A claim's or a template's spec cannot be edited: replace it, and then its waiting pods."
        * bool(summary and cause.subject.namespace),
    )
