"""The screen must give the full cycle's nodes, wherever pods have moved."""

from itertools import starmap
from random import Random

import pytest
from msgspec.structs import replace

from tests import build
from tests.corpus import DEVICES, VERDICTS
from tests.lab import objects as k
from vacancy.cluster.placement import Affinity
from vacancy.cluster.pod import Pod
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.screen import Screen
from vacancy.fit.verdict import judge
from vacancy.intake.read import read

FILES = [*sorted(VERDICTS.glob("*.json.gz"))[::2], *sorted(DEVICES.glob("*.json.gz"))[:1]]


def with_little_affinity(snapshot):
    """In the corpus, some term or other matches every pod."""

    def eased(position, item):
        if not isinstance(item, Pod) or position % 97 == 0:
            return item
        return replace(item, spec=replace(item.spec, affinity=Affinity(item.spec.affinity.node_affinity)))

    return snapshot.holding(starmap(eased, enumerate(snapshot.objects())))


def test_it_agrees_with_verdicts_as_pods_are_placed_and_nodes_go():
    decided = 0
    for file in FILES:
        fork, random = Cluster.of(with_little_affinity(read([file]))).fork(), Random(1)
        fork.nominated.clear()
        for turn, row in enumerate(fork.waiting_rows()):
            pod = fork.pods.items[row]
            screen, verdict = Screen.of(pod, fork), judge(pod, fork, preempt=False)
            assert screen.has_room(fork) == screen.roomy(fork).any()
            if screen.decides(fork):
                decided += 1
                assert not verdict.unknowns
                assert (screen.feasible(fork) == verdict.feasible).all()
                assert (screen.feasible(fork, skew=False) == verdict.passing(SpreadSkew)).all()
            if verdict.feasible.any() and not pod.spec.volumes:
                fork.bind(row, random.choice(verdict.feasible.nonzero()[0]))
            if turn % 40 == 39:
                fork.remove_nodes([random.randrange(len(fork.nodes))])
    assert decided > 200


@pytest.mark.parametrize("change", ["repelled", "nominated"])
def test_it_stops_deciding_once_another_pod_can_matter(change):
    cluster = build.cluster(k.node("a"), k.pod("web", app="web"), k.pod("other"))
    (web, other), fork = cluster.waiting(), cluster.fork()
    assert Screen.of(web, fork).decides(fork)
    if change == "repelled":
        fork.add(build.decoded(k.pod("late", affinity=k.apart_from("web"))), 0)
    else:
        fork.nominated[fork.pods.row(other)] = 0
    assert not Screen.of(web, fork).decides(fork)
