"""Which of the plans that work are worth showing, and in what order."""

from collections.abc import Sequence

from vacancy.remedies.combine import changes_of
from vacancy.remedies.planning import RemedyPlan
from vacancy.remedies.remedy import Remedy

MOST_REMEDIES = 3
_BY_HAND = 3  # how many ranks a fix drops if it is in doubt and has no command
_SHARED_NODES = 5
_SHORT = 10**6  # a plan that leaves some pods waiting comes after any that leaves none
_LAST_RESORTS = {"lower-request", "larger-nodes"}


def runnable(plan: RemedyPlan) -> bool:
    return plan.simulated and all(fix.commands or not fix.unsimulated for fix in plan.fixes)


def enough(plans: list[RemedyPlan]) -> bool:
    useful = distinct(plans)
    return len(useful) >= MOST_REMEDIES and any(plan.all_fixes[0].aim == "root" for plan in useful)


def _rank(plan: RemedyPlan) -> int:
    fixes = plan.all_fixes
    rank = max(fix.rank + _BY_HAND * (bool(fix.unsimulated) and not fix.commands) for fix in fixes)
    # Many new nodes are slow and dear, where one or two are the plainest fix there is.
    return _SHORT * plan.falls_short + rank + len({fix.kind for fix in fixes}) - 1 + plan.order.total() // 10


def distinct(plans: Sequence[RemedyPlan]) -> list[RemedyPlan]:
    """Drop a plan that does all that another does and more, unless the extra fixes a request at its root."""

    def kinds(plan: RemedyPlan) -> set[str]:
        return {fix.kind for fix in plan.all_fixes}

    kept: list[RemedyPlan] = []
    for plan in sorted(plans, key=lambda plan: (len(kinds(plan)), len(changes_of(plan.all_fixes)))):
        covered = [other for other in kept if kinds(other) <= kinds(plan) and not other.falls_short]
        mends = plan.all_fixes[0].kind in ("restore-requests", "correct-request")
        if not covered or (mends and all(kinds(other) == {"add-nodes"} for other in covered)):
            kept.append(plan)
    return kept


def best(shared: list[Remedy], plans: list[RemedyPlan]) -> list[Remedy]:
    """The quickest and safest, but with the best of each aim among them."""
    remedies = [(_rank(plan), plan.remedy) for plan in plans] + [(_SHARED_NODES, each) for each in shared]
    ranked = [remedy for _, remedy in sorted(remedies, key=lambda each: (each[0], not each[1].proven))]
    firsts = [next((each for each in ranked if each.aim == aim), None) for aim in ("restore", "root")]
    chosen = sorted(ranked, key=lambda remedy: remedy not in firsts)[:MOST_REMEDIES]
    return [remedy for remedy in ranked if remedy in chosen]


def with_autoscaler(ranked: list[Remedy], remedy: Remedy | None) -> list[Remedy]:
    """Letting the autoscaler work always gets a place: the first if it is certain or can be pasted."""
    if remedy is None:
        return ranked
    if remedy.kind == "wait":
        return [remedy]
    readier = remedy.aim == "restore" and remedy.commands and not (ranked and ranked[0].commands)
    last_resort = ranked and not _LAST_RESORTS.isdisjoint(ranked[0].kind.split(" + "))
    place = 0 if remedy.proven or readier or last_resort else 1
    return [*ranked[:place], remedy, *ranked[place:]][:MOST_REMEDIES]
