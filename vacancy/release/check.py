"""Test rendered manifests against a snapshot before they are released."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vacancy.cluster.evidence import Gap
from vacancy.cluster.policy import LimitRange, PodDisruptionBudget, ResourceQuota
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.release.budgets import budget_flaws
from vacancy.release.findings import RULES, Flaw
from vacancy.release.manifests import Manifest, Rendered
from vacancy.release.rehearsal import Rehearsal, RolloutOutcome, standing
from vacancy.release.requests import request_flaws
from vacancy.release.sources import Location
from vacancy.release.target import in_namespace, infer_namespace, misplaced, target_cluster
from vacancy.release.units import ReleaseUnit, embedded_unit, unit_of
from vacancy.simulate.admission import namespace_assumptions
from vacancy.simulate.strategy import LEAST, MOST, shuffled
from vacancy.simulate.whatif import require_nodes

THRESHOLDS = {CPU: "2", MEMORY: "4Gi"}
_OTHER_STRATEGIES = (MOST, shuffled(1), shuffled(2), shuffled(3))


class Policy(NamedTuple):
    namespace: str = ""  # for objects that state none; inferred if empty
    thresholds: Amounts = amounts(THRESHOLDS)  # a container that requests more must give a reason
    allowed: Collection[str] = ()  # violations to report as warnings


class ReleaseCheck(Struct, kw_only=True):
    schema: int = 1
    passed: bool
    summary: str
    namespace: str  # given to objects that state none; "" if all do
    violations: list[Flaw]
    warnings: list[Flaw]
    rollouts: list[RolloutOutcome]
    gaps: list[Gap]


def check_release(rendered: Rendered, snapshot: Snapshot, policy: Policy) -> ReleaseCheck:
    require_nodes(snapshot)
    stated = [item for item, _ in rendered.manifests] + [each.pod for each in rendered.embedded]
    namespace, gaps = (policy.namespace, []) if policy.namespace else infer_namespace(stated, snapshot)
    gaps += misplaced(stated, snapshot)
    placed = (Manifest(in_namespace(item, namespace), source) for item, source in rendered.manifests)
    manifests = {manifest.object.ref: manifest for manifest in placed}
    release = Snapshot(manifest.object for manifest in manifests.values())
    cluster = target_cluster(list(release.objects()), snapshot)
    found = [unit_of(each, release, cluster.snapshot) for each in manifests.values()]
    found += (embedded_unit(each, each.pod.namespace or namespace) for each in rendered.embedded)
    units = list(filter(None, found))
    rehearsal, rehearsed = _rehearse(cluster, units)
    sources = {each.ref: each.source for each in units} | {
        ref: each.source for ref, each in manifests.items()
    }
    flaws = [
        _located(flaw, unit.source)
        for unit in units
        for flaw in request_flaws(unit, cluster.snapshot, policy.thresholds)
    ]
    for flaw in (*rehearsed, *budget_flaws(units, manifests, rehearsal.world)):
        flaws.append(_located(flaw, sources[flaw.object]))
    failing = {code for code, severity in RULES.items() if severity == "violation"} - set(policy.allowed)
    violations = [flaw for flaw in flaws if flaw.code in failing]
    warnings = [flaw for flaw in flaws if flaw.code not in failing]
    return ReleaseCheck(
        passed=not violations,
        summary=_summary(len({unit.ref for unit in units}), len(violations), len(warnings)),
        namespace=namespace,
        violations=violations,
        warnings=warnings,
        rollouts=rehearsal.rollouts,
        gaps=list(dict.fromkeys([*gaps, *_gaps(units, snapshot), *rehearsal.gaps])),
    )


def _rehearse(cluster: Cluster, units: Sequence[ReleaseUnit]) -> tuple[Rehearsal, list[Flaw]]:
    """On today's nodes, and again with the autoscaler acting if that could matter."""
    today = Rehearsal(cluster, units, LEAST)
    if all(each.outcome != "stalls" for each in today.rollouts):
        return today, [*today.flaws(), *_tight_fits(cluster, units, today)]
    grown = Rehearsal(cluster, units, LEAST, grows=True)
    return grown, [*grown.flaws(), *grown.compare_with(today), *_tight_fits(cluster, units, today)]


def _tight_fits(cluster: Cluster, units: Sequence[ReleaseUnit], first: Rehearsal) -> Iterator[Flaw]:
    """Rollouts that complete only if the scheduler happens to choose well."""
    passed = {rollout.workload for rollout in first.rollouts if rollout.outcome == "completes"}
    for strategy in _OTHER_STRATEGIES:
        for rollout in Rehearsal(cluster, units, strategy).rollouts if passed else ():
            if rollout.workload in passed and rollout.outcome == "stalls":
                passed.remove(rollout.workload)
                summary = (
                    f"It only just fits: with {strategy.name} placement it stalls at {standing(rollout)}."
                )
                yield Flaw("tight-fit", rollout.workload, summary)


def _located(flaw: Flaw, source: Location) -> Flaw:
    line = source.containers.get(flaw.container, source.line)
    return replace(flaw, file=source.file, line=line, template=source.template)


def _summary(workloads: int, violations: int, warnings: int) -> str:
    found = [
        count(number, noun) for noun, number in (("violation", violations), ("warning", warnings)) if number
    ]
    verdict = "Failed" if violations else "Passed"
    return f"{verdict}: {listed(found) or 'no violations'} in {count(workloads, 'workload')}."


def _gaps(units: Sequence[ReleaseUnit], snapshot: Snapshot) -> Iterator[Gap]:
    yield from snapshot.gaps
    namespaces = {unit.workload.namespace for unit in units}
    yield from namespace_assumptions(snapshot, namespaces)
    kinds = (LimitRange, ResourceQuota, PodDisruptionBudget)
    if unseen := [
        kind.__name__ for kind in kinds if not all(snapshot.knows(kind, each) for each in namespaces)
    ]:
        summary = (
            f"The snapshot shows no {listed(unseen, word='or')}; only the release's own are assumed to exist."
        )
        yield Gap("policies-unseen", summary)
