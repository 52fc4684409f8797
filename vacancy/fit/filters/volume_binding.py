"""VolumeBinding and VolumeZone: where a pod's volumes are, or can be made."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.cluster.node import BETA_REGION, BETA_ZONE, REGION, ZONE
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import figure
from vacancy.cluster.selectors import Requirement, terms_of
from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim
from vacancy.fit.arrays import Mask
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.cluster import Cluster
from vacancy.fit.nodes import Nodes
from vacancy.fit.plugin import Dependence, Plugin, independent
from vacancy.fit.provisioning import delayed_claims, has_capacity, match_volumes, provisionable
from vacancy.fit.rejection import Rejection

_GA_LABEL = {ZONE: ZONE, REGION: REGION, BETA_ZONE: ZONE, BETA_REGION: REGION}


@dataclass(eq=False)
class VolumeElsewhere(Rejection):
    claim: PersistentVolumeClaim
    volume: PersistentVolume
    requires: str
    wording: str

    code = "volume-zone"
    jointly = "VolumeBinding"
    depends_on_pods = False

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        """Labels that would be enough for a node to reach the volume."""
        first = terms_of(self.volume.spec.node_affinity.required)[:1]
        return (*(each for term in first for each in term.match_expressions), *_zone_labels(self.volume))

    @property
    def reason(self) -> str:
        return self.wording

    @property
    def label(self) -> str:
        return f"Volume of {self.claim.name} is elsewhere"

    def explain(self, node: int) -> str:
        return f"the volume of claim {self.claim.name} needs {self.requires}"


class OutsideVolumeZone(VolumeElsewhere):
    jointly = ""


@dataclass(eq=False)
class NoVolume(Rejection):
    claim: PersistentVolumeClaim

    code = "claim-unbound"
    reason = "node(s) didn't find available persistent volumes to bind"
    jointly = "VolumeBinding"

    @property
    def label(self) -> str:
        return f"No volume for {self.claim.name}"

    def explain(self, node: int) -> str:
        if chosen := self.claim.metadata.annotations.selected_node:
            return f"claim {self.claim.name} is waiting for a volume on {chosen}"
        return f"no free volume suits claim {self.claim.name}, and none can be provisioned here"


class LostVolume(NoVolume):
    reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"

    def explain(self, node: int) -> str:
        return f"claim {self.claim.name} is bound to {self.claim.spec.volume_name}, which does not exist"


@dataclass(eq=False)
class NoStorageCapacity(Rejection):
    claim: PersistentVolumeClaim

    code = "claim-unbound"
    reason = "node(s) did not have enough free storage"
    jointly = "VolumeBinding"

    @property
    def label(self) -> str:
        return f"No storage for {self.claim.name}"

    def explain(self, node: int) -> str:
        size = figure("storage", self.claim.size)
        return f"claim {self.claim.name} needs {size}, more than class {self.claim.class_name} offers here"


def volume_binding(attempt: Attempt) -> Filter | None:
    claims = attempt.cluster.volumes.claims_of(attempt.pod)
    if not claims:
        return None
    bound = _in_turn(_bound(attempt, [claim for claim in claims if claim.bound]))
    return fixed(bound + _in_turn(_delayed(attempt.cluster, delayed_claims(attempt.cluster, claims))))


def _in_turn(rejections: Iterator[Rejection]) -> list[Rejection]:
    """Upstream stops each of its two checks at the first failure."""
    found = list(rejections)
    earlier: Mask | bool = False
    for rejection in found:
        rejection.reported = rejection.nodes > earlier
        earlier = earlier | rejection.nodes
    return found


def _bound(attempt: Attempt, claims: list[PersistentVolumeClaim]) -> Iterator[Rejection]:
    cluster = attempt.cluster
    for claim in claims:
        volume = cluster.volumes.volume(claim.spec.volume_name)
        if volume is None:
            # An ordinary claim's missing volume is refused earlier, by a PreFilter.
            if claim.controller and attempt.confirms_missing(PersistentVolume, LostVolume.reason):
                yield LostVolume(cluster.nodes.everywhere(), claim)
        elif (required := volume.spec.node_affinity.required) is not None:
            outside = ~cluster.nodes.selected(required, fields=False)
            yield VolumeElsewhere(
                outside, claim, volume, str(required), cluster.release.volume_affinity_reason
            )


def _delayed(cluster: Cluster, claims: list[PersistentVolumeClaim]) -> Iterator[Rejection]:
    chosen = {c.key: name for c in claims if (name := c.metadata.annotations.selected_node) is not None}
    promised = [(claim, cluster.nodes.only([chosen[claim.key]])) for claim in claims if claim.key in chosen]
    yield from (NoVolume(~node, claim) for claim, node in promised)
    matches = match_volumes(cluster, [claim for claim in claims if claim.key not in chosen])
    for claim, unmatched in promised + [(match.claim, match.choice < 0) for match in matches]:
        possible = provisionable(cluster, claim)
        yield NoVolume(unmatched & ~possible, claim)
        yield NoStorageCapacity(unmatched & possible & ~has_capacity(cluster, claim), claim)


def volume_zone(attempt: Attempt) -> Filter | None:
    volumes, nodes = attempt.cluster.volumes, attempt.cluster.nodes
    rejections = [
        OutsideVolumeZone(
            _outside(nodes, needs), claim, volume, str(needs), "node(s) had no available volume zone"
        )
        for claim in volumes.claims_of(attempt.pod, ephemeral=False)
        if (volume := volumes.volume(claim.spec.volume_name))
        for needs in _zone_labels(volume)
    ]
    return fixed(rejections)


def _zone_labels(volume: PersistentVolume) -> Iterator[Requirement]:
    for key in _GA_LABEL:
        values = tuple(value.strip() for value in volume.labels.get(key, "").split("__"))
        if all(values):
            yield Requirement(key, "In", values)


def _outside(nodes: Nodes, needs: Requirement) -> Mask:
    unzoned = nodes.meeting_all(Requirement(key, "DoesNotExist") for key in _GA_LABEL)
    by_ga_label = nodes.meeting(Requirement(_GA_LABEL[needs.key], "In", needs.values))
    return ~(unzoned | nodes.meeting(needs) | (~nodes.column(needs.key).present & by_ga_label))


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    """An unbound claim may take the free volume that a pod on another node was counting on."""
    unbound = any(not claim.bound for claim in cluster.volumes.claims_of(pod))
    return Dependence.OTHER_NODES if unbound else Dependence.NONE


VOLUME_BINDING = Plugin(volume_binding, _dependence)
VOLUME_ZONE = Plugin(volume_zone, independent)
