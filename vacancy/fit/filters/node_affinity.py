"""NodeAffinity: the node selector and required node affinity."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from vacancy.cluster.pod import PodSpec
from vacancy.cluster.selectors import NodeSelector, Requirement, equalities
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints, Mask, combined
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.nodes import Nodes
from vacancy.fit.plugin import Plugin, independent
from vacancy.fit.rejection import Rejection


class Clause(NamedTuple):
    requirement: Requirement
    nodes: Mask  # those that meet it
    source: Literal["nodeSelector", "nodeAffinity"]


@dataclass(eq=False)
class SelectorMismatch(Rejection):
    alternatives: list[list[Clause]]  # a node must meet every clause of one alternative

    code = "node-selector"
    reason = "node(s) didn't match Pod's node affinity/selector"
    label = "Node selector not met"
    depends_on_pods = False

    def explain(self, node: int) -> str:
        unmet = ([str(c.requirement) for c in clauses if not c.nodes[node]] for clauses in self.alternatives)
        nearest = min(unmet, key=len, default=[])
        return f"does not meet {listed(nearest)}" if nearest else "the pod's node affinity matches no node"

    def variants(self) -> Ints:
        return combined(self.nodes, *(clause.nodes for clauses in self.alternatives for clause in clauses))


def node_affinity(attempt: Attempt) -> Filter | None:
    spec, nodes = attempt.pod.spec, attempt.cluster.nodes
    if not spec.node_selector and spec.affinity.node_affinity.required is None:
        return None
    return fixed(nodes.remember(("mismatch", selection_rules(spec)), lambda: _mismatch(spec, nodes)))


def selected_by(spec: PodSpec, nodes: Nodes) -> Mask:
    selector, required = selection_rules(spec)
    return nodes.remember(
        ("selected by", selector, required),
        lambda: (
            nodes.meeting_all(equalities(dict(selector)))
            & nodes.selected(spec.affinity.node_affinity.required)
        ),
    )


def selection_rules(spec: PodSpec) -> tuple[tuple[tuple[str, str], ...], NodeSelector | None]:
    return tuple((spec.node_selector or {}).items()), spec.affinity.node_affinity.required


def _mismatch(spec: PodSpec, nodes: Nodes) -> list[SelectorMismatch]:
    selected = selected_by(spec, nodes)
    if selected.all():
        return []
    shared = [
        Clause(each, nodes.meeting(each), "nodeSelector") for each in equalities(spec.node_selector or {})
    ]
    if (required := spec.affinity.node_affinity.required) is None:
        return [SelectorMismatch(~selected, [shared])]
    alternatives = [
        shared
        + [Clause(each, nodes.meeting(each), "nodeAffinity") for each in term.match_expressions]
        + [Clause(each, nodes.meeting_field(each), "nodeAffinity") for each in term.match_fields]
        for term in required.node_selector_terms
        if term.match_expressions or term.match_fields
    ]
    return [SelectorMismatch(~selected, alternatives)]


NODE_AFFINITY = Plugin(node_affinity, independent)
