"""Against the verdicts of the real Karpenter 1.13 and Cluster Autoscaler 1.36 on random clusters."""

import csv
import json
from functools import cache
from pathlib import Path

import pytest

from vacancy.autoscaler.analysis import examine
from vacancy.autoscaler.karpenter.clouds import AWS
from vacancy.autoscaler.karpenter.instance_types import NodeSizing
from vacancy.cluster.karpenter import Kubelet, NodeClassSpec
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read

KARPENTER, GROUPS = (
    Path(__file__).parents[1] / "corpus" / name for name in ("karpenter", "cluster-autoscaler")
)


def each_cluster(*folders):
    paths = [path for folder in folders for path in sorted(folder.glob("*.json.gz"))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


@cache
def examined(path):
    cluster = Cluster(read([path]))
    recorded = json.loads(path.with_name(path.name.replace(".json.gz", ".expected.json")).read_text())
    return examine(cluster, judge_waiting(cluster)), recorded


def rows(path):
    found, recorded = examined(path)
    options = {(each.pod, option.group): option for each in found.prospects for option in each.options}
    verdicts = recorded.get("scale_up", recorded)
    return [(pod, options[pod, group], real) for pod in verdicts for group, real in verdicts[pod].items()]


@each_cluster(KARPENTER, GROUPS)
def test_every_row_has_the_real_outcome(path):
    assert {real["outcome"] for _, _, real in rows(path)} > {"no-fit"}
    assert [(pod, option) for pod, option, real in rows(path) if option.outcome != real["outcome"]] == []


@each_cluster(KARPENTER)
def test_the_type_named_is_among_the_smallest_that_karpenter_could_launch(path):
    named = [(option.node.split(" in "), real) for _, option, real in rows(path) if "smallest" in real]
    assert named and [kind for (kind, _), real in named if kind not in real["smallest"]] == []
    # Where a spread finds zones equally empty, Karpenter takes one at random.
    assert sum(zone not in real.get("zones", [zone]) for (_, zone), real in named) <= 1


@each_cluster(GROUPS)
def test_the_same_nodes_could_be_removed(path):
    found, recorded = examined(path)
    removable = {each.node: not each.holds for each in found.kept if each.node in recorded["scale_down"]}
    assert removable == {node: real["removable"] for node, real in recorded["scale_down"].items()}


def test_every_type_has_the_size_that_karpenter_gives_it():
    real = {row["name"]: row for row in csv.DictReader((KARPENTER / "allocatable.csv").open())}
    columns = {"cpu": "cpu_millicores", "memory": "memory_bytes", "pods": "pods"}
    columns["ephemeral-storage"] = "ephemeral_storage_bytes"
    types = list(NodeSizing(NodeClassSpec(), Kubelet(), AWS.type_prefix).types({}))
    assert len(types) == len(real)
    for kind in types:
        for part in ("capacity", "allocatable"):
            sizes = {name: int(real[kind.name][f"{part}_{column}"]) for name, column in columns.items()}
            assert sizes.items() <= getattr(kind, part).items(), kind.name
