"""What every refusal to create a pod has in common."""

from dataclasses import dataclass, field

from vacancy.causes.words import WorkloadCause, cannot, capital
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.cause import Role


@dataclass(frozen=True)
class Refused(WorkloadCause):
    pods: int  # 0 if unknown
    lifted: bool = field(default=False, kw_only=True)  # since mended, and the controller has yet to retry

    role = Role.BLOCKER
    nodes_help = False
    rank = 16
    shared = True

    def summary(self, voice: Voice) -> str:
        if self.lifted:
            return self.brief(voice)
        pods = count(self.pods, "pod") if self.pods else "Pods"
        refused = f"{pods} of {self.name(voice)} {cannot(voice)} be created."
        return f"{refused} {self.brief(voice)}{self.detail(voice)}"

    def brief(self, voice: Voice) -> str:
        waits = f" That {voice.have()} changed, and the controller {voice.have()} not retried yet."
        return f"{capital(self.clause(voice))}.{waits if self.lifted else ''}"

    def detail(self, voice: Voice) -> str:
        """What the summary adds to the brief, with a leading space."""
        return ""

    def its_pods(self, voice: Voice) -> str:
        return f"the pods of {self.name(voice)}"
