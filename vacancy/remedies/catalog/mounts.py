"""Fixes for volumes that cannot be attached or mounted."""

from msgspec.structs import replace

from vacancy.causes.families.mounts import DriverNotRunning, MultiAttach, VolumeFailing
from vacancy.causes.families.servers import ServerDown
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.observe import show
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import VolumeAttachment
from vacancy.cluster.workloads import Deployment
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.managers import hpa_of
from vacancy.fixes.patch import with_patch
from vacancy.remedies.catalog.sandbox import pods_on
from vacancy.remedies.catalog.templates import by_hand, pods_of
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for

_UNSIMULATED = ["Vacancy cannot attach or mount volumes."]
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"


@fix_for(MultiAttach)
def recreate(cause: MultiAttach, search: ProblemSearch) -> Fix | None:
    if cause.hold != "rollout":
        return None
    snapshot = search.context.cluster.snapshot
    fix = Fix(
        kind="recreate",
        rank=1,
        summary=f"Give {cause.workload.name} the Recreate strategy, so that its old pod stops first",
        objects=[cause.workload],
        risk="It is down from when the old pod stops until the new one is ready, now and at each release.",
        unsimulated=_UNSIMULATED,
    )
    if not isinstance(item := snapshot.find(cause.workload), Deployment):
        patch = '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'
        fix.commands = [
            kubectl(
                "patch", f"deployment/{cause.workload.name}", "-p", patch, namespace=cause.workload.namespace
            )
        ]
        return fix
    strategy = item.spec.strategy
    edits = [Edit(("spec", "strategy"), strategy, {"type": "Recreate"})]
    return with_patch(fix, item, edits, snapshot)


@fix_for(MultiAttach)
def release(cause: MultiAttach, search: ProblemSearch) -> Fix | None:
    snapshot, name, holder = search.context.cluster.snapshot, cause.workload.name, cause.holder
    fix = Fix(
        kind="release-volume", summary="", objects=[cause.subject, cause.workload], unsimulated=_UNSIMULATED
    )
    if cause.hold == "rollout":
        return None
    if cause.hold == "replicas":
        fix.summary = f"Run one replica of {name}, or give it a ReadWriteMany claim or a claim for each pod"
        return _one_replica(fix, cause, search)
    if cause.hold == "lost-node" and snapshot.get(Node, cause.node):
        fix.summary = (
            f"Once {cause.node} is surely powered off, mark it out of service, which frees its volumes"
        )
        fix.commands, fix.undo = (
            [kubectl("taint", "node", cause.node, _OUT_OF_SERVICE + end)] for end in ("", "-")
        )
        fix.risk = "If the node is still writing, a forced detach can corrupt the volume."
    elif holder and cause.hold != "lost-node":
        fix.summary = f"Stop pod {holder.name}, run {name} on the same node, or give it a claim of its own"
        if cause.hold == "leaving":
            fix.summary = f"Let pod {holder.name} finish terminating, or find what holds it"
        fix.objects, fix.commands = [*fix.objects, holder], [show(holder, verb="describe")]
    else:
        fix.summary = f"Detach the volume from {cause.node or 'the other node'}, once nothing there uses it"
        fix.commands = [show(ref, verb="describe") for ref in _attachments(cause, search)] or [
            show("VolumeAttachment")
        ]
        fix.warning = (
            "The attachment's status says why it has not been released. Never remove its finalizer first."
        )
    return fix


def _one_replica(fix: Fix, cause: MultiAttach, search: ProblemSearch) -> Fix:
    snapshot = search.context.cluster.snapshot
    item = snapshot.find(cause.workload)
    if not (isinstance(item, Deployment) and item.wanted > 1):
        return fix
    fix.warning = "With one replica it also needs the Recreate strategy, or its next release will be stuck."
    if hpa := hpa_of(item.ref, snapshot):
        fix.unsimulated = [
            *fix.unsimulated,
            f"HPA {hpa.name} would scale it up again.",
        ]
    return with_patch(fix, item, [Edit(("spec", "replicas"), item.wanted, 1)], snapshot)


def _attachments(cause: MultiAttach, search: ProblemSearch) -> list[ObjectRef]:
    every = search.context.cluster.snapshot.all(VolumeAttachment)
    return [
        each.ref
        for each in every
        if (each.spec.source.persistent_volume_name, each.spec.node_name) == (cause.volume, cause.node)
    ]


@fix_for(VolumeFailing)
def mend_volume(cause: VolumeFailing, search: ProblemSearch) -> Fix:
    pods = pods_of(cause, search)
    node, volume = pods[0].spec.node_name if pods else "the node", f"volume {cause.volume}".strip()
    driver = "controller" if cause.attaching else f"pod on {node}"
    summary = {
        "host-path": f"Create the path of {volume} on {node}, or correct the path or its type",
        "helper": f"Install the mount helper on {node} (such as nfs-common), or correct the mount options",
        "limit": f"Move the pod off {node}, and lower the attachment limit that its CSI driver reports",
        "detaching": f"Detach the disk that the error names from {node}, or update that machine in the cloud",
        "in-use": f"Detach {volume} in the storage system, once nothing there uses it",
        "denied": f"Grant access to {volume}: check the driver's or pod's identity, or the exports",
        "gone": f"Restore what backs {volume} from a backup, or correct its reference",
        "filesystem": f"Snapshot {volume}, then check its file system",
        "unreachable": f"Let {node} reach the server of {volume}: check that it is up, DNS and firewalls",
    }.get(cause.fault, f"Check that the storage driver's {driver} runs, and find the failure in its log")
    fix = Fix(kind="mend-volume", summary=summary, objects=[cause.subject], unsimulated=_UNSIMULATED)
    commands = [show("VolumeAttachment") if cause.attaching else pods_on(node)]
    if cause.subject.kind == "PersistentVolumeClaim":
        commands.insert(0, show(cause.subject, verb="describe"))
    elif cause.fault == "host-path":
        return by_hand(fix, cause.subject, search)
    return replace(fix, commands=commands)


@fix_for(DriverNotRunning)
def run_driver(cause: DriverNotRunning, search: ProblemSearch) -> Fix | None:
    if search.has(ServerDown):
        return None
    return Fix(
        kind="run-driver",
        summary=f"Run the node plugin of {cause.driver} on {cause.where}: install it, or let its DaemonSet "
        "tolerate the taints there",
        objects=[cause.subject],
        commands=[show("DaemonSet"), pods_on(cause.nodes[0])],
        unsimulated=_UNSIMULATED,
    )
