"""The table against the what-if simulator, on the random clusters that real schedulers judged."""

import pytest
from msgspec.structs import replace

from tests import build
from tests.autoscaler import manifests as m
from tests.corpus import VERDICTS
from vacancy.autoscaler.analysis import examine
from vacancy.cluster.node import Node
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.fit.verdict import judge
from vacancy.intake.read import read
from vacancy.simulate.nodes import add_nodes, node_like

CLUSTERS = sorted(VERDICTS.glob("*.json.gz"))[::6]


def with_autoscaler(path, manifests):
    """Each node is a group of its own."""
    whole = read([path])
    nodes = [
        replace(n, metadata=replace(n.metadata, labels=n.labels | {m.GROUP: n.name})) for n in whole.all(Node)
    ]
    others = [item for item in whole.objects() if not isinstance(item, Node)]
    added = build.snapshot(manifests(nodes)).objects()
    snapshot = Snapshot([*nodes, *others, *added], server_version=whole.server_version, captured_at=m.NOW)
    cluster = Cluster.of(snapshot)
    shapes = judge_waiting(cluster)
    return cluster, shapes, examine(cluster, shapes)


def fits_alone(cluster, node, pod):
    fork = cluster.fork()
    (row,) = add_nodes(fork, [node])
    return bool(judge(pod, fork, preempt=False).feasible[row])


@pytest.mark.parametrize("path", CLUSTERS, ids=lambda path: path.name)
def test_judging_all_groups_together_equals_adding_one_node(path):
    cluster, shapes, found = with_autoscaler(path, lambda nodes: m.status(*(m.group(n.name) for n in nodes)))
    rows = [(shapes[each.shape].pods[0], option) for each in found.prospects for option in each.options]
    assert {option.fits for _, option in rows} == {True, False}
    for pod, option in rows:
        new = node_like(cluster.snapshot.get(Node, option.group), "new")
        assert option.fits == fits_alone(cluster, new, pod), (pod.key, option)
        assert option.fits or option.reasons


@pytest.mark.parametrize("path", CLUSTERS, ids=lambda path: path.name)
def test_the_node_promised_of_a_pool_takes_the_pod(path):
    anything = m.pool("default", m.rule("example.com/pool", operator="Exists"))
    cluster, shapes, found = with_autoscaler(path, lambda nodes: [anything])
    rows = [(shapes[each.shape].pods[0], option) for each in found.prospects for option in each.options]
    assert {True, False} <= {option.fits for _, option in rows}
    for pod, option in rows:
        assert (
            fits_alone(cluster, found.templates[option.template].node, pod)
            != ("may still refuse" in option.note)
            if option.fits
            else option.reasons or option.outcome == "not-considered"
        )
