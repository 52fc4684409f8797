"""Fixes for gangs. None is proven, as a gang's scheduler has policies that are not simulated."""

import math
import shlex
from bisect import bisect_left
from collections import Counter

from msgspec.structs import replace

from vacancy.causes.families import pod_groups as causes
from vacancy.causes.gang import Gang
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import HOSTNAME, Node
from vacancy.cluster.observe import show
from vacancy.cluster.quantity import canonical, describe
from vacancy.cluster.serial import to_json
from vacancy.cluster.wording import count
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import with_patch
from vacancy.remedies.catalog.nodes import add_nodes_fix
from vacancy.remedies.node_kinds import existing_kinds
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for, no_fix
from vacancy.simulate.node_template import NodeTemplate, TemplateNodes

_MOST_TEMPLATES = 3

no_fix(causes.GangMemberBlocked, because="the member's own blocker has the fix")


def _fix(kind: str, summary: str, cause: causes.GangCause, *commands: str, rank: int = 4) -> Fix:
    doubt = causes.NOT_MODELLED[cause.subject.qualified_kind]
    return Fix(
        kind=kind,
        summary=summary,
        rank=rank,
        objects=[cause.subject],
        commands=list(commands),
        unsimulated=[doubt],
    )


@fix_for(causes.GangLacksRoom)
def add_nodes_for_gang(cause: causes.GangLacksRoom, search: ProblemSearch) -> Fix | None:
    if search.context.prover.exhausted or not cause.exact:
        return None
    gang = Gang.of(cause.subject, search.context.state)
    new_nodes = TemplateNodes(gang.cluster, existing_kinds(gang.cluster))
    suitable = new_nodes.fitting(gang.shapes[-1][0]) if gang.waiting else list(new_nodes.row)
    rooms = {each: room for each in suitable if (room := new_nodes.room(each).get(cause.resource, 0)) > 0}
    numbers = {
        each: _fewest(gang, each, search)
        if gang.waiting
        else math.ceil((cause.requested - cause.free) / rooms[each])
        for each in sorted(rooms, key=lambda each: -rooms[each])[:_MOST_TEMPLATES]
    }
    if (best := min(filter(numbers.get, numbers), key=lambda each: numbers[each], default=None)) is None:
        return None
    nodes = add_nodes_fix(Counter({best: numbers[best]}))
    basis = (
        f"In simulation, {count(gang.needed, 'pod')} then fit together"
        if gang.waiting
        else "The number is an estimate"
    )
    fix = _fix(nodes.kind, nodes.summary, cause, rank=0)
    return replace(fix, aim="restore", risk=nodes.risk, unsimulated=[f"{basis}. {fix.unsimulated[0]}"])


def _fewest(gang: Gang, template: NodeTemplate, search: ProblemSearch) -> int:
    """0 if a node for every member is not enough."""

    def enough(number: int) -> bool:
        search.context.prover.effort += 4 + len(gang.waiting)
        return gang.placeable_with([_numbered(template.node, at) for at in range(number)]) >= gang.needed

    most = gang.needed - gang.placeable
    return 1 + bisect_left(range(1, most), True, key=enough) if enough(most) else 0


def _numbered(node: Node, number: int) -> Node:
    name = f"{node.name}-{number}"
    return replace(node, metadata=replace(node.metadata, name=name, labels=node.labels | {HOSTNAME: name}))


@fix_for(causes.GangLacksRoom)
def free_room(cause: causes.GangLacksRoom, _: ProblemSearch) -> Fix:
    short = cause.requested - cause.free
    room = f"at least {describe(cause.resource, short)} more" if short > 0 else "room for its other pods"
    summary = f"Free {room} for gang {cause.subject.name}, or submit a smaller one"
    return _fix("free-room", summary, cause, show(cause.subject, verb="describe"), rank=8)


@fix_for(causes.GangIncomplete)
def complete_gang(cause: causes.GangIncomplete, _: ProblemSearch) -> Fix:
    summary = (
        f"Create the {count(cause.minimum - cause.members, 'missing pod')} of gang {cause.subject.name}, "
        f"or lower its minimum to {cause.members:,} in whatever made it"
    )
    refusals = ("get", "events", "--field-selector", "reason=FailedCreate")
    return _fix("complete-gang", summary, cause, kubectl(*refusals, namespace=cause.subject.namespace))


@fix_for(causes.GangHeld)
def ask_scheduler(cause: causes.GangHeld, _: ProblemSearch) -> Fix:
    summary = f"Read what its scheduler has recorded on pod group {cause.subject.name}"
    return _fix("inspect-gang", summary, cause, show(cause.subject, verb="describe"), rank=8)


@fix_for(causes.GangQueueClosed)
def open_volcano_queue(cause: causes.GangQueueClosed, search: ProblemSearch) -> Fix | None:
    """A queue's state is not in its spec: Volcano changes it when it is sent a Command."""
    if (queue := search.context.cluster.snapshot.find(cause.queue)) is None:
        return None
    version = KINDS[queue.qualified_kind].api_version
    command = {
        "apiVersion": "bus.volcano.sh/v1alpha1",
        "kind": "Command",
        "metadata": {"generateName": f"{queue.name}-openqueue-", "namespace": "default"},
        "action": "OpenQueue",
        "target": {"apiVersion": version, "kind": "Queue", "name": queue.name, "uid": queue.metadata.uid},
    }
    line = f"echo {shlex.quote(to_json(command).decode())} | {kubectl('create', '-f', '-')}"
    fix = _fix("resume-queue", f"Open queue {queue.name}", cause, line)
    return replace(fix, risk="Someone closed it on purpose: ask why.")


@fix_for(causes.GangAboveCapability)
def raise_capability(cause: causes.GangAboveCapability, search: ProblemSearch) -> Fix | None:
    snapshot, name = search.context.cluster.snapshot, cause.resource
    if isinstance(cause, causes.GangAwaitsQueue):
        verb = "Wait for" if search.problem.expected else "Ask about"
        return _fix(
            "wait",
            f"{verb} the jobs that run in queue {cause.queue.name}",
            cause,
            show(cause.queue, verb="describe"),
        )
    if (queue := Gang.of(cause.subject, search.context.state).queue) is None:
        return None
    fix = _fix(
        "raise-queue-quota",
        f"Raise the capability of {queue.name} to {describe(name, cause.requested)}",
        cause,
    )
    edit = Edit(("spec", "capability", name), queue.spec.capability[name], canonical(name, cause.requested))
    return with_patch(
        replace(fix, risk="The queue is shared, so ask whoever runs it."), queue, [edit], snapshot
    )
