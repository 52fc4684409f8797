"""A queue that works, and the workloads that wait their turn in it."""

from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes.families.queue_faults import kueue_said, queue_name
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.kueue_quota import FlavorQuota
from vacancy.cluster.quantity import describe, describe_all, figure, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.problem import Statement


@dataclass(frozen=True)
class HeldInQueue(Statement):
    workload: ObjectRef
    hopeless: bool

    def words(self, voice: Voice) -> str:
        never = f", and {voice.pick('will', 'would')} never be admitted as things {voice.pick('are', 'were')}"
        return f"{voice.key(self.workload)} {voice.be()} queued{never * self.hopeless}."


@dataclass(frozen=True)
class QueueWait(WorkloadCause):
    """Its subject is the queue."""

    role = Role.BLOCKER
    nodes_help = False
    by_design = True
    patience = timedelta(hours=24)
    rank = 13
    advice = (Advice("review-quota {subject}", "Compare the quota of {subject} with its demand"),)
    lesson = "A queue's quota, not the cluster's free room, decides when its workloads start."

    def queue(self, voice: Voice) -> str:
        return queue_name(self.subject, voice)

    def waits(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.pick('waits', 'waited')}"


@dataclass(frozen=True)
class AwaitsQuota(QueueWait):
    ahead: int | None  # None if its Workload was not collected
    exact: bool  # every Workload of the queue was collected
    requests: tuple[tuple[str, int], ...]
    message: str  # Kueue's
    local: ObjectRef
    gated: bool  # or else suspended

    code = "queued"
    label = "their turn in a queue"

    def summary(self, voice: Voice) -> str:
        wanted = describe_all(dict(self.requests)) if self.requests else "quota"
        asks = f"{voice.pick('asks', 'asked')} for {wanted} through {queue_name(self.local, voice)}"
        held = f"{voice.be()} {'gated' if self.gated else 'suspended'} until admitted"
        unseen = " Its Workload was not collected, so whether the queue can admit it is unknown."
        return (
            f"{self.clause(voice)}{self._place()}. It {asks}, and {held}."
            f"{unseen * (self.ahead is None)}{kueue_said(self.message, voice)}"
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {voice.pick('waits', 'waited')} in {self.queue(voice)}{self._place()}."

    def clause(self, voice: Voice) -> str:
        return f"{self.waits(voice)} for quota in {self.queue(voice)}"

    def _place(self) -> str:
        if self.ahead:
            return f", with {'at least ' * (not self.exact)}{count(self.ahead, 'workload')} ahead"
        return ", first in line" if self.exact and self.ahead == 0 else ""


@dataclass(frozen=True)
class FurtherBackInQueue(QueueWait):
    """All those beyond the places that are told one by one."""

    ahead: int

    code = "queued"

    def summary(self, voice: Voice) -> str:
        return self.brief(voice)

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        waits = voice.pick("wait", "waited")
        return f"more workloads {waits} for quota in {self.queue(voice)}, behind the first {self.ahead:,}"


@dataclass(frozen=True)
class AwaitsAdmissionCheck(QueueWait):
    checks: tuple[str, ...]
    message: str  # the first check's

    code = "queue-check-pending"
    label = "an admission check"

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)} of {self.queue(voice)}{voice.quote(self.message) or '.'}"

    def brief(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.waits(voice)} for admission check {listed(self.checks)}"


@dataclass(frozen=True)
class QueueUnattended(QueueWait):
    has_workload: bool

    code = "queue-unattended"
    patience = timedelta(minutes=10)
    label = "Kueue, which has not looked at them"
    advice = (Advice("watch-kueue", "Alert when Kueue's controller is not running"),)
    lesson = "While Kueue is down, whatever it has suspended or gated waits, and nothing reports an error."

    def summary(self, voice: Voice) -> str:
        return self.brief(voice)

    def brief(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def clause(self, voice: Voice) -> str:
        if self.has_workload:
            return f"Kueue {voice.have()} not looked at the workloads first in {self.queue(voice)}"
        return f"Kueue {voice.have()} made no Workload for gated pods bound for {self.queue(voice)}"


@dataclass(frozen=True)
class QueueQuotaUse(Cause):
    quotas: tuple[FlavorQuota, ...]  # those of the resource that is scarcest
    cohort: str
    holders: tuple[tuple[ObjectRef, int], ...]  # the largest first, with what each has of that resource
    holding: int  # how many hold some
    borrowers: tuple[tuple[str, int], ...]  # other queues of the cohort that are above their own quota
    waiting: int

    code = "queue-quota"
    role = Role.BLOCKER
    nodes_help = False
    rank = 14
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        sentences = [f"{self.clause(voice)}."]
        if self.holders:
            shares = [f"{voice.key(ref)} ({self._figure(held)})" for ref, held in self.holders]
            more = [f"{self.holding - len(shares):,} more"] * (self.holding > len(shares))
            sentences.append(f"It {voice.be()} held by {listed(shares + more, len(shares) + 1)}.")
        if self.borrowers:
            shares = [f"{name} ({self._figure(borrowed)})" for name, borrowed in self.borrowers]
            sentences.append(f"In cohort {self.cohort}, quota {voice.be()} on loan to {listed(shares)}.")
        return " ".join([*sentences, f"{count(self.waiting, 'workload')} {voice.be(self.waiting)} waiting."])

    def brief(self, voice: Voice) -> str:
        holds = voice.pick("holds", "held")
        largest = [f"; {voice.key(ref)} {holds} {self._figure(held)}" for ref, held in self.holders[:1]]
        return f"{self.clause(voice)}{''.join(largest)}."

    def clause(self, voice: Voice) -> str:
        return f"{queue_name(self.subject, voice)} {voice.have()} {listed(map(self._use, self.quotas), 3)}"

    def _use(self, quota: FlavorQuota) -> str:
        if quota.used is None:
            return f"a quota of {describe(quota.resource, quota.nominal)} in flavor {quota.flavor}"
        borrowed = f" ({self._figure(quota.borrowed)} borrowed)" if quota.borrowed else ""
        return (
            f"{self._figure(quota.used)} of its {self._figure(quota.nominal)} "
            f"{resource_name(quota.resource)} in use in flavor {quota.flavor}{borrowed}"
        )

    def _figure(self, value: int) -> str:
        return figure(self.quotas[0].resource, value)
