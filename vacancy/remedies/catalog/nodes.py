"""Fixes that add nodes."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace

from vacancy.autoscaler.replicas import one_per_node
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.size import PodTooLarge, ResourceNotOffered
from vacancy.causes.families.typos import RequestTypo
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.node import ZONE
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, amount, canonical, describe
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.dynamic_resources import wants_devices
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import held
from vacancy.fixes.fix import Fix
from vacancy.remedies.node_kinds import altered_kinds, existing_kinds
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.simulate.node_template import NodeCounts, NodeTemplate, TemplateNodes

_SLACK = 1.3
_MOST_COVERED = 60  # shapes of pod; more are ordered for in bulk
# Templates, and the groups of like pods that fit just those.
_Suit = tuple[list[NodeTemplate], list[list[Pod]]]
_COST = "New nodes cost money and take minutes to join."
_OF_THE_MACHINE = re.compile(r"kubernetes\.io/(?:os|arch)$|instance-|machine-family|accelerator|gpu")


def more_nodes(pending: Sequence[PendingPods], templates: Sequence[NodeTemplate] | None = None) -> NodeCounts:
    """An estimate of the nodes that these pods need, of the given templates or of any."""
    if templates is not None and not templates:
        return Counter()
    context, cluster = pending[0].search.context, pending[0].cluster
    wanting = [each for each in pending if not held(each.pod)]
    new_nodes = TemplateNodes(
        cluster, _surviving_kinds(context.cluster, cluster) if templates is None else templates
    )
    if len(wanting) > _MOST_COVERED:
        order = bulk_order(new_nodes, [each.pods for each in wanting])
        left = [each for each in wanting if not new_nodes.fitting(each.pod, SpreadSkew)]
    else:
        order, left = _cover(new_nodes, wanting)
    if templates is None and (altered := altered_kinds(context.cluster, [each.verdict for each in left])):
        order |= _cover(TemplateNodes(cluster, altered), left)[0]
    context.prover.effort += len(pending) + 3
    return order


def _surviving_kinds(cluster: Cluster, changed: Cluster) -> list[NodeTemplate]:
    """A plan that gives up a zone cannot count on new nodes there."""
    zones = changed.nodes.column(ZONE)
    left = {zones.at(row) or "" for row in np.flatnonzero(changed.nodes.present).tolist()}
    kinds = existing_kinds(cluster)
    return [each for each in kinds if each.node.labels.get(ZONE, "") in left] or kinds


def _cover(new_nodes: TemplateNodes, pending: list[PendingPods]) -> tuple[NodeCounts, list[PendingPods]]:
    """Choose, again and again, the template that suits the most pods with the fewest nodes."""
    suits = [(each, new_nodes.fitting(each.pod)) for each in pending]
    unsuited = [each for each, templates in suits if not templates]
    order: NodeCounts = Counter()
    while suits := [
        (each, templates) for each, templates in suits if templates and order.keys().isdisjoint(templates)
    ]:
        takers = {m: [each.pods for each, templates in suits if m in templates] for m in new_nodes.row}
        most = max(sum(map(len, groups)) for groups in takers.values())
        needed = {
            m: _nodes_for(new_nodes, m, groups)
            for m, groups in takers.items()
            if sum(map(len, groups)) == most
        }
        template = min(needed, key=lambda m: (*_strangeness(m), needed[m], new_nodes.room(m).get(CPU, 0)))
        order[template] = _nodes_for(
            new_nodes, template, takers[template] + _rivals(new_nodes, template, pending[0])
        )
    return order, unsuited


def _strangeness(template: NodeTemplate) -> tuple[bool, int]:
    return bool(template.extra_labels), len(template.overrides or ())


def _rivals(new_nodes: TemplateNodes, template: NodeTemplate, pending: PendingPods) -> list[list[Pod]]:
    """Other problems' pods, which the scheduler would give the same room to."""
    cluster, ours = pending.cluster, set(pending.trial.unplaced)
    others = (cluster.pods.items[row] for row in cluster.waiting_rows() if row not in ours)
    groups = [pods for pods in alike(others) if pods[0].priority >= pending.pod.priority]
    pending.search.context.prover.effort += len(groups)
    return [pods for pods in groups if template in new_nodes.fitting(pods[0])]


def _nodes_for(new_nodes: TemplateNodes, template: NodeTemplate, groups: list[list[Pod]]) -> int:
    shares = sum(_share(new_nodes, template, pods) for pods in groups)
    apart = (len(pods) for pods in groups if one_per_node(pods[0]))
    return max(math.ceil(round(shares, 6)), *apart, 1)


def _share(new_nodes: TemplateNodes, template: NodeTemplate, pods: list[Pod]) -> float:
    """Each pod takes its share of a node: a third, if three like it fit."""
    needs = new_nodes.needs(pods[0])
    room = new_nodes.room(template)
    return len(pods) / max(1, min(room.get(name, 0) // need for name, need in needs.items()))


def bulk_order(new_nodes: TemplateNodes, groups: list[list[Pod]]) -> NodeCounts:
    """For a crowd. Pods that can go anywhere will take room everywhere, so every template gets its part."""
    shares: defaultdict[NodeTemplate, float] = defaultdict(float)
    claimants: defaultdict[NodeTemplate, float] = defaultdict(float)  # pods that want devices
    largest: defaultdict[NodeTemplate, float] = defaultdict(float)  # the share of one of those
    suits: dict[int, _Suit] = {}
    for pods in groups:
        fitting = new_nodes.fitting(pods[0], SpreadSkew)
        suits.setdefault(id(fitting), (fitting, []))[1].append(pods)
    for templates, takers in _common_hardware(new_nodes, list(suits.values())):
        # Many kinds of node differ only in their labels, and a pod's share of those is the same.
        sizes = {each: fingerprint(new_nodes.room(each)) for each in templates}
        samples = {size: each for each, size in sizes.items()}
        plain = [pods for pods in takers if not wants_devices(pods[0], new_nodes.cluster)]
        claiming = [pods for pods in takers if wants_devices(pods[0], new_nodes.cluster)]
        totals = {size: sum(_share(new_nodes, m, pods) for pods in plain) for size, m in samples.items()}
        for template in templates if plain else ():
            shares[template] += totals[sizes[template]] / len(templates)
        for pods, template in product(claiming, templates):
            claimants[template] += len(pods) / len(templates)
            largest[template] = max(largest[template], _share(new_nodes, template, pods) / len(pods))
    # Slack comes at once, since each round of topping up means simulating every pod again.
    order = Counter({each: math.ceil(share * _SLACK + math.sqrt(share)) for each, share in shares.items()})
    # The scheduler spreads pods with no regard to devices, so a small claim can spoil a large one's room.
    return order + Counter({each: math.ceil(pods * largest[each]) for each, pods in claimants.items()})


def _common_hardware(new_nodes: TemplateNodes, suits: list[_Suit]) -> Iterator[_Suit]:
    """Of each group's templates, those with no devices, or else with the devices that suit the most groups.

    Given a mix, pods that would take any device use up the ones that others cannot do without.
    """
    cluster = new_nodes.cluster
    codes = cluster.devices.inventory.hardware(cluster.nodes).tolist()
    hardware = {template: codes[row] for template, row in new_nodes.row.items()}
    suited = Counter[int]()
    for templates, groups in suits:
        suited.update({hardware[each]: len(groups) for each in templates})
    for templates, groups in suits:
        best = max(
            (hardware[each] for each in templates), key=lambda code: (not code, suited[code]), default=0
        )
        yield [each for each in templates if hardware[each] == best], groups


def add_nodes_fix(order: NodeCounts) -> Fix:
    parts = [_words(template, number) for template, number in order.items()]
    nodes = listed(parts) if len(parts) < 4 else f"{order.total():,} nodes of {len(parts)} kinds"
    labels = dict.fromkeys(key for template in order for key in template.extra_labels)
    relabelled, unlike = bool(labels), listed(filter(_OF_THE_MACHINE.search, labels))
    doubt = f"A node with another {unlike} is another kind of machine, whose size and taints are unknown."
    return Fix(
        kind="add-nodes",
        aim="restore",
        rank=7 if relabelled else 3,
        summary=f"Add {nodes}",
        changes=[template.add(number) for template, number in order.items()],
        risk=_COST + " No such node exists today: the labels must be true of it." * relabelled,
        unsimulated=[doubt] if unlike else [],
    )


def _words(template: NodeTemplate, number: int) -> str:
    node, others = template.node, listed(f"{key}={value}" for key, value in template.extra_labels.items())
    where, labelled = f" in {node.zone}" if node.zone else "", f", labelled {others}" if others else ""
    if node.pool and node.instance_type:
        # The pool itself may not reach the other zone.
        pool = "" if template.overrides else f" to {node.pool}"
        return f"{count(number, f'{node.instance_type} node')}{pool}{where}{labelled}"
    return f"{count(number, 'node')}{where} like {template.like}{labelled}"


@fix_for_pods(InsufficientResource, PodTooLarge, ResourceNotOffered, use="last")
def larger_nodes(pending: PendingPods) -> Fix | None:
    """A node unlike any in the cluster, for a pod that no existing kind could hold even when empty."""
    cluster, usable = pending.search.context.cluster, pending.verdict.passing(Insufficient)
    template = next((each for each in existing_kinds(cluster) if usable[cluster.nodes.row[each.like]]), None)
    if template is None or pending.verdict.held or pending.search.has(RequestTypo):
        return None
    node, room = template.node, Counter(TemplateNodes(cluster, [template]).room(template))
    lacking = Counter(pending.verdict.requests) - room
    if not (
        sizes := {
            name: amount(name, node.status.allocatable.get(name, 0)) + lacking[name] for name in lacking
        }
    ):
        return None
    offers = node.status.allocatable | {name: canonical(name, size) for name, size in sizes.items()}
    larger = NodeTemplate(
        node=replace(node, status=replace(node.status, allocatable=offers)), like=template.like
    )
    number = sum(
        len(each.pods) for each in pending.search.pending(pending.trial) if each.workload == pending.workload
    )
    wanted = listed(describe(name, size) for name, size in sizes.items())
    return Fix(
        kind="larger-nodes",
        aim="restore",
        rank=7,
        summary=f"Add {count(number, 'node')} with at least {wanted} allocatable",
        changes=[larger.add(number)],
        unsimulated=["The cluster has no such node: choose an instance type, with its device plugin if any."],
        risk=_COST,
    )


@fix_for_pods(InsufficientResource)
def larger_nodes_for_displaced(pending: PendingPods) -> Fix | None:
    """Pods that a fix preempts may not fit beside it on a node of their own kind."""
    fix = None if pending.workload in pending.search.goal.workloads else larger_nodes(pending)
    if fix is None:
        return None
    return replace(
        fix, rank=2, summary=f"{fix.summary} for {pending.workload.name}", objects=[pending.workload]
    )
