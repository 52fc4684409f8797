"""Fixes for claims and volumes."""

import json

from vacancy.causes.families.claims import StorageClassMissing
from vacancy.causes.families.volumes import VolumeZone
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import StorageClass
from vacancy.cluster.workloads import StatefulSet
from vacancy.fit.filters.claims import ClaimRefused
from vacancy.fit.filters.volume_binding import VolumeElsewhere
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.remedies.workloads import NO_WAIT
from vacancy.simulate import changes as c
from vacancy.simulate.describe import describe

# Drivers of local disks name the node by labels such as openebs.io/nodename and topology.topolvm.io/node.
_NODE_KEYS = ("/hostname", "/nodename", "/node")


@fix_for_pods(StorageClassMissing)
def create_storage_class(pending: PendingPods) -> Fix | None:
    cluster = pending.cluster
    refused = (each for each in pending.verdict.rejections if isinstance(each, ClaimRefused))
    name = next((each.claim for each in refused if each.code == StorageClassMissing.code), "")
    claim = cluster.volumes.claim(pending.pod.namespace, name)
    usable = [each for each in cluster.snapshot.all(StorageClass) if each.waits_for_consumer]
    model = max(usable, key=lambda each: each.is_default, default=None)
    if not (claim and model):
        return None
    change = c.CopyStorageClass(claim.class_name, model.name)
    renamed = json.dumps([{"op": "replace", "path": "/metadata", "value": {"name": change.name}}])
    source = kubectl(
        "patch", f"storageclass/{model.name}", "--type=json", "-p", renamed, "--dry-run=client", "-o", "json"
    )
    return Fix(
        kind="storage-class",
        aim="root",
        rank=2,
        summary=describe(change),
        objects=[ObjectRef.of("StorageClass", change.name), model.ref],
        changes=[change],
        commands=[f"{source} | {kubectl('create', '-f', '-')}"],
        undo=[kubectl("delete", f"storageclass/{change.name}")],
        risk=f"Its volumes get the type and encryption of {model.name}, whatever the name promises.",
    )


@fix_for_pods(VolumeZone, use="first")
def bring_node_back(pending: PendingPods) -> Fix | None:
    if not (found := _stranded(pending)):
        return None
    volume, node = found
    return Fix(
        kind="restore-node",
        rank=3,
        summary=f"Bring node {node} back with its disk, which holds the data of claim {volume.claim.name}",
        objects=[pending.workload, volume.claim.ref],
        unsimulated=[
            "A snapshot cannot tell whether the machine still exists. A new node would not have the data."
        ],
    )


@fix_for_pods(VolumeZone, use="first")
def abandon_local_volume(pending: PendingPods) -> Fix | None:
    if not (found := _stranded(pending)):
        return None
    (volume, node), item, pod = found, pending.editable, pending.pod
    claim = volume.claim.name
    templates = item.spec.volume_claim_templates if isinstance(item, StatefulSet) else ()
    recreated = any(claim == f"{each.metadata.name}-{pod.name}" for each in templates)
    return Fix(
        kind="abandon-volume",
        rank=9,
        summary=f"If {node} is gone for good, delete claim {claim} and lose its data",
        objects=[pending.workload, volume.claim.ref],
        # The claim cannot go while a pod that has a node uses it, and this one has none.
        commands=[
            kubectl("delete", f"pvc/{claim}", NO_WAIT, namespace=pod.namespace),
            *[kubectl("delete", f"pod/{pod.name}", NO_WAIT, namespace=pod.namespace)] * recreated,
        ],
        unsimulated=[
            f"Only its owner can say whether {pending.workload.name} can rebuild from a replica or a backup."
            if recreated
            else f"Nothing recreates claim {claim}: apply its manifest again."
        ],
        risk=f"The data of claim {claim} is lost, and this cannot be undone.",
    )


def _stranded(pending: PendingPods) -> tuple[VolumeElsewhere, str] | None:
    """A volume that is tied to a node which is no longer in the cluster, and that node."""
    if not pending.search.context.state.sees_all_nodes:
        return None
    present = pending.verdict.present
    for each in pending.verdict.rejections:
        if isinstance(each, VolumeElsewhere) and each.nodes[present].all():
            for wanted in each.requirements:
                if wanted.key.endswith(_NODE_KEYS) and wanted.operator == "In" and len(wanted.values) == 1:
                    return each, wanted.values[0]
    return None
