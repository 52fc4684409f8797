"""Pods that were never created, because a ResourceQuota refused them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.words import WorkloadCause, cannot, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import observe
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import Advice, Material, Setting, alert
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.simulate.admission import pod_from
from vacancy.simulate.quotas import Excess, Quotas

_EXCEEDED = re.compile(r"requested: (\S+), used: (\S+), limited: (\S+)")
_UNSPECIFIED = re.compile(r"must specify ([\w./,-]+)")


def _quota_alert(_: Setting) -> Material:
    expression = (
        'kube_resourcequota{type="used"} / ignoring (type) (kube_resourcequota{type="hard"} > 0) > 0.9'
    )
    return alert("QuotaNearlyUsed", expression, "15m", "{{ $labels.namespace }} has used most of its quota.")


@dataclass(frozen=True)
class QuotaExceeded(WorkloadCause):
    """Its subject is the quota, or the workload if the refusal names none."""

    pods: int
    entry: str = ""  # such as "requests.cpu"; without `hard`, one that a pod must set and does not
    used: str = ""
    hard: str = ""
    wanted: str = ""

    code = "quota-exceeded"
    role = Role.BLOCKER
    nodes_help = False
    rank = 17
    shared = True
    advice = (
        Advice(
            "size-quota {subject}",
            "Size quota {subject} for peak replicas and a rollout's surge",
            "no-relapse",
        ),
        Advice("alert-quota", "Alert when a quota is nearly used", material=_quota_alert),
    )
    lesson = (
        "A quota stops pods before they exist, so nothing is Pending and alerts on Pending pods stay "
        "quiet. A rollout needs quota for its surge as well."
    )

    def summary(self, voice: Voice) -> str:
        return (
            f"{count(self.pods, 'pod') if self.pods else 'Pods'} of {self.name(voice)} "
            f"{cannot(voice)} be created: {self._refusal(voice)}. "
            f"More nodes would not {voice.pick('help', 'have helped')}."
        )

    def brief(self, voice: Voice) -> str:
        return f"{f'Quota {self.subject.name}' if self._named(voice) else 'A quota'} {self._reason(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"pods of {self.name(voice)} {cannot(voice)} be created, since {self._refusal(voice)}"

    def _named(self, voice: Voice) -> bool:
        return self.subject != self.workload and voice.shows(self.subject)

    def _refusal(self, voice: Voice) -> str:
        return (
            f"{f'ResourceQuota {self.subject.key}' if self._named(voice) else 'a quota'} "
            f"{self._reason(voice)}"
        )

    def _reason(self, voice: Voice) -> str:
        if self.hard:
            more = (
                f"and another pod {need(voice)} {self.wanted}" if self.wanted else "too much for another pod"
            )
            return f"{voice.have()} {self.used} of {self.hard} {self.entry} in use, {more}"
        if self.entry:
            return f"{voice.pick('admits', 'admitted')} only pods whose containers all set {self.entry}"
        return f"{voice.pick('refuses', 'refused')} them"


@rules.never_created
def _refused(missing: MissingPods) -> list[Finding]:
    """A message can outlast a raised quota, and an event expires while the quota still refuses."""
    controller, snapshot, recorded = missing.controller, missing.snapshot, list(_recorded(missing))
    if not snapshot.within(ResourceQuota, controller.namespace):
        return [] if snapshot.knows(ResourceQuota, controller.namespace) else recorded
    pod = pod_from(controller.spec.template, controller.namespace, controller.name, snapshot)
    excesses = Quotas(snapshot).excesses(pod)
    if recorded:
        return recorded if excesses or not _lifted(recorded[0].cause, missing) else []
    return [_simulated(missing, excesses[0])] if excesses and missing.is_creating else []


def _lifted(cause: Cause, missing: MissingPods) -> bool:
    """Whether the entry that the message blames has changed since."""
    quota = missing.snapshot.find(cause.subject)
    if not (isinstance(quota, ResourceQuota) and isinstance(cause, QuotaExceeded) and cause.hard):
        return False
    return (cause.used, cause.hard) != (quota.status.used.get(cause.entry), quota.spec.hard.get(cause.entry))


def _recorded(missing: MissingPods) -> Iterator[Finding]:
    if not missing.refusal or (parsed := parse(missing.refusal.message.value)).form != "quota":
        return
    name, message = parsed.reasons[0].subject, missing.refusal.message
    subject = ObjectRef.of("ResourceQuota", name, missing.workload.namespace) if name else missing.workload
    entry = used = hard = wanted = ""
    if found := _EXCEEDED.search(message.value):
        (entry, wanted), (_, used), (_, hard) = (
            part.split(",")[0].partition("=")[::2] for part in found.groups()
        )
    elif found := _UNSPECIFIED.search(message.value):
        entry = found[1]
    quota = missing.snapshot.find(subject)
    cause = QuotaExceeded(subject, missing.number, entry, used, hard, wanted, workload=missing.workload)
    yield Finding.of(cause, [message, *(_usage(quota, entry) if isinstance(quota, ResourceQuota) else ())])


def _simulated(missing: MissingPods, excess: Excess) -> Finding:
    quota, entry = excess.quota, excess.entry
    used, hard = (
        str(quota.status.used.get(entry, 0)),
        "" if excess.needed is None else str(quota.spec.hard[entry]),
    )
    cause = QuotaExceeded(quota.ref, missing.number, entry, used, hard, workload=missing.workload)
    return Finding.of(cause, _usage(quota, entry), "simulated")


def _usage(quota: ResourceQuota, entry: str) -> list[Evidence]:
    fields = {"spec.hard": quota.spec.hard, "status.used": quota.status.used}
    return [observe(quota, field, entry) for field, entries in fields.items() if entry in entries]
