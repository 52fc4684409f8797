"""The Tetris view as data: nodes are wells, their pods are blocks, and a Pending pod hangs over each."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct

from vacancy.cluster.quantity import PODS, describe, figure, resource_name
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.wording import count, listed
from vacancy.review.wells.parts import Mark, Parts
from vacancy.review.wells.survey import Fit, Survey, Tenant

# In the order in which they are stacked. "own" pods belong to the chosen workload.
Kind = Literal["daemon", "pod", "own", "leaving", "victim", "arrived", "tentative", "promised"]
_STACKING: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class View:
    shape: int | None = None
    resource: str = ""
    group: str = "zone"
    size: int = 24
    workload: str = ""  # whose running pods stand out, when none of its pods is Pending
    reveal: Collection[str] | None = None  # the workloads that keep their names; None for all


class PodBlock(Struct, omit_defaults=True):
    kind: Kind
    request: int
    used: float | None = None
    pod: str = ""  # empty if it is anonymous
    label: str = ""


class Well(Struct):
    node: str
    note: str
    allocatable: int
    free: int
    fit: Fit
    short: int
    verdict: str
    refusals: list[str]  # every blocker but a shortage of the resource on view
    blocks: list[PodBlock]


class WellGroup(Struct):
    name: str
    note: str
    wells: list[Well]


class Board(Struct):
    resource: str
    pod: str | None  # the name of the workload whose pod hangs over the wells
    needs: int
    headline: str
    groups: list[WellGroup]
    omitted: int  # nodes that are not drawn

    @property
    def wells(self) -> list[Well]:
        return [well for group in self.groups for well in group.wells]


def board(parts: Parts, view: View) -> Board:
    """The nearest misses."""
    survey = Survey(parts, view.shape, view.resource)
    return board_of(survey, survey.nearest[: view.size], view)


def board_of(survey: Survey, rows: Sequence[int], view: View) -> Board:
    omitted = len(survey.nearest) - len(rows)
    # A whole cluster keeps its order from one snapshot to the next.
    ordered = rows if omitted else sorted(rows, key=survey.nodes.names.__getitem__)
    groups = _groups(survey, ordered, view)
    if not omitted:
        groups.sort(key=lambda group: group.name)
    pod = _name(survey.pod.workload, view) if survey.pod else None
    headline = " ".join([_headline(survey, pod), *survey.caveats])
    return Board(survey.resource, pod, survey.needs, headline, groups, omitted)


def _groups(survey: Survey, rows: Sequence[int], view: View) -> list[WellGroup]:
    names = survey.groups(view.group)
    sizes = Counter(names[row] for row in survey.nearest)
    wells: dict[str, list[Well]] = {}
    for row in rows:
        wells.setdefault(names[row], []).append(_well(survey, row, view))
    homes = survey.pod.volume_zones if survey.pod and view.group == "zone" else []
    wells |= {zone: [] for zone in homes if not sizes[zone]}
    return [
        WellGroup(name, _note(len(drawn), sizes[name], name in homes), drawn) for name, drawn in wells.items()
    ]


def _note(drawn: int, nodes: int, has_volume: bool) -> str:
    size = "no nodes" if not nodes else f"{drawn} of {nodes:,}" if drawn < nodes else ""
    return ", and ".join(filter(None, (size, "its volume is here" if has_volume else "")))


def _well(survey: Survey, row: int, view: View) -> Well:
    loads, free = survey.loads(survey.resource), int(survey.free[row])
    blocks = _blocks(survey, row, view)
    if promised := loads.allocatable[row] - loads.requested[row] - free:
        blocks.append(PodBlock("promised", promised, label="nominated"))
    refusals = [_brief(each.label) for each in survey.reasons(row) if each.resource != survey.resource]
    return Well(
        node=survey.nodes.names[row],
        note="" if refusals else survey.nodes.notes[row],
        allocatable=loads.allocatable[row],
        free=free,
        fit=Fit(survey.fit[row]),
        short=int(survey.short[row]),
        verdict=verdict(survey, row),
        refusals=list(dict.fromkeys(refusals)),
        blocks=blocks,
    )


def _brief(label: str) -> str:
    """A well is narrow, and the node's page has the whole taint."""
    if CORDON.key in label:
        return "Cordoned"
    return label.replace("node.kubernetes.io/", "").removesuffix(":NoSchedule")


def verdict(survey: Survey, row: int) -> str:
    if victims := survey.victims(row):
        return (
            f"{survey.fits} if {count(len(victims), 'pod')} {'is' if len(victims) == 1 else 'are'} preempted"
        )
    if short := survey.short[row]:
        return f"Short by {figure(survey.resource, short)}"
    return survey.unrefused if survey.fit[row] <= Fit.FITS else ""


def _blocks(survey: Survey, row: int, view: View) -> list[PodBlock]:
    own, victims = survey.pod.workload if survey.pod else view.workload, survey.victims(row)
    blocks = [_block(each, _kind(each, own, victims), survey.resource, view) for each in survey.tenants(row)]
    sized = [block for block in blocks if block.request]
    return sorted(sized, key=lambda block: (_STACKING.index(block.kind), -block.request))


def _kind(tenant: Tenant, own: str, victims: Collection[str]) -> Kind:
    tests: dict[Kind, bool] = {
        "victim": tenant.key in victims,
        "daemon": tenant.is_daemon,
        "tentative": Mark.ALONE in tenant.marks,
        "arrived": Mark.ARRIVED in tenant.marks,
        "leaving": tenant.is_leaving,
        "own": tenant.workload == own,
    }
    return next((kind for kind, holds in tests.items() if holds), "pod")


def _block(tenant: Tenant, kind: Kind, resource: str, view: View) -> PodBlock:
    label = _name(tenant.workload, view)
    request = 1 if resource == PODS else tenant.requests.get(resource, 0)
    return PodBlock(kind, request, tenant.used.get(resource), tenant.key if label else "", label)


def _name(workload: str, view: View) -> str:
    return ObjectRef(workload).name if view.reveal is None or workload in view.reveal else ""


def _headline(survey: Survey, pod: str | None) -> str:
    if not survey.nearest:
        return "This snapshot has no nodes."
    if pod is None:
        return _occupancy(survey)
    request = "1 pod slot" if survey.resource == PODS else describe(survey.resource, survey.needs)
    subject = (
        f"{pod or 'The pod'} needs {request if survey.needs else 'no ' + resource_name(survey.resource)}"
    )
    return f"{subject} and {_outcome(survey)}."


def _occupancy(survey: Survey) -> str:
    loads, rows = survey.loads(survey.resource), survey.nearest
    whole, requested = (sum(column[row] for row in rows) for column in (loads.allocatable, loads.requested))
    largest = figure(survey.resource, max(survey.free[rows].max(), 0))
    return (
        f"{figure(survey.resource, requested)} of {describe(survey.resource, whole)} requested on "
        f"{count(len(rows), 'node')}. The most free on any node is {largest}.{_out_of_service(survey)}"
    )


def _out_of_service(survey: Survey) -> str:
    notes = Counter(filter(None, (survey.nodes.notes[row] for row in survey.nearest)))
    return "".join(f" {count(nodes, 'node is', 'nodes are')} {note}." for note, nodes in notes.items())


def _outcome(survey: Survey) -> str:
    nodes, tally = count(len(survey.nearest), "node"), Counter(survey.fit[survey.nearest].tolist())
    alone = survey.pod and survey.pod.in_a_gang
    fits = "has room" if alone else "may fit" if survey.caveats else "fits"
    if roomy := tally[Fit.FITS] + tally[Fit.UNSURE]:
        return f"{fits} on {roomy:,} of {nodes}{', but cannot start without its gang' if alone else ''}"
    if tally[Fit.PREEMPTS]:
        return f"{fits} on {tally[Fit.PREEMPTS]:,} of {nodes}, but only by preempting other pods"
    if tally[Fit.SHORT]:
        return _overshoot(survey, tally[Fit.SHORT], tally[Fit.REFUSED])
    obstacles = [label[:1].lower() + label[1:] for label in dict.fromkeys(map(_brief, survey.obstacles()))]
    return f"fits on no node: {listed(obstacles, 3)}"


def _overshoot(survey: Survey, short: int, refused: int) -> str:
    least = figure(survey.resource, survey.short[survey.present & (survey.fit == Fit.SHORT)].min())
    if not refused:
        return (
            f"overshoots all {short:,} nodes, by at least {least}"
            if short > 1
            else f"overshoots the only node by {least}"
        )
    overshoot = f"{short:,} nodes by at least {least}" if short > 1 else f"1 node by {least}"
    others = f"the other {refused:,} refuse" if refused > 1 else "the other refuses"
    return f"overshoots {overshoot}; {others} it for other reasons"
