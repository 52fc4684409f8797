"""Why no node came, whichever the autoscaler. Each autoscaler's package adds the causes that are its own."""

from dataclasses import dataclass
from typing import ClassVar

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import PRESENT, Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import LATER, Advice
from vacancy.findings.cause import Cause, Role

RAISE_LIMIT = Advice(
    "raise-limit {subject}",
    "Raise the autoscaler's limit for {subject}, or record why it stands",
    "group-has-room",
)
_REASONS = {
    "autoscaler-at-limit": "It had reached its limit",
    "autoscaler-cloud-failure": "It could not launch a node",
    "untolerated-taint": "The pod did not tolerate its taint",
    "node-selector": "Its node would not have met the pod's node selector",
    "pod-too-large": "Its node would have been too small",
    "daemonset-overhead": "DaemonSets would have left too little of its node",
    "resource-not-offered": "Its node would have lacked a resource that the pod requested",
    "volume-zone": "Its node would have been out of reach of the pod's volume",
    "topology-spread": "Its node would have broken the pod's spread",
}


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def group_title(group: ObjectRef) -> str:
    return f"{'node group' if group.kind == 'NodeGroup' else group.kind} {group.name}"


@dataclass(frozen=True)
class GroupReason:
    """One reason why a group adds no node for a pod."""

    code: str  # a cause code
    summary: str
    wording: str = ""  # as the autoscaler would record it

    def words(self, voice: Voice) -> str:
        """The summary can name any pod or claim, so other readers get its gist, and the rest as a quote."""
        if voice == PRESENT:
            return self.summary
        gist = _REASONS.get(self.code, "Its node would have refused the pod")
        return gist + (voice.quote(self.summary) or ".")


@dataclass(frozen=True)
class ScalingCause(Cause):
    """Its sentences are its clause, unless it has more to say."""

    role = Role.AUTOSCALER
    nodes_help = True
    shared = True

    def brief(self, voice: Voice) -> str:
        return sentence(self.clause(voice))

    def summary(self, voice: Voice) -> str:
        return sentence(self.clause(voice))


@dataclass(frozen=True)
class AtLimit(ScalingCause):
    code = "autoscaler-at-limit"
    rank = 60
    advice: ClassVar[tuple[Advice, ...]] = (RAISE_LIMIT,)
    lesson = (
        "An autoscaler at its maximum is a cluster of fixed size. Reaching the maximum deserves an alert "
        "before a pod has to wait."
    )
    question = "Why is the limit where it is, and is that reason still good?"


@dataclass(frozen=True)
class LaunchFailure(ScalingCause):
    code = "autoscaler-cloud-failure"
    rank = 62
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("widen-launches", "Allow more instance types and zones, and review cloud quotas"),
    )
    lesson = (
        "Capacity that has yet to be launched is a hope. More instance types and zones make it a better one."
    )

    def brief(self, voice: Voice) -> str:
        return sentence(f"{group_title(self.subject)} {voice.pick('cannot', 'could not')} launch nodes")


@dataclass(frozen=True)
class NoMatch(ScalingCause):
    code = "autoscaler-no-matching-group"
    rank = 61
    shared = False  # it is true of each workload by itself
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("add-group {workload}", "Add a node group or pool that can take {workload}", "no-relapse"),
    )
    lesson = (
        "An autoscaler helps only the pods that one of its groups can host. A new constraint on a pod has "
        "to be checked against the groups."
    )


@dataclass(frozen=True)
class ScalingUp(ScalingCause):
    """It is found only until the node is overdue; after that the launch has failed."""

    code = "autoscaler-scaling-up"
    rank = 63
    transient = True
    by_design = True
    advice = ()
    lesson = ""


@dataclass(frozen=True)
class NoAutoscaler(ScalingCause):
    code = "autoscaler-none"
    rank = 99
    shared = False
    advice = (
        Advice(
            "choose-autoscaler",
            "Choose between an autoscaler and planned headroom for this cluster",
            "autoscaler-added",
            LATER,
        ),
    )
    lesson = ""
    question = "Is the cluster meant to have a fixed size? If so, who watches its headroom?"

    def clause(self, voice: Voice) -> str:
        return "no autoscaler was detected"

    def summary(self, voice: Voice) -> str:
        result = voice.pick(
            "no node will come unless someone adds", "a node could come only if someone added"
        )
        return f"No autoscaler was detected, so {result} it."


@dataclass(frozen=True)
class NodesComing(ScalingUp):
    nodes: int

    def clause(self, voice: Voice) -> str:
        return f"{group_title(self.subject)} {voice.be()} adding {count(self.nodes, 'node')}"


@dataclass(frozen=True)
class LimitTooLow(AtLimit):
    """The groups may grow, but not by enough for every pod."""

    pods: int
    needed: int  # nodes
    held: int  # pods, on the nodes that the limit allows

    def clause(self, voice: Voice) -> str:
        limit = f"the limit of {group_title(self.subject)} {voice.pick('leaves', 'left')} room"
        return f"{limit} for only {self.held:,} of {count(self.pods, 'pod')}"

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)} They {voice.pick('need', 'needed')} {count(self.needed, 'new node')}."


@dataclass(frozen=True)
class NoGroups(NoMatch):
    controller: str
    noun: str

    def clause(self, voice: Voice) -> str:
        return f"{self.controller} {voice.have()} no {self.noun}, so it {voice.have()} nothing to add"


@dataclass(frozen=True)
class NoGroupFits(NoMatch):
    nearest: tuple[tuple[str, GroupReason], ...]  # by group
    others: int

    def clause(self, voice: Voice) -> str:
        return f"no group's new node would {voice.pick('take', 'have taken')} {voice.name(self.subject)}"

    def brief(self, voice: Voice) -> str:
        return f"No group's new node would {voice.pick('take', 'have taken')} it either."

    def summary(self, voice: Voice) -> str:
        details = " ".join(f"{group}: {reason.words(voice)}" for group, reason in self.nearest)
        rest = f" {count(self.others, 'other')} would not either." if self.others else ""
        return f"{super().summary(voice)} {details}{rest}"


@dataclass(frozen=True)
class NewNodeOverhead(ScalingCause):
    group: str
    reason: GroupReason

    code = "daemonset-overhead"
    role = Role.BACKGROUND
    rank = 93
    shared = False
    advice = ()
    lesson = "Every node pays for every DaemonSet, so small nodes lose the largest share of their room."

    def clause(self, voice: Voice) -> str:
        return f"the DaemonSets {voice.pick('leave', 'left')} too little of a new node"

    def summary(self, voice: Voice) -> str:
        would = f"A new node of {self.group} would {voice.pick('hold', 'have held')} it"
        return f"{would} but for its DaemonSets. {self.reason.words(voice)}"


@dataclass(frozen=True)
class Reported(ScalingCause):
    """Known only from the autoscaler's own event."""

    said: tuple[str, ...]

    def brief(self, voice: Voice) -> str:
        return sentence(self.clause(voice))

    def summary(self, voice: Voice) -> str:
        return sentence(self.clause(voice) + voice.quote(listed(self.said, 3), ". It recorded: "))


@dataclass(frozen=True)
class ReportedLimit(Reported, AtLimit):
    def clause(self, voice: Voice) -> str:
        return f"the autoscaler {voice.be()} at a limit"


@dataclass(frozen=True)
class ReportedFailure(Reported, LaunchFailure):
    def clause(self, voice: Voice) -> str:
        return f"the autoscaler {voice.pick('cannot', 'could not')} launch a node"


@dataclass(frozen=True)
class ReportedMisfit(Reported, NoMatch):
    def clause(self, voice: Voice) -> str:
        return "the autoscaler found no group that could take the pod"


@dataclass(frozen=True)
class ReportedScaleUp(Reported, ScalingUp):
    def clause(self, voice: Voice) -> str:
        return f"the autoscaler {voice.have()} asked for a node"
