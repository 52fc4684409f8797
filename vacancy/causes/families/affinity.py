"""Pod affinity and anti-affinity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import NodeNames, WorkloadCause, capital
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.placement import REQUIRED, PodAffinityTerm
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Ints
from vacancy.fit.filters.pod_affinity import AffinityUnmet, AntiAffinity, RepelledByOthers


def domain_of(topology_key: str) -> str:
    return "node" if topology_key == HOSTNAME else topology_key.rpartition("/")[2]


def _labels(voice: Voice, selector: str, instead: str) -> str:
    """A selector names other workloads, so a shared link goes without."""
    return selector if voice.involved is None else instead


@dataclass(frozen=True)
class PodAffinityUnmet(WorkloadCause):
    terms: tuple[tuple[str, str], ...]  # a topology key and a label selector
    allowed: NodeNames
    absence: Literal["unlabelled", "no-one-pod", "anywhere", "own-namespace"]  # why, if no node is allowed
    overlooked: str = ""  # a namespace that has such a pod

    code = "pod-affinity"
    role = Role.BLOCKER
    nodes_help = True
    rank = 31
    zonal = True
    label = "pod affinity"
    advice = (
        Advice(
            "room-for-affinity {workload}",
            "Keep room beside the pods that {workload} needs, or relax that",
            "no-relapse",
        ),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}, {self._outcome(voice)}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._wish(voice)}, {self._outcome(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {self._wish(voice)}"

    def _wish(self, voice: Voice) -> str:
        wanted = (
            f"a {domain_of(key)} with {_labels(voice, f'a pod labelled {selector}', 'a certain pod')}"
            for key, selector in self.terms
        )
        return f"{voice.pick('must', 'had to')} share {listed(wanted)}"

    def _outcome(self, voice: Voice) -> str:
        if self.allowed.number:
            return f"which {voice.pick('leaves', 'left')} only {self.allowed}"
        other = _labels(voice, self.overlooked, "another")
        hint = f" (the rule does not look in {other}, which {voice.have()} one)" if self.overlooked else ""
        return {
            "unlabelled": (
                f"and such pods {voice.pick('run', 'ran')} only on nodes that lack the topology label"
            ),
            "no-one-pod": f"and no one pod {voice.pick('meets', 'met')} all of that",
            "anywhere": f"and there {voice.be()} none",
            "own-namespace": (
                f"and there {voice.be()} none in namespace {self.own(voice, self.subject.namespace)}{hint}"
            ),
        }[self.absence]


@rules.rejected_for(PodAffinityUnmet)
def _affinity(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for unmet in (each.rejection for each in found if isinstance(each.rejection, AffinityUnmet)):
        allowed = pending.where(pending.cluster.nodes.present & ~unmet.nodes)
        evidence = [fact for each in unmet.terms[:3] for fact in _term(pending.pod, "podAffinity", each)]
        evidence.append(derived(ALL_NODES, "meeting the pod's affinity", count(allowed.number, "node")))
        yield Finding.of(_unmet(pending, unmet, allowed), evidence)


def _unmet(pending: PendingPod, unmet: AffinityUnmet, allowed: NodeNames) -> PodAffinityUnmet:
    cluster, (term, *more) = pending.cluster, unmet.terms
    terms = tuple((each.topology_key, str(each.label_selector)) for each in unmet.terms)
    if len(unmet.holders.rows):
        return PodAffinityUnmet(pending.workload, terms, allowed, "unlabelled")
    if more or term.namespaces or term.namespace_selector is not None:
        return PodAffinityUnmet(pending.workload, terms, allowed, "no-one-pod" if more else "anywhere")
    # A term looks only in the pod's own namespace unless told otherwise, which is easily forgotten.
    rows = cluster.pods.matching(term.label_selector, None)
    overlooked = next((pod.namespace for pod in _placed(pending, rows[cluster.node_of[rows] >= 0])), "")
    return PodAffinityUnmet(pending.workload, terms, allowed, "own-namespace", overlooked)


@dataclass(frozen=True)
class PodAntiAffinityUnmet(WorkloadCause):
    topology_key: str
    selector: str
    nodes: NodeNames
    owner: ObjectRef | None  # the workload of the pods on the other side of the rule, if there is just one

    code = "pod-anti-affinity"
    role = Role.BLOCKER
    nodes_help = True
    rank = 44
    zonal = follows_node_loss = True
    label = "pod anti-affinity"
    advice = (
        Advice(
            "room-for-anti-affinity {workload}",
            "Give {workload} a spare node, or make its anti-affinity a preference",
            "no-relapse",
        ),
    )
    lesson = (
        "Required anti-affinity caps a workload at one replica for each usable node, so a lost node is a "
        "lost replica."
    )

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}, which {voice.pick('rules', 'ruled')} out {self.nodes}."

    def brief(self, voice: Voice) -> str:
        return (
            f"{self.it(voice)} {self._wish(voice)}, "
            f"and no usable {domain_of(self.topology_key)} {voice.be()} left."
        )

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {self._wish(voice)}"

    def _wish(self, voice: Voice) -> str:
        domain = domain_of(self.topology_key)
        if self.owner == self.subject:
            return f"{voice.pick('allows', 'allowed')} one replica per {domain}"
        return (
            f"{voice.pick('avoids', 'avoided')} any {domain} with "
            f"{_labels(voice, self.selector, 'certain pods')}"
        )


@dataclass(frozen=True)
class OthersAntiAffinity(PodAntiAffinityUnmet):
    def summary(self, voice: Voice) -> str:
        name = self.name(voice)
        return (
            f"Pods of {self._owner(voice)} {voice.pick('refuse', 'refused')} "
            f"to share a {domain_of(self.topology_key)} "
            f"with {_labels(voice, self.selector, 'certain pods')}, "
            f"which {voice.pick('keeps', 'kept')} {name} "
            f"off {self.nodes}. The rule {voice.be()} theirs, not {name}'s."
        )

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        keeps = voice.pick("keeps it", f"kept {self.name(voice)}")
        return f"the anti-affinity of {self._owner(voice)} {keeps} off {self.nodes}"

    def _owner(self, voice: Voice) -> str:
        # With none placed, the rule is that of a pod which is nominated for the node.
        return voice.name(self.owner) if self.owner else "a preempting workload"


@rules.rejected_for(PodAntiAffinityUnmet)
def _anti_affinity(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    own = [nodes for rejection, nodes in found if isinstance(rejection, AntiAffinity)]
    for rule, nodes in found[:3]:
        if isinstance(rule, AntiAffinity):
            yield _avoiding(pending, rule, pending.where(nodes))
        # Replicas that avoid each other are also avoided by each other.
        elif isinstance(rule, RepelledByOthers) and not any((nodes <= each).all() for each in own):
            yield _avoided(pending, rule, pending.where(nodes))


def _avoiding(pending: PendingPod, rule: AntiAffinity, nodes: NodeNames) -> Finding:
    others, term = _placed(pending, rule.pods), rule.term
    owners = {workload_ref(pod, pending.snapshot) for pod in others}
    owner = owners.pop() if len(owners) == 1 else None
    cause = PodAntiAffinityUnmet(pending.workload, term.topology_key, str(term.label_selector), nodes, owner)
    return Finding.of(cause, _term(pending.pod, "podAntiAffinity", term) + _whereabouts(others))


def _avoided(pending: PendingPod, rule: RepelledByOthers, nodes: NodeNames) -> Finding:
    others, selector = _placed(pending, rule.pods), str(rule.term.label_selector)
    owner = workload_ref(others[0], pending.snapshot) if others else None
    evidence = [fact for pod in others[:1] for fact in _term(pod, "podAntiAffinity", rule.term)]
    evidence.append(derived(pending.pod.ref, "repelled by a rule against", selector))
    cause = OthersAntiAffinity(pending.workload, rule.term.topology_key, selector, nodes, owner)
    return Finding.of(cause, evidence + _whereabouts(others))


def _term(pod: Pod, kind: str, term: PodAffinityTerm) -> list[Evidence]:
    rules = pod.spec.affinity.pod_affinity if kind == "podAffinity" else pod.spec.affinity.pod_anti_affinity
    return [
        observe(pod, f"spec.affinity.{kind}.{REQUIRED}", index, "topologyKey")
        for index, each in enumerate(rules.required)
        if (each.topology_key, each.label_selector) == (term.topology_key, term.label_selector)
    ][:1]


def _placed(pending: PendingPod, rows: Ints) -> list[Pod]:
    return [pending.cluster.pods.items[row] for row in rows[:3].tolist()]


def _whereabouts(pods: Sequence[Pod]) -> list[Evidence]:
    return [observe(pod, "spec.nodeName") for pod in pods if pod.spec.node_name]
