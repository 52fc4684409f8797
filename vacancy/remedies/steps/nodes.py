"""Steps that add nodes."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.autoscaler.arrivals import one_per_node
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, PODS, canonical, describe
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.shapes import alike
from vacancy.remedies.case import Stuck
from vacancy.remedies.models import Bench, Model, altered_models, plain_models
from vacancy.remedies.step import Step
from vacancy.simulate.changes import AddNodes

Order = Counter[Model]
_SLACK = 1.3


def more_nodes(stuck: Sequence[Stuck], models: Sequence[Model] | None = None) -> Order:
    """An estimate of the nodes that these pods need, of the given models or of any."""
    shop, cluster = stuck[0].case.shop, stuck[0].cluster
    wanting = [each for each in stuck if not each.verdict.held]
    order, left = _cover(Bench(cluster, plain_models(shop.cluster) if models is None else models), wanting)
    if models is None and (altered := altered_models(shop.cluster, [each.verdict for each in left])):
        order |= _cover(Bench(cluster, altered), left)[0]
    shop.prover.effort += len(stuck) + 3
    return order


def _cover(bench: Bench, stuck: list[Stuck]) -> tuple[Order, list[Stuck]]:
    """Choose, again and again, the model that suits the most pods with the fewest nodes."""
    suits = [(each, bench.suiting(each.pod)) for each in stuck]
    unsuited = [each for each, models in suits if not models]
    order: Order = Counter()
    while suits := [(each, models) for each, models in suits if models and order.keys().isdisjoint(models)]:
        takers = {m: [each.pods for each, models in suits if m in models] for m in bench.models}
        most = max(sum(map(len, groups)) for groups in takers.values())
        needed = {
            m: _nodes_for(bench, m, groups) for m, groups in takers.items() if sum(map(len, groups)) == most
        }
        model = min(needed, key=lambda m: (m.relabelled, len(m.labels), needed[m], bench.room(m, [CPU])[CPU]))
        order[model] = _nodes_for(bench, model, takers[model] + _rivals(bench, model, stuck[0]))
    return order, unsuited


def _rivals(bench: Bench, model: Model, stuck: Stuck) -> list[list[Pod]]:
    """Other problems' pods, which the scheduler would give the same room to."""
    cluster, ours = stuck.cluster, set(stuck.trial.stuck)
    others = (cluster.pods.items[row] for row in cluster.waiting_rows() if row not in ours)
    groups = [pods for pods in alike(others) if pods[0].priority >= stuck.pod.priority]
    stuck.case.shop.prover.effort += len(groups)
    return [pods for pods in groups if model in bench.suiting(pods[0])]


def _nodes_for(bench: Bench, model: Model, groups: list[list[Pod]]) -> int:
    shares = sum(_share(bench, model, pods) for pods in groups)
    apart = (len(pods) for pods in groups if one_per_node(pods[0]))
    return max(math.ceil(round(shares, 6)), *apart, 1)


def _share(bench: Bench, model: Model, pods: list[Pod]) -> float:
    """Each pod takes its share of a node: a third, if three like it fit."""
    needs = bench.cluster.pods.needs(pods[0]) | {PODS: 1}
    room = bench.room(model, needs)
    return len(pods) / max(1, min(room[name] // need for name, need in needs.items()))


def bulk_order(bench: Bench, groups: list[list[Pod]]) -> Order:
    """For a crowd. Pods that can go anywhere will take room everywhere, so every model gets its part."""
    shares: defaultdict[Model, float] = defaultdict(float)
    for pods in groups:
        models = bench.suiting(pods[0], SpreadSkew)
        for model in models:
            shares[model] += _share(bench, model, pods) / len(models)
    # Slack comes at once, since each round of topping up means simulating every pod again.
    return Counter({model: math.ceil(share * _SLACK + math.sqrt(share)) for model, share in shares.items()})


def nodes_step(cluster: Cluster, order: Order) -> Step:
    parts = [_words(_node(cluster, model), model, number) for model, number in order.items()]
    relabelled = any(model.relabelled for model in order)
    return Step(
        kind="add-nodes",
        aim="restore",
        rank=7 if relabelled else 3,
        summary=f"Add {listed(parts)}"
        if len(parts) < 4
        else f"Add {order.total():,} nodes of {len(parts)} kinds",
        changes=[AddNodes(model.like, number, dict(model.labels)) for model, number in order.items()],
        risk="New nodes cost money and take minutes to join."
        + " No such node exists today: the labels must be true of it." * relabelled,
    )


def _node(cluster: Cluster, model: Model) -> Node:
    return cluster.nodes.items[cluster.nodes.row[model.like]]


def _words(node: Node, model: Model, number: int) -> str:
    labels = dict(model.labels)
    zone = labels.get(ZONE, node.zone)
    others = listed(f"{key}={value}" for key, value in labels.items() if value != zone)
    where, labelled = f" in {zone}" if zone else "", f", labelled {others}" if others else ""
    if node.pool and node.instance_type:
        # The pool itself may not reach the other zone.
        pool = "" if labels else f" to {node.pool}"
        return f"{count(number, f'{node.instance_type} node')}{pool}{where}{labelled}"
    return f"{count(number, 'node')}{where} like {node.name}{labelled}"


def larger_nodes(stuck: Stuck) -> Step | None:
    """A node unlike any in the cluster, for a pod that no existing kind could hold even when empty."""
    shop, usable = stuck.case.shop, stuck.verdict.passing(Insufficient)
    model = next((m for m in plain_models(shop.cluster) if usable[shop.cluster.nodes.row[m.like]]), None)
    if model is None or stuck.verdict.held:
        return None
    node, room = _node(shop.cluster, model), Bench(shop.cluster, [model]).room(model, stuck.verdict.requests)
    row, allocatable = shop.cluster.nodes.row[model.like], shop.cluster.nodes.allocatable
    sizes = {
        name: int(allocatable(name)[row]) + need - room[name]
        for name, need in stuck.verdict.requests.items()
        if need > room[name]
    }
    if not sizes or "request-typo" in stuck.case.codes:
        return None
    offers = node.status.allocatable | {name: canonical(name, size) for name, size in sizes.items()}
    template = replace(node, status=replace(node.status, allocatable=offers))
    wanted = listed(describe(name, size) for name, size in sizes.items())
    return Step(
        kind="larger-nodes",
        aim="restore",
        rank=7,
        summary=f"Add {count(len(stuck.pods), 'node')} with at least {wanted} allocatable",
        changes=[AddNodes(node.name, len(stuck.pods), template=template)],
        unsimulated=["The cluster has no such node: choose an instance type, with its device plugin if any."],
        risk="New nodes cost money and take minutes to join.",
    )
