"""The blockers alone, in words that hold for any pod, so that thousands of shapes share a few causes."""

from dataclasses import dataclass
from functools import cache

from vacancy.causes import rules
from vacancy.causes.blockers import union
from vacancy.causes.families import held, nodes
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


@cache
def rank_of(code: str) -> int:
    """A blocker that no cause knows comes first."""
    kind = type_with(code)
    return kind.rank if kind else -1


def outline(pending: PendingPod) -> list[Finding]:
    cluster = pending.cluster
    blocked = cluster.remember(("blocked", pending.pattern), lambda: _Blocked(pending))
    codes = frozenset(_codes(pending, blocked))
    zones = blocked.zones if nodes.ZoneDown.code in codes else []
    key = ("outline", codes, tuple(each.subject for each in zones))
    return cluster.remember(key, lambda: _findings(pending, codes, zones))


class _Blocked:
    """What the filters say of every pod with one pattern."""

    def __init__(self, pending: PendingPod) -> None:
        blockers = pending.blockers
        rejections = [*blockers.claims, *(each.rejection for each in blockers.dead_ends + blockers.on_nodes)]
        self.codes = {rejection.code for rejection in rejections}
        unhealthy = [each for each in blockers.on_nodes if each.rejection.code == nodes.ZoneDown.code]
        self.zones = nodes.zones_down(pending.state, union(unhealthy)) if unhealthy else []


def _findings(pending: PendingPod, codes: frozenset[str], zones: list[Finding]) -> list[Finding]:
    """Pods that a lost zone holds back are kept apart from others with the same blocker."""
    named = sorted(codes - {each.code for each in zones}, key=lambda code: (rank_of(code), code))
    evidence = [derived(pending.pod.ref, "held back by", listed(sorted(codes)))]
    subject = zones[0].subject if zones else CLUSTER
    found = [
        Finding.of(UntracedBlocker(subject, code), evidence, "simulated", because=zones) for code in named
    ]
    assumption = "What was not collected does not change that."
    return (found if pending.state.sees_all_pods else [each.assuming(assumption) for each in found]) or zones


def _codes(pending: PendingPod, blocked: _Blocked) -> set[str]:
    if pending.verdict.held == "deleting":
        return {held.BeingDeleted.code}
    if holds := rules.held.run(pending, ()):
        return {each.code for each in holds}
    if blocked.codes:
        return blocked.codes
    return {held.FitsNow.code} if pending.fits else parse(pending.recorded).codes or {held.Unexplained.code}
