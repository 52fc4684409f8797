"""Why Kueue can never admit a Workload. Most name no workload, so that all with one fault share a cause."""

from dataclasses import dataclass

from vacancy.causes.words import cannot, capital, does_not
from vacancy.cluster.quantity import describe, figure, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role


def queue_name(queue: ObjectRef, voice: Voice) -> str:
    return f"{queue.kind} {queue.name}" if voice.shows(queue) and queue.name else f"its {queue.kind}"


def kueue_said(message: str, voice: Voice) -> str:
    return voice.quote(message, f" Kueue {voice.pick('says', 'said')}: ")


@dataclass(frozen=True)
class QueueFault(Cause):
    message: str  # Kueue's

    role = Role.BLOCKER
    nodes_help = False
    rank = 12
    advice = (Advice("mend-queue {subject}", "Alert on workloads that their queue can never admit"),)
    lesson = "A workload that its queue can never admit looks just like one that waits its turn."

    def summary(self, voice: Voice) -> str:
        futile = f"Waiting {voice.pick('will', 'would')} not help."
        return f"{self.brief(voice)} {futile}{kueue_said(self.message, voice)}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def queue(self, voice: Voice) -> str:
        return queue_name(self.subject, voice)


@dataclass(frozen=True)
class QueueMissing(QueueFault):
    """Its subject is the queue. That has no name if the workload names none."""

    code = "queue-missing"
    label = "a queue that does not exist"

    def clause(self, voice: Voice) -> str:
        if not self.subject.name:
            return f"the workload {voice.pick('names', 'named')} no queue for Kueue to admit it from"
        where = f" in namespace {self.subject.namespace}" if self.subject.namespace else ""
        return f"{self.queue(voice)} {does_not(voice)} exist{where * voice.shows(self.subject)}"


@dataclass(frozen=True)
class QueueInactive(QueueFault):
    stop_policy: str = ""
    missing_flavors: tuple[str, ...] = ()
    reason: str = ""  # of its Active condition

    code = "queue-inactive"
    label = "a queue that admits nothing"

    def clause(self, voice: Voice) -> str:
        if self.stop_policy:
            return f"{self.queue(voice)} {voice.be()} stopped (stopPolicy: {self.stop_policy})"
        if flavors := self.missing_flavors:
            why = f": ResourceFlavor {listed(flavors)} {voice.be(len(flavors))} missing"
        else:
            why = f" ({self.reason})" if self.reason else ""
        return f"{self.queue(voice)} {voice.be()} inactive{why}"


@dataclass(frozen=True)
class QueueRefusesNamespace(QueueFault):
    namespace: str

    code = "queue-refuses-namespace"
    label = "a queue that is not open to their namespace"

    def clause(self, voice: Voice) -> str:
        namespace = "its namespace" if voice.is_shared else f"namespace {self.namespace}"
        return f"the namespaceSelector of {self.queue(voice)} {does_not(voice)} match {namespace}"


@dataclass(frozen=True)
class AboveQueueQuota(QueueFault):
    flavor: str
    resource: str
    requested: int  # 0 if unknown
    ceiling: int
    borrows: bool

    code = "queue-quota-too-small"
    label = "a request above their queue's whole quota"

    @property
    def resources(self) -> tuple[str, ...]:
        return (self.resource,)

    def clause(self, voice: Voice) -> str:
        asked = describe(self.resource, self.requested) if self.requested else resource_name(self.resource)
        most = f"{figure(self.resource, self.ceiling)} " * bool(self.requested)
        return (
            f"the request for {asked} {voice.be()} above the whole quota of {self.queue(voice)}: "
            f"{most}in flavor {self.flavor}{', with all that it may borrow' * self.borrows}"
        )


@dataclass(frozen=True)
class ResourceNotCovered(QueueFault):
    requests: tuple[tuple[str, int], ...]  # 0 if unknown

    code = "queue-lacks-resource"
    label = "a resource that their queue does not cover"

    def clause(self, voice: Voice) -> str:
        names = listed((name for name, _ in self.requests), word="or")
        asks = voice.pick("requests", "requested")
        return f"{self.queue(voice)} {voice.have()} no quota for {names}, which the workload {asks}"


@dataclass(frozen=True)
class NoUsableFlavor(QueueFault):
    tainted: tuple[str, ...]
    unmatched: tuple[str, ...]

    code = "queue-lacks-flavor"
    label = "a queue with no flavor that suits them"

    def clause(self, voice: Voice) -> str:
        reasons = {
            f"it {does_not(voice)} tolerate the taints of": self.tainted,
            f"its node selector or affinity {voice.pick('rules', 'ruled')} out": self.unmatched,
        }
        why = listed(f"{words} {listed(flavors)}" for words, flavors in reasons.items() if flavors)
        return f"the workload {cannot(voice)} use any flavor of {self.queue(voice)}: {why}"


@dataclass(frozen=True)
class QueueRefusesRequests(QueueFault):
    code = "queue-refuses-requests"
    label = "requests that Kueue finds invalid"

    def clause(self, voice: Voice) -> str:
        return f"the workload's requests {voice.be(2)} above its limits or outside a LimitRange"


@dataclass(frozen=True)
class WorkloadDeactivated(QueueFault):
    """Its subject is Kueue's Workload."""

    check_failed: bool
    checks: tuple[str, ...]

    code = "queue-deactivated"
    label = "a failed admission check or a deactivation"

    def clause(self, voice: Voice) -> str:
        if self.check_failed:
            checks = f"admission check {listed(self.checks)}" if self.checks else "an admission check"
            return f"{checks} rejected the workload"
        return f"the workload {voice.be()} deactivated (spec.active: false), so no queue {voice.have()} it"


@dataclass(frozen=True)
class QueueHeadBlocked(QueueFault):
    head: ObjectRef

    code = "queue-blocked"
    label = "a workload ahead that can never be admitted"

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.queue(voice)} {voice.pick('admits', 'admitted')} strictly in order, "
            f"and {voice.key(self.head)}, which {voice.be()} ahead, {cannot(voice)} ever be admitted"
        )
