"""Pods that exist only to hold room, and to give it up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes import rules
from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.observe import observe
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

_PAUSE = re.compile(r"(?:^|/)(?:mirrored-)?pause(?:-\w+)?(?:[:@]|$)")
_NAMED = re.compile(r"over-?provision|placeholder|balloon|headroom|capacity-(?:buffer|reserv)|pause-pod")


@dataclass(frozen=True)
class Placeholder(WorkloadCause):
    priority: int

    code = "placeholder"
    role = Role.BLOCKER
    nodes_help = True
    rank = 1
    by_design = True
    patience = timedelta(hours=1)
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.clause(voice)} (priority {self.priority:,}): its pods hold spare room, and give it up to "
            f"real ones. While they {voice.pick('wait', 'waited')}, that headroom {voice.be()} used up."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {voice.be()} a placeholder: only headroom {voice.be()} used up."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.be()} a placeholder"


@rules.behind(InsufficientResource)
@rules.behind(PodLimit)
def _placeholder(pending: PendingPod, _: Finding) -> Iterator[Finding]:
    """Batch work has a low priority too, and tutorials run the pause image, so it takes two signs."""
    pod = pending.pod
    idle = all(_PAUSE.search(each.image) for each in pod.spec.containers)
    named = bool(_NAMED.search(pod.key))
    if (pod.priority < 0) + idle + named >= 2 and not pod.daemon:
        evidence = [observe(pod, "spec.priority")] if pod.spec.priority else []
        evidence.append(observe(pod, "spec.containers", 0, "image"))
        yield Finding.of(Placeholder(pending.workload, pod.priority), evidence)
