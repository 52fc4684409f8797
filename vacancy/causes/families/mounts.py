"""Placed pods whose volumes cannot be attached or mounted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.families.config import absence
from vacancy.causes.families.sandbox import RuntimeFailing, tiny_limits
from vacancy.causes.starting import (
    VOLUME_FAILURES,
    NodeFailure,
    StartFailure,
    StartingPod,
    gist,
    kind_of,
    volume_named,
)
from vacancy.causes.state import ClusterState
from vacancy.causes.words import cannot, does_not
from vacancy.cluster.events import Event
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.storage import PersistentVolumeClaim, VolumeAttachment
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import Deployment
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

Hold = Literal["rollout", "replicas", "shared", "lost-node", "leaving", "attachment"]
Fault = Literal[
    "host-path",
    "helper",
    "limit",
    "in-use",
    "detaching",
    "denied",
    "gone",
    "filesystem",
    "unreachable",
    "timeout",
    "other",
]
_FAULTS: dict[Fault, str] = {
    "host-path": r'hostPath type check failed|path "[^"]+" does not exist',
    "helper": r"mount\.<type> helper|unknown filesystem type|executable file not found",
    "limit": "AttachmentLimitExceeded|maximum number of data disks|maximum_persistent_disks",
    "detaching": "AttachDiskWhileBeingDetached",
    "in-use": "VolumeInUse|already (?:being used by|attached to)|RESOURCE_IN_USE|is still being used",
    "denied": "UnauthorizedOperation|AccessDenied|access denied|permission ?denied"
    "|AuthorizationFailed|not authorized",
    "gone": r"InvalidVolume\.NotFound|code = NotFound|ResourceNotFound"
    r"|could not (?:be )?f(?:i|ou)nd (?:disk|volume)",
    "filesystem": "fsck|bad superblock|Structure needs cleaning",
    "unreachable": "Connection (?:timed out|refused)|No route to host|Failed to resolve|could not resolve",
    "timeout": "timed out waiting|deadline ?exceeded|Attach timeout",
}
_OF_THE_NODE = ("helper", "limit", "detaching", "unreachable", "timeout")
_NO_DRIVER = re.compile(
    r"driver name ([\w.-]+) not found in the list of registered|CSINode \S+ does not contain driver ([\w.-]+)"
)
_NO_CACHE = re.compile("failed to sync (?:configmap|secret) cache")
_UNMOUNTED = re.compile(r"unmounted volumes=\[([\w.-]+)")
_MEND = Advice("mend-volume {subject}", "Find why {subject} could not be attached or mounted", "pods-run")


def _called(cause: StartFailure, volume: str, voice: Voice) -> str:
    if cause.subject.kind == "PersistentVolumeClaim":
        return f"the volume of claim {cause.own(voice, cause.subject.key)}"
    return f"volume {cause.own(voice, volume)}" if volume else "a volume"


@dataclass(frozen=True)
class MultiAttach(StartFailure):
    """Its subject is the claim, or else the volume."""

    volume: str
    hold: Hold
    node: str = ""  # the one that has it
    holder: ObjectRef | None = None  # the pod that uses it there

    code = "multi-attach"
    advice = (
        Advice("one-writer {workload}", "Keep two pods of {workload} from needing one volume", "no-relapse"),
    )
    lesson = (
        "A ReadWriteOnce volume attaches to one node at a time, and the scheduler does not check that. "
        "A rolling update starts the new pod before it stops the old one."
    )

    def clause(self, voice: Voice) -> str:
        pod = f"pod {voice.name(self.holder)}" if self.holder and voice.shows(self.holder) else "a pod"
        uses = f"where {pod} {voice.pick('uses', 'used')} it"
        why = {
            "rollout": f", {uses}, and the rolling update {voice.pick('keeps', 'kept')} that pod until the "
            f"new one {voice.be()} ready",
            "replicas": f", {uses}, and replicas on other nodes {cannot(voice)} share it",
            "shared": f", {uses}",
            "lost-node": f", which {voice.be()} down or gone and {cannot(voice)} release it",
            "leaving": f", where {pod} {voice.be()} still terminating",
            "attachment": "",
        }[self.hold]
        attached = f"{voice.be()} still attached to {self.node or 'another node'}"
        return f"{_called(self, self.volume, voice)} {attached}{why}"

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)} It can be attached to only one node at a time (Multi-Attach)."


@dataclass(frozen=True)
class VolumeFailing(StartFailure):
    """Its subject is the claim, or the workload for a volume that has none."""

    volume: str
    attaching: bool
    fault: Fault

    code = "volume-failing"
    advice = (_MEND,)
    lesson = "A bound claim shows only that a volume was made, not that a node can attach and mount it."

    def common_to(self, node: str) -> str:
        if self.attaching and self.fault in ("denied", "timeout"):
            return f"attaching {self.fault}"
        return f"{self.fault} on {node}" if self.fault in _OF_THE_NODE else ""

    def clause(self, voice: Voice) -> str:
        why = {
            "host-path": f"its path on the node {voice.be()} missing, or of the wrong type",
            "helper": f"the node {voice.pick('lacks', 'lacked')} the mount helper, "
            f"or an option {voice.be()} wrong",
            "limit": f"the node {cannot(voice)} take another disk",
            "detaching": f"an earlier disk {voice.have()} not finished detaching from the machine",
            "in-use": f"the storage system {voice.have()} it attached elsewhere",
            "denied": f"access to it {voice.be()} denied",
            "gone": f"the storage system {does_not(voice)} find it",
            "filesystem": f"its file system {voice.be()} damaged, or of another type",
            "unreachable": f"the node {cannot(voice)} reach its server or driver",
            "timeout": f"the attempt {voice.pick('times', 'timed')} out",
        }.get(self.fault)
        step = "attached" if self.attaching else "mounted"
        return f"{_called(self, self.volume, voice)} {cannot(voice)} be {step}{f': {why}' if why else ''}"


@dataclass(frozen=True)
class DriverNotRunning(NodeFailure):
    driver: str

    code = "volume-failing"
    advice = (Advice("run-csi-everywhere", "Let each CSI driver's DaemonSet run on every node", "pods-run"),)
    lesson = VolumeFailing.lesson

    def clause(self, voice: Voice) -> str:
        return f"CSI driver {self.driver} {voice.be()} not registered on {self.where}"


@rules.not_starting
def _volumes(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    start = StartingPod.of(pod, state)
    events = [each for each in start.failures if each.reason in VOLUME_FAILURES]
    if start.has_sandbox or tiny_limits(pod):
        return
    # An attach that failed explains the mount that then times out. Of the rest, the newest counts.
    named = sorted(
        (e for e in events if volume_named(e.message)),
        key=lambda e: e.reason == "FailedAttachVolume",
        reverse=True,
    )
    by_volume = {volume_named(each.message): each for each in reversed(named)}
    for volume, event in list(by_volume.items())[:3]:
        if not absence(event.message, start):
            yield Finding.of(_failure(volume, event, start), [observe(event, "message")])
    if not named and (events or not start.failures):
        yield from list(_held_elsewhere(start)) or _unspecified(events[:1], start)


def _unspecified(events: list[Event], start: StartingPod) -> Iterator[Finding]:
    for event in events:
        volume = found[1] if (found := _UNMOUNTED.search(event.message)) else ""
        yield Finding.of(_failure(volume, event, start), [observe(event, "message")])


def _failure(volume: str, event: Event, start: StartingPod) -> StartFailure:
    message, claim = event.message, _claim(volume, start)
    if "Multi-Attach error" in message:
        return _multi_attach(claim, volume, start, message)
    node = ObjectRef.of("Node", start.node)
    if _NO_CACHE.search(message):
        return RuntimeFailing(node, (start.node,), cut_off=True, error=gist(message))
    if found := _NO_DRIVER.search(message):
        return DriverNotRunning(node, (start.node,), found[1] or found[2], error=gist(message))
    facts = (volume, event.reason == "FailedAttachVolume", kind_of(message, _FAULTS, "other"))
    return VolumeFailing(claim or start.workload, *facts, workload=start.workload, error=gist(message))


def _claims(pod: Pod) -> dict[str, ObjectRef]:
    names = ((volume.name, pod.claim_name(volume)) for volume in pod.spec.volumes)
    return {key: ObjectRef.of("PersistentVolumeClaim", name, pod.namespace) for key, name in names if name}


def _claim(volume: str, start: StartingPod) -> ObjectRef | None:
    claims = _claims(start.pod)
    if any(each.name == volume for each in start.pod.spec.volumes):
        return claims.get(volume)
    found = {ref: start.snapshot.get(PersistentVolumeClaim, ref.key) for ref in claims.values()}
    bound = (ref for ref, claim in found.items() if claim and claim.spec.volume_name == volume)
    return next(bound, next(iter(found)) if len(found) == 1 and volume else None)


def _held_elsewhere(start: StartingPod) -> Iterator[Finding]:
    """The attach controller reports a Multi-Attach error once, so later only the objects show it."""
    for ref in _claims(start.pod).values():
        claim = start.snapshot.get(PersistentVolumeClaim, ref.key)
        if claim and claim.spec.access_modes == ("ReadWriteOnce",) and claim.spec.volume_name:
            cause = _multi_attach(ref, claim.spec.volume_name, start)
            if cause.node:
                evidence = [observe(claim, "spec.accessModes", 0), observe(start.pod, "spec.nodeName")]
                yield Finding.of(cause, evidence).assuming(
                    "Its driver attaches a volume to one node at a time."
                )


def _multi_attach(claim: ObjectRef | None, volume: str, start: StartingPod, message: str = "") -> MultiAttach:
    subject = claim or ObjectRef.of("PersistentVolume", volume)
    users = _users(start).get(claim, []) if claim else []
    holder = next((each for each in users if each.spec.node_name != start.node), None)
    node = holder.spec.node_name if holder else _attached(start).get(volume, "")
    node = "" if node == start.node else node
    ref = holder.ref if holder else None
    if (
        not holder
        and not start.state.sees_all_pods
        and (named := re.search(r"by pod\(s\) ([\w.-]+)", message))
    ):
        ref = ObjectRef.of("Pod", named[1], start.pod.namespace)
    hold = "shared" if ref and not holder else _hold(holder, node, start)
    return MultiAttach(subject, volume, hold, node, ref, workload=start.workload)


def _hold(holder: Pod | None, name: str, start: StartingPod) -> Hold:
    node = start.snapshot.get(Node, name)
    if name and (not node.ready if node else start.state.sees_all_nodes):
        return "lost-node"
    if holder is None or holder.terminating:
        return "leaving" if holder else "attachment"
    if workload_ref(holder, start.snapshot) != start.workload:
        return "shared"
    workload = start.state.workload(start.workload)
    single = workload.wanted == 1 if isinstance(workload, Deployment) else not workload
    return "rollout" if single and holder.controller_ref != start.pod.controller_ref else "replicas"


def _users(start: StartingPod) -> dict[ObjectRef, list[Pod]]:
    """The pods of its namespace that have each claim mounted."""

    def index() -> dict[ObjectRef, list[Pod]]:
        users: dict[ObjectRef, list[Pod]] = {}
        for pod in start.snapshot.within(Pod, start.pod.namespace):
            for claim in _claims(pod).values() if pod.status.phase in ("Running", "Unknown") else ():
                users.setdefault(claim, []).append(pod)
        return users

    return start.state.cluster.remember(("claim users", start.pod.namespace), index)


def _attached(start: StartingPod) -> dict[str | None, str]:
    def index() -> dict[str | None, str]:
        attached = (each.spec for each in start.snapshot.all(VolumeAttachment) if each.status.attached)
        return {each.source.persistent_volume_name: each.node_name for each in attached}

    return start.state.cluster.remember("attached volumes", index)
