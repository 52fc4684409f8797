"""The blockers alone, in words that hold for any pod, so that thousands of shapes share a few causes."""

from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families import held
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import capital
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import derived
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.cause import KnownByCode, type_with
from vacancy.findings.finding import Finding


@dataclass(frozen=True)
class UntracedBlocker(KnownByCode):
    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(shared=True, label=self.label or held.Unexplained.label)

    def summary(self, voice: Voice) -> str:
        return f"These {self.clause(voice)}. They were too many to trace one by one."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"pods {voice.be(2)} held back by {self.label}"


def rank_of(code: str) -> int:
    """A blocker that no cause knows comes first."""
    kind = type_with(code)
    return kind.rank if kind else -1


def outline(pending: PendingPod) -> list[Finding]:
    codes = sorted(_codes(pending), key=lambda code: (rank_of(code), code))
    evidence = [derived(pending.pod.ref, "held back by", listed(codes))]
    found = [Finding.of(UntracedBlocker(CLUSTER, code), evidence, "simulated") for code in codes]
    assumption = "What was not collected does not change that."
    return found if pending.state.sees_all_pods else [each.assuming(assumption) for each in found]


def _codes(pending: PendingPod) -> set[str]:
    if pending.verdict.held == "deleting":
        return {held.BeingDeleted.code}
    if holds := rules.held.run(pending, ()):
        return {each.code for each in holds}
    blockers = pending.blockers
    rejections = [*blockers.claims, *(each.rejection for each in blockers.dead_ends + blockers.on_nodes)]
    if rejections:
        return {rejection.code for rejection in rejections}
    return {held.FitsNow.code} if pending.fits else parse(pending.recorded).codes or {held.Unexplained.code}
