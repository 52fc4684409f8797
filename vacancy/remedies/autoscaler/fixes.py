"""Fixes that let the autoscaler do its work, and the higher limits that would not help."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from vacancy.autoscaler.results import Autoscaling, Controller, Group, Option, Prospect
from vacancy.fixes.fix import Fix
from vacancy.remedies.autoscaler.limits import raises
from vacancy.remedies.autoscaler.nodes import Batch, batches, batches_like, described
from vacancy.remedies.crowd import is_crowd
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.remedy import Remedy

MOST_REJECTED = 2
_NO_SUCH_NODE = "The pool runs no such node today, and Karpenter may choose another instance type."
_FAULTS = {
    "autoscaler-at-limit",
    "autoscaler-cloud-failure",
    "autoscaler-controller-missing",
    "autoscaler-crashing",
}


def autoscaler_remedy(search: ProblemSearch, others: Sequence[Remedy]) -> Remedy | None:
    """`others` are the problem's remedies so far."""
    prospects = _prospects(search)
    if not prospects or search.goal.evictions or "quota-exceeded" in search.codes:
        return None
    if all(prospect.outcome == "scaling-up" for prospect in prospects):
        return _wait(search, prospects)
    if not search.codes & _FAULTS:
        return None
    chosen = [option for each in prospects for option in islice(filter(_usable, each.options), 1)]
    if is_crowd(search.shapes):
        return _borrowed(search, others) or _unsimulated_repair(search, prospects)
    return (
        _planned(search, chosen) if len(chosen) == len(prospects) else _unsimulated_repair(search, prospects)
    )


def _planned(search: ProblemSearch, chosen: Sequence[Option]) -> Remedy | None:
    autoscaling = search.context.autoscaling
    indexes = dict.fromkeys(option.template for option in chosen)
    offers = [autoscaling.templates[index] for index in indexes if index is not None]
    found = batches(search, [(_group(autoscaling, each.group), each) for each in offers])
    fixes = _fixes(search, found)
    return _proven(search, fixes, found, [option.note for option in chosen]) if fixes else None


def _borrowed(search: ProblemSearch, others: Sequence[Remedy]) -> Remedy | None:
    """Placing a crowd again is slow, so clear the way for the nodes that were already shown to hold it."""
    nodes = next((remedy for remedy in others if remedy.kind == "add-nodes"), None)
    found = batches_like(search, nodes.add_nodes) if nodes else []
    if not (nodes and (fixes := _fixes(search, found))):
        return None
    remedy = search.remedy(fixes)
    return replace(
        remedy,
        proven=nodes.proven and not remedy.unsimulated,
        places=nodes.places,
        outcome=nodes.outcome,
        tries=nodes.tries,
        add_nodes=nodes.add_nodes,
        unsimulated=remedy.unsimulated + nodes.unsimulated,
        changes=nodes.changes,
    )


def _fixes(search: ProblemSearch, found: Sequence[Batch]) -> list[Fix]:
    """All that stands between the autoscaler and these nodes; none if some of it has no known cure."""
    needed = {batch.group.controller for batch in found}
    down = [each for each in search.context.autoscaling.controllers if each.name in needed and each.down]
    if not all(controller.repairs for controller in down):
        return []
    return [*_repairs(down), *_cloud_faults(found), *raises(found, search.context.cluster.snapshot)]


def futile_raises(search: ProblemSearch) -> Iterator[Remedy]:
    """A higher limit for a group whose node would not take the pod."""
    autoscaling = search.context.autoscaling
    options = (option for prospect in _prospects(search) for option in prospect.options)
    futile = {
        each.group: each.template for each in options if each.fits is False and each.template is not None
    }
    helpful = {option.group for prospect in _prospects(search) for option in prospect.options if option.fits}
    for name in [name for name in futile if name not in helpful][:MOST_REJECTED]:
        group, template = _group(autoscaling, name), autoscaling.templates[futile[name]]
        fix = Fix(
            kind="raise-limit" if group.is_pool else "raise-maximum",
            aim="restore",
            rank=2,
            summary=f"Raise the {'limit of NodePool' if group.is_pool else 'maximum of node group'} {name}",
            changes=[Batch(group, template, template.node, 1).change(search, copied=True)],
        )
        yield from filter(None, [search.rejected([fix])])


def _prospects(search: ProblemSearch) -> list[Prospect]:
    by_pod = search.context.autoscaling.by_pod
    return [by_pod[shape.pods[0].key] for shape in search.shapes if shape.pods[0].key in by_pod]


def _group(autoscaling: Autoscaling, name: str) -> Group:
    return next(group for group in autoscaling.groups if group.name == name)


def _usable(option: Option) -> bool:
    return bool(option.fits) and option.template is not None and option.outcome not in ("no-fit", "unknown")


def _proven(
    search: ProblemSearch, fixes: list[Fix], found: Sequence[Batch], notes: list[str]
) -> Remedy | None:
    """Copies of real nodes are tried first, since anyone can check those by adding them."""
    for copied in (True, False):
        added = [batch.change(search, copied=copied) for batch in found]
        fixes[0].changes = [*added]
        if (proof := search.prove(fixes)).failure is None:
            fixes[0].unsimulated += dict.fromkeys(filter(None, notes))
            fixes[0].unsimulated += [_NO_SUCH_NODE] * any(change.template for change in added)
            remedy = search.accepted(fixes, proof)
            return replace(remedy, outcome=f"{remedy.outcome} The autoscaler would add {described(found)}.")
    return None


def _repairs(controllers: Iterable[Controller]) -> list[Fix]:
    return [
        Fix(
            kind=repair.kind,
            aim="root",
            rank=4,
            summary=repair.summary,
            commands=list(repair.commands),
            undo=list(repair.undo),
            unsimulated=[f"Whether {controller.name} then starts cannot be simulated."]
            * (repair is controller.repairs[-1]),
            risk=repair.caution,
        )
        for controller in controllers
        for repair in controller.repairs
    ]


def _cloud_faults(found: Sequence[Batch]) -> list[Fix]:
    failing = {
        batch.group.title: finding
        for batch in found
        for finding in batch.group.findings
        if finding.code == "autoscaler-cloud-failure"
    }
    return [
        Fix(
            kind="clear-cloud-failure",
            aim="root",
            rank=5,
            summary=f"Clear what keeps {title.replace('Node group', 'node group')} from launching nodes",
            unsimulated=[f"This is outside Kubernetes. {finding.summary}"],
        )
        for title, finding in failing.items()
    ]


def _unsimulated_repair(search: ProblemSearch, prospects: Sequence[Prospect]) -> Remedy | None:
    """A controller that is down says little of its groups. Mend it, unless they are known not to help."""
    fixes = _repairs(each for each in search.context.autoscaling.controllers if each.down)
    if not fixes or any(f.code == "autoscaler-no-matching-group" for p in prospects for f in p.findings):
        return None
    outcome = "Not simulated: the snapshot does not show what nodes it would add."
    return replace(search.remedy(fixes), outcome=outcome)


def _wait(search: ProblemSearch, prospects: Sequence[Prospect]) -> Remedy:
    return Remedy(
        problem=search.problem.id,
        kind="wait",
        summary="Wait for the nodes that are on their way.",
        outcome=prospects[0].summary,
        unsimulated=["Whether they join the cluster cannot be simulated."],
        risk="If none has joined after 15 minutes, the launch has failed.",
        verify=search.verification(),
    )
