"""From a pod's rows to why no node has come."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vacancy.autoscaler.presence import Presence
from vacancy.autoscaler.results import Controller, Finding, Outcome
from vacancy.autoscaler.rows import AT_LIMIT, FAILURE, NO_GROUP, Row
from vacancy.autoscaler.testimony import Testimony
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.karpenter import NodeClaim
from vacancy.cluster.observe import derived
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import count, listed

_MOST_FINDINGS = 3
_MOST_EVIDENCE = 6


class Conclusion(NamedTuple):
    outcome: Outcome
    summary: str
    findings: Sequence[Finding] = ()


def conclude(workload: str, rows: Sequence[Row], testimony: Testimony, presence: Presence) -> Conclusion:
    if rows and all(row.ignored for row in rows):
        return Conclusion("not-considered", rows[0].note)
    computed = _compute(workload, [row for row in rows if not row.ignored], testimony, presence)
    claims_unseen = testimony.product == "karpenter" and not presence.snapshot.knows(NodeClaim)
    if (claims_unseen or presence.unlisted) and not computed.findings and (promise := testimony.promise()):
        return Conclusion("scaling-up", promise.summary, [promise])
    return computed


def _compute(workload: str, rows: Sequence[Row], testimony: Testimony, presence: Presence) -> Conclusion:
    willing = [row for row in rows if row.fits and not row.offer.blocks and row.outcome != "unknown"]
    live = [row for row in willing if not presence.controllers[row.controller].down]
    if live:
        return _expected(live, testimony)
    outages = list(_outages(rows, presence))
    # A limit on one group is no obstacle while another of the same controller is free to grow.
    free = {row.controller for row in willing}
    obstacles = _obstacles([row for row in rows if row.controller not in free], testimony, presence)
    if not (obstacles or willing):
        obstacles = list(_no_group(workload, rows, testimony, presence))
    return _blocked([*outages, *obstacles], willing, rows)


def _expected(rows: Sequence[Row], testimony: Testimony) -> Conclusion:
    if unseen := list(testimony.findings(everything=False)):
        return _blocked(unseen, (), rows)
    first = rows[0]
    node = first.blueprint.described if first.blueprint else "a node"
    return Conclusion(
        "would-scale", f"{first.supplier.group.title} is free to add {node}, which would take the pod."
    )


def _outages(rows: Sequence[Row], presence: Presence) -> Iterator[Finding]:
    """A controller that is down matters unless another runs and its own groups are of no use."""
    all_down = all(controller.down for controller in presence.controllers.values())
    for controller in presence.controllers.values():
        own = [row for row in rows if row.controller == controller.name]
        if controller.down and (all_down or not own or any(row.fits is not False for row in own)):
            yield from _blocking(controller)


def _blocking(controller: Controller) -> Iterator[Finding]:
    return (finding for finding in controller.findings if finding.code != "autoscaler-image-drift")


def _obstacles(rows: Sequence[Row], testimony: Testimony, presence: Presence) -> list[Finding]:
    helpful = [row for row in rows if row.fits and row.offer.blocks and row.outcome != "no-fit"]
    # A failure is rarer than a limit, and must not be crowded out by them.
    helpful.sort(key=lambda row: not row.findings(FAILURE))
    found = [
        _fitting(row, finding)
        for row in helpful[:_MOST_FINDINGS]
        for finding in row.findings(FAILURE, AT_LIMIT)
    ]
    doubtful = [row for row in rows if row.outcome == "unknown"]
    if not found:
        found = [_assuming(row, finding) for row in doubtful for finding in row.findings(FAILURE)]
    if not found and (doubtful or (presence.unlisted and not rows)):
        found = list(testimony.findings(everything=True))
    return list({(finding.code, finding.summary): finding for finding in found}.values())[:_MOST_FINDINGS]


def _fitting(row: Row, finding: Finding) -> Finding:
    if row.blueprint is None:
        return finding
    source = row.supplier.group.source or "Node"
    shown = derived(source, f"a new node of {row.name}", f"{row.blueprint.described} would take the pod")
    return replace(finding, evidence=(*finding.evidence, shown))


def _assuming(row: Row, finding: Finding) -> Finding:
    return replace(finding, basis="inferred", assumption=f"A new node of {row.name} would take the pod.")


def _no_group(
    workload: str, rows: Sequence[Row], testimony: Testimony, presence: Presence
) -> Iterator[Finding]:
    if presence.unlisted or any(row.outcome != "no-fit" for row in rows):
        sole = len(presence.controllers) == 1
        if sole and testimony.stands and testimony.misfits and not testimony.skips:
            yield testimony.finding(NO_GROUP, testimony.misfits)
    elif rows:
        yield _all_refuse(workload, rows)
    elif running := [each for each in presence.controllers.values() if not each.down and each.evidence]:
        noun = "NodePool" if running[0].product == "karpenter" else "node group"
        summary = f"{running[0].name} has no {noun}, so it has nothing to add."
        assumption = f"The input would have listed a {noun}, had there been one."
        yield Finding(
            NO_GROUP, summary, tuple(running[0].evidence), "inferred", assumption=assumption, brief=summary
        )


def _all_refuse(workload: str, rows: Sequence[Row]) -> Finding:
    nearest = sorted(rows, key=lambda row: len(row.reasons))
    details = " ".join(f"{row.name}: {_why_not(row)}" for row in nearest[:3])
    rest = f" {count(len(rows) - 3, 'other')} would not either." if len(rows) > 3 else ""
    evidence = [shown for row in nearest for shown in _evidence(row)][:_MOST_EVIDENCE]
    return Finding(
        NO_GROUP,
        f"No group's new node would take {short_name(workload)}. {details}{rest}",
        tuple(evidence),
        "simulated",
        subject=workload,
        brief="No group's new node would take it either.",
        because=tuple(map(_overhead, filter(_only_daemons, nearest)))[:1],
    )


def _why_not(row: Row) -> str:
    return next((finding.summary for finding in row.findings(NO_GROUP)), None) or row.misfits[0].summary


def _evidence(row: Row) -> Iterator[Evidence]:
    yield from (shown for finding in row.findings(NO_GROUP) for shown in finding.evidence)
    if row.misfits:
        source = row.supplier.group.source or "Node"
        yield derived(source, f"a new node of {row.name}", " ".join(each.summary for each in row.misfits[:3]))


def _only_daemons(row: Row) -> bool:
    return {reason.code for reason in row.misfits} == {"daemonset-overhead"} and not row.findings(NO_GROUP)


def _overhead(row: Row) -> Finding:
    summary = f"A new node of {row.name} would hold it but for its DaemonSets. {row.misfits[0].summary}"
    brief = "DaemonSets leave too little of a new node."
    return Finding("daemonset-overhead", summary, tuple(_evidence(row)), "simulated", brief=brief)


def _blocked(findings: Sequence[Finding], willing: Sequence[Row], rows: Sequence[Row]) -> Conclusion:
    if not findings:
        unsure = [row.name for row in rows if row.outcome == "unknown"]
        about = f"whether {listed(unsure, 3, 'or')} would add a node for it" if unsure else "every group"
        return Conclusion("unknown", f"The snapshot does not show {about}.")
    outcomes: dict[str, Outcome] = {AT_LIMIT: "at-limit", NO_GROUP: "no-fit"}
    summary = " ".join(finding.summary for finding in findings[:2])
    if findings[0].code == NO_GROUP and rows:
        summary = findings[0].summary.partition(". ")[0].rstrip(".") + "."
    if willing:
        summary = (
            f"{findings[0].summary} {willing[0].supplier.group.title} could otherwise add a node for it."
        )
    return Conclusion(outcomes.get(findings[0].code, "failing"), summary, findings)
