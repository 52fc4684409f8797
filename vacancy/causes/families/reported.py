"""Blockers as the scheduler's message or a filter words them, where no rule can say more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.families.nodes import NodeCordoned, NodeUnhealthy, TaintNotTolerated
from vacancy.causes.families.requests import requests_of
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.selector import NodeSelectorUnmet
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, capital, excerpt
from vacancy.cluster.messages import Reason, parse
from vacancy.cluster.node import CONTROL_PLANE
from vacancy.cluster.observe import derived
from vacancy.cluster.quantity import describe, resource_name
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.cause import KnownByCode
from vacancy.findings.finding import Finding

# What the nodes did, by the reason's name.
_NODES = {
    "too-many-pods": "had reached the pod limit",
    "cordoned": "had been cordoned",
    "unhealthy": "had reported being not ready or under pressure",
    "node-name": "did not have the name that the pod asks for",
    "ports": "had its host port taken",
    "missing-topology": "lacked the label that it spreads over",
    "spread": "would have broken its topology spread",
    "repelled": "held pods whose anti-affinity keeps it away",
    "anti-affinity": "held pods that its anti-affinity avoids",
    "pod-affinity": "had no pod that its affinity requires",
    "volume-affinity": "could not reach its volume",
    "volume-zone": "could not reach its volume",
    "volume-limit": "could attach no more volumes",
    "disk-in-use": "could not use a volume that another pod holds",
    "no-volume": "could get no volume for its claim",
}
# A node meets these filters first, so they also count nodes that the pod never wanted.
_EARLY = (NodeSelectorUnmet.code, NodeUnhealthy.code, NodeCordoned.code, TaintNotTolerated.code)


@dataclass(frozen=True)
class SchedulerReported(KnownByCode):
    """One reason in the scheduler's last message, for when the input is too thin to simulate."""

    reason: str  # its name, which is the same for every wording of it
    text: str
    nodes: int | None
    total: int | None
    about: str  # the resource, taint or selector
    needs: int

    def summary(self, voice: Voice) -> str:
        return f"When the scheduler last tried {voice.name(self.subject)}, {self.clause(voice)}."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        if self.reason == "no-nodes":
            return "the cluster had no nodes"
        if self.nodes is None or not (what := self._what()):
            return f"it was refused{voice.quote(self.text)}"
        if self.nodes == self.total:
            return f"{'the only node' if self.total == 1 else f'all {self.total:,} nodes'} {what}"
        return f"{self.nodes:,} of {f'{self.total:,}' if self.total else 'the'} nodes {what}"

    def _what(self) -> str:
        if self.reason == "insufficient" and self.needs:
            return f"lacked the {describe(self.about, self.needs)} that it requests"
        return {
            "insufficient": f"lacked {resource_name(self.about)}",
            "taint": (
                f"had {f'the taint {self.about}, which' if self.about else 'a taint that'} "
                "it does not tolerate"
            ),
            "node-affinity": f"did not match {self.about or 'its node selector or affinity'}",
            **_NODES,
        }.get(self.reason, "")


def from_message(pending: PendingPod) -> Iterator[Finding]:
    message = parse(pending.recorded)
    reasons = _telling([reason for reason in message.reasons if reason.code and message.form == "scheduler"])
    for reason in reasons[:6]:
        yield _finding(pending, reason, message.nodes)


def _telling(reasons: Sequence[Reason]) -> list[Reason]:
    """Nearest miss first. If a node passed the selector, the selector is not what blocks the pod."""
    kept = [reason for reason in reasons if reason.subject not in CONTROL_PLANE] or list(reasons)
    if any(reason.code not in _EARLY for reason in kept):
        kept = [reason for reason in kept if reason.code != NodeSelectorUnmet.code]
    return sorted(kept, key=lambda r: (_EARLY.index(r.code) if r.code in _EARLY else -1, -(r.count or 0)))


def _finding(pending: PendingPod, reason: Reason, total: int | None) -> Finding:
    needs = pending.verdict.requests.get(reason.subject, 0) if reason.name == "insufficient" else 0
    code = InsufficientResource.code if reason.name == "no-nodes" else reason.code
    about = listed(pending.selector) if reason.name == "node-affinity" else reason.subject
    return Finding.of(
        SchedulerReported(
            pending.workload, code, reason.name, excerpt(reason.text), reason.count, total, about, needs
        ),
        pending.record + (requests_of(pending.pod, about) if needs else []),
        because=rules.request_origin.run(pending, about, 0) if needs else [],
        assumption="The message is still true. It gives only each node's first blocker.",
    )


@dataclass(frozen=True)
class FilterRefused(KnownByCode):
    """A rejection for which no family has a rule."""

    nodes: NodeNames
    explanation: str  # the filter's, for one of the nodes

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}{voice.quote(self.explanation)}."

    brief = summary

    def clause(self, voice: Voice) -> str:
        return f"{voice.name(self.subject)} {voice.be()} kept off {self.nodes}"


def from_rejection(pending: PendingPod, blocker: Blocker) -> Finding:
    rejection, row = blocker.rejection, int(blocker.nodes.argmax())
    cause = FilterRefused(
        pending.workload, rejection.code, pending.where(blocker.nodes), rejection.explain(row)
    )
    fact = derived(pending.cluster.nodes.items[row].ref, rejection.label, cause.explanation)
    return Finding.of(cause, [fact], "simulated")
