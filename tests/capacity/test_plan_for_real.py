"""Plans carried out on a real control plane."""

import gzip
import json
import os
import subprocess
from random import Random

import pytest

from tests.capacity.usage import vpa
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from tests.lab.controlplane import object_path
from tests.lab.stage import Stage
from vacancy.capacity.patches import script
from vacancy.capacity.plan import rightsize
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read

pytestmark = pytest.mark.needs("kubernetes")
SEEDS = range(int(os.environ.get("VACANCY_TEST_REPACK_SEEDS", 1)))


@pytest.fixture(scope="module")
def control_plane():
    with Stage() as stage:
        yield stage


@pytest.fixture
def stage(control_plane):
    control_plane.clear()
    return control_plane


def as_new(manifest):
    metadata = {
        key: value for key, value in manifest["metadata"].items() if key in ("name", "namespace", "labels")
    }
    return manifest | {"metadata": metadata}


def build_the_smaller_cluster(stage, plan, nodes, workloads):
    """The patches run as printed, before any node exists, so that every pod is placed from nothing."""
    replicas = {each["metadata"]["name"]: each["spec"].get("replicas") for each in workloads}
    stage.add(
        [
            each | {"spec": each["spec"] | {"replicas": 0}} if each["kind"] == "Deployment" else each
            for each in workloads
        ]
    )
    path = f"{stage.bin}{os.pathsep}{os.environ['PATH']}"
    env = {
        "PATH": path,
        "HOME": str(stage.dir),
        "KUBECONFIG": str(stage.kubeconfig),
        "VACANCY_CONTEXT": "lab",
    }
    subprocess.run(["sh"], input=script(plan.patches), text=True, env=env, check=True, capture_output=True)
    shed = {name for pool in plan.pools for name in pool.shed}
    stage.add([node for node in nodes if node["metadata"]["name"] not in shed])
    for each in (each for each in workloads if each["kind"] == "Deployment"):
        stage.request("PATCH", object_path(each), {"spec": {"replicas": replicas[each["metadata"]["name"]]}})
    stage.settle()


def test_the_real_scheduler_places_every_pod_of_the_copied_default_on_the_smaller_cluster(stage):
    folder = INCIDENTS / "copied-default/1-stuck"
    items = [
        as_new(each)
        for each in json.loads(gzip.decompress((folder / "cluster.json.gz").read_bytes()))["items"]
    ]
    plan = rightsize(Cluster.of(read([folder])))
    nodes = [each for each in items if each["kind"] == "Node"]
    build_the_smaller_cluster(
        stage, plan, nodes, [each for each in items if each["kind"] in ("DaemonSet", "Deployment")]
    )
    assert len(stage.items("/api/v1/nodes")) == plan.nodes.after <= 17
    assert len(stage.pods()) == 270 + 3 * plan.nodes.after
    assert stage.unplaced() == {}


def random_workload(dice, name):
    rules = {
        "affinity": k.apart_from(name),
        "topologySpreadConstraints": k.spread(name),
        "nodeSelector": {"karpenter.sh/nodepool": dice.choice(["small", "large"])},
    }
    chosen = {field: rule for field, rule in rules.items() if dice.random() < 0.3}
    return k.deployment(
        name, dice.randint(1, 6), cpu=dice.choice(["1", "1500m", "2"]), memory="2Gi", **chosen
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_real_scheduler_places_every_pod_of_a_random_plan(stage, tmp_path, seed):
    dice = Random(seed)
    nodes = [
        k.node(f"{pool}-{index}", cpu=cpu, zone=k.ZONES[index % 3], labels={"karpenter.sh/nodepool": pool})
        for pool, cpu in (("small", "4"), ("large", "8"))
        for index in range(12)
    ]
    workloads = [
        k.daemon_set("agent", cpu="300m"),
        *(random_workload(dice, f"app{index}") for index in range(20)),
    ]
    stage.add(nodes, workloads)
    folder, waiting = stage.dump(tmp_path), set(stage.unplaced())
    usage = [vpa(f"app{n}", f"{dice.randint(50, 1400)}m", f"{dice.randint(100, 2500)}Mi") for n in range(20)]
    (folder / "vpa.json").write_text(json.dumps({"kind": "List", "items": usage}))
    plan = rightsize(Cluster.of(read([folder])))
    stage.clear()
    build_the_smaller_cluster(stage, plan, nodes, workloads)
    assert plan.nodes.after < 24
    assert set(plan.unblocked) == waiting
    assert stage.unplaced() == {}
