"""Why a claim has no volume: what rules out each existing one, and why none is made."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.agents import AddOn, Agent, agent_of
from vacancy.causes.families import claims
from vacancy.causes.families.claims import ClaimCause, ClaimUnbound, StorageClassMissing
from vacancy.causes.state import ClusterState
from vacancy.causes.words import capital, does_not
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import CSIDriver, CSINode, PersistentVolume, PersistentVolumeClaim, StorageClass
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

Flaw = Literal["class", "size", "access", "mode", "selector", "released", "held", "deleting", "nodes"]
_FIELDS: dict[Flaw, tuple[str, ...]] = {
    "size": ("spec.capacity", "storage"),
    "access": ("spec.accessModes",),
    "released": ("spec.claimRef.name",),
    "held": ("spec.claimRef.name",),
}
_MOST_COMPARED = 200
_PROVISIONING = timedelta(minutes=5)


@dataclass(frozen=True)
class Misfit:
    flaw: Flaw
    has: str = ""
    wanted: str = ""

    def words(self, voice: Voice) -> str:
        be, have, holder = voice.be(), voice.have(), ObjectRef(self.has)
        if self.flaw in ("released", "held"):
            claim = f"claim {holder.key}" if voice.shows(holder) else "another claim"
            return (
                f"{be} held by {claim}"
                if self.flaw == "held"
                else f"{be} Released, and still reserved for {claim}"
            )
        return {
            "class": f"{have} {_class(self.has)}, where the claim {have} {_class(self.wanted)}",
            "size": f"{have} {self.has}, less than the {self.wanted} claimed",
            "access": f"{voice.pick('allows', 'allowed')} {self.has}, not {self.wanted}",
            "mode": f"{be} a {self.has} volume, not {self.wanted}",
            "selector": f"{does_not(voice)} match the claim's selector, {self.wanted}",
            "deleting": f"{be} being deleted",
            "nodes": f"{be} tied to {self.has}, where the pod {voice.pick('cannot', 'could not')} run",
        }[self.flaw]


def _class(name: str) -> str:
    return f"class {name}" if name else "no class"


@dataclass(frozen=True)
class VolumeUnsuitable(ClaimCause):
    """Its subject is the volume."""

    misfits: tuple[Misfit, ...]

    code = "volume-unsuitable"
    rank = 19
    shared = False
    advice = (
        Advice("match-volume {workload}", "Make the claim of {workload} and its volume agree", "pods-run"),
    )

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    brief = summary

    def clause(self, voice: Voice) -> str:
        return f"volume {self.subject.name} {'; it '.join(each.words(voice) for each in self.misfits)}"


@dataclass(frozen=True)
class NoDefaultClass(ClaimCause):
    existing: tuple[str, ...]

    code = "no-default-class"
    rank = 18
    advice = (Advice("default-class", "Give the cluster a default StorageClass", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        others = (
            f"Its classes {voice.be(2)} {listed(self.existing)}."
            if self.existing
            else f"It {voice.have()} none at all."
        )
        return f"{self.brief(voice)} {others}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"the cluster {voice.have()} no default StorageClass"


@dataclass(frozen=True)
class ProvisionerAbsent(ClaimCause):
    provisioner: str
    storage_class: str
    agent: Agent
    installed: tuple[str, ...] | None  # the cluster's CSI drivers, if this is not among them

    code = "provisioner-absent"
    rank = 18
    advice = (Advice("run-provisioner {subject}", "Run {subject}, or use a class that works", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        lead = (
            f"{capital(self.clause(voice))}, which class {self.storage_class} {voice.pick('names', 'named')}"
        )
        if self.installed is None or self.agent.workload:
            return f"{lead}: {self.agent.words(voice)}."
        drivers = f"only {listed(self.installed)}" if self.installed else "no CSI driver"
        return f"{lead}. The cluster {voice.have()} {drivers}."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        if self.installed is None:
            return f"nothing {voice.have()} answered for provisioner {self.provisioner}"
        return f"no node {voice.pick('runs', 'ran')} CSI driver {self.provisioner}"


def _deeper(cause: ClaimUnbound | StorageClassMissing, state: ClusterState) -> Iterator[Finding]:
    if not (claim := state.snapshot.get(PersistentVolumeClaim, cause.claim, cause.workload.namespace)):
        return
    hitch = cause.hitch if isinstance(cause, ClaimUnbound) else "class-unknown"
    if hitch == "provisioning":
        yield from _no_provisioner(claim, cause.workload, state)
    if hitch == "classless":
        yield from _no_default(claim, cause.workload, state)
    if hitch in ("static", "classless", "binding", "class-unknown"):
        yield from _nearest_volumes(claim, cause, state)


for _kind in (ClaimUnbound, claims.NoVolumeForClaim, claims.VolumeNotMade, claims.VolumeBeingMade):
    rules.explains(_kind)(_deeper)
rules.explains(StorageClassMissing)(_deeper)


def _nearest_volumes(
    claim: PersistentVolumeClaim, cause: ClaimCause, state: ClusterState
) -> Iterator[Finding]:
    compared = [(volume, list(_misfits(claim, volume))) for volume in _candidates(claim, state)]
    if isinstance(cause, claims.NoVolumeForClaim):
        for volume, misfits in compared:
            required = volume.spec.node_affinity.required
            misfits += [Misfit("nodes", str(required))] if required and not misfits else []
    # A missing class is the plainer answer, unless someone made a volume of that class by hand.
    if isinstance(cause, StorageClassMissing):
        compared = [each for each in compared if each[0].class_name == claim.class_name]
    for volume, misfits in sorted(compared, key=lambda each: len(each[1]))[:3]:
        if misfits and not (len(misfits) > 1 and volume.class_name != claim.class_name):
            found = VolumeUnsuitable(volume.ref, claim.name, tuple(misfits), workload=cause.workload)
            yield Finding.of(found, [_evidence(volume, each) for each in misfits])


def _candidates(claim: PersistentVolumeClaim, state: ClusterState) -> list[PersistentVolume]:
    """The volume that it names; or else those that are not bound, and those of its class that are."""
    if claim.spec.volume_name:
        return list(filter(None, [state.snapshot.get(PersistentVolume, claim.spec.volume_name)]))

    def gather() -> list[PersistentVolume]:
        volumes, name = state.snapshot.all(PersistentVolume), claim.class_name
        found = (each for each in volumes if each.status.phase != "Bound" or each.class_name == name)
        return sorted(found, key=lambda v: (v.status.phase == "Bound", v.class_name != name))[:_MOST_COMPARED]

    return state.cluster.remember(("candidate volumes", claim.class_name), gather)


def _misfits(claim: PersistentVolumeClaim, volume: PersistentVolume) -> Iterator[Misfit]:
    spec, offer, holder = claim.spec, volume.spec, volume.spec.claim_ref
    earlier = holder and len({holder.uid, claim.metadata.uid} - {""}) > 1
    if holder and (earlier or (holder.namespace, holder.name) != (claim.namespace, claim.name)):
        ref = ObjectRef.of("PersistentVolumeClaim", holder.name, holder.namespace)
        yield Misfit("released" if volume.status.phase == "Released" else "held", ref)
    if volume.terminating:
        yield Misfit("deleting")
    if volume.class_name != claim.class_name:
        yield Misfit("class", volume.class_name, claim.class_name)
    if volume.size < claim.size:
        yield Misfit("size", figure("storage", volume.size), figure("storage", claim.size))
    if lacking := [mode for mode in spec.access_modes if mode not in offer.access_modes]:
        yield Misfit("access", listed(offer.access_modes), listed(lacking))
    if (mode := offer.volume_mode or "Filesystem") != (wanted := spec.volume_mode or "Filesystem"):
        yield Misfit("mode", mode, wanted)
    if spec.selector and not (spec.volume_name or spec.selector.matches(volume.labels)):
        yield Misfit("selector", wanted=str(spec.selector))


def _evidence(volume: PersistentVolume, misfit: Misfit) -> Evidence:
    if misfit.flaw in _FIELDS and volume.spec.capacity:
        return observe(volume, *_FIELDS[misfit.flaw])
    return derived(volume.ref, misfit.flaw, misfit.has or "none")


def _no_default(claim: PersistentVolumeClaim, workload: ObjectRef, state: ClusterState) -> Iterator[Finding]:
    classes = state.snapshot.all(StorageClass)
    defaulted = any(each.is_default for each in classes)
    # An empty name asks for no class on purpose.
    if claim.spec.storage_class_name is None and state.snapshot.knows(StorageClass) and not defaulted:
        every = ObjectRef("StorageClass")
        cause = NoDefaultClass(every, claim.name, tuple(sorted(c.name for c in classes)), workload=workload)
        yield Finding.of(cause, [derived(every, "marked as default", "none", verb="get")])


def _no_provisioner(
    claim: PersistentVolumeClaim, workload: ObjectRef, state: ClusterState
) -> Iterator[Finding]:
    notes, storage_class = claim.metadata.annotations, state.snapshot.get(StorageClass, claim.class_name)
    if not storage_class or state.events.about(claim, "Provisioning"):
        return
    # For an in-tree class, the annotation names the CSI driver that has taken it over.
    name = notes.provisioner or notes.beta_provisioner or storage_class.provisioner
    drivers = state.cluster.remember("csi drivers", lambda: _drivers(state))
    unregistered = drivers is not None and "csi" in name and name not in drivers
    agent = agent_of(AddOn("its controller", _controller_words(name), False), state)
    asked = state.events.about(claim, "ExternalProvisioning")
    since = asked[-1].first_seen if asked else claim.metadata.creation_timestamp
    # Text gives events no time, but the controller repeats its request every 15 seconds.
    overdue = state.older_than(since, _PROVISIONING) or (not since and any(e.times > 20 for e in asked))
    if unregistered or overdue or agent.state == "failing":
        installed = drivers if unregistered else None
        subject = agent.culprit or ObjectRef.of("Provisioner", name)
        cause = ProvisionerAbsent(
            subject, claim.name, name, claim.class_name, agent, installed, workload=workload
        )
        evidence = [observe(storage_class, "provisioner"), *(observe(each, "message") for each in asked[:1])]
        finding = Finding.of(cause, evidence + agent.evidence)
        yield finding if unregistered else finding.assuming("A running provisioner would have left an event.")


def _drivers(state: ClusterState) -> tuple[str, ...] | None:
    """Those that are installed, or None if that is unknown. Not every driver has a CSIDriver object."""
    on_nodes = {each.name for node in state.snapshot.all(CSINode) for each in node.spec.drivers or ()}
    declared = {each.name for each in state.snapshot.all(CSIDriver)}
    return tuple(sorted(on_nodes | declared)) if state.snapshot.knows(CSINode) else None


def _controller_words(provisioner: str) -> tuple[str, ...]:
    """rancher.io/local-path runs as local-path-provisioner, and ebs.csi.aws.com as ebs-csi-controller."""
    if "/" in provisioner:
        stem = provisioner.rpartition("/")[2]
        return (stem if "provisioner" in stem else f"{stem}-provisioner",)
    stem = next((part for part in provisioner.split(".") if part not in ("csi", "driver")), provisioner)
    return f"{stem}-csi-controller", f"csi-{stem}-controller", f"csi-{stem}plugin-provisioner"
