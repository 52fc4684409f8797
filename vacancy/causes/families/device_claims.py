"""A device claim that is at fault itself: missing, naming no class, allocated elsewhere, or failing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, does_not, excerpt
from vacancy.cluster.devices import DeviceClass
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.devices.allocator import MOST_PER_CLAIM, FaultKind
from vacancy.fit.devices.claims import ClaimFault, device_quota
from vacancy.fit.devices.faults import failing_selector
from vacancy.fit.filters.dynamic_resources import (
    AllocationError,
    ClaimElsewhere,
    DeviceClaimUnusable,
    UnknownDeviceClass,
)
from vacancy.fit.rejection import Aborted

_CHECK = (
    Advice(
        "check-device-claim {workload}",
        "Check the device claim of {workload} before each release",
        "finding-gone",
    ),
)


@dataclass(frozen=True)
class DeviceClaimMissing(WorkloadCause):
    """The subject is the claim or its template."""

    fault: ClaimFault
    quota: ObjectRef  # one that limits devices in its namespace, if the claim was never made

    code = "device-claim-missing"
    role = Role.BLOCKER
    nodes_help = False
    rank = 20
    shared = True
    label = "a device claim that cannot be used"
    advice = _CHECK
    lesson = "A pod whose device claim is missing gets no scheduling event or condition: it only waits."

    def summary(self, voice: Voice) -> str:
        quota = f" ResourceQuota {voice.name(self.quota)} limits devices there, and may be what refuses it."
        silent = (
            f"so the scheduler {does_not(voice)} try the pod, and {voice.pick('records', 'recorded')} nothing"
        )
        return f"{self.clause(voice)}, {silent}.{quota * bool(self.quota)}"

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._which(voice)} {self._fault(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {self._which(voice)} {self._fault(voice)}"

    def _which(self, voice: Voice) -> str:
        return f"{self.subject.kind} {self.own(voice, self.subject.name)}"

    def _fault(self, voice: Voice) -> str:
        return {
            "missing": f"{does_not(voice)} exist",
            "not-created": f"{voice.have()} not been made into a claim",
            "deleting": f"{voice.be()} being deleted",
            "foreign": f"{voice.pick('belongs', 'belonged')} to another pod",
        }[self.fault]


@rules.rejected_for(DeviceClaimMissing)
def _unusable(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for each, _ in found[:3]:
        if isinstance(each, DeviceClaimUnusable):
            quota = device_quota(pending.pod, pending.snapshot) if each.fault == "not-created" else None
            cause = DeviceClaimMissing(
                each.claim, each.fault, quota.ref if quota else CLUSTER, workload=pending.workload
            )
            evidence = [
                observe(pending.pod, "spec.resourceClaims"),
                derived(each.claim, "state", each.fault, verb="get"),
            ]
            yield Finding.of(cause, evidence)


@dataclass(frozen=True)
class DeviceClassMissing(WorkloadCause):
    """The subject is the class."""

    others: tuple[str, ...]  # the classes that exist

    code = "device-class-missing"
    role = Role.BLOCKER
    nodes_help = False
    rank = 20
    shared = True
    label = "a DeviceClass that does not exist"
    advice = _CHECK
    lesson = ""

    def summary(self, voice: Voice) -> str:
        none = f"The cluster {voice.have()} none, so probably no DRA driver {voice.be()} installed."
        some = f"The cluster {voice.have()} {listed(self.others)}."
        return f"{self.clause(voice)}. {some if self.others else none}"

    def brief(self, voice: Voice) -> str:
        return f"DeviceClass {self.subject.name} {does_not(voice)} exist."

    def clause(self, voice: Voice) -> str:
        asks = voice.pick("asks", "asked")
        return f"{self.name(voice)} {asks} for DeviceClass {self.subject.name}, which {does_not(voice)} exist"


@rules.rejected_for(DeviceClassMissing)
def _no_class(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    others = tuple(each.name for each in pending.snapshot.all(DeviceClass)[:20])
    for each, _ in found[:3]:
        if isinstance(each, UnknownDeviceClass):
            ref = ObjectRef.of("DeviceClass", each.device_class)
            evidence = [
                derived(each.source, f"class of request {each.request}", each.device_class),
                *pending.record,
            ]
            yield Finding.of(DeviceClassMissing(ref, others, workload=pending.workload), evidence)


@dataclass(frozen=True)
class DeviceClaimElsewhere(WorkloadCause):
    """The subject is the claim."""

    nodes: NodeNames  # those that can reach its devices
    users: tuple[ObjectRef, ...]

    code = "device-claim-elsewhere"
    role = Role.BLOCKER
    nodes_help = False
    rank = 25
    label = "a device claim that is allocated on other nodes"
    advice = (
        Advice(
            "own-device-claim {workload}", "Give each pod of {workload} a claim of its own", "finding-gone"
        ),
    )
    lesson = "Pods that share a device claim must all run where its devices are."

    def summary(self, voice: Voice) -> str:
        if not self.users:
            return (
                f"{self.clause(voice)}. No other pod uses it, so the scheduler should free it and try again."
            )
        return f"{self.clause(voice)}. It {voice.be()} in use by {voice.names(self.users, most=3)}."

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} device claim {self._ties(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s device claim {self.own(voice, self.subject.name)} {self._ties(voice)}"

    def _ties(self, voice: Voice) -> str:
        where = self.nodes if self.nodes.number else "a node that is gone"
        return f"{voice.be()} already allocated, which {voice.pick('ties', 'tied')} it to {where}"


@rules.rejected_for(DeviceClaimElsewhere)
def _elsewhere(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    pods = pending.cluster.pods.items
    for each, _ in found[:3]:
        if isinstance(each, ClaimElsewhere) and (claim := pending.snapshot.find(each.claim)):
            users = (workload_ref(pods[row], pending.snapshot) for row in sorted(each.users) if row >= 0)
            nodes = pending.where(pending.verdict.present & ~each.nodes)
            cause = DeviceClaimElsewhere(
                each.claim, nodes, tuple(dict.fromkeys(users)), workload=pending.workload
            )
            yield Finding.of(cause, [observe(claim, "status.allocation.nodeSelector")])


@dataclass(frozen=True)
class DeviceRequestError(WorkloadCause):
    """The subject is where the fault lies: the claim, its template or the class."""

    kind: FaultKind
    detail: str  # the selector's error, or the pool
    selector: str
    node: str = field(compare=False)

    code = "device-request-error"
    role = Role.BLOCKER
    nodes_help = False
    rank = 21
    shared = True
    label = "a device request that makes the scheduler fail"
    advice = _CHECK
    lesson = "A device selector that fails on one device keeps the pod off every node."

    def summary(self, voice: Voice) -> str:
        selector = voice.quote(excerpt(self.selector), " The selector is ")
        gives_up = voice.pick("gives", "gave")
        return f"{self.clause(voice)}, so the scheduler {gives_up} up on every node.{selector}"

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._fault(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {self._fault(voice)}"

    def _fault(self, voice: Voice) -> str:
        asks, meets = voice.pick("asks", "asked"), voice.pick("meets", "met")
        match self.kind:
            case "selector":
                error = voice.quote(self.detail, " with ")
                return f"device selector {voice.pick('fails', 'failed')} on {self.node}{error}"
            case "too-many":
                return f"claim {asks} for more than the limit of {MOST_PER_CLAIM} devices"
            case "constraint":
                return f"claim {asks} for all the devices of {self.node}, against its own constraint"
        state = "incomplete" if self.kind == "incomplete" else "invalid"
        return f"claim {meets} the {state} device pool {self.detail} on {self.node}"


@rules.rejected_for(DeviceRequestError)
def _error(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    first, nodes = max(found, key=lambda each: isinstance(each.rejection, Aborted))
    error, node = (first.abort, first.node) if isinstance(first, Aborted) else (first, int(nodes.argmax()))
    if not isinstance(error, AllocationError):
        return
    fault = error.fault(node)
    subject, detail, expression = error.claims[fault.option.claim].source, str(fault.pool or ""), ""
    if fault.kind == "selector":
        selector, detail = failing_selector(fault, error.cluster)
        subject = ObjectRef.of("DeviceClass", selector.device_class) if selector.device_class else subject
        expression = selector.expression
    name = pending.cluster.nodes.names[node]
    cause = DeviceRequestError(subject, fault.kind, detail, expression, name, workload=pending.workload)
    yield Finding.of(cause, [derived(subject, "error", error.error(node)), *pending.record], "simulated")
