"""Claims that are missing or cannot bind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import WorkloadCause, cannot, capital, does_not, excerpt
from vacancy.cluster.evidence import Basis, Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.storage import CSINode, PersistentVolume, PersistentVolumeClaim, StorageClass
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.claims import UNBOUND, ClaimRefused
from vacancy.fit.filters.volume_binding import LostVolume, NoStorageCapacity, NoVolume
from vacancy.fit.provisioning import delayed_claims

_BINDING_FAILURES = ("ProvisioningFailed", "FailedBinding", "ExternalProvisioning")


# What keeps a claim from binding. `detail` is the volume, node, provisioner, topology or message it names.
Hitch = Literal[
    "lost", "volume-missing", "deleted", "other-pods", "binding", "failed", "classless", "class-unknown",
    "static", "provisioning", "no-capacity", "promised", "topology",
]  # fmt: skip


@dataclass(frozen=True)
class ClaimCause(WorkloadCause):
    claim: str

    role = Role.BLOCKER
    nodes_help = False
    shared = True
    lesson = (
        "A manifest can name storage that the cluster lacks and still be accepted. The mistake shows only "
        "as a Pending pod."
    )

    def the_claim(self, voice: Voice) -> str:
        return f"claim {self.own(voice, self.claim)}"


@dataclass(frozen=True)
class ClaimMissing(ClaimCause):
    ephemeral: bool

    code = "claim-missing"
    rank = 20
    label = "a claim that does not exist"
    advice = (
        Advice(
            "create-claim {subject} {workload}", "Create claim {subject} together with {workload}", "pods-run"
        ),
    )

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self.the_claim(voice)} {self._absent(voice)}."

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)} {voice.pick('mounts', 'mounted')} {self.the_claim(voice)}, "
            f"which {self._absent(voice)}"
        )

    def _absent(self, voice: Voice) -> str:
        return f"{voice.have()} not been created yet" if self.ephemeral else f"{does_not(voice)} exist"


@dataclass(frozen=True)
class StorageClassMissing(ClaimCause):
    existing: tuple[str, ...]

    code = "storage-class-missing"
    rank = 21
    label = "a StorageClass that does not exist"
    advice = (
        Advice(
            "create-class {subject}", "Create StorageClass {subject}, or name one that exists", "pods-run"
        ),
    )

    def summary(self, voice: Voice) -> str:
        others = f" (the cluster {voice.have()} {listed(self.existing)})" if self.existing else ""
        return f"{self.clause(voice)}{others}."

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} StorageClass, {self.subject.name}, {does_not(voice)} exist."

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)}'s {self.the_claim(voice)} {voice.pick('asks', 'asked')} for "
            f"StorageClass {self.subject.name}, which {does_not(voice)} exist"
        )


@dataclass(frozen=True)
class ClaimUnbound(ClaimCause):
    storage_class: str
    size: int
    hitch: Hitch
    detail: str = ""

    code = "claim-unbound"
    rank = 22
    zonal = True
    label = "a claim that cannot bind"
    advice = (
        Advice("repair-provisioning {subject}", "Repair the provisioning of claim {subject}", "pods-run"),
    )

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}: {self._reason(voice)}."

    def brief(self, voice: Voice) -> str:
        why = f": {self._reason(voice)}" if self.hitch == "failed" else ""
        return f"{self.its(voice)} {self.the_claim(voice)} {self.trouble(voice)}{why}."

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)} {voice.pick('mounts', 'mounted')} {self.the_claim(voice)}, "
            f"which {self.trouble(voice)}"
        )

    def trouble(self, voice: Voice) -> str:
        usable = self.hitch not in ("lost", "volume-missing", "deleted", "other-pods")
        return f"{voice.be()} not bound" if usable else f"{cannot(voice)} be used"

    def _reason(self, voice: Voice) -> str:
        be, have, detail, size = voice.be(), voice.have(), self.detail, figure("storage", self.size)
        provisions, suits = voice.pick("provisions", "provisioned"), voice.pick("suits", "suited")
        return {
            "lost": f"it {have} lost its volume, {detail}",
            "volume-missing": f"its volume, {detail}, {does_not(voice)} exist",
            "deleted": f"it {be} being deleted",
            "other-pods": f"it {voice.pick('belongs', 'belonged')} to another pod",
            "binding": (
                f"it {voice.pick('names', 'named')} volume {detail}, and that binding {have} not completed"
            ),
            "failed": f"provisioning failed{voice.quote(detail, ' with ')}",
            "classless": (
                f"it {have} no StorageClass, so nothing {provisions} it, and no existing volume {suits} it"
            ),
            "class-unknown": (
                f"whether its StorageClass, {self.storage_class}, "
                f"{voice.pick('exists', 'existed')} is unknown"
            ),
            "static": (
                f"class {self.storage_class} provisions nothing, "
                f"and no free volume{f' of {size} or more' * bool(self.size)} {suits} it"
            ),
            "provisioning": f"provisioner {detail} {have} not made its volume",
            "no-capacity": (
                f"class {self.storage_class} {voice.pick('reports', 'reported')} less than {size} free there"
            ),
            "promised": f"it {be} already promised to node {detail}",
            "topology": f"class {self.storage_class} {provisions} only in {detail}",
        }[self.hitch]


@dataclass(frozen=True)
class NoVolumeForClaim(ClaimUnbound):
    def clause(self, voice: Voice) -> str:
        usable = f"that the pod {voice.pick('may', 'could')} use"
        return f"{self.name(voice)}'s {self.the_claim(voice)} {cannot(voice)} bind on any node {usable}"

    def trouble(self, voice: Voice) -> str:
        return f"{voice.pick('can', 'could')} get no volume"


@dataclass(frozen=True)
class VolumeNotMade(ClaimUnbound):
    """The pod has passed every filter."""

    def summary(self, voice: Voice) -> str:
        return capital(super().summary(voice))

    def brief(self, voice: Voice) -> str:
        whose = voice.pick("its", self.its(voice))
        return f"The volume for {whose} {self.the_claim(voice)} {voice.have()} not been made."

    def clause(self, voice: Voice) -> str:
        return (
            f"a node would {voice.pick('take', 'have taken')} {self.name(voice)}, "
            f"but its {self.the_claim(voice)} {self.trouble(voice)}"
        )


@dataclass(frozen=True)
class VolumeBeingMade(VolumeNotMade):
    transient = True


def refused(pending: PendingPod, refusal: ClaimRefused) -> Finding:
    claim = pending.snapshot.get(PersistentVolumeClaim, refusal.claim, pending.pod.namespace)
    if claim is None:
        return _claim_missing(pending, refusal.claim)
    if refusal.code == StorageClassMissing.code or _class_reported_missing(pending, claim):
        return _class_missing(pending, claim)
    if refusal.message != UNBOUND:
        return _unbound(ClaimUnbound, pending, claim, _why_unusable(pending.pod, claim))
    if _seems_classless(pending, claim):
        assumption = "The input, which lists CSINodes and no StorageClass, asked for both."
        return _class_missing(pending, claim).assuming(assumption)
    return _unbound(ClaimUnbound, pending, claim, _why_unbound(pending, claim))


@rules.unplaced
def _awaited(pending: PendingPod, blockers: Sequence[Finding]) -> Iterator[Finding]:
    """A pod that has passed every filter still waits while its volume is made."""
    claims = (
        () if blockers else delayed_claims(pending.cluster, pending.cluster.volumes.claims_of(pending.pod))
    )
    for claim in claims:
        failed = pending.state.events.about(claim, "ProvisioningFailed")
        if claim.metadata.annotations.selected_node or (failed and pending.pod.status.conditions):
            yield _unbound(
                VolumeNotMade if failed else VolumeBeingMade, pending, claim, _why_unbound(pending, claim)
            )


def no_volume(pending: PendingPod, rejection: NoVolume | NoStorageCapacity) -> Finding:
    return _unbound(
        NoVolumeForClaim, pending, rejection.claim, _why_no_volume(pending, rejection), "simulated"
    )


def _unbound(
    kind: type[ClaimUnbound],
    pending: PendingPod,
    claim: PersistentVolumeClaim,
    why: tuple[Hitch, str],
    basis: Basis = "observed",
) -> Finding:
    cause = kind(claim.ref, claim.name, claim.class_name, claim.size, *why, workload=pending.workload)
    return Finding.of(cause, _mounts(pending, claim.name) + _state(pending, claim), basis)


def _claim_missing(pending: PendingPod, name: str) -> Finding:
    pod = pending.pod
    ref = ObjectRef.of("PersistentVolumeClaim", name, pod.namespace)
    ephemeral = any(volume.ephemeral for volume in pod.spec.volumes if pod.claim_name(volume) == name)
    evidence = [*_mounts(pending, name), derived(ref, "", "not found", "inferred", verb="get")]
    return Finding.of(ClaimMissing(ref, name, ephemeral, workload=pending.workload), evidence)


def _class_missing(pending: PendingPod, claim: PersistentVolumeClaim) -> Finding:
    names = tuple(sorted(each.name for each in pending.snapshot.all(StorageClass)))
    ref = ObjectRef.of("StorageClass", claim.class_name)
    evidence = [*_state(pending, claim), derived(ref, "", "not found", "inferred", verb="get")]
    return Finding.of(StorageClassMissing(ref, claim.name, names, workload=pending.workload), evidence)


def _class_reported_missing(pending: PendingPod, claim: PersistentVolumeClaim) -> bool:
    """Without a list of classes, only the provisioning controller's word will do."""
    if claim.spec.volume_name or pending.snapshot.get(StorageClass, claim.class_name):
        return False
    latest = pending.state.events.about(claim, *_BINDING_FAILURES)[:1]
    return any(f'"{claim.class_name}" not found' in event.message for event in latest)


def _seems_classless(pending: PendingPod, claim: PersistentVolumeClaim) -> bool:
    """kubectl prints nothing for an empty kind. Nobody asks for CSINodes and claims but not for classes."""
    snapshot = pending.snapshot
    if snapshot.coverage(StorageClass) is not Coverage.UNSEEN or not snapshot.knows(CSINode):
        return False
    provisioned = any(each.spec.storage_class_name for each in snapshot.all(PersistentVolume))
    attended = pending.state.events.about(claim, *_BINDING_FAILURES)
    return bool(claim.class_name) and not (claim.spec.volume_name or provisioned or attended)


def _why_unusable(pod: Pod, claim: PersistentVolumeClaim) -> tuple[Hitch, str]:
    if claim.status.phase == "Lost":
        return "lost", claim.spec.volume_name
    if claim.terminating:
        return "deleted", ""
    if any(volume.ephemeral for volume in pod.spec.volumes if pod.claim_name(volume) == claim.name):
        return "other-pods", ""
    return "volume-missing", claim.spec.volume_name


def _why_unbound(pending: PendingPod, claim: PersistentVolumeClaim) -> tuple[Hitch, str]:
    storage_class = pending.snapshot.get(StorageClass, claim.class_name)
    if claim.spec.volume_name:
        return "binding", claim.spec.volume_name
    if failures := pending.state.events.about(claim, "ProvisioningFailed"):
        return "failed", excerpt(failures[0].message)
    if storage_class is None:
        return "class-unknown" if claim.class_name else "classless", ""
    return ("static", "") if storage_class.static else ("provisioning", storage_class.provisioner)


def _why_no_volume(pending: PendingPod, rejection: NoVolume | NoStorageCapacity) -> tuple[Hitch, str]:
    claim = rejection.claim
    storage_class = pending.snapshot.get(StorageClass, claim.class_name)
    if isinstance(rejection, NoStorageCapacity):
        return "no-capacity", ""
    if isinstance(rejection, LostVolume):
        return "volume-missing", claim.spec.volume_name
    if chosen := claim.metadata.annotations.selected_node:
        return "promised", chosen
    if storage_class is None or storage_class.static:
        return "static", ""
    terms = (each for term in storage_class.allowed_topologies for each in term.match_label_expressions)
    return "topology", listed(map(str, terms), word="or")


def _mounts(pending: PendingPod, claim: str) -> list[Evidence]:
    pod = pending.pod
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


def _state(pending: PendingPod, claim: PersistentVolumeClaim) -> list[Evidence]:
    evidence = [observe(claim, "status.phase")] if claim.status.phase else []
    if claim.spec.storage_class_name:
        evidence.append(observe(claim, "spec.storageClassName"))
    if claim.terminating:
        evidence.append(observe(claim, "metadata.deletionTimestamp"))
    events = pending.state.events.about(claim, *_BINDING_FAILURES)
    return evidence + [observe(event, "message") for event in events[:1]]
