"""Topology spread constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker, closes
from vacancy.causes.families.affinity import domain_of
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import (
    NodeNames,
    WorkloadCause,
    first_of,
)
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.voice import PRESENT, Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask, occurring
from vacancy.fit.filters.spread import MissingTopologyKey, SpreadSkew


@dataclass(frozen=True)
class TopologySpreadUnmet(WorkloadCause):
    topology_key: str
    nodes: NodeNames

    code = "topology-spread"
    role = Role.BLOCKER
    nodes_help = True
    rank = 30
    zonal = follows_node_loss = True
    label = "a topology spread"
    advice = (
        Advice(
            "room-for-spread {workload}",
            "Keep room everywhere that {workload} spreads, or make its spread a preference",
            "no-relapse",
        ),
    )
    lesson = (
        "A hard spread constraint makes the fullest zone the limit for the whole workload. It trades "
        "availability in a shortage for balance."
    )


@dataclass(frozen=True)
class SkewExceeded(TopologySpreadUnmet):
    max_skew: int
    min_domains: int
    domains: int
    emptiest: tuple[tuple[str, int], ...]  # the first few domains, with their pods
    allowed: NodeNames  # domains, which may be nodes
    tainted: bool  # a node in an allowed domain is tainted or cordoned

    def summary(self, voice: Voice) -> str:
        note = " A tainted node still counts as a domain unless nodeTaintsPolicy is Honor." * self.tainted
        return (
            f"{self.name(voice)}'s {domain_of(self.topology_key)} spread (maxSkew {self.max_skew}) "
            f"{self._outcome(voice)}: {self.tally(voice)}. "
            f"That {voice.pick('rules', 'ruled')} out {self.nodes}.{note}"
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {domain_of(self.topology_key)} spread {self._outcome(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {domain_of(self.topology_key)} spread {self._outcome(voice)}"

    def tally(self, voice: Voice) -> str:
        return first_of(tuple(f"{name} {voice.have()} {pods}" for name, pods in self.emptiest), self.domains)

    def _outcome(self, voice: Voice) -> str:
        domain, allows = domain_of(self.topology_key), voice.pick("allows", "allowed")
        if self.domains < self.min_domains:
            wants = voice.pick("wants", "wanted")
            return f"{wants} at least {self.min_domains} {domain}s, and {voice.have()} {self.domains}"
        targets = listed(self.allowed.names, word="or") or count(self.allowed.number, domain)
        return f"{allows} only {targets}" if self.allowed.number else f"{allows} no {domain}"


@dataclass(frozen=True)
class TopologyLabelMissing(TopologySpreadUnmet):
    def brief(self, voice: Voice) -> str:
        return (
            f"{self.it(voice)} {voice.pick('must', 'had to')} spread over "
            f"{self.topology_key}, which {self._lack(voice)}."
        )

    def clause(self, voice: Voice) -> str:
        must = voice.pick("must", "had to")
        return f"{self.name(voice)} {must} spread over {self.topology_key}, a label that {self._lack(voice)}"

    def _lack(self, voice: Voice) -> str:
        return f"{self.nodes} {voice.pick('lacks' if self.nodes.number == 1 else 'lack', 'lacked')}"


@rules.rejected_for(TopologySpreadUnmet)
def _spread(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for rejection, nodes in found[:3]:
        if isinstance(rejection, SpreadSkew):
            yield _skew(pending, rejection, nodes)
        elif isinstance(rejection, MissingTopologyKey):
            key = rejection.constraint.topology_key
            without = derived(ALL_NODES, f"without {key}", count(int(rejection.nodes.sum()), "node"))
            cause = TopologyLabelMissing(pending.workload, key, pending.where(nodes))
            yield Finding.of(cause, [*_constraint(pending, key), without])


def _skew(pending: PendingPod, skew: SpreadSkew, nodes: Mask) -> Finding:
    rule, key, blockers = skew.constraint, skew.constraint.topology_key, pending.blockers
    counts = sorted(((name, int(pods)) for name, pods in skew.by_domain.items()), key=lambda each: each[::-1])
    column = pending.cluster.nodes.column(key)
    allowed = {column.values[code] for code in occurring(column.codes[~skew.nodes]) if code >= 0}
    names = tuple(name for name, _ in counts if name in allowed)
    cause = SkewExceeded(
        pending.workload,
        key,
        pending.where(nodes),
        rule.max_skew,
        rule.min_domains or 1,
        len(counts),
        tuple(counts[:4]),
        NodeNames(len(names), names if len(names) <= 3 else ()),
        any(closes(each.rejection) for each in blockers.within(blockers.scope & ~skew.nodes)),
    )
    fields = ["maxSkew", "minDomains"] if cause.domains < cause.min_domains else ["maxSkew"]
    tally = derived(pending.workload, f"pods per {domain_of(key)}", cause.tally(PRESENT))
    return Finding.of(cause, [*_constraint(pending, key, *fields), tally], "simulated")


def _constraint(pending: PendingPod, key: str, *fields: str) -> list[Evidence]:
    return [
        observe(pending.pod, "spec.topologySpreadConstraints", index, field)
        for index, each in enumerate(pending.pod.spec.topology_spread_constraints)
        for field in ("topologyKey", *fields)
        if each.topology_key == key and each.hard
    ]
