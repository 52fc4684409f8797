"""Fixes that change something other than the workload: a cordon, a budget, a quota."""

import numpy as np

from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.causes.families.nodes import NodeCordoned
from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.causes.families.typos import RequestTypo
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.policy import PodDisruptionBudget, ResourceQuota
from vacancy.cluster.quantity import PODS, amount, canonical
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.wording import listed
from vacancy.fit.profile import passing
from vacancy.fixes.fix import Fix
from vacancy.fixes.patch import with_changes
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.proof import Trial
from vacancy.remedies.registry import fix_for_pods, fix_for_refusal
from vacancy.remedies.room import nearest_misses
from vacancy.simulate import changes as c
from vacancy.simulate.nodes import transient
from vacancy.simulate.quotas import Excess, resource_of
from vacancy.simulate.strategy import LEAST

_UNLIMITED = "1P"
_MOST_PODS = 250


@fix_for_pods(NodeCordoned)
def uncordon(pending: PendingPods) -> Fix | None:
    verdict, nodes = pending.verdict, pending.cluster.nodes
    others = (each for each in verdict.rejections if each.code != NodeCordoned.code)
    for row in np.flatnonzero(passing(others, verdict.present & nodes.cordoned)).tolist():
        node = nodes.items[row]
        leaving = any(transient(taint) and taint != CORDON for taint in node.spec.taints)
        if not (leaving or node.terminating or pending.search.goal.evictions):
            return Fix(
                kind="uncordon",
                aim="restore",
                rank=1,
                summary=f"Uncordon {node.name}",
                plural="Uncordon {}",
                objects=[node.ref],
                changes=[c.Uncordon(node.name)],
                commands=[kubectl("uncordon", node.name)],
                undo=[kubectl("cordon", node.name)],
                risk="Someone cordoned it on purpose: check that their work is done.",
            )
    return None


@fix_for_pods(PodLimit, use="first")
def lift_pod_limit(pending: PendingPods) -> Fix | None:
    full = [node for node, lacking in nearest_misses(pending.verdict, 10) if set(lacking) == {PODS}]
    limits = pending.cluster.nodes.allocatable(PODS)
    if not (full := [node for node in full if limits[node] < _MOST_PODS]):
        return None
    name, limit = pending.cluster.nodes.names[full[0]], 110 if limits[full[0]] < 100 else _MOST_PODS
    return Fix(
        kind="pod-limit",
        aim="root",
        rank=7,
        summary=f"Raise the pod limit of {name} from {limits[full[0]]} to {limit}",
        objects=[ObjectRef.of("Node", name)],
        changes=[c.EditNode(name, allocatable={PODS: str(limit)})],
        unsimulated=[f"Set the kubelet's maxPods to {limit} and restart it; kubectl cannot do this."],
        risk="The node's network must have an address for each pod. On EKS that means prefix delegation.",
    )


@fix_for_refusal(BudgetBlocksEviction)
def loosen_budget(search: ProblemSearch, trial: Trial) -> Fix | None:
    budgets = (budget for row in trial.world.unevicted for budget in trial.world.budgets.forbidding(row))
    budget: PodDisruptionBudget | None = next(budgets, None)
    if budget is None or budget.key in trial.world.budgets.edited or budget.spec.max_unavailable == 1:
        return None
    fix = Fix(
        kind="budget",
        rank=1,
        summary=f"Let budget {budget.key} allow one pod to be down",
        plural="Let budgets {} each allow one pod to be down",
        changes=[c.SetBudget(budget.key, max_unavailable=1)],
        risk="The workload runs one pod short while each is replaced.",
    )
    return with_changes(fix, budget, search.context.cluster.snapshot)


@fix_for_refusal(QuotaExceeded)
def raise_quota(search: ProblemSearch, trial: Trial) -> Fix | None:
    refusals = (reason for reasons in trial.world.population.refused.values() for reason in reasons)
    quota: ResourceQuota | None = next(
        (e.quota for e in refusals if isinstance(e, Excess) and e.needed), None
    )
    corrected = any(each.edited for each in trial.world.controllers.values())
    if quota is None or (search.has(RequestTypo) and not corrected):
        return None
    unlimited = c.SetQuota(quota.key, dict.fromkeys(quota.spec.hard, _UNLIMITED))
    peak = search.context.prover.trial([unlimited], search.goal, LEAST).world.population.quotas.peaks[
        quota.key
    ]
    needs = {
        name: amount(resource_of(name), quota.status.used.get(name, 0)) + peak[name]
        for name in quota.spec.hard
    }
    hard = {
        name: canonical(resource_of(name), need)
        for name, need in needs.items()
        if peak[name] and need > amount(resource_of(name), quota.spec.hard[name])
    }
    figures = listed(f"{name} from {quota.spec.hard[name]} to {value}" for name, value in hard.items())
    fix = Fix(
        kind="quota",
        aim="restore",
        rank=2,
        summary=f"In quota {quota.key}, raise {figures}",
        changes=[c.SetQuota(quota.key, hard)],
        risk="The namespace takes more than its agreed share. Its controllers may take minutes to try again.",
    )
    return with_changes(fix, quota, search.context.cluster.snapshot) if hard else None
