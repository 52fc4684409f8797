"""Everything that is wrong with one workload."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Job
from vacancy.findings.cause import Cause
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm, Statement
from vacancy.fit.arrays import Mask

# Where its pods have stopped.
Stage = Literal["uncreated", "unplaced", "placing", "rejected", "starting", "warming", "unready"]
_STAGES: dict[Stage, str] = {
    "uncreated": "not created",
    "unplaced": "Pending",
    "placing": "Pending for the moment",
    "rejected": "refused by the kubelet",
    "starting": "stuck starting",
    "warming": "still starting",
    "unready": "not ready",
}


@dataclass(frozen=True)
class PodsStopped(Statement):
    workload: ObjectRef
    pods: int  # 0 if unknown
    stage: Stage
    ready: int = 0
    wanted: int = 0  # given only if fewer are ready
    offspring: bool = False  # `workload` is a pod that owns these, as a Spark driver owns its executors

    def words(self, voice: Voice) -> str:
        name, trouble = voice.key(self.workload), _STAGES[self.stage]
        if self.offspring:
            return f"{count(self.pods, 'pod')} that {name} created {voice.be(self.pods)} {trouble}."
        if self.workload.kind == "Pod" and self.pods == 1:
            return f"Pod {name} {voice.be()} {trouble}."
        pods = count(self.pods, "pod") if self.pods else "pods"
        share = f"{self.ready:,} of {self.wanted:,} ready, with " if self.wanted else ""
        return f"{name} {voice.have()} {share}{pods} {trouble}."


@dataclass(eq=False)
class AffectedWorkload:
    ref: ObjectRef
    state: ClusterState
    impacts: list[Finding] = field(default_factory=list)  # the outermost first
    findings: list[Finding] = field(default_factory=list)
    leads: list[Finding] = field(default_factory=list)  # the findings whose roots can tie it to others
    traced: list[PendingPod] = field(default_factory=list)  # the shapes that were examined in full
    unplaced: list[str] = field(default_factory=list)
    stages: set[Stage] = field(default_factory=set)
    roots: set[ObjectRef] = field(default_factory=set)  # workloads that share one are one problem
    since: datetime | None = None
    trigger: Statement | None = None
    excuses: list[Cause | None] = field(default_factory=list)  # for each wait, what makes it expected
    harm: Harm = Harm.PASSING
    headline: Statement | None = None

    def add(self, findings: Sequence[Finding], moments: Iterable[datetime | None]) -> None:
        """`findings` explain the same pods, the most telling first."""
        for each in [each for finding in findings for each in finding.walk()]:
            if explaining := rules.explains(type(each.cause)):
                deeper = explaining.run(each.cause, self.state)
                each.links += [finding for finding in deeper if finding not in each.links]
        # A shortage is also the doing of any node that would have had room, had it been in service.
        short = bool(findings) and findings[0].cause in self.state.contended
        self.leads += [*findings[:1], *(each for each in findings[1:] if short and each.cause.shared)]
        self.findings += findings
        since = min(filter(None, moments), default=None)
        self.since = min(filter(None, (self.since, since)), default=None)
        self.excuses += [self._excuse(first, since) for first in findings[:1]]

    def _excuse(self, finding: Finding, since: datetime | None) -> Cause | None:
        for cause in (each.cause for each in finding.walk()):
            if cause.by_design and not (cause.patience and self.state.older_than(since, cause.patience)):
                return cause
        return None

    @property
    def expected(self) -> bool:
        """Whether all of its missing pods wait by design."""
        return bool(self.excuses) and all(self.excuses) and self.harm is not Harm.DRAIN

    @property
    def outlined(self) -> bool:
        return bool(self.unplaced) and not self.traced

    @property
    def rank(self) -> Harm:
        """A queue is meant to keep a Service down. A node that is on its way is not."""
        if not self.expected:
            return self.harm
        urgent = self.harm is Harm.OUTAGE and any(each and each.transient for each in self.excuses)
        return self.harm if urgent else Harm.EXPECTED

    def suffers(self, harm: Harm, headline: Statement) -> None:
        if harm < self.harm or not self.headline:
            self.harm, self.headline = harm, headline

    def falls_short(self, pods: int, stage: Stage) -> None:
        self.stages.add(stage)
        workload = self.state.workload(self.ref)
        counted = workload and not (isinstance(workload, Job) or workload.from_events)
        ready, wanted = (self.state.ready(workload), workload.wanted) if workload and counted else (0, 0)
        if stage == "placing":
            self.suffers(Harm.PASSING, PodsStopped(self.ref, pods, stage, offspring=self._owns_pods))
        elif ready >= wanted:
            self.suffers(Harm.SHORT, PodsStopped(self.ref, pods, stage, offspring=self._owns_pods))
        else:
            harm = Harm.SHORT if ready else Harm.NONE_READY
            self.suffers(harm, PodsStopped(self.ref, pods, stage, ready, wanted))

    @property
    def _owns_pods(self) -> bool:
        return self.ref.kind == "Pod" and any(pod.controller for pod in self.state.members(self.ref))

    def walk(self) -> Iterator[Finding]:
        """Its first findings, and all that explains them."""
        return (each for finding in self.findings[:20] for each in finding.walk())

    def contended(self, findings: Iterable[Finding]) -> list[tuple[str, Mask]]:
        """The resources that these findings say are short, each with the nodes that lack it."""
        return [pair for each in findings for pair in self.state.contended.get(each.cause, {}).items()]


class AffectedWorkloads(dict[ObjectRef, AffectedWorkload]):
    def __init__(self, state: ClusterState) -> None:
        self.state = state

    def __missing__(self, ref: ObjectRef) -> AffectedWorkload:
        return self.setdefault(ref, AffectedWorkload(ref, self.state))
