"""Bound volumes that hold a pod to the wrong nodes, cannot attach, or are in use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import NodeNames, WorkloadCause, cannot
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.storage import PersistentVolume
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.volume_binding import VolumeElsewhere
from vacancy.fit.filters.volume_limits import VolumeLimit
from vacancy.fit.filters.volume_restrictions import ClaimInUse, DiskConflict

# What rules out the nodes that reach a volume.
Outcome = Literal["blocked", "selector", "other-volume"]


@dataclass(frozen=True)
class VolumePlace:
    scope: Literal["zone", "node", "other"]
    names: tuple[str, ...]  # of the zones or nodes; for another scope, the volume's node affinity

    def __str__(self) -> str:
        lead = {"zone": "in", "node": "on node", "other": "tied to"}[self.scope]
        return f"{lead} {listed(self.names, word='or') or 'one region'}"


def place_of(volume: PersistentVolume) -> tuple[VolumePlace, Evidence | None]:
    """Where a volume is, and the field that says so."""
    required = volume.spec.node_affinity.required
    terms = terms_of(required)
    for index, each in enumerate(terms[0].match_expressions if len(terms) == 1 else ()):
        on_node = each.key == HOSTNAME or each.key.endswith("/node")
        if each.operator == "In" and each.values and (on_node or each.key.endswith("zone")):
            path = ("nodeSelectorTerms", 0, "matchExpressions", index, "values", 0)
            place = VolumePlace("node" if on_node else "zone", tuple(each.values))
            return place, observe(volume, "spec.nodeAffinity.required", *path)
    if not required and (key := next((key for key in volume.labels if key.endswith("/zone")), "")):
        return VolumePlace("zone", (volume.labels[key],)), observe(volume, "metadata.labels", key)
    return VolumePlace("other", (str(required),) if required else ()), None


@dataclass(frozen=True)
class VolumeZone(WorkloadCause):
    place: VolumePlace
    nodes: int  # that reach it
    outcome: Outcome

    code = "volume-zone"
    role = Role.BLOCKER
    nodes_help = True
    rank = 23
    zonal = follows_node_loss = True
    label = "a volume that no usable node can reach"
    advice = (
        Advice(
            "room-in-zone {workload}",
            "Keep spare room for {workload} in its volume's zone, or replicate it",
            "zone-has-room",
        ),
    )
    lesson = (
        "A zonal volume ties its pod to one zone. Room elsewhere in the cluster is no use to it, so that "
        "zone needs its own spare capacity."
    )

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)}'s volume (claim {self.own(voice, self.subject.name)}) {self._where(voice)}. "
            f"It {voice.pick('can', 'could')} run nowhere else."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} volume {self._where(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s volume {self._where(voice)}"

    def _where(self, voice: Voice) -> str:
        nodes = "only node" if self.nodes == 1 else count(self.nodes, "node")
        empty = {
            "zone": f"which {voice.have()} no node",
            "node": f"which {voice.be()} gone",
            "other": f"which no node {voice.pick('meets', 'met')}",
        }
        closed = {
            "blocked": (
                f"{f'whose {nodes}' if self.place.scope == 'zone' else 'which'} {cannot(voice)} take it"
            ),
            "selector": f"which its selector {voice.pick('rules', 'ruled')} out",
            "other-volume": "out of reach of its other volume",
        }
        return f"{voice.be()} {self.place}, {closed[self.outcome] if self.nodes else empty[self.place.scope]}"


def zone(pending: PendingPod, rejection: VolumeElsewhere, outcome: Outcome) -> Finding:
    claim, (place, fact) = rejection.claim, place_of(rejection.volume)
    inside = int((pending.cluster.nodes.present & ~rejection.nodes).sum())
    evidence = [
        observe(claim, "spec.volumeName"),
        fact or derived(rejection.volume.ref, "node affinity", rejection.requires),
        derived(ALL_NODES, f"with {rejection.requires}", count(inside, "node"), verb="get"),
    ]
    return Finding.of(VolumeZone(claim.ref, place, inside, outcome, workload=pending.workload), evidence)


@dataclass(frozen=True)
class VolumeLimitReached(WorkloadCause):
    driver: str
    nodes: NodeNames
    example: str  # one of the nodes
    attached: int
    limit: int

    code = "volume-limit"
    role = Role.BLOCKER
    nodes_help = True
    rank = 42
    label = "a volume that cannot attach"
    advice = (
        Advice(
            "more-attachments {workload}", "Give {workload} nodes that can attach more volumes", "no-relapse"
        ),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.clause(voice)}: {self.example} {voice.have()} {self.attached} attached, "
            f"of {self.limit} allowed."
        )

    def brief(self, voice: Voice) -> str:
        return f"No more volumes {voice.pick('can', 'could')} attach to {self.nodes}."

    def clause(self, voice: Voice) -> str:
        passes = voice.pick("pass", "have passed")
        return (
            f"{self.name(voice)}'s volumes would {passes} the {self.driver} attachment limit on {self.nodes}"
        )


@rules.rejected_for(VolumeLimitReached)
def _attachment_limit(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for rejection, nodes in found[:3]:
        if isinstance(rejection, VolumeLimit):
            row, driver = int(nodes.argmax()), rejection.driver
            name, limit, used = (
                pending.cluster.nodes.names[row],
                int(rejection.limit[row]),
                int(rejection.used[row]),
            )
            evidence = [
                derived(ObjectRef.of("CSINode", name), f"attachment limit of {driver}", str(limit)),
                derived(ObjectRef.of("Node", name), f"{driver} volumes attached", str(used)),
            ]
            cause = VolumeLimitReached(pending.workload, driver, pending.where(nodes), name, used, limit)
            yield Finding.of(cause, evidence, "simulated")


@dataclass(frozen=True)
class VolumeInUse(WorkloadCause):
    claim: str  # empty for an inline disk
    holders: tuple[ObjectRef, ...]

    code = "volume-in-use"
    role = Role.BLOCKER
    nodes_help = False
    rank = 24
    label = "a volume that another pod holds"
    advice = ()
    lesson = ""

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._held(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {self._held(voice)}"

    def _held(self, voice: Voice) -> str:
        what = f"ReadWriteOncePod claim {self.own(voice, self.claim)}" if self.claim else "disk"
        return (
            f"{what} {voice.be()} held by "
            f"{voice.names(self.holders) or f'a pod that {voice.be()} being placed'}"
        )


@rules.rejected_for(VolumeInUse)
def _in_use(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for rejection, _ in found[:3]:
        if isinstance(rejection, ClaimInUse | DiskConflict):
            holders = [pending.cluster.pods.items[row] for row in rejection.holders.rows[:3].tolist()]
            evidence = [observe(pod, "spec.nodeName") for pod in holders if pod.spec.node_name]
            evidence.append(derived(pending.pod.ref, "volumes", rejection.label))
            claim = rejection.claim if isinstance(rejection, ClaimInUse) else ""
            yield Finding.of(
                VolumeInUse(pending.workload, claim, tuple(pod.ref for pod in holders)), evidence
            )
