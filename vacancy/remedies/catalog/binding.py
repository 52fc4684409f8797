"""Fixes for a claim that gets no volume."""

import json

from vacancy.causes.families.binding import NoDefaultClass, ProvisionerAbsent, VolumeUnsuitable
from vacancy.causes.families.claims import ClaimUnbound
from vacancy.causes.families.storage_quota import StorageQuotaFull
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.quantity import amount, canonical
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import StorageClass
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import with_patch
from vacancy.remedies.catalog.add_ons import mend
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for

_UNSIMULATED = ["The binding and provisioning of volumes by their controllers is not simulated."]
_DEFAULT = "storageclass.kubernetes.io/is-default-class"


@fix_for(VolumeUnsuitable)
def suit_volume(cause: VolumeUnsuitable, search: ProblemSearch) -> Fix | None:
    """For each claim, the volume that is nearest to suiting it."""
    rivals = (each.cause for each in search.causes if isinstance(each.cause, VolumeUnsuitable))
    own = (each for each in rivals if (each.claim, each.workload) == (cause.claim, cause.workload))
    if cause != min(own, key=lambda each: len(each.misfits)):
        return None
    (misfit, *others), name = cause.misfits, cause.subject.name
    fix = Fix(kind="suit-volume", rank=2, summary="", objects=[cause.subject], unsimulated=_UNSIMULATED)
    if misfit.flaw == "released" and not others:
        fix.summary = f"Clear the claimRef of volume {name}, so that claim {cause.claim} can bind to it"
        fix.commands = [_merge(f"pv/{name}", {"spec": {"claimRef": None}})]
        fix.risk = (
            f"The volume still holds the data of {ObjectRef(misfit.has).key}, and any claim may take it."
        )
    elif misfit.flaw == "class" and not others:
        fix.summary = f"Give volume {name} the class of claim {cause.claim}"
        fix.commands = [_merge(f"pv/{name}", {"spec": {"storageClassName": misfit.wanted}})]
        fix.undo = [_merge(f"pv/{name}", {"spec": {"storageClassName": misfit.has}})]
        fix.risk = "The claim gets whatever data the volume holds. Check that it was meant for this workload."
    elif any(each.flaw in ("held", "deleting", "nodes") for each in cause.misfits):
        fix.summary = f"Create another volume for claim {cause.claim}, where its pod can run"
    else:
        fix.summary = (
            f"Create claim {cause.claim} again to match volume {name}, or provide a volume that suits it"
        )
        fix.warning = "A claim's size, access modes and selector cannot be changed while it is unbound."
    return fix


@fix_for(NoDefaultClass)
def choose_default_class(cause: NoDefaultClass, search: ProblemSearch) -> Fix:
    classes = search.context.cluster.snapshot.all(StorageClass)
    fix = Fix(kind="default-class", rank=1, summary="", unsimulated=_UNSIMULATED)
    if not (chosen := next((each for each in classes if not each.static), None)):
        fix.summary = "Install a storage provisioner with a default StorageClass, or create a volume by hand"
        return fix
    fix.summary, fix.objects = f"Make {chosen.name} the default StorageClass", [chosen.ref]
    fix.commands = [kubectl("annotate", f"storageclass/{chosen.name}", f"{_DEFAULT}=true", "--overwrite")]
    fix.undo = [kubectl("annotate", f"storageclass/{chosen.name}", f"{_DEFAULT}-")]
    fix.risk = "Every claim that names no class gets this one, including those that already wait."
    return fix


@fix_for(ProvisionerAbsent)
def use_installed_driver(cause: ProvisionerAbsent, _: ProblemSearch) -> Fix | None:
    """Only a driver for the same storage, such as EKS Auto Mode's own for EBS, reads the same parameters."""
    kind = cause.provisioner.split(".")[:2]
    if not (driver := next((each for each in cause.installed or () if each.split(".")[:2] == kind), "")):
        return None
    name = cause.storage_class

    def recreate(provisioner: str) -> str:
        edited = _merge(
            f"storageclass/{name}", {"provisioner": provisioner}, "--dry-run=client", "-o", "json"
        )
        return f"{edited} | {kubectl('replace', '--force', '-f', '-')}"

    return Fix(
        kind="provisioner",
        rank=0,
        summary=f"Create StorageClass {name} again with provisioner {driver}",
        objects=[ObjectRef.of("StorageClass", name)],
        commands=[recreate(driver)],
        undo=[recreate(cause.provisioner)],
        unsimulated=_UNSIMULATED,
        risk="A class cannot be edited, so it is deleted and created. Existing volumes stay as they are. "
        "Make the same change in the chart or repository that it came from.",
    )


@fix_for(ProvisionerAbsent)
def run_provisioner(cause: ProvisionerAbsent, search: ProblemSearch) -> Fix:
    fix = mend(cause.agent, search)
    if not cause.agent.workload:
        fix.rank = 2
        fix.summary = (
            f"Install provisioner {cause.provisioner}, or give claim {cause.claim} a class that works"
        )
    return fix


@fix_for(ClaimUnbound)
def forget_chosen_node(cause: ClaimUnbound, search: ProblemSearch) -> Fix | None:
    state, claim = search.context.state, cause.subject
    if cause.hitch != "promised" or not state.sees_all_nodes or state.snapshot.get(Node, cause.detail):
        return None
    note = "volume.kubernetes.io/selected-node-"
    return Fix(
        kind="unselect-node",
        rank=1,
        summary=f"Release claim {claim.name} from node {cause.detail}, which is gone",
        objects=[claim],
        commands=[kubectl("annotate", f"pvc/{claim.name}", note, namespace=claim.namespace)],
        unsimulated=_UNSIMULATED,
    )


@fix_for(ClaimUnbound)
def supply_volume(cause: ClaimUnbound, search: ProblemSearch) -> Fix | None:
    summary = {
        "static": f"Create a PersistentVolume of class {cause.storage_class} for claim {cause.claim}",
        "failed": f"Mend what the error names in class {cause.storage_class}, its driver's rights or the "
        "storage system",
    }.get(cause.hitch)
    if not summary or search.has(VolumeUnsuitable, ProvisionerAbsent):
        return None
    return Fix(
        kind="supply-volume",
        summary=summary,
        objects=[cause.subject],
        commands=[kubectl("describe", f"pvc/{cause.claim}", namespace=cause.subject.namespace)],
        unsimulated=_UNSIMULATED,
    )


@fix_for(StorageQuotaFull)
def raise_storage_quota(cause: StorageQuotaFull, search: ProblemSearch) -> Fix:
    snapshot, entry, quota = search.context.cluster.snapshot, cause.entry, cause.subject
    fix = Fix(kind="quota", rank=1, summary="", objects=[quota], unsimulated=_UNSIMULATED)
    if not (cause.wanted and (found := snapshot.find(quota))):
        fix.summary = (
            f"Raise {entry} in quota {quota.key} or delete unused claims, then create claim {cause.claim}"
        )
        fix.commands = [kubectl("get", "pvc", namespace=quota.namespace)]
        return fix
    unit = "storage" if entry.endswith("requests.storage") else "count"
    hard = canonical(unit, amount(unit, cause.used) + amount(unit, cause.wanted))
    fix.summary = f"In quota {quota.key}, raise {entry} from {cause.hard} to {hard}"
    fix.risk = "The namespace takes more than its agreed share."
    return with_patch(fix, found, [Edit(("spec", "hard", entry), cause.hard, hard)], snapshot)


def _merge(target: str, patch: dict[str, object], *options: str) -> str:
    return kubectl("patch", target, "--type=merge", "-p", json.dumps(patch), *options)
