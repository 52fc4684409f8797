"""A selector that no node meets, cut down to the clauses that conflict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vacancy.causes.families.nodes import NodesClosed
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ALL_NODES
from vacancy.causes.words import (
    WorkloadCause,
    first_of,
)
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe, show
from vacancy.cluster.placement import REQUIRED
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.node_affinity import Clause, SelectorMismatch


@dataclass(frozen=True)
class UnmetClause:
    requirement: str
    nodes: int  # that meet it
    values: tuple[str, ...] | None = None  # the first few of its label's; None for a node's name
    distinct: int = 0  # how many values there are


@dataclass(frozen=True)
class NodeSelectorUnmet(WorkloadCause):
    conflicts: tuple[tuple[UnmetClause, ...], ...]  # for each of the first terms, the clauses that conflict
    near_volume: bool  # only the nodes that reach its volume count
    blocked_anyway: bool

    code = "node-selector"
    role = Role.BLOCKER
    nodes_help = True
    rank = 35
    zonal = follows_node_loss = outlasts_scaling = True
    label = "a selector that no node meets"
    advice = (
        Advice(
            "match-selector {workload}",
            "Make the node selector of {workload} match nodes that exist",
            "pods-run",
        ),
    )
    lesson = NodesClosed.lesson

    def summary(self, voice: Voice) -> str:
        reasons = "; and ".join(self._reason(voice, clauses) for clauses in self.conflicts)
        anyway = f" Even without it, no present node could {voice.pick('take', 'have taken')} the pod."
        return (
            f"{self.clause(voice)}: {reasons or f'it {voice.have()} no terms'}.{anyway * self.blocked_anyway}"
        )

    def brief(self, voice: Voice) -> str:
        if not (first := self.conflicts[0] if self.conflicts else ()):
            return f"{self.clause(voice)}."
        wanted = listed(each.requirement for each in first)
        return f"No {self._node(voice)} {voice.have()} {'both ' * (len(first) == 2)}{wanted}."

    def clause(self, voice: Voice) -> str:
        matches = voice.pick("matches", "matched")
        return f"{self.name(voice)}'s node selector or affinity {matches} no {self._node(voice)}"

    def _node(self, voice: Voice) -> str:
        return f"node that {voice.pick('reaches', 'reached')} its volume" if self.near_volume else "node"

    def _reason(self, voice: Voice, clauses: Sequence[UnmetClause]) -> str:
        if not clauses:
            return "an empty term matches nothing"
        if len(clauses) > 1:
            parts = listed(f"{each.nodes:,} with {each.requirement}" for each in clauses)
            return (
                f"there {voice.be(2)} {parts}, "
                f"but none with {'both' if len(clauses) == 2 else 'all of these'}"
            )
        none, values = f"none {voice.have()} {clauses[0].requirement}", clauses[0].values
        if values is None:
            return none
        if not values:
            return f"{none} (no {self._node(voice)} {voice.pick('carries', 'carried')} that label)"
        seen = "the values in use" if len(values) > 1 else "the only value"
        return f"{none} ({seen} {voice.be(len(values))} {first_of(values, clauses[0].distinct)})"


def unmet(pending: PendingPod, mismatch: SelectorMismatch, scope: Mask) -> Finding:
    """`scope` is every node, or those that reach the pod's volume."""
    conflicts = [_conflict(clauses, scope) for clauses in mismatch.alternatives]
    narrowed = scope.sum() < pending.cluster.nodes.present.sum()
    facts = dict.fromkeys(tuple(_facts(pending, each, scope) for each in clauses) for clauses in conflicts)
    anyway = not narrowed and not pending.verdict.passing(SelectorMismatch).any()
    clauses = [clause for conflict in conflicts for clause in conflict][:4]
    evidence = [*dict.fromkeys(_stated(pending, clause) for clause in clauses)]
    evidence += [_matches(clause, scope) for clause in clauses]
    cause = NodeSelectorUnmet(pending.workload, tuple(facts)[:3], bool(narrowed), anyway)
    return Finding.of(cause, evidence or [_affinity(pending)])


def _conflict(clauses: Sequence[Clause], scope: Mask) -> list[Clause]:
    """Clauses that exclude every node, and would not if any one were dropped."""
    if alone := [clause for clause in clauses if not (clause.nodes & scope).any()]:
        return alone[:1]
    needed = list(clauses)
    for clause in clauses:
        rest = [other for other in needed if other is not clause]
        if not np.logical_and.reduce([scope, *(other.nodes for other in rest)]).any():
            needed = rest
    return needed


def _facts(pending: PendingPod, clause: Clause, scope: Mask) -> UnmetClause:
    requirement, nodes = clause.requirement, int((clause.nodes & scope).sum())
    if requirement.key == "metadata.name":
        return UnmetClause(str(requirement), nodes)
    labelled = pending.cluster.nodes.column(requirement.key)
    values = sorted(labelled.values[code] for code in np.unique(labelled.codes[scope]).tolist() if code >= 0)
    return UnmetClause(str(requirement), nodes, tuple(values[:4]), len(values))


def _stated(pending: PendingPod, clause: Clause) -> Evidence:
    key = clause.requirement.key
    selector = pending.pod.spec.node_selector or {}
    if key in selector and clause.requirement.values == (selector[key],):
        return observe(pending.pod, "spec.nodeSelector", key)
    return _affinity(pending)


def _affinity(pending: PendingPod) -> Evidence:
    required = pending.pod.spec.affinity.node_affinity.required
    fact = derived(pending.pod.ref, "required node affinity", str(required))
    query = f"jsonpath={{.spec.affinity.nodeAffinity.{REQUIRED}}}"
    return Evidence(fact.object, fact.field, fact.value, fact.basis, show(fact.object, "-o", query))


def _matches(clause: Clause, scope: Mask) -> Evidence:
    number = count(int((clause.nodes & scope).sum()), "node")
    check = show("Node", "--label-columns", clause.requirement.key)
    return Evidence(ALL_NODES, f"with {clause.requirement}", number, "simulated", check)
