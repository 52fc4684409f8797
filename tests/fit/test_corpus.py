"""Verdicts that real schedulers gave, from 1.29 to 1.36."""

import json

import pytest

from tests.corpus import DEVICES, VERDICTS
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read

ANSWERS = sorted([*VERDICTS.glob("*.expected.json"), *DEVICES.glob("*.expected.json")])


@pytest.mark.parametrize("answers", ANSWERS, ids=lambda path: path.name)
def test_nodes_victims_and_message_are_the_schedulers(answers):
    cluster = Cluster.of(read([answers.with_name(answers.name.replace(".expected.json", ".json.gz"))]))
    verdicts = {pod.key: shape.verdict for shape in judge_waiting(cluster) for pod in shape.pods}
    for pod, expected in json.loads(answers.read_text()).items():
        verdict = verdicts[pod]
        assert sorted(cluster.nodes.named(verdict.feasible)) == expected["feasible_nodes"], pod
        assert {node: sorted(pods) for node, pods in verdict.victims.items()} == expected.get(
            "victims", {}
        ), pod
        assert verdict.message == expected.get("message", verdict.message), pod
        for rejection in verdict.rejections:
            assert rejection.nodes[rejection.nearest()]
            assert rejection.label
            assert rejection.explain(rejection.nearest())
