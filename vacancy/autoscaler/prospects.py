"""For each shape of Pending pod, the table of groups and what it comes to."""

from collections.abc import Sequence
from typing import get_args

from vacancy.autoscaler.arrivals import Berths
from vacancy.autoscaler.bench import Bench, Trial
from vacancy.autoscaler.conclusion import Conclusion, conclude
from vacancy.autoscaler.presence import Presence
from vacancy.autoscaler.results import Finding, Option, Outcome, Product, Prospect, Template
from vacancy.autoscaler.rows import AT_LIMIT, Row, judged
from vacancy.autoscaler.supply import Blueprint, Offer, Supplier
from vacancy.autoscaler.testimony import Testimony
from vacancy.cluster.evidence import Gap
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.claims import ClaimRefused
from vacancy.fit.shapes import Shape

MOST_SHAPES = 1000
MOST_TABLES = 200
MOST_ROWS = 20
_HELD = {
    "gated": "A scheduling gate holds the pod, so autoscalers ignore it.",
    "deleting": "The pod is being deleted.",
    "other-scheduler": "The pod names another scheduler, whose rules are not simulated.",
}


class Prospector:
    def __init__(self, cluster: Cluster, presence: Presence, suppliers: Sequence[Supplier]) -> None:
        self.cluster, self.presence, self.suppliers = cluster, presence, suppliers
        self.templates: list[Template] = []
        self._numbers: dict[Blueprint, int] = {}
        self._benches: dict[Product, Bench] = {}
        self._berths = Berths()

    def prospects(self, shapes: Sequence[Shape]) -> list[Prospect]:
        waiting = [index for index, shape in enumerate(shapes) if not _excuse(shape)]
        waiting.sort(key=lambda index: -len(shapes[index].pods))
        if len(waiting) > MOST_SHAPES:
            summary = (
                f"Node groups were tested for the {MOST_SHAPES:,} most numerous kinds of Pending pod only."
            )
            self.presence.gaps.append(Gap("autoscaler-shapes-omitted", summary))
        offers = {index: self._offers(shapes[index]) for index in waiting[:MOST_SHAPES]}
        self._set_up(list(offers.values()))
        found = {
            index: self._prospect(index, shapes[index], offered, MOST_ROWS if turn < MOST_TABLES else 0)
            for turn, (index, offered) in enumerate(offers.items())
        }
        return [found.get(index) or _untested(index, shape) for index, shape in enumerate(shapes)]

    def _offers(self, shape: Shape) -> list[Offer]:
        return [supplier.offer(shape.verdict.pod, shape.verdict.requests) for supplier in self.suppliers]

    def _product(self, supplier: Supplier) -> Product:
        return self.presence.controllers[supplier.group.controller].product

    def _set_up(self, offers: Sequence[Sequence[Offer]]) -> None:
        """One bench per product, since only Karpenter counts a zone that has no node yet as a domain."""
        blueprints: dict[Product, list[Blueprint]] = {}
        for column, supplier in enumerate(self.suppliers if offers else ()):
            own = blueprints.setdefault(self._product(supplier), [])
            own += (each for offered in offers for each in offered[column].blueprints)
            own += (each for arrival in supplier.arrivals for each in arrival.blueprints)
        self._benches = {product: Bench(self.cluster, own) for product, own in blueprints.items()}

    def _prospect(self, index: int, shape: Shape, offers: Sequence[Offer], most_rows: int) -> Prospect:
        trials = {product: bench.trial(shape.verdict.pod) for product, bench in self._benches.items()}
        pairs = zip(self.suppliers, offers, strict=True)
        rows = [judged(supplier, offer, trials[self._product(supplier)]) for supplier, offer in pairs]
        testimony = Testimony.on(shape.pods, self.presence)
        witnessed = [row for row in rows if self._product(row.supplier) == testimony.product]
        testimony.settle(witnessed)
        conclusion = conclude(shape.workload, rows, testimony, self.presence)
        conclusion = _with_arrivals(conclusion, self._arrivals(shape, rows, trials, testimony), rows, shape)
        agrees, cross_check = testimony.check(witnessed, conclusion.outcome, self.cluster.snapshot)
        rows.sort(key=lambda row: (get_args(Outcome).index(row.outcome), len(row.reasons)))
        return Prospect(
            shape=index,
            workload=shape.workload,
            pod=shape.pods[0].key,
            pods=len(shape.pods),
            outcome=conclusion.outcome,
            summary=conclusion.summary,
            arriving=sum(row.arriving for row in rows),
            findings=list(conclusion.findings),
            options=[self._option(row) for row in rows[:most_rows]],
            omitted=len(rows[most_rows:]),
            recorded=testimony.event.message if testimony.event else "",
            recorded_at=testimony.event.last_seen if testimony.event else None,
            agrees=agrees,
            cross_check=cross_check,
        )

    def _arrivals(
        self, shape: Shape, rows: Sequence[Row], trials: dict[Product, Trial], testimony: Testimony
    ) -> list[Finding]:
        findings: dict[str, Finding] = {}
        for row in (row for row in rows if row.supplier.arrivals and not row.ignored):
            left = len(shape.pods) - sum(each.arriving for each in rows)
            trial = trials[self._product(row.supplier)]
            for arrival, taken in self._berths.take(row, trial, left, testimony.promised):
                row.arriving += taken
                findings.setdefault(row.name, arrival.finding)
        return list(findings.values())

    def _option(self, row: Row) -> Option:
        blueprint = row.blueprint
        # A misfit's node is kept too if someone might be tempted to raise its limit.
        kept = row.fits or row.findings(AT_LIMIT)
        if blueprint and kept and blueprint not in self._numbers:
            self._numbers[blueprint] = len(self.templates)
            self.templates.append(self._benches[self._product(row.supplier)].template(blueprint))
        return Option(
            group=row.name,
            outcome=row.outcome,
            fits=row.fits,
            node=blueprint.described if blueprint else "",
            template=self._numbers[blueprint] if blueprint and kept else None,
            reasons=row.reasons,
            note=row.note,
        )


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
    if verdict.held:
        return _HELD[verdict.held]
    if verdict.feasible.any():
        return "The pod fits a node that exists, so it needs no new one."
    if verdict.preemption or verdict.pod.status.nominated_node_name:
        return "The pod can preempt others, so autoscalers leave it to the scheduler."
    if verdict.pod.daemon:
        return "A DaemonSet's pod is tied to its node, so a new one cannot help."
    if refused := [each for each in verdict.rejections if isinstance(each, ClaimRefused)]:
        return f"{refused[0].label}, so a new node cannot help."
    return ""


def _with_arrivals(rest: Conclusion, coming: list[Finding], rows: Sequence[Row], shape: Shape) -> Conclusion:
    """`rest` holds for the pods that the nodes on their way have no room for."""
    held = sum(row.arriving for row in rows)
    if not held:
        return rest
    summary = " ".join(finding.summary for finding in coming[:2])
    if held == len(shape.pods):
        return Conclusion("scaling-up", summary, coming)
    summary += f" That makes room for {held:,} of {count(len(shape.pods), 'pod')}. {rest.summary}"
    outcome = "scaling-up" if rest.outcome == "would-scale" else rest.outcome
    return Conclusion(outcome, summary, [*rest.findings, *coming])
