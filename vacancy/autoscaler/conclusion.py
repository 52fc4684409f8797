"""From a pod's rows to why no node has come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from vacancy.autoscaler import causes
from vacancy.autoscaler.causes import AtLimit, GroupReason, LaunchFailure, NoMatch, sentence
from vacancy.autoscaler.controller.causes import stops_controller
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.record import PodRecord
from vacancy.autoscaler.results import Outcome
from vacancy.autoscaler.verdicts import GroupVerdict
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import PRESENT
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding

_MOST_FINDINGS = 3
_MOST_EVIDENCE = 6
Rows = Sequence[GroupVerdict]


class Conclusion(NamedTuple):
    outcome: Outcome
    summary: str
    findings: Sequence[Finding] = ()


@dataclass
class ScalingCase:
    """All that is known of one workload's Pending pods."""

    workload: ObjectRef
    record: PodRecord | None
    autoscalers: Autoscalers

    def conclude(self, rows: Rows) -> Conclusion:
        if rows and all(row.ignored for row in rows):
            return Conclusion("not-considered", rows[0].offer.note)
        computed, record = self._compute([row for row in rows if not row.ignored]), self.record
        unseen = record and not computed.findings and not record.author.shows_upcoming()
        if record and unseen and (promise := record.promise()):
            return Conclusion("scaling-up", promise.summary, [promise])
        return computed

    def _compute(self, rows: Rows) -> Conclusion:
        willing = [row for row in rows if row.outcome == "would-scale"]
        if live := [row for row in willing if not self.autoscalers.controller(row.group).down]:
            return self._expected(min(live, key=lambda row: row.disputed), rows)
        # A limit on one group is no obstacle while another of the same controller is free to grow.
        free = {row.group.summary.controller for row in willing}
        obstacles = self._obstacles([row for row in rows if row.group.summary.controller not in free])
        if not (obstacles or willing):
            obstacles = list(self._no_group(rows))
        if creator := self.autoscalers.creator:
            if not (obstacles or willing or any(self._outages(rows))):
                summary = f"{creator} creates node pools as pods need them, so it may yet add a node."
                return Conclusion("unknown", summary)
            another = f"{creator} will not create another node pool for the pod."
            obstacles = [
                each.assuming(another) if isinstance(each.cause, AtLimit) and not each.assumption else each
                for each in obstacles
            ]
        return _blocked([*self._outages(rows), *obstacles], willing, rows)

    def _expected(self, row: GroupVerdict, rows: Rows) -> Conclusion:
        if self.record and (unseen := [*self.record.obstacles(everything=False), *self.record.sold_out()]):
            return _blocked(unseen[:1], (), rows)
        adds = f"{row.group.title} is free to add {row.template.described if row.template else 'a node'}"
        summary = f"{sentence(adds)} {row.offer.note}" if row.disputed else ""
        return Conclusion("would-scale", summary or sentence(f"{adds}, which would take the pod"))

    def _outages(self, rows: Rows) -> Iterator[Finding]:
        """A controller that is down matters unless another runs and its own groups are of no use."""
        controllers = self.autoscalers.controllers.values()
        all_down = all(controller.down for controller in controllers)
        for controller in controllers:
            own = [row for row in rows if row.group.summary.controller == controller.name]
            if controller.down and (all_down or not own or any(row.offer.fits is not False for row in own)):
                yield from filter(stops_controller, controller.findings)

    def _obstacles(self, rows: Rows) -> list[Finding]:
        # A failure is rarer than a limit, and must not be crowded out by them.
        helpful = [row for outcome in ("failing", "at-limit") for row in rows if row.outcome == outcome]
        found = [
            _fitting(row, finding)
            for row in helpful[:_MOST_FINDINGS]
            for finding in row.offer.findings(LaunchFailure, AtLimit)
        ]
        doubtful = [row for row in rows if row.outcome == "unknown"]
        found = found or [
            finding.assuming(f"A new node of {row.group.name} would take the pod.")
            for row in doubtful
            # An empty group at its limit has usually been switched off.
            for finding in row.offer.findings(LaunchFailure, *([AtLimit] if row.group.members else []))
        ]
        if not found and self.record and (doubtful or not (rows or self.autoscalers.lists_every_group)):
            found = list(self.record.obstacles(everything=True))
        return list({finding.cause: finding for finding in found}.values())[:_MOST_FINDINGS]

    def _no_group(self, rows: Rows) -> Iterator[Finding]:
        record, controllers = self.record, self.autoscalers.controllers.values()
        if not self.autoscalers.lists_every_group or any(row.outcome != "no-fit" for row in rows):
            if record and len(controllers) == 1 and record.stands and record.misfits and not record.skips:
                yield record.finding(causes.ReportedMisfit, record.misfits)
        elif near_misses := [row for row in rows if row.offer.fits]:
            yield _fitting(near_misses[0], near_misses[0].offer.findings(NoMatch)[0])
        elif rows:
            yield _all_refuse(self.workload, rows)
        elif running := next((each for each in controllers if not each.down and each.evidence), None):
            noun = self.autoscalers.provider(running).group_noun
            finding = Finding.of(causes.NoGroups(CLUSTER, running.name, noun), running.evidence)
            yield finding.assuming(f"The input would have listed a {noun}, had there been one.")


def _new_node(row: GroupVerdict, words: str) -> Evidence:
    return derived(row.group.summary.source or ObjectRef("Node"), f"a new node of {row.group.name}", words)


def _fitting(row: GroupVerdict, finding: Finding) -> Finding:
    shown = [_new_node(row, f"{row.template.described} would take the pod")] if row.template else []
    return replace(finding, evidence=[*finding.evidence, *shown])


def _all_refuse(workload: ObjectRef, rows: Rows) -> Finding:
    nearest = sorted(rows, key=lambda row: len(row.reasons))
    named = tuple((row.group.name, _why_not(row)) for row in nearest[:3])
    evidence = [shown for row in nearest[:_MOST_EVIDENCE] for shown in _evidence(row)][:_MOST_EVIDENCE]
    deeper = [
        Finding.of(
            causes.NewNodeOverhead(CLUSTER, row.group.name, _why_not(row)), _evidence(row), "simulated"
        )
        for row in [row for row in nearest if _only_daemons(row)][:1]
    ]
    cause = causes.NoGroupFits(workload, named, len(rows) - len(named))
    return Finding.of(cause, evidence, "simulated", because=deeper)


def _why_not(row: GroupVerdict) -> GroupReason:
    return next((each for each in row.reasons if each.code == NoMatch.code), None) or row.offer.misfits[0]


def _evidence(row: GroupVerdict) -> Iterator[Evidence]:
    yield from (shown for finding in row.offer.findings(NoMatch) for shown in finding.evidence)
    if row.offer.misfits:
        yield _new_node(row, " ".join(each.summary for each in row.offer.misfits[:3]))


def _only_daemons(row: GroupVerdict) -> bool:
    codes = {reason.code for reason in row.offer.misfits}
    return codes == {causes.NewNodeOverhead.code} and not row.offer.findings(NoMatch)


def _blocked(findings: Sequence[Finding], willing: Rows, rows: Rows) -> Conclusion:
    if not findings:
        unsure = [row.group.name for row in rows if row.outcome == "unknown"]
        about = f"whether {listed(unsure, 3, 'or')} would add a node for it"
        others = "every group that the autoscaler has or could create"
        return Conclusion("unknown", f"The snapshot does not show {about if unsure else others}.")
    first = findings[0].cause
    summary = " ".join(finding.summary for finding in findings[:2])
    if isinstance(first, causes.NoGroupFits):
        summary = sentence(first.clause(PRESENT))  # the table has the rest
    if willing:
        otherwise = sentence(f"{willing[0].group.title} could otherwise add a node for it")
        summary = f"{findings[0].summary} {otherwise}"
    outcomes: dict[str, Outcome] = {AtLimit.code: "at-limit", NoMatch.code: "no-fit"}
    return Conclusion(outcomes.get(first.code, "failing"), summary, findings)
