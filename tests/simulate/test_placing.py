"""Whatever the shortcuts, each pod must land where a full verdict allows, and none be left that fits."""

import pytest

from tests.corpus import VERDICTS
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import judge
from vacancy.intake.read import read
from vacancy.simulate.binding import bind_volumes
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import LEAST, MOST, shuffled
from vacancy.simulate.whatif import simulate

FILES = sorted(VERDICTS.glob("*.json.gz"))[1::3]
CASES = list(zip(FILES, [LEAST, MOST, *map(shuffled, range(9))], strict=False))


@pytest.mark.parametrize(("file", "strategy"), CASES)
def test_every_placement_replays_under_full_verdicts(file, strategy):
    cluster = Cluster.of(read([file]))
    fork, replay = cluster.fork(), cluster.fork()
    replicas = [cluster.pods.items[row] for row in cluster.waiting_rows()[:30] for _ in range(4)]
    placed = place(fork, [fork.add(pod) for pod in replicas], strategy)
    assert len(placed) > 10
    for row in placed:
        pod, node = fork.pods.items[row], int(fork.node_of[row])
        assert judge(pod, replay, preempt=False).feasible[node]
        bind_volumes(replay, pod, node)
        replay.bind(row, node)


@pytest.mark.parametrize(("file", "strategy"), CASES)
def test_a_settled_cluster_has_no_waiting_pod_that_fits_or_could_preempt(file, strategy):
    cluster = Cluster.of(read([file]))
    after = simulate(cluster, [], strategy).cluster
    assert 0 < len(after.waiting()) < len(cluster.waiting())
    for verdict in (judge(pod, after) for pod in after.waiting()):
        assert verdict.held or not (verdict.feasible.any() or verdict.victims)
