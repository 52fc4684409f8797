"""Cases that share a root form one problem, worded for a phone's first screen."""

from collections.abc import Iterator, Sequence

import numpy as np

from vacancy.causes.case import Case, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.triggers import CAPACITY
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.wording import count
from vacancy.fit.arrays import Ints

# What a reader most needs to hear, first. Other blockers come between the two lists.
_FIRST = (
    "request-typo", "limitrange-default", "limit-as-request", "init-container-request", "scheduling-gate",
    "scheduler-missing", "quota-exceeded", "pdb-blocks-eviction", "claim-missing", "storage-class-missing",
    "claim-unbound", "volume-zone", "topology-spread", "pod-affinity", "terminating-pods", "pod-too-large",
)  # fmt: skip
_WASTE = ("copied-default-request", "over-requested")
_LAST = (*_WASTE, "daemonset-overhead", "autoscaler-none")
# These briefs name their own subject, so they can follow a headline about another workload.
_GENERAL = frozenset({*_WASTE, "node-unhealthy", "node-cordoned", "pdb-blocks-eviction"})


def group(cases: Sequence[Case]) -> list[list[Case]]:
    """Worst first, within each group and among them."""
    ranked = sorted(cases, key=lambda case: (case.harm, -len(case.unplaced), case.workload))
    leader = list(range(len(ranked)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    for pair in _links(ranked):
        first, second = sorted(map(find, pair))
        leader[second] = first
    groups: dict[int, list[Case]] = {}
    for index, case in enumerate(ranked):
        groups.setdefault(find(index), []).append(case)
    return list(groups.values())


def _links(cases: Sequence[Case]) -> Iterator[tuple[int, int]]:
    """Pairs of cases that have the same root, or that lack the same resource on the same node."""
    holders: dict[str, int] = {}
    contenders: dict[str, Ints] = {}
    for index, case in enumerate(cases):
        findings = [each for lead in case.leads for each in lead.walk()]
        for root in (*case.roots, *(each.subject or each.code for each in findings if each.joins)):
            yield holders.setdefault(root, index), index
        for resource, nodes in (pair for each in findings for pair in each.contended.items()):
            rivals = contenders.setdefault(resource, np.full(len(nodes), -1))
            yield from ((rival, index) for rival in np.unique(rivals[nodes]).tolist() if rival >= 0)
            rivals[nodes] = index


def key(cases: Sequence[Case]) -> str:
    """The workload that was hit first, which later arrivals do not change."""
    return min(cases, key=lambda case: (case.since or EPOCH, case.workload)).workload


def impact(cases: Sequence[Case]) -> str:
    worst, *rest = cases
    sentences = [worst.headline]
    if down := len({case.headline for case in rest if case.harm is Harm.OUTAGE} - {worst.headline}):
        sentences.append(f"So {'is' if down == 1 else 'are'} {count(down, 'other workload')}.")
    if waiting := sum(len(case.unplaced) for case in rest):
        sentences.append(f"{count(waiting, 'other pod')} {'is' if waiting == 1 else 'are'} Pending.")
    elif more := len(rest) - down:
        sentences.append(f"{count(more, 'other workload')} {'is' if more == 1 else 'are'} affected too.")
    return " ".join(sentences)


def why(cases: Sequence[Case]) -> list[str]:
    own = _spoken(cases[0])
    shared = [each for case in cases[1:20] for each in _spoken(case) if each.code in _GENERAL]
    scaling = [each for each in own if each.code.startswith("autoscaler-") and each.code not in _LAST]
    crowded = any(each.code in CAPACITY for each in cases[0].leads)
    own = [each for each in own if each not in scaling and (crowded or each.code != "autoscaler-none")]
    picked: dict[str, str] = {}
    for finding in sorted(own, key=_rank) + sorted(shared, key=lambda each: each.code not in _WASTE):
        picked.setdefault(
            finding.subject if finding.code == "pdb-blocks-eviction" else finding.code, finding.brief
        )
    ending = [next(each.brief for each in reversed(scaling[0].walk()) if each.brief)] if scaling else []
    return list(dict.fromkeys(picked.values()))[: 3 - len(ending)] + ending


def _spoken(case: Case) -> list[Finding]:
    return [each for top in case.findings[:20] + case.impacts[:20] for each in top.walk() if each.brief]


def _rank(finding: Finding) -> int:
    if finding.code in _FIRST:
        return _FIRST.index(finding.code) - len(_FIRST)
    return _LAST.index(finding.code) + 1 if finding.code in _LAST else 0
