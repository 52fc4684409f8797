"""Can the cluster lose any one node or zone, drain each node, and roll out each workload?

Every answer is the what-if's. A large cluster has too many to simulate, so most are proven from one verdict
for each workload, the rest are simulated while the effort lasts, and any left over are unknown.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet, Workload
from vacancy.fit.cluster import Cluster
from vacancy.remedies.readiness_backlog import Backlog
from vacancy.remedies.readiness_effort import MOST_EFFORT, Effort, rollout_rounds, simulation_cost
from vacancy.remedies.readiness_movers import group_movers
from vacancy.remedies.readiness_proofs import NodeProofs
from vacancy.remedies.readiness_rollouts import RolloutProofs
from vacancy.remedies.readiness_trials import Answer, Case, simulated
from vacancy.simulate.changes import Drain, Restart
from vacancy.simulate.members import by_workload, members
from vacancy.simulate.options import parse_change
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.whatif import assumptions
from vacancy.simulate.world import World

MOST_CASES = 20
_TOO_COSTLY = "The cluster is too large to simulate every case. Its what-if has the answer."
_FIXED_NODES = Gap("no-new-nodes", "The answers are for today's nodes: no autoscaler is assumed to add any.")


class Question(Struct):
    option: str  # the what-if that asks it of one target
    title: str
    answer: Answer
    summary: str
    yes: int
    no: int
    unknown: int
    cases: list[Case]  # the first of the noes, then of the unknowns


class Readiness(Struct, kw_only=True):
    schema: int = 1
    summary: str
    questions: list[Question]
    gaps: list[Gap]


class _Wording(NamedTuple):
    title: str
    noun: str
    verb: str
    nothing_to_try: str = ""


_WORDINGS = {
    "remove-node": _Wording("Can we lose any one node?", "node", "be lost"),
    "lose-zone": _Wording("Can we lose any one zone?", "zone", "be lost", "No node has a zone label."),
    "drain": _Wording("Can we drain each node?", "node", "be drained"),
    "restart": _Wording(
        "Can we roll out each workload?",
        "workload",
        "be rolled out",
        "The snapshot has no workload that rolls out.",
    ),
}


def readiness(cluster: Cluster, progress: Callable[[str], None] = lambda _: None) -> Readiness:
    if not len(cluster.nodes):
        raise InvalidInput(
            "the snapshot has no nodes, so nothing can be simulated: add `kubectl get nodes -o json`"
        )
    answers = Survey(cluster, progress).answers()
    questions = [_question(option, list(answers[option].values())) for option in _WORDINGS]
    assumed = assumptions(World(cluster, LEAST), [Drain(""), Restart("")], [])
    return Readiness(summary=_summary(questions), questions=questions, gaps=[_FIXED_NODES, *assumed])


class Survey:
    def __init__(
        self, cluster: Cluster, progress: Callable[[str], None], effort: float = MOST_EFFORT
    ) -> None:
        self._cluster, self._progress, self._effort = cluster, progress, Effort(effort)
        self._world = World(cluster, LEAST)
        progress("Studying each workload")
        self._backlog = Backlog(cluster, self._effort)
        movers = group_movers(cluster, self._effort)
        nodes = NodeProofs(cluster, self._backlog, movers)
        self._proofs: dict[str, Callable[[str], Case | None]] = {
            "lose-zone": nodes.lose_zone,
            "remove-node": nodes.lose,
            "drain": nodes.drain,
            "restart": RolloutProofs(cluster, self._backlog, movers, self._effort).restart,
        }

    def proven(self) -> dict[str, dict[str, Case | None]]:
        """By what-if option and target."""
        names = sorted(self._cluster.nodes.names)
        zones = sorted({node.zone for node in self._cluster.nodes.items} - {""})
        targets = {
            "lose-zone": zones,
            "remove-node": names,
            "drain": names,
            "restart": _workloads(self._cluster),
        }
        return {
            option: {target: prove(target) for target in self._counted(option, targets[option])}
            for option, prove in self._proofs.items()
        }

    def answers(self) -> dict[str, dict[str, Case]]:
        proven, found = self.proven(), {}
        for place, (option, cases) in enumerate(proven.items()):
            # Each question that still has open cases gets an equal share of what is left.
            rivals = sum(None in later.values() for later in list(proven.values())[place + 1 :])
            keeping = self._effort.left * rivals / (rivals + 1)
            found[option] = {
                target: cases[target]
                or self._simulate(option, target, keeping)
                or Case(target, "unknown", _TOO_COSTLY)
                for target in self._counted(option, list(cases))
            }
        for option, cases in proven.items():
            # A proof finds one thing that goes wrong; the cases that are shown deserve all of it.
            for target in [target for target, case in found[option].items() if case.answer == "no"][
                :MOST_CASES
            ]:
                if cases[target]:
                    found[option][target] = self._simulate(option, target, 0) or found[option][target]
        return found

    def _counted(self, option: str, targets: list[str]) -> Iterator[str]:
        for done, target in enumerate(targets):
            if done % 250 == 0:
                self._progress(f"{_WORDINGS[option].title} {done:,} of {len(targets):,}")
            yield target

    def _simulate(self, option: str, target: str, keeping: float) -> Case | None:
        if self._effort.left <= keeping:
            return None
        cost = simulation_cost(*self._size(option, target), self._backlog.pods, len(self._backlog.shapes))
        affordable = self._effort.spend(cost, keeping)
        return simulated(self._cluster, target, parse_change(option, target)) if affordable else None

    def _size(self, option: str, target: str) -> tuple[int, int]:
        """About how many pods move, and in how many rounds."""
        cluster = self._cluster
        if option == "restart":
            controller = self._world.controller(target)
            return max(controller.replicas, len(controller.new)), rollout_rounds(controller)
        if option == "lose-zone":
            lost = np.array([node.zone == target for node in cluster.nodes.items])
            return int(cluster.requested("pods")[lost].sum()), 3
        return int(cluster.requested("pods")[cluster.nodes.row[target]]), 4 if option == "drain" else 2


def _workloads(cluster: Cluster) -> list[str]:
    """Those with pods that a new release would replace. A Deployment can be read from its pods alone."""

    def rolls_out(ref: str) -> bool:
        found = cluster.snapshot.find(ref)
        if not isinstance(found, Deployment | StatefulSet | DaemonSet):
            return ref.startswith("Deployment/")
        return _automatic(found)

    return sorted(ref for ref in by_workload(cluster)() if rolls_out(ref) and members(cluster, ref))


def _automatic(workload: Workload) -> bool:
    return not workload.spec.paused and workload.spec.update_strategy.type != "OnDelete"


def _question(option: str, cases: list[Case]) -> Question:
    wording, tally = _WORDINGS[option], Counter(case.answer for case in cases)
    answer: Answer = "no" if tally["no"] else "unknown" if tally["unknown"] or not cases else "yes"
    shown = sorted((case for case in cases if case.answer != "yes"), key=lambda case: case.answer)[
        :MOST_CASES
    ]
    summary = _tally(wording, tally) if cases else wording.nothing_to_try
    return Question(
        option, wording.title, answer, summary, tally["yes"], tally["no"], tally["unknown"], shown
    )


def _tally(wording: _Wording, tally: Counter[Answer]) -> str:
    total = count(tally.total(), wording.noun)
    unknown = f" {count(tally['unknown'], 'is', 'are')} not known." if tally["unknown"] else ""
    if tally["no"]:
        return f"{tally['no']:,} of {total} cannot {wording.verb}.{unknown}"
    return (
        f"{tally['yes']:,} of {total} can {wording.verb}.{unknown}"
        if tally["yes"]
        else f"Not known for {total}."
    )


def _summary(questions: list[Question]) -> str:
    failing = [question.summary.partition(". ")[0].rstrip(".") + "." for question in questions if question.no]
    if failing:
        return " ".join(failing)
    if any(question.answer == "unknown" for question in questions):
        return "Nothing was found to fail, but some answers are not known."
    return "The cluster can lose any one node or zone, drain each node, and roll out each workload."
