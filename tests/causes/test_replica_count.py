"""A replica count that no cluster could run, beside one that is only too many for this cluster."""

import pytest

from tests import build
from tests.lab import objects as k
from vacancy.review.analysis import analyse


def report_of(replicas, *places):
    web = build.deployed(k.deployment("web", replicas, cpu="3"), *places)
    web[0]["status"] = {"replicas": len(places), "updatedReplicas": len(places), "readyReplicas": 1}
    web[1]["spec"]["replicas"] = replicas
    return analyse(build.snapshot(k.node("a"), web)).report


@pytest.mark.parametrize("places", [("a", None, None), ("a",)])
def test_two_billion_replicas_are_a_typo_and_the_fix_scales_back(places):
    report = report_of(2_000_000_000, *places)
    assert "2,000,000,000 replicas, probably a typo" in report.problems[0].why[0]
    assert (report.remedies[0].kind, report.remedies[0].edits) == ("scale-back", ["replicas: 2000000000 → 1"])


def test_a_count_that_a_larger_cluster_could_run_is_no_typo():
    assert "replica-typo" not in {cause.code for cause in report_of(30, "a", None).causes}
