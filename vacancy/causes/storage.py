"""Claims that cannot bind, and volumes that hold a pod to the wrong nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vacancy.causes.blockers import Blocker
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import figure
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.storage import CSINode, PersistentVolume, PersistentVolumeClaim, StorageClass
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.claims import UNBOUND, ClaimRefused
from vacancy.fit.filters.volume_binding import LostVolume, NoStorageCapacity, NoVolume, VolumeElsewhere
from vacancy.fit.filters.volume_limits import VolumeLimit
from vacancy.fit.filters.volume_restrictions import ClaimInUse, DiskConflict
from vacancy.fit.provisioning import delayed_claims

_BINDING_FAILURES = ("ProvisioningFailed", "FailedBinding", "ExternalProvisioning")


def _mounts(subject: Subject, claim: str) -> list[Evidence]:
    pod = subject.pod
    return [
        observe(
            pod,
            "spec.volumes",
            index,
            *(["name"] if volume.ephemeral else ["persistentVolumeClaim", "claimName"]),
        )
        for index, volume in enumerate(pod.spec.volumes)
        if pod.claim_name(volume) == claim
    ][:1]


def _state(subject: Subject, claim: PersistentVolumeClaim) -> list[Evidence]:
    evidence = [observe(claim, "status.phase")] if claim.status.phase else []
    if claim.spec.storage_class_name:
        evidence.append(observe(claim, "spec.storageClassName"))
    if claim.terminating:
        evidence.append(observe(claim, "metadata.deletionTimestamp"))
    events = subject.scene.events(claim.ref, *_BINDING_FAILURES)
    return evidence + [observe(event, "message") for event in events[:1]]


def refused(subject: Subject, refusal: ClaimRefused) -> Finding:
    namespace = subject.pod.namespace
    claim = subject.snapshot.get(PersistentVolumeClaim, refusal.claim, namespace)
    ref, evidence = f"PersistentVolumeClaim/{namespace}/{refusal.claim}", _mounts(subject, refusal.claim)
    fact = refusal.fact
    if claim is None:
        evidence.append(derived(ref, "", "not found", "inferred", verb="get"))
    elif refusal.code == "storage-class-missing" or _class_reported_missing(subject, claim):
        return _class_missing(subject, claim)
    elif refusal.message == UNBOUND and _seems_classless(subject, claim):
        assumption = "The input, which lists CSINodes and no StorageClass, asked for both."
        return replace(_class_missing(subject, claim), basis="inferred", assumption=assumption)
    else:
        evidence += _state(subject, claim)
        fact += f": {_why_unbound(subject, claim)}" if refusal.message == UNBOUND else ""
    summary = f"{subject.name} mounts claim {refusal.claim}, which {fact}."
    brief = f"Its claim {refusal.claim} {refusal.fact}."
    return Finding(refusal.code, ref, summary, evidence, brief=brief, joins=True)


def _class_reported_missing(subject: Subject, claim: PersistentVolumeClaim) -> bool:
    """Without a list of classes, only the provisioning controller's word will do."""
    if claim.spec.volume_name or subject.snapshot.get(StorageClass, claim.class_name):
        return False
    latest = subject.scene.events(claim.ref, *_BINDING_FAILURES)[:1]
    return any(f'"{claim.class_name}" not found' in event.message for event in latest)


def _seems_classless(subject: Subject, claim: PersistentVolumeClaim) -> bool:
    """kubectl prints nothing for an empty kind. Nobody asks for CSINodes and claims but not for classes."""
    snapshot = subject.snapshot
    if snapshot.coverage(StorageClass) is not Coverage.UNSEEN or not snapshot.knows(CSINode):
        return False
    provisioned = any(each.spec.storage_class_name for each in snapshot.all(PersistentVolume))
    attended = subject.scene.events(claim.ref, *_BINDING_FAILURES)
    return bool(claim.class_name) and not (claim.spec.volume_name or provisioned or attended)


def _class_missing(subject: Subject, claim: PersistentVolumeClaim) -> Finding:
    names = sorted(each.name for each in subject.snapshot.all(StorageClass))
    ref = f"StorageClass/{claim.class_name}"
    return Finding(
        "storage-class-missing",
        ref,
        f"{subject.name}'s claim {claim.name} asks for StorageClass {claim.class_name}, which does not exist"
        f"{f' (the cluster has {listed(names)})' if names else ''}.",
        [*_state(subject, claim), derived(ref, "", "not found", "inferred", verb="get")],
        brief=f"Its StorageClass, {claim.class_name}, does not exist.",
        joins=True,
    )


def _why_unbound(subject: Subject, claim: PersistentVolumeClaim) -> str:
    storage_class = subject.snapshot.get(StorageClass, claim.class_name)
    failures = subject.scene.events(claim.ref, "ProvisioningFailed")
    if claim.spec.volume_name:
        return f"it names volume {claim.spec.volume_name}, and that binding has not completed"
    if failures:
        return f"provisioning failed ({failures[0].message[:200].rstrip('.')})"
    if not claim.class_name:
        return "it has no StorageClass, so nothing provisions it, and no existing volume suits it"
    if storage_class is None:
        return f"whether its StorageClass, {claim.class_name}, exists is unknown"
    if _static(storage_class):
        return f"class {storage_class.name} provisions nothing, and no existing volume suits it"
    return f"provisioner {storage_class.provisioner} has not made its volume"


def awaited(subject: Subject) -> Iterator[Finding]:
    """A pod that has passed every filter still waits while its volume is made."""
    for claim in delayed_claims(subject.cluster, subject.cluster.volumes.claims_of(subject.pod)):
        failed = subject.scene.events(claim.ref, "ProvisioningFailed")
        if claim.metadata.annotations.selected_node or (failed and subject.pod.status.conditions):
            reason = _why_unbound(subject, claim)
            yield Finding(
                "claim-unbound",
                claim.ref,
                f"A node would take {subject.name}, but its claim {claim.name} is not bound: {reason}.",
                _mounts(subject, claim.name) + _state(subject, claim),
                brief=f"The volume for its claim {claim.name} has not been made.",
                passing=not failed,
            )


def _static(storage_class: StorageClass) -> bool:
    return storage_class.provisioner in ("", "kubernetes.io/no-provisioner")


def no_volume(subject: Subject, rejection: NoVolume | NoStorageCapacity) -> Finding:
    claim = rejection.claim
    storage_class = subject.snapshot.get(StorageClass, claim.class_name)
    size = figure("storage", claim.size)
    if isinstance(rejection, NoStorageCapacity):
        reason = f"class {claim.class_name} reports less than {size} free there"
    elif isinstance(rejection, LostVolume):
        reason = f"its volume, {claim.spec.volume_name}, does not exist"
    elif chosen := claim.metadata.annotations.selected_node:
        reason = f"it is already promised to node {chosen}"
    elif storage_class and not _static(storage_class):
        terms = (each for term in storage_class.allowed_topologies for each in term.match_label_expressions)
        reason = f"class {claim.class_name} provisions only in {listed(map(str, terms), word='or')}"
    else:
        reason = f"class {claim.class_name} provisions nothing, and no free volume of {size} or more suits it"
    return Finding(
        "claim-unbound",
        claim.ref,
        f"{subject.name}'s claim {claim.name} cannot bind on any node that the pod may use: {reason}.",
        _mounts(subject, claim.name) + _state(subject, claim),
        brief=f"Its claim {claim.name} can get no volume.",
        basis="simulated",
    )


def place_of(volume: PersistentVolume) -> tuple[str, Evidence | None]:
    """Where a volume is, in words, and the field that says so."""
    required = volume.spec.node_affinity.required
    terms = required.node_selector_terms if required else ()
    for index, each in enumerate(terms[0].match_expressions if len(terms) == 1 else ()):
        on_node = each.key == HOSTNAME or each.key.endswith("/node")
        if each.operator == "In" and each.values and (on_node or each.key.endswith("zone")):
            path = ("nodeSelectorTerms", 0, "matchExpressions", index, "values", 0)
            words = f"{'on node' if on_node else 'in'} {listed(each.values, word='or')}"
            return words, observe(volume, "spec.nodeAffinity.required", *path)
    if not required and (key := next((key for key in volume.labels if key.endswith("/zone")), "")):
        return f"in {volume.labels[key]}", observe(volume, "metadata.labels", key)
    return f"tied to {required or 'one region'}", None


def zone(subject: Subject, rejection: VolumeElsewhere, outcome: str = "") -> Finding:
    """`outcome` says what rules out the volume's nodes, if they exist and it is not a blocker on them."""
    claim, (place, fact) = rejection.claim, place_of(rejection.volume)
    inside = subject.cluster.nodes.present & ~rejection.nodes
    if not inside.any():
        outcome = "which is gone" if place.startswith("on node") else "which has no node"
        outcome = "which no node meets" if fact is None else outcome
    elif not outcome:
        number = int(inside.sum())
        outcome = f"whose {'only node' if number == 1 else count(number, 'node')} cannot take it"
        outcome = outcome if place.startswith("in ") else "which cannot take it"
    return Finding(
        "volume-zone",
        claim.ref,
        f"{subject.name}'s volume (claim {claim.name}) is {place}, {outcome}. It can run nowhere else.",
        [
            observe(claim, "spec.volumeName"),
            fact or derived(rejection.volume.ref, "node affinity", rejection.requires),
            derived("Node", f"with {rejection.requires}", count(int(inside.sum()), "node"), verb="get"),
        ],
        brief=f"Its volume is {place}, {outcome}.",
    )


def on_nodes(subject: Subject, found: Sequence[Blocker]) -> Iterator[Finding]:
    for rejection, nodes in found[:3]:
        if isinstance(rejection, VolumeLimit):
            yield _attachment_limit(subject, rejection, nodes)
        elif isinstance(rejection, ClaimInUse | DiskConflict):
            yield _in_use(subject, rejection)


def _attachment_limit(subject: Subject, rejection: VolumeLimit, nodes: Mask) -> Finding:
    row = int(nodes.argmax())
    name, limit, used = subject.cluster.nodes.names[row], rejection.limit[row], rejection.used[row]
    return Finding(
        "volume-limit",
        subject.workload,
        f"{subject.name}'s volumes would pass the {rejection.driver} attachment limit on "
        f"{subject.where(nodes)}: {name} has {used} attached, of {limit} allowed.",
        [
            derived(f"CSINode/{name}", f"attachment limit of {rejection.driver}", str(limit)),
            derived(f"Node/{name}", f"{rejection.driver} volumes attached", str(used)),
        ],
        brief=f"No more volumes can attach to {subject.where(nodes)}.",
        basis="simulated",
    )


def _in_use(subject: Subject, rejection: ClaimInUse | DiskConflict) -> Finding:
    holders = [subject.cluster.pods.items[row] for row in rejection.holders.rows[:3].tolist()]
    what = f"ReadWriteOncePod claim {rejection.claim}" if isinstance(rejection, ClaimInUse) else "disk"
    sentence = f"{what} is held by {listed(pod.name for pod in holders) or 'a pod that is being placed'}."
    evidence = [observe(pod, "spec.nodeName") for pod in holders if pod.spec.node_name]
    evidence.append(derived(subject.pod.ref, "volumes", rejection.label))
    return Finding(
        "volume-in-use", subject.workload, f"{subject.name}'s {sentence}", evidence, brief=f"Its {sentence}"
    )
