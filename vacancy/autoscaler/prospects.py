"""For each shape of Pending pod, the table of groups and what it comes to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from vacancy.autoscaler.causes import AtLimit, LimitTooLow
from vacancy.autoscaler.conclusion import Conclusion, ScalingCase
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.interface import NodeGroup
from vacancy.autoscaler.record import PodRecord
from vacancy.autoscaler.results import GroupOption, Outcome, Prospect
from vacancy.autoscaler.scale_up import beyond_new_nodes, scale_up
from vacancy.autoscaler.trial import TemplateTrial
from vacancy.autoscaler.upcoming import UpcomingRoom
from vacancy.autoscaler.verdicts import Answer, GroupVerdict, answers
from vacancy.cluster.evidence import Gap
from vacancy.cluster.observe import derived
from vacancy.cluster.quantity import amounts
from vacancy.cluster.wording import count
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import some
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape
from vacancy.simulate.node_template import NodeTemplate

_BEST_FIRST = get_args(Outcome)
MOST_SHAPES = 1000
MOST_TABLES = 200
MOST_ROWS = 20
MOST_COUNTED = 5  # shapes whose nodes are counted, since each takes a simulation


class _Offered:
    """Every group's answer to a pod. Groups give like pods the very same offers."""

    def __init__(self, groups: Sequence[NodeGroup], given: list[Answer]) -> None:
        self._groups, self._given = groups, given
        rows = self.rows()
        self.kept = [row.template for row in rows if row.template and _kept(row)]
        self.fitting = {row.template for row in rows if row.template and row.offer.fits}
        self.prospects: dict[bool, Prospect] = {}  # by whether it has its table

    def rows(self) -> list[GroupVerdict]:
        return list(map(GroupVerdict.of, self._groups, self._given))


class ProspectTable:
    def __init__(self, cluster: Cluster, autoscalers: Autoscalers, shapes: Sequence[Shape]) -> None:
        self.cluster, self.autoscalers = cluster, autoscalers
        self.templates: list[NodeTemplate] = []
        self._numbers: dict[NodeTemplate, int] = {}
        waiting = [index for index, shape in enumerate(shapes) if not _excuse(shape)]
        waiting.sort(key=lambda index: -len(shapes[index].pods))
        omitted = f"Node groups were tested for the {MOST_SHAPES:,} most numerous kinds of Pending pod only."
        self.gaps = [Gap("autoscaler-shapes-omitted", omitted)] if len(waiting) > MOST_SHAPES else []
        kinds: dict[tuple[int, ...], _Offered] = {}
        offered: dict[int, _Offered] = {}
        for index in waiting[:MOST_SHAPES]:
            given = answers(autoscalers.groups, shapes[index].pods[0], cluster)
            key = tuple(map(id, given))
            offered[index] = kinds.get(key) or kinds.setdefault(key, _Offered(autoscalers.groups, given))
        found = self._prospects(shapes, offered, kinds.values()) if offered else {}
        self.prospects = [found.get(index) or _untested(index, shape) for index, shape in enumerate(shapes)]

    def _prospects(
        self, shapes: Sequence[Shape], offered: dict[int, _Offered], kinds: Iterable[_Offered]
    ) -> dict[int, Prospect]:
        kept = (template for each in kinds for template in each.kept)
        coming = [t for group in self.autoscalers.groups for nodes in group.upcoming for t in nodes.templates]
        self._trial = TemplateTrial(self.cluster, [*kept, *coming])
        self._upcoming = UpcomingRoom(self._trial)
        self._any_upcoming = any(group.upcoming for group in self.autoscalers.groups)
        return {
            index: self._prospect(index, shapes[index], offered[index], turn)
            for turn, index in enumerate(offered)
        }

    def _prospect(self, index: int, shape: Shape, offered: _Offered, turn: int) -> Prospect:
        """Pods that are offered the same nodes, and that all of those would take, have one prospect."""
        record = PodRecord.of(shape.pods, self.autoscalers)
        own = record or self._any_upcoming or turn < MOST_COUNTED or not offered.fitting
        if own or not offered.fitting <= (self._trial.takers(shape.pods[0]) or frozenset()):
            return self._worked_out(index, shape, offered.rows(), record, turn)
        if (tabled := turn < MOST_TABLES) not in offered.prospects:
            offered.prospects[tabled] = self._worked_out(index, shape, offered.rows(), None, turn)
        return replace(
            offered.prospects[tabled],
            shape=index,
            workload=shape.workload,
            pod=shape.pods[0].key,
            pods=len(shape.pods),
        )

    def _worked_out(
        self, index: int, shape: Shape, rows: list[GroupVerdict], record: PodRecord | None, turn: int
    ) -> Prospect:
        autoscalers, nodes = self.autoscalers, None
        for row in rows:
            row.check(shape.pods[0], self._trial)
        own = [
            r
            for r in rows
            if record and autoscalers.provider(autoscalers.controller(r.group)) is record.author
        ]
        if record:
            record.settle(own)
        conclusion = ScalingCase(shape.workload, record, autoscalers).conclude(rows)
        coming = self._arrivals(shape, rows, record.promised if record else set())
        arriving = sum(row.arriving for row in rows)
        countable = turn < MOST_COUNTED and len(shape.pods) > max(1, arriving)
        if countable and conclusion.outcome in ("would-scale", "at-limit"):
            conclusion, nodes = self._counted(conclusion, shape)
        conclusion = _with_arrivals(conclusion, coming, arriving, len(shape.pods))
        agrees, cross_check = record.check(own, conclusion.outcome) if record else (None, "")
        rows.sort(key=lambda row: (_BEST_FIRST.index(row.outcome), len(row.reasons)))
        shown = rows[: MOST_ROWS if turn < MOST_TABLES else 0]
        return replace(
            _untested(index, shape),
            outcome=conclusion.outcome,
            summary=conclusion.summary,
            arriving=arriving,
            nodes=nodes,
            findings=list(conclusion.findings),
            options=[self._option(row) for row in shown],
            omitted=len(rows) - len(shown),
            recorded=record.event.message if record else "",
            recorded_at=record.event.last_seen if record else None,
            agrees=agrees,
            cross_check=cross_check,
        )

    def _counted(self, conclusion: Conclusion, shape: Shape) -> tuple[Conclusion, int | None]:
        """With how many nodes all the pods need, and whether the limits allow that many."""
        waiting, pods = [self.cluster.pods.row(pod) for pod in shape.pods], len(shape.pods)
        allowed = scale_up(self.cluster, waiting)
        needed = scale_up(self.cluster, waiting, unlimited=True) if allowed.at_limit else allowed
        if needed.unplaced or allowed.unknown:
            return conclusion, None
        nodes = needed.nodes.total()
        group = self.autoscalers.group(allowed.at_limit[0]) if allowed.at_limit else None
        if group and conclusion.outcome == "would-scale":
            cause = LimitTooLow(group.ref, pods, nodes, pods - len(allowed.unplaced))
            shown = derived(group.summary.source, f"size of {group.name}", group.summary.size, "inferred")
            finding = Finding.of(cause, [shown], "simulated")
            return Conclusion("at-limit", finding.summary, [finding]), nodes
        need = (
            f"All {pods:,} pods need {count(nodes, 'new node')}{'' if group else ', which the limits allow'}."
        )
        return conclusion._replace(summary=f"{conclusion.summary} {need}"), nodes

    def _arrivals(self, shape: Shape, rows: Sequence[GroupVerdict], promised: set[str]) -> list[Finding]:
        findings: dict[str, Finding] = {}
        for row in (row for row in rows if row.group.upcoming and not row.ignored):
            left = len(shape.pods) - sum(each.arriving for each in rows)
            for nodes, taken in self._upcoming.take(row, shape.pods[0], left, promised):
                row.arriving += taken
                findings.setdefault(row.group.name, nodes.finding)
        return list(findings.values())

    def _option(self, row: GroupVerdict) -> GroupOption:
        template = row.template if _kept(row) else None
        if template and template not in self._numbers:
            self._numbers[template] = len(self.templates)
            daemons = Counter(amounts(template.node.status.allocatable)) - Counter(self._trial.room(template))
            self.templates.append(replace(template, daemons=dict(daemons)))
        return GroupOption(
            group=row.group.name,
            outcome=row.outcome,
            fits=row.offer.fits,
            node=row.template.described if row.template else "",
            template=self._numbers[template] if template else None,
            reasons=row.reasons,
            note=row.offer.note,
        )


def _kept(row: GroupVerdict) -> bool:
    """A misfit's node is kept too if someone might be tempted to raise its limit."""
    return bool(row.offer.fits or row.offer.findings(AtLimit))


def _untested(index: int, shape: Shape) -> Prospect:
    excuse = _excuse(shape)
    return Prospect(
        shape=index,
        workload=shape.workload,
        pod=shape.pods[0].key,
        pods=len(shape.pods),
        outcome="not-considered" if excuse else "unknown",
        summary=excuse or "Not tested.",
    )


def _excuse(shape: Shape) -> str:
    """Why no autoscaler would add a node for these pods, whatever its groups."""
    verdict = shape.verdict
    if not verdict.held and some(verdict.feasible):
        return "The pod fits a node that exists, so it needs no new one."
    if not verdict.held and (verdict.preemption or verdict.pod.status.nominated_node_name):
        return "The pod can preempt others, so autoscalers leave it to the scheduler."
    return beyond_new_nodes(verdict)


def _with_arrivals(rest: Conclusion, coming: list[Finding], held: int, pods: int) -> Conclusion:
    """`rest` holds for the pods that the nodes on their way have no room for."""
    if not held:
        return rest
    summary = " ".join(finding.summary for finding in coming[:2])
    if held == pods:
        return Conclusion("scaling-up", summary, coming)
    summary += f" That makes room for {held:,} of {count(pods, 'pod')}. {rest.summary}"
    outcome = "scaling-up" if rest.outcome == "would-scale" else rest.outcome
    return Conclusion(outcome, summary, [*rest.findings, *coming])
