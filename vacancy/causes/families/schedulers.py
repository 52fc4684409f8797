"""A scheduler that is absent, has stopped, or fails on a pod."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families import fargate
from vacancy.causes.families.claims import ClaimUnbound
from vacancy.causes.families.held import NotRefused
from vacancy.causes.leases import Lapse, fresh, lapse_of
from vacancy.causes.pending_pod import PATIENCE, PendingPod
from vacancy.causes.words import capital, excerpt
from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import created
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_of
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

KUBE_SCHEDULER = "kube-scheduler"
# For text, which prints the message without the condition's reason.
_ERROR = re.compile(
    r"running .{1,60} plugin|Binding rejected|(?:Post|Get) \"?http|.{0,40}extender", re.IGNORECASE
)


@dataclass(frozen=True)
class SchedulerMissing(NotRefused):
    idle: bool  # it is known to have placed no pod since

    code = "scheduler-missing"
    rank = 15
    shared = True
    label = "a scheduler of which there is no sign"
    advice = (
        Advice(
            "run-scheduler {workload}",
            "Run the scheduler that {workload} names, or use the default",
            "pods-run",
        ),
    )

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}{f' and {voice.have()} placed no pod since' * self.idle}."

    def brief(self, voice: Voice) -> str:
        return (
            f"There {voice.be()} no sign of {voice.pick('its', self.its(voice))} scheduler, "
            f"{self.subject.key}."
        )

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)} {voice.pick('waits', 'waited')} for scheduler {self.subject.key}, "
            f"which {voice.have()} never looked at it"
        )


@dataclass(frozen=True)
class DefaultSchedulerDown(SchedulerMissing):
    lapse: Lapse | None  # None if nothing shows it but the pod

    rank = 5
    general = True
    advice = (Advice("watch-scheduler", "Alert when kube-scheduler has no leader, or places nothing"),)
    lesson = "Running pods outlive the scheduler, so its failure shows only when a new pod is needed."

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)} No new pod {voice.pick('can', 'could')} get a node without it."

    def brief(self, voice: Voice) -> str:
        sign = self.lapse.words(voice) if self.lapse else f"it {voice.have()} not looked at the waiting pods"
        return f"{capital(self.clause(voice))}: {sign}."

    def clause(self, voice: Voice) -> str:
        return f"the default scheduler, {KUBE_SCHEDULER}, {voice.be()} not working"


@rules.held
def _unattended(pending: PendingPod, blockers: Sequence[Finding]) -> Iterator[Finding]:
    """No scheduler has looked at the pod, and nothing shows that its scheduler is at work."""
    pod, state = pending.pod, pending.state
    name = pod.spec.scheduler_name or DEFAULT_SCHEDULER
    if pending.verdict.held == "gated" or name == fargate.SCHEDULER:
        return
    lapse, signs = lapse_of(KUBE_SCHEDULER, state) if name == DEFAULT_SCHEDULER else (None, [])
    untouched = not (pod.status.conditions or pending.record)
    subject = ObjectRef.of("Scheduler", name)
    if lapse and (untouched or (lapse.renewed and not blockers)):
        yield Finding.of(DefaultSchedulerDown(subject, True, lapse), signs)
        return
    overdue = name != DEFAULT_SCHEDULER or state.older_than(pod.metadata.creation_timestamp, PATIENCE)
    if (
        not (untouched and overdue)
        or any(each.code == ClaimUnbound.code for each in blockers)
        or _alive(pending, name)
    ):
        return
    evidence = [observe(pod, "spec.schedulerName")] if pod.spec.scheduler_name else []
    evidence.append(derived(pod.ref, "PodScheduled condition", "absent", "inferred"))
    cause = (
        DefaultSchedulerDown(subject, True, None)
        if name == DEFAULT_SCHEDULER
        else SchedulerMissing(subject, state.sees_all_pods, workload=pending.workload)
    )
    yield Finding.of(cause, evidence).assuming(
        "A running scheduler would have recorded an attempt on the pod."
    )


def _alive(pending: PendingPod, name: str) -> bool:
    state = pending.state
    latest = state.cluster.remember(("last placed by", name), lambda: _last_placed(pending, name))
    # Of pods that were created together, it may have placed some just before it stopped.
    if latest and (
        created(latest) > created(pending.pod)
        or (name != DEFAULT_SCHEDULER and created(latest) == created(pending.pod))
    ):
        return True
    return name != DEFAULT_SCHEDULER and state.cluster.remember(("runs", name), lambda: _runs(pending, name))


def _last_placed(pending: PendingPod, name: str) -> Pod | None:
    pods = pending.snapshot.all(Pod)
    theirs = (p for p in pods if p.spec.node_name and (p.spec.scheduler_name or DEFAULT_SCHEDULER) == name)
    newest = sorted(theirs, key=created, reverse=True)
    return next((pod for pod in newest if not _placed_by_hand(pod, pending)), None)


def _placed_by_hand(pod: Pod, pending: PendingPod) -> bool:
    """A pod that was created with its nodeName runs without any scheduler, and has no Scheduled event."""
    if pending.state.events.about(pod, "Scheduled"):
        return False
    workload = workload_of(pod, pending.snapshot)
    pinned = workload and workload.spec.template.spec.node_name
    return bool(pinned or not pod.controller or pod.metadata.annotations.mirror is not None)


def _runs(pending: PendingPod, name: str) -> bool:
    """A ready pod or a fresh lease that bears the scheduler's name."""
    stem, snapshot = f"{name.removesuffix('-scheduler')}-scheduler", pending.snapshot
    return any(stem in pod.name and pod.ready for pod in snapshot.all(Pod)) or any(
        lease.name == name and fresh(lease, pending.state) for lease in snapshot.all(Lease)
    )


@dataclass(frozen=True)
class SchedulerFailed(NotRefused):
    message: str

    code = "scheduler-error"
    rank = 15
    shared = True
    label = "an error in the scheduler"
    advice = (Advice("scheduler-error {subject}", "Mend the error that {subject} reported", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}, not for want of a node{voice.quote(self.message) or '.'}"

    def brief(self, voice: Voice) -> str:
        return f"The scheduler itself failed{voice.quote(excerpt(self.message, 160)) or '.'}"

    def clause(self, voice: Voice) -> str:
        return f"scheduler {self.subject.key} failed on {self.name(voice)} with an error"


@rules.unplaced
def _erred(pending: PendingPod, _: Sequence[Finding]) -> Iterator[Finding]:
    """Errors about volumes and devices have causes of their own, if the pod has a claim to blame."""
    pod, message = pending.pod, pending.recorded
    erred = (pod.unscheduled and pod.unscheduled.reason == "SchedulerError") or _ERROR.match(message)
    ruled_out = set() if any(map(pod.claim_name, pod.spec.volumes)) else {ClaimUnbound.code}
    if erred and message and parse(message).codes <= ruled_out:
        subject = ObjectRef.of("Scheduler", pod.spec.scheduler_name or DEFAULT_SCHEDULER)
        yield Finding.of(
            SchedulerFailed(subject, excerpt(message), workload=pending.workload), pending.record
        )
