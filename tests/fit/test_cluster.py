"""A fork that is changed step by step must judge as a cluster built afresh would."""

from random import Random

import pytest
from msgspec.structs import replace

from tests.corpus import VERDICTS
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import GONE, Cluster
from vacancy.fit.verdict import judge
from vacancy.intake.read import read
from vacancy.simulate.nodes import node_like

FILES = sorted(VERDICTS.glob("*.json.gz"))[::4]


def answers(cluster, pods):
    verdicts = [judge(pod, cluster) for pod in pods]
    victims = [{node: sorted(keys) for node, keys in each.victims.items()} for each in verdicts]
    return [(sorted(cluster.nodes.named(each.feasible)), each.message) for each in verdicts], victims


def rebuilt(fork):
    nodes = [node for node, present in zip(fork.nodes.items, fork.nodes.present, strict=True) if present]
    pods = [
        replace(pod, spec=replace(pod.spec, node_name=fork.nodes.names[node])) if node >= 0 else pod
        for pod, node in zip(fork.pods.items, fork.node_of, strict=True)
        if node != GONE
    ]
    rest = [
        item
        for kind in KINDS.values()
        if kind.type not in (Node, Pod)
        for item in fork.snapshot.all(kind.type)
    ]
    return Cluster.of(Snapshot([*nodes, *pods, *rest], server_version=str(fork.release)))


@pytest.mark.parametrize("seed", range(len(FILES)))
def test_a_changed_fork_agrees_with_a_fresh_cluster_and_leaves_its_parent_alone(seed):
    random, cluster = Random(seed), Cluster.of(read([FILES[seed]]))
    probes = cluster.waiting()[:40]
    before = answers(cluster, probes)
    fork = cluster.fork()
    placed = [row for row, node in enumerate(fork.node_of) if node >= 0]
    for row in random.sample(placed, 8):
        fork.bind(row, random.randrange(len(fork.nodes)))
    for row in random.sample(placed, 5):
        fork.remove(row)
    model = random.choice(fork.nodes.items)
    fork.put_nodes(
        [replace(node_like(model, "extra"), modelled_on=""), replace(model, spec=type(model.spec)())]
    )
    fork.remove_nodes([random.randrange(len(cluster.nodes))])

    assert answers(fork, probes) == answers(rebuilt(fork), probes)
    assert answers(cluster, probes) == before
