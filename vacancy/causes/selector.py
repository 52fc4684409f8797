"""A selector that no node meets, cut down to the clauses that conflict."""

from collections.abc import Sequence

import numpy as np

from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe, show
from vacancy.cluster.placement import REQUIRED
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.node_affinity import Clause, SelectorMismatch


def unmet(subject: Subject, mismatch: SelectorMismatch, scope: Mask) -> Finding:
    """`scope` is every node, or those that reach the pod's volume."""
    conflicts = [_conflict(clauses, scope) for clauses in mismatch.alternatives]
    narrowed = scope.sum() < subject.cluster.nodes.present.sum()
    nodes = "node that reaches its volume" if narrowed else "node"
    reasons = list(dict.fromkeys(_words(subject, clauses, scope, nodes) for clauses in conflicts))[:3]
    opening = f"{subject.name}'s node selector or affinity matches no {nodes}"
    summary = f"{opening}: {'; and '.join(reasons) or 'it has no terms'}."
    if not narrowed and not subject.verdict.passing(SelectorMismatch).any():
        summary += " Even without it, no present node could take the pod."
    clauses = [clause for conflict in conflicts for clause in conflict][:4]
    evidence = [*dict.fromkeys(_stated(subject, clause) for clause in clauses)]
    evidence += [_matches(clause, scope) for clause in clauses]
    first = conflicts[0] if conflicts else []
    wanted = listed(str(clause.requirement) for clause in first)
    return Finding(
        "node-selector",
        subject.workload,
        summary,
        evidence or [_affinity(subject)],
        brief=f"No {nodes} has {'both ' * (len(first) == 2)}{wanted}." if first else f"{opening}.",
    )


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


def _words(subject: Subject, clauses: Sequence[Clause], scope: Mask, nodes: str) -> str:
    if not clauses:
        return "an empty term matches nothing"
    if len(clauses) > 1:
        parts = (f"{(clause.nodes & scope).sum():,} with {clause.requirement}" for clause in clauses)
        return f"there are {listed(parts)}, but none with {'both' if len(clauses) == 2 else 'all of these'}"
    requirement = clauses[0].requirement
    if requirement.key == "metadata.name":
        return f"none has {requirement}"
    labelled = subject.cluster.nodes.column(requirement.key)
    values = sorted(labelled.values[code] for code in np.unique(labelled.codes[scope]).tolist() if code >= 0)
    seen = (
        f"the values in use are {listed(values)}"
        if len(values) > 1
        else f"the only value is {listed(values)}"
    )
    return f"none has {requirement} ({seen if values else f'no {nodes} carries that label'})"


def _stated(subject: Subject, clause: Clause) -> Evidence:
    key = clause.requirement.key
    selector = subject.pod.spec.node_selector or {}
    if key in selector and clause.requirement.values == (selector[key],):
        return observe(subject.pod, "spec.nodeSelector", key)
    return _affinity(subject)


def _affinity(subject: Subject) -> Evidence:
    required = subject.pod.spec.affinity.node_affinity.required
    fact = derived(subject.pod.ref, "required node affinity", str(required))
    query = f"jsonpath={{.spec.affinity.nodeAffinity.{REQUIRED}}}"
    return Evidence(fact.object, fact.field, fact.value, fact.basis, show(fact.object, "-o", query))


def _matches(clause: Clause, scope: Mask) -> Evidence:
    number = count(int((clause.nodes & scope).sum()), "node")
    check = show("Node", "--label-columns", clause.requirement.key)
    return Evidence("Node", f"with {clause.requirement}", number, "simulated", check)
