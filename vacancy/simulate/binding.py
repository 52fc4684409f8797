"""Claims that get their volumes when a pod is placed."""

from msgspec.structs import replace

from vacancy.cluster.meta import Metadata, Owner
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.pod import ClaimTemplate, Pod
from vacancy.cluster.selectors import NodeSelector, NodeSelectorTerm, equalities
from vacancy.cluster.storage import (
    CSINode,
    CSISource,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeNodeAffinity,
    VolumeSpec,
)
from vacancy.fit.cluster import Cluster
from vacancy.fit.provisioning import delayed_claims, match_volumes, suitable_volumes


def bind_volumes(fork: Cluster, pod: Pod, node: int) -> None:
    claims = delayed_claims(fork, fork.volumes.claims_of(pod))
    for claim, volumes, choice in match_volumes(fork, claims):
        existing = volumes[choice[node]] if choice[node] >= 0 else None
        _bind(fork, claim, existing or _provision(fork, claim, fork.nodes.items[node]))


def create_claim(fork: Cluster, template: ClaimTemplate, name: str, pod: Pod, *, owned: bool) -> None:
    """Make the claim for a StatefulSet's or an ephemeral volume, unless it exists."""
    if fork.volumes.claim(pod.namespace, name):
        return
    spec = template.spec
    if spec.storage_class_name is None:
        classes = fork.snapshot.all(StorageClass)
        defaults = [each.name for each in classes if each.is_default]
        spec = replace(spec, storage_class_name=defaults[-1] if defaults else None)
    owners = (Owner("Pod", pod.name, pod.metadata.uid, True),) if owned else ()
    metadata = Metadata(
        name, pod.namespace, annotations=template.metadata.annotations, owner_references=owners
    )
    claim = PersistentVolumeClaim("v1", metadata, spec)
    fork.volumes.put(claim)
    if not delayed_claims(fork, [claim]) and (volume := _immediate_volume(fork, claim)):
        _bind(fork, claim, volume)


def _immediate_volume(fork: Cluster, claim: PersistentVolumeClaim) -> PersistentVolume | None:
    if claim.spec.volume_name:
        return fork.volumes.volume(claim.spec.volume_name)
    if existing := suitable_volumes(fork, claim):
        return existing[0]
    storage_class = fork.volumes.storage_class(claim.class_name)
    dynamic = storage_class is not None and not storage_class.static
    return _provision(fork, claim, None) if dynamic else None


def _provision(fork: Cluster, claim: PersistentVolumeClaim, node: Node | None) -> PersistentVolume:
    storage_class = fork.volumes.storage_class(claim.class_name)
    driver = storage_class.provisioner if storage_class else ""
    topology = equalities(_topology(fork, driver, node)) if node else ()
    spec = VolumeSpec(
        storage_class_name=claim.class_name,
        node_affinity=VolumeNodeAffinity(NodeSelector((NodeSelectorTerm(topology),)) if topology else None),
        csi=CSISource(driver, claim.key),
    )
    return PersistentVolume("v1", Metadata(f"new-{claim.namespace}-{claim.name}"), spec)


def _topology(fork: Cluster, driver: str, node: Node) -> dict[str, str]:
    csi_node = fork.snapshot.get(CSINode, node.modelled_on or node.name)
    entries = [entry for entry in (csi_node.spec.drivers if csi_node else None) or () if entry.name == driver]
    keys = (entries[0].topology_keys or ()) if entries else (ZONE,)
    return {key: node.labels[key] for key in keys if key in node.labels}


def _bind(fork: Cluster, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
    metadata = replace(claim.metadata, annotations=replace(claim.metadata.annotations, bind_completed="yes"))
    fork.volumes.put(replace(claim, metadata=metadata, spec=replace(claim.spec, volume_name=volume.name)))
    fork.volumes.put(volume)
