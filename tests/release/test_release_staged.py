"""A rehearsal's counts, against what real controllers and a real scheduler make of the same release."""

import json

import pytest

from tests.lab import objects as k
from tests.lab.stage import Stage
from vacancy.intake.files import File
from vacancy.intake.read import read
from vacancy.release.check import Policy, check_release
from vacancy.release.manifests import read_manifests

pytestmark = pytest.mark.needs("kubernetes")

APART = {"affinity": k.apart_from("web")}
SURGE_ONLY = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
# What runs, the release's workload, and its other objects.
RELEASES = {
    "larger pods": (k.deployment("web", 6, cpu="1"), k.deployment("web", 6, cpu="5")),
    "no node to surge to": (k.deployment("web", 3, **APART), k.deployment("web", 3, cpu="1", **APART)),
    "stateful set": (k.stateful_set("web", 3), k.stateful_set("web", 3, cpu="5")),
    "daemon set": (k.daemon_set("web", "shop"), k.daemon_set("web", "shop", cpu="5")),
    # Surge alone, so that no pod is admitted while another goes. The quota controller recounts from its cache
    # after a deletion; it can miss a pod that was just admitted, and then lets one too many in.
    "new quota": (
        k.deployment("web", 4, cpu="500m", strategy=SURGE_ONLY),
        k.deployment("web", 4, cpu="1", strategy=SURGE_ONLY),
        k.quota({"requests.cpu": "3"}),
    ),
}


@pytest.fixture(scope="module")
def stage():
    with Stage() as running:
        yield running


def pods(stage):
    found = json.loads(stage.kubectl("get", "pods", "-n", "shop", "-o", "json"))["items"]
    return {pod["metadata"]["uid"] for pod in found}


@pytest.mark.parametrize("name", RELEASES)
def test_the_rehearsal_predicts_where_a_release_stops(name, stage, tmp_path):
    live, workload, *others = RELEASES[name]
    stage.clear()
    stage.add(*map(k.node, "abc"))
    stage.add(live)
    files = [File("release.json", json.dumps(each).encode(), False) for each in (workload, *others)]
    result = check_release(read_manifests(files), read([stage.dump(tmp_path / "before")]), Policy())
    earlier = pods(stage)

    stage.add(*others)
    stage.change(workload, {"spec": workload["spec"]})

    (rollout,), now, pending = result.rollouts, pods(stage), len(stage.unplaced())
    assert rollout.outcome in ("stalls", "refused")
    assert (rollout.old, rollout.new, rollout.pending) == (
        len(now & earlier),
        len(now - earlier) - pending,
        pending,
    )
