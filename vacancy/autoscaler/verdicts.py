"""One row of the table: a group's offer for a pod, checked by the scheduler."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from vacancy.autoscaler.causes import GroupReason
from vacancy.autoscaler.interface import NodeGroup, Offer
from vacancy.autoscaler.results import Outcome
from vacancy.autoscaler.trial import TemplateTrial
from vacancy.cluster.pod import Pod
from vacancy.fit.cluster import Cluster
from vacancy.simulate.node_template import NodeTemplate

# An autoscaler has its own reading of these rules, and acts on it even where the scheduler will differ.
_OWN_READING = frozenset(
    {
        *("pod-too-large", "daemonset-overhead", "pod-limit", "host-port", "node-selector"),
        *("topology-spread", "pod-affinity", "pod-anti-affinity"),
    }
)


Answer = Offer | str  # or why the group's autoscaler ignores the pod


def answers(groups: Sequence[NodeGroup], pod: Pod, cluster: Cluster) -> list[Answer]:
    return [group.ignores(pod, cluster) or group.offer(pod, cluster) for group in groups]


@dataclass
class GroupVerdict:
    group: NodeGroup
    offer: Offer
    ignored: bool = False
    unproven: bool = False  # it fits only as far as the input shows
    disputed: bool = False  # the autoscaler would add the node, and the scheduler would not use it
    arriving: int = 0  # pods that its upcoming nodes will hold

    @classmethod
    def of(cls, group: NodeGroup, answer: Answer) -> Self:
        return cls(group, Offer(note=answer), ignored=True) if isinstance(answer, str) else cls(group, answer)

    def check(self, pod: Pod, trial: TemplateTrial) -> None:
        if not (self.offer.fits and self.template):
            return
        refusals = trial.reasons(pod, self.template)
        if unforeseen := [each for each in refusals if each.code not in _OWN_READING]:
            self.offer = replace(self.offer, fits=False, misfits=unforeseen)
            return
        self.unproven, self.disputed = bool(trial.verdict(pod).unknowns), bool(refusals)
        notes = (
            self.offer.note,
            f"The scheduler may still refuse the pod there. {refusals[0].summary}" if refusals else "",
            "Some of the pod's rules could not be checked." if self.unproven else "",
            "" if self.group.limits_known else "Whether it may grow is not in the snapshot.",
        )
        if any(notes[1:]):
            self.offer = replace(self.offer, note=" ".join(filter(None, notes)))

    @property
    def template(self) -> NodeTemplate | None:
        return self.offer.templates[0] if self.offer.templates else None

    @property
    def reasons(self) -> list[GroupReason]:
        return [*(block.reason for block in self.offer.blocks), *self.offer.misfits]

    @property
    def outcome(self) -> Outcome:
        offer = self.offer
        if self.ignored:
            return "not-considered"
        if self.arriving:
            return "scaling-up"
        blocked = [block.outcome for block in offer.blocks]
        if offer.fits is False or "no-fit" in blocked:
            return "no-fit"
        if offer.fits and any(blocked):
            return "failing" if "failing" in blocked else "at-limit"
        return "would-scale" if offer.fits and self.group.limits_known and not self.unproven else "unknown"
