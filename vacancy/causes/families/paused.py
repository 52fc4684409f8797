"""Pods that are not created because someone told their controller to stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.kueue import QUEUE_LABEL
from vacancy.cluster.observe import observe
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Deployment
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding


@dataclass(frozen=True)
class WorkloadPaused(WorkloadCause):
    """Its subject is the suspended Job or the paused Deployment."""

    pods: int
    queue: str = ""  # Kueue's, if the Job is labelled for one

    code = "workload-paused"
    role = Role.BLOCKER
    nodes_help = False
    rank = 18
    by_design = True
    patience = timedelta(minutes=15)
    advice = (Advice("resume {workload}", "Make whatever pauses {workload} resume it too", "pods-run"),)
    lesson = "A pause has no deadline and raises no error. It lasts until someone remembers it."

    def summary(self, voice: Voice) -> str:
        pods = count(self.pods, "pod" if self.subject.kind == "Job" else "new pod")
        unknown = " The input has no Kueue Workload for it: Kueue ignores it, or they were not collected."
        stopped = f"{capital(self.clause(voice))}, so {pods} {voice.be(self.pods)} not created."
        return stopped + (unknown if self.queue else "")

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        name = self.own(voice, self.subject.name)
        if self.subject.kind == "Job":
            waits = (
                f" until Kueue {voice.pick('admits', 'admitted')} it from queue {self.own(voice, self.queue)}"
            )
            return f"Job {name} {voice.be()} suspended{waits if self.queue else ''}"
        return f"the rollout of {name} {voice.be()} paused"


@rules.never_created
def _paused(missing: MissingPods) -> Iterator[Finding]:
    controller = missing.controller
    if controller.spec.suspend or (isinstance(controller, Deployment) and controller.spec.paused):
        queue = controller.labels.get(QUEUE_LABEL, "") if controller.spec.suspend else ""
        cause = WorkloadPaused(controller.ref, missing.number, queue, workload=missing.workload)
        yield Finding.of(
            cause, [observe(controller, "spec.suspend" if controller.spec.suspend else "spec.paused")]
        )
