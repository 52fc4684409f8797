"""What keeps Karpenter from running, or one of its pools from launching a node."""

from dataclasses import dataclass
from typing import Literal

from vacancy.autoscaler.causes import RAISE_LIMIT, AtLimit, LaunchFailure, NoMatch, sentence
from vacancy.autoscaler.controller.causes import KEEP_PARTS_TOGETHER, ControllerFault
from vacancy.autoscaler.interface import NODES
from vacancy.cluster.quantity import canonical, describe, figure, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice, Material, Setting, alert


def limit_words(resource: str, value: int) -> str:
    return count(value, "node") if resource == NODES else describe(resource, value)


def _limit_alert(_: Setting) -> Material:
    expression = "karpenter_nodepools_usage / karpenter_nodepools_limit > 0.9"
    return alert("AutoscalerNearLimit", expression, "15m", "The autoscaler has little room left to grow.")


@dataclass(frozen=True)
class CrdMissing(ControllerFault):
    names: tuple[str, ...]
    api: str
    installed: bool
    logged: str = ""

    code = "autoscaler-crd-missing"
    rank = 7
    advice = (KEEP_PARTS_TOGETHER,)
    lesson = "Helm never upgrades or restores a chart's CRDs, so they need a release step of their own."

    def clause(self, voice: Voice) -> str:
        return f"a CRD that {self.controller} {voice.pick('needs', 'needed')} {voice.be()} not served"

    def summary(self, voice: Voice) -> str:
        if not self.names:
            return sentence(self.clause(voice) + voice.quote(self.logged, ". Its log says: "))
        needs = (
            voice.pick("needs", "needed") if self.installed else voice.pick("would need", "would have needed")
        )
        which = f"the CRD{'s' * (len(self.names) > 1)} {listed(self.names)} at {self.api}"
        return f"{self.controller} {needs} {which}, which the cluster {voice.pick('does', 'did')} not serve."


@dataclass(frozen=True)
class ImageDrift(ControllerFault):
    chart: str
    running: str
    rolling_out: bool

    code = "autoscaler-image-drift"
    rank = 9
    stops = False
    advice = (
        Advice(
            "align-image {autoscaler}",
            "Run the image of {autoscaler} that its chart specifies",
            "finding-gone",
            why="Upgrade with --reset-then-reuse-values, since --reuse-values keeps the old chart's image.",
        ),
    )
    lesson = "A chart's version says what was asked for. Only the image says what runs."

    def clause(self, voice: Voice) -> str:
        return f"{self.controller} {voice.pick('runs', 'ran')} {self.running}, not its chart's {self.chart}"

    def summary(self, voice: Voice) -> str:
        why = "`helm upgrade --reuse-values` does this: it keeps the old chart's image."
        if self.rolling_out:
            why = f"The rollout of the new image {voice.have()} not finished."
        runs = f"its controller {voice.pick('runs', 'ran')} {self.running}"
        return f"{self.controller}'s chart {voice.be()} version {self.chart}, but {runs}. {why}"


@dataclass(frozen=True)
class PoolAtLimit(AtLimit):
    resource: str
    used: int
    limit: int
    next_type: str = ""  # where some of the limit is left, the node that would exceed it
    next_size: int = 0

    advice = (
        RAISE_LIMIT,
        Advice("alert-limit {autoscaler}", "Alert when {autoscaler} nears its limit", material=_limit_alert),
    )

    def clause(self, voice: Voice) -> str:
        limit = limit_words(self.resource, self.limit)
        return f"NodePool {self.subject.name} {voice.be()} at its limit of {limit}"

    def summary(self, voice: Voice) -> str:
        used = f"{voice.have()} used {figure(self.resource, self.used)}"
        adds = f"would {voice.pick('add', 'have added')} {figure(self.resource, self.next_size)}"
        another = f"; another {self.next_type} {adds}" if self.next_type else ""
        limit = limit_words(self.resource, self.limit)
        return f"NodePool {self.subject.name} {used} of its limit of {limit}{another}."


@dataclass(frozen=True)
class PoolSkipped(NoMatch):
    why: Literal["deleted", "static", "no-class", "invalid"]
    node_class: str = ""
    said: str = ""

    def clause(self, voice: Voice) -> str:
        does = voice.pick("does", "did")
        words = {
            "deleted": f"{voice.be()} being deleted",
            "static": f"{voice.be()} static, so it {does} not grow for pods",
            "no-class": f"{voice.pick('names', 'named')} {self.node_class}, which {does} not exist",
            "invalid": f"{voice.be()} not ready",
        }
        return f"NodePool {self.subject.name} {words[self.why]}"

    def summary(self, voice: Voice) -> str:
        return sentence(self.clause(voice) + voice.quote(self.said))


@dataclass(frozen=True)
class NoSubnet(NoMatch):
    """The subject is the node class."""

    pool: str
    zone: str

    shared = True
    zonal = True
    advice = (
        Advice("add-subnet {subject}", "Give {subject} a subnet in every zone that pods need", "no-relapse"),
    )
    lesson = (
        "A pool's zones are only those in which its node class finds a subnet, whatever its requirements say."
    )

    def clause(self, voice: Voice) -> str:
        return f"{self.subject.kind} {self.subject.name} {voice.have()} no subnet in {self.zone}"

    def summary(self, voice: Voice) -> str:
        cannot = voice.pick("cannot", "could not")
        return f"{self.clause(voice)}, so NodePool {self.pool} {cannot} launch a node there."


@dataclass(frozen=True)
class PoolFailure(LaunchFailure):
    said: str  # by Karpenter or the cloud

    def summary(self, voice: Voice) -> str:
        return sentence(self.clause(voice) + voice.quote(self.said))


@dataclass(frozen=True)
class PoolNotReady(PoolFailure):
    node_class: ObjectRef | None = None  # if the fault is there

    def clause(self, voice: Voice) -> str:
        because = f", because of {self.node_class.kind} {self.node_class.name}" if self.node_class else ""
        return f"NodePool {self.subject.name} {voice.be()} not ready{because}"


@dataclass(frozen=True)
class ClaimFailed(PoolFailure):
    claim: str
    step: str  # the condition that it never reached
    waited: str = ""  # if it ran out of time, how long that was

    def clause(self, voice: Voice) -> str:
        meanings = {
            "Launched": "could not be launched",
            "Registered": "was launched but never joined the cluster",
            "Initialized": "joined the cluster but never became usable",
        }
        within = f" within {self.waited}" if self.waited else ""
        return f"NodePool {self.subject.name} asked for {self.claim}, which {meanings[self.step]}{within}"


@dataclass(frozen=True)
class NoCapacity(PoolFailure):
    spot_only: bool

    def clause(self, voice: Voice) -> str:
        if self.spot_only:
            return f"NodePool {self.subject.name}, which {voice.be()} spot only, found no spot capacity"
        return f"NodePool {self.subject.name} found no capacity in the cloud"

    def brief(self, voice: Voice) -> str:
        return sentence(self.clause(voice))


@dataclass(frozen=True)
class NodesDoNotJoin(PoolFailure):
    def clause(self, voice: Voice) -> str:
        return f"the new nodes of NodePool {self.subject.name} {voice.pick('do', 'did')} not join the cluster"


@dataclass(frozen=True)
class NodeSmallerThanExpected(LaunchFailure):
    instance_type: str
    resource: str
    expected: int
    actual: int
    needed: int
    times: int

    advice = (
        Advice(
            "correct-estimate {subject}",
            "Make the reserves that {subject} assumes match its nodes",
            "no-relapse",
        ),
    )
    lesson = (
        "Karpenter sizes a node before it exists. A pod that needs the last of that estimate never lands."
    )
    question = (
        "What takes more of the node than Karpenter expects: the image, the kubelet's reserves or user data?"
    )

    def clause(self, voice: Voice) -> str:
        keeps = voice.pick("keeps", "kept")
        return f"Karpenter {keeps} launching {self.instance_type} nodes that {voice.be(2)} too small"

    def brief(self, voice: Voice) -> str:
        return sentence(self.clause(voice))

    def summary(self, voice: Voice) -> str:
        expected, actual, needed = (
            canonical(self.resource, n) for n in (self.expected, self.actual, self.needed)
        )
        return (
            f"{self.clause(voice)}: {self.times} so far. Each NodeClaim {voice.pick('expects', 'expected')} "
            f"{expected} of {resource_name(self.resource)} and its node {voice.have()} {actual}, where the "
            f"pod and its DaemonSets {voice.pick('need', 'needed')} {needed}."
        )
