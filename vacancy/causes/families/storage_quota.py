"""A claim that does not exist because a quota has no room for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families.claims import ClaimCause, ClaimMissing
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import capital, excerpt
from vacancy.cluster.observe import observe
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import amount
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

_EXCEEDED = re.compile(
    r"exceeded quota: ([\w.-]+), requested: ([^=]+)=([^,]+).*?used: \2=([^,]+).*?limited: \2=([^,\s]+)"
)


@dataclass(frozen=True)
class StorageQuotaFull(ClaimCause):
    entry: str
    used: str
    hard: str
    wanted: str = ""  # unknown unless a controller recorded the refusal

    code = "storage-quota"
    rank = 18
    advice = (Advice("storage-quota {subject}", "Raise {subject}, or delete unused claims", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        more = f", and {self.the_claim(voice)} {voice.pick('needs', 'needed')} {self.wanted}" * bool(
            self.wanted
        )
        return f"{capital(self.clause(voice))}{more}."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        quota = f"ResourceQuota {self.subject.key}" if voice.shows(self.subject) else "a quota"
        return f"{quota} {voice.have()} {self.used} of {self.hard} {self.entry} in use"


@rules.behind(ClaimMissing)
def _refused_claim(pending: PendingPod, blocker: Finding) -> Iterator[Finding]:
    pod, claim = pending.pod, blocker.subject.name
    # The ephemeral volume controller records its refusals on the pod.
    for event in pending.state.events.about(pod, "FailedBinding")[:1]:
        if found := _EXCEEDED.search(excerpt(event.message, 2_000)):
            name, entry, wanted, used, hard = found.groups()
            ref = ObjectRef.of("ResourceQuota", name, pod.namespace)
            cause = StorageQuotaFull(ref, claim, entry, used, hard, wanted, workload=pending.workload)
            yield Finding.of(cause, [observe(event, "message")])
            return
    for quota in pending.snapshot.within(ResourceQuota, pod.namespace):
        for entry in ("persistentvolumeclaims", "requests.storage"):
            limit, taken = quota.spec.hard.get(entry), quota.status.used.get(entry)
            if limit is not None and taken is not None and amount(entry, taken) >= amount(entry, limit):
                cause = StorageQuotaFull(
                    quota.ref, claim, entry, str(taken), str(limit), workload=pending.workload
                )
                evidence = [observe(quota, field, entry) for field in ("spec.hard", "status.used")]
                yield Finding.of(cause, evidence).assuming("Someone tried to create the claim.")
