"""Whether a release leaves a budget that allows no eviction even with every pod ready."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from vacancy.cluster.policy import BudgetSpec, PodDisruptionBudget
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.release.findings import Flaw
from vacancy.release.units import ReleaseUnit
from vacancy.simulate.budgets import desired_healthy
from vacancy.simulate.world import World


def budget_flaws(units: Sequence[ReleaseUnit], released: Collection[str], world: World) -> Iterator[Flaw]:
    """For the release's own budgets, and for any other that covers one of its workloads."""
    lasting = {unit.ref: unit for unit in units if unit.stage == "rollout"}
    covering: defaultdict[ObjectRef, list[PodDisruptionBudget]] = defaultdict(list)
    for budget in world.cluster.snapshot.all(PodDisruptionBudget):
        ours = [unit for unit in lasting.values() if _selects(budget, unit)]
        if ours or budget.ref in released:
            workloads = [unit.ref for unit in ours] + sorted(_live(budget, world) - lasting.keys())
            blamed = budget.ref if budget.ref in released else ours[0].ref
            yield from _judge(budget, blamed, workloads, ours, world)
            for ref in workloads:
                covering[ref].append(budget)
    for ref, budgets in covering.items():
        if len(budgets) > 1:
            yield _overlap(ref, budgets, released)


def _selects(budget: PodDisruptionBudget, unit: ReleaseUnit) -> bool:
    selector, labels = budget.spec.selector, unit.template.metadata.labels
    return budget.namespace == unit.workload.namespace and selector is not None and selector.matches(labels)


def _live(budget: PodDisruptionBudget, world: World) -> set[ObjectRef]:
    rows = world.cluster.pods.matching(budget.spec.selector, [budget.namespace]).tolist()
    return set(map(world.workload, world.population.alive(rows)))


def _judge(
    budget: PodDisruptionBudget,
    blamed: ObjectRef,
    workloads: list[ObjectRef],
    ours: list[ReleaseUnit],
    world: World,
) -> Iterator[Flaw]:
    spec, pods = budget.spec, sum(map(world.wanted, workloads))
    fewest = pods - sum(
        unit.workload.wanted - (unit.autoscaler.spec.min_replicas or 1) for unit in ours if unit.autoscaler
    )
    if not workloads:
        yield Flaw("pdb-selects-nothing", blamed, f"Budget {budget.key} selects no pod, so it protects none.")
    elif all(ref.qualified_kind == "DaemonSet" for ref in workloads):
        return  # a drain leaves these pods alone
    elif _spares_none(spec, pods):
        summary = (
            f"Budget {budget.key} allows no eviction: {_rule(spec, pods)}. Every drain would hang on it."
        )
        yield Flaw("pdb-blocks-eviction", blamed, summary, "Use maxUnavailable: 1, or run more replicas.")
    elif _spares_none(spec, fewest):
        summary = (
            f"At the autoscaler's minimum, budget {budget.key} allows no eviction: {_rule(spec, fewest)}."
        )
        yield Flaw("pdb-at-minimum", blamed, summary, "Use maxUnavailable: 1, or raise minReplicas.")


def _spares_none(spec: BudgetSpec, pods: int) -> bool:
    return 0 < pods <= desired_healthy(spec, pods)


def _rule(spec: BudgetSpec, pods: int) -> str:
    if spec.max_unavailable is not None:
        return f"maxUnavailable is {spec.max_unavailable}"
    return f"minAvailable: {spec.min_available} needs {desired_healthy(spec, pods):,} of {count(pods, 'pod')}"


def _overlap(ref: ObjectRef, budgets: list[PodDisruptionBudget], released: Collection[str]) -> Flaw:
    return Flaw(
        "pdb-blocks-eviction",
        next((budget.ref for budget in budgets if budget.ref in released), ref),
        f"Budgets {listed(budget.name for budget in budgets)} cover the pods of {ref}, "
        "and Kubernetes refuses to evict a pod that has more than one.",
        "Narrow their selectors, or keep one budget.",
    )
