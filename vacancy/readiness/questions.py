"""Can the cluster lose any one node or zone, drain each node, and roll out each workload?"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from vacancy.cluster.evidence import Gap
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.readiness.cases import Answer, ReadinessCase
from vacancy.readiness.evaluation import MOST_CASES, Evaluation
from vacancy.simulate.changes import Drain, Restart
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.whatif import assumptions, require_nodes
from vacancy.simulate.world import World

_FIXED_NODES = Gap("no-new-nodes", "The answers are for today's nodes: no autoscaler is assumed to add any.")


class Question(Struct):
    option: str  # the what-if that asks it of one target
    title: str
    answer: Answer
    summary: str
    yes: int
    no: int
    unknown: int
    cases: list[ReadinessCase]  # the first of the noes, then of the unknowns


class Readiness(Struct, kw_only=True):
    schema: int = 1
    summary: str
    questions: list[Question]
    gaps: list[Gap]


class _Wording(NamedTuple):
    title: str
    noun: str
    verb: str
    nothing_to_try: str


_WORDINGS = {
    "remove-node": _Wording("Can we lose any one node?", "node", "be lost", "The cluster has no nodes."),
    "lose-zone": _Wording("Can we lose any one zone?", "zone", "be lost", "No node has a zone label."),
    "drain": _Wording("Can we drain each node?", "node", "be drained", "The cluster has no nodes."),
    "restart": _Wording(
        "Can we roll out each workload?",
        "workload",
        "be rolled out",
        "The snapshot has no workload that rolls out.",
    ),
}


def readiness(cluster: Cluster, progress: Callable[[str], None] = lambda _: None) -> Readiness:
    require_nodes(cluster.snapshot)
    answers = Evaluation(cluster, progress).answers()
    questions = [_question(option, list(answers[option].values())) for option in _WORDINGS]
    assumed = assumptions(World(cluster, LEAST), [Drain(""), Restart("")], [])
    caveat = "" if cluster.snapshot.knows(Pod) else " This counts only the pods that were collected."
    return Readiness(summary=_summary(questions) + caveat, questions=questions, gaps=[_FIXED_NODES, *assumed])


def _question(option: str, cases: list[ReadinessCase]) -> Question:
    wording, tally = _WORDINGS[option], Counter(case.answer for case in cases)
    answer: Answer = "no" if tally["no"] else "unknown" if tally["unknown"] or not cases else "yes"
    shown = sorted((case for case in cases if case.answer != "yes"), key=lambda case: case.answer)
    del shown[MOST_CASES:]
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
