"""Work that like pods share must come out as it does when each is worked out alone."""

import pytest

from benchmarks.production import Production
from tests import build
from tests.remedies.random_workloads import RandomWorkloads
from vacancy.capacity.growth import simulate_growing
from vacancy.causes import unplaced
from vacancy.cluster.serial import to_builtins
from vacancy.fit import pods
from vacancy.fit.cluster import Cluster
from vacancy.fit.screen import Screen
from vacancy.fit.verdict import Verdict
from vacancy.review.analysis import analyse
from vacancy.simulate import world
from vacancy.simulate.changes import Drain, LoseZone

CRISES = {
    "a lost zone": Production(15, 3, zone_down=True, refill=True),
    "all at once": Production(15, 4, problems=8, pools=3, pending=12, zone_down=True),
    "pools with room": Production(15, 5, pools=2, at_limit=False, pending=20),
}


def answers(snapshot):
    cluster = Cluster.of(snapshot)
    node = cluster.nodes.items[1]
    whatifs = [simulate_growing(cluster, [change])[1] for change in (Drain(node.name), LoseZone(node.zone))]
    return to_builtins([analyse(snapshot).report, *whatifs])


def assert_same_alone(snapshot, monkeypatch):
    monkeypatch.setattr(unplaced, "ALL_SHAPES", 2)  # so that most are outlined
    monkeypatch.setattr(unplaced, "MOST_SHAPES", 2)
    shared = answers(snapshot)
    monkeypatch.setattr(pods, "run_starts", lambda each: range(len(each)))
    monkeypatch.setattr(Screen, "decides", lambda *_: False)
    monkeypatch.setattr(Screen, "has_room", lambda screen, cluster: screen.roomy(cluster).any())
    monkeypatch.setattr(Verdict, "pattern", property(lambda _: object()))
    monkeypatch.setattr(world, "_is_steady", lambda *_: False)
    assert answers(snapshot) == shared


@pytest.mark.parametrize("seed", range(30))
def test_random_workloads(seed, monkeypatch):
    assert_same_alone(RandomWorkloads(seed).cluster().snapshot, monkeypatch)


@pytest.mark.parametrize("name", CRISES)
def test_a_crisis(name, monkeypatch):
    assert_same_alone(build.snapshot(*CRISES[name].objects()), monkeypatch)
