"""From the rules' nested findings to a report's flat list, in which they link by id."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter

from vacancy.cluster.reference import ObjectRef
from vacancy.findings.cause import Cause
from vacancy.findings.finding import Finding


def flatten(
    findings: Iterable[tuple[Finding, list[ObjectRef]]], problem: str | None, ids: Iterator[str]
) -> list[Finding]:
    """Merge findings whose causes are equal, and put each before those that explain it.

    Each comes with the workloads that it affects, which its deeper findings inherit, as they do its pods.
    """
    merged: dict[Cause, Finding] = {}

    def enter(finding: Finding, inherited: list[str], workloads: list[ObjectRef]) -> str:
        if finding.cause not in merged:
            merged[finding.cause] = finding.but(
                id=next(ids), problem=problem, links=[], pods=[], workloads=[]
            )
        entry, pods = merged[finding.cause], finding.pods or inherited
        entry.pods += pods
        entry.workloads += workloads
        entry.links += [enter(deeper, pods, workloads) for deeper in finding.deeper]
        return entry.id

    for finding, workloads in findings:
        enter(finding, [], workloads)
    return _ordered({entry.id: _without_repeats(entry) for entry in merged.values()})


def _without_repeats(entry: Finding) -> Finding:
    entry.pods, entry.workloads = list(dict.fromkeys(entry.pods)), list(dict.fromkeys(entry.workloads))
    entry.links, entry.evidence = list(dict.fromkeys(entry.because)), list(dict.fromkeys(entry.evidence))
    return entry


def _ordered(by_id: dict[str, Finding]) -> list[Finding]:
    order = TopologicalSorter[str](dict.fromkeys(by_id, ()))
    for entry in by_id.values():
        for deeper in entry.because:
            order.add(deeper, entry.id)
    return [by_id[name] for name in order.static_order()]
