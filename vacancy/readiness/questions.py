"""Can the cluster lose any one node or zone, drain each node, and roll out each workload?"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from vacancy.capacity.growth import can_grow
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

_FIXED_NODES = Gap(
    "no-new-nodes", "The snapshot shows no running autoscaler, so the answers are for today's nodes."
)
_NEW_NODES = Gap("new-nodes", "The autoscaler is taken to get the nodes that it asks for, within its limits.")


class Question(Struct):
    option: str  # the what-if that asks it of one target
    title: str
    answer: Answer
    summary: str
    yes: int
    no: int
    unknown: int
    cases: list[ReadinessCase]  # the first of the noes, then the unknowns, then those that need new nodes
    no_today: int = 0  # with no new node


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
    growth = _NEW_NODES if can_grow(cluster) else _FIXED_NODES
    return Readiness(summary=_summary(questions) + caveat, questions=questions, gaps=[growth, *assumed])


def _question(option: str, cases: list[ReadinessCase]) -> Question:
    wording, tally = _WORDINGS[option], Counter(case.answer for case in cases)
    answer: Answer = "no" if tally["no"] else "unknown" if tally["unknown"] or not cases else "yes"
    shown = sorted((case for case in cases if case.reason), key=lambda case: case.answer)[:MOST_CASES]
    counts = (tally["yes"], tally["no"], tally["unknown"])
    question = Question(
        option,
        wording.title,
        answer,
        "",
        *counts,
        shown,
        tally["no"] + sum(case.fails_today for case in cases),
    )
    question.summary = " ".join(_tally(question)) if cases else wording.nothing_to_try
    return question


def _tally(question: Question) -> list[str]:
    """The main sentence first."""
    wording, yes, no, unknown = _WORDINGS[question.option], question.yes, question.no, question.unknown
    total = count(yes + no + unknown, wording.noun)
    if no or yes:
        sentences = [f"{no or yes:,} of {total} {'cannot' if no else 'can'} {wording.verb}."]
        sentences += [f"{count(unknown, 'is', 'are')} not known."] * bool(unknown)
    else:
        sentences = [f"Not known for {total}."]
    return sentences + [f"With today's nodes, {question.no_today:,} cannot."] * (question.no_today > no)


def _summary(questions: list[Question]) -> str:
    if failing := [_tally(question)[0] for question in questions if question.no]:
        return " ".join(failing)
    if any(question.answer == "unknown" for question in questions):
        return "Nothing was found to fail, but some answers are not known."
    helped = ", once its autoscaler has added nodes" * any(question.no_today for question in questions)
    return f"The cluster can lose any one node or zone, drain each node, and roll out each workload{helped}."
