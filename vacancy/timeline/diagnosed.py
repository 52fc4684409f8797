"""The rows that tell what a diagnosis found."""

from vacancy.cluster.voice import Voice
from vacancy.findings.finding import Finding
from vacancy.timeline.entry import Entry


class AutoscalerFault(Entry, kw_only=True):
    kind: str = "fault"
    faults: list[Finding]
    crashed: str = ""  # the name of the autoscaler, if they crash it
    again: bool = False

    @property
    def aspect(self) -> object:
        return [(fault.code, fault.subject) for fault in self.faults]

    def clause(self, voice: Voice) -> str:
        if self.crashed:
            return f"{self.crashed} crashed{' again, for a different reason' if self.again else ''}"
        return "the autoscaler showed a fault"

    def detail(self, voice: Voice) -> str:
        return " ".join(fault.cause.summary(voice) for fault in self.faults)


class AutoscalerStarted(Entry, kw_only=True):
    kind: str = "autoscaler-back"
    name: str

    def clause(self, voice: Voice) -> str:
        return f"{self.name} started running"


class NewObstacle(Entry, kw_only=True):
    kind: str = "blocker"
    obstacle: Finding

    def clause(self, voice: Voice) -> str:
        return "another obstacle appeared"

    def detail(self, voice: Voice) -> str:
        return self.obstacle.cause.summary(voice)
