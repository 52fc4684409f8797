"""The recorded incidents, whole and with each kind of object taken away."""

import json

import pytest

from tests.causes.checks import Result, diagnosed
from tests.corpus import INCIDENTS, STAGES, VERDICTS
from vacancy.cluster.snapshot import Snapshot
from vacancy.intake.read import read

# Often true beside the main cause.
BACKGROUND = {
    "fragmentation", "over-requested", "daemonset-overhead", "copied-default-request", "autoscaler-none",
    "rollout-stalled", "service-without-endpoints",
}  # fmt: skip
ABSENCES = {
    "claim-missing", "storage-class-missing", "scheduler-missing", "resource-not-offered", "autoscaler-none",
    "service-without-endpoints", "autoscaler-controller-missing", "autoscaler-crd-missing", "claim-unbound",
}  # fmt: skip
each_stage = pytest.mark.parametrize("folder", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")


@each_stage
def test_the_labelled_causes_are_found_and_no_others(folder):
    wanted = json.loads((folder.parent / "expected.json").read_text())[folder.name]
    result = diagnosed(folder)
    causes = {cause.code for cause in result.causes}
    assert set(wanted["causes"]) <= causes <= {*wanted["causes"], *wanted["may"], *BACKGROUND}
    assert bool(causes) == bool(wanted["causes"])
    assert set(wanted["risks"]) <= result.risk_codes
    assert not set(wanted["never"]) & (causes | result.risk_codes)


@each_stage
def test_removing_a_kind_never_gives_a_false_claim_of_absence(folder):
    whole = read([folder])

    def absences(result):
        return {each.code for each in result.causes + result.risks} & ABSENCES

    before = Result(whole)
    true = absences(before)
    # That a claim is unbound stays true when the reason for it is out of sight.
    true |= {"claim-unbound"} if "storage-class-missing" in true else set()
    for kind in {type(each) for each in whole.objects()}:
        rest = Snapshot(
            (each for each in whole.objects() if type(each) is not kind),
            server_version=whole.server_version,
            captured_at=whole.captured_at,
        )
        after = Result(rest)
        assert absences(after) <= true, kind
        assert after.codes == before.codes or after.gaps - before.gaps, kind


@pytest.mark.parametrize("path", sorted(VERDICTS.glob("*.json.gz")), ids=lambda path: path.name)
def test_in_a_random_cluster_only_pods_that_fit_are_said_to(path):
    verdicts = json.loads(path.with_name(path.name.replace(".json.gz", ".expected.json")).read_text())
    result = Result(read([path]))
    fitting = {pod for cause in result.causes if cause.code == "fits-now" for pod in cause.pods}
    assert fitting <= {pod for pod, verdict in verdicts.items() if verdict["feasible_nodes"]}
    assert "unexplained" not in result.codes


def test_an_outage_is_worded_for_a_phone():
    (problem,) = diagnosed(INCIDENTS / "idle-but-full" / "2-outage").problems
    assert problem.impact == "staging/catalog is down: 0 of 1 ready. 3 other pods are Pending."
    assert (f"{problem.since:%H:%M}", problem.trigger) == ("09:02", "node ip-10-0-9-77 went away")
    assert problem.why == [
        "Its volume is in eu-west-1c, which has no node.",
        "Nodes' CPU is 99% reserved, though 3% used.",
        "Karpenter's controller is not installed.",
    ]


def test_a_limit_range_is_shown_beside_the_pods_and_their_template():
    found = diagnosed(INCIDENTS / "limitrange-rollout" / "2-stuck").of("orders-api")
    table = found["limitrange-default"].comparison
    assert table.columns[1:] == ["Old pod", "New pod", "Template", "LimitRange"]
    assert table.rows[0][2:] == ["1", "not set", "1"]
    assert table.rows[-1] == ["Whole pod", "350m", "3", "not set", ""]


def test_unrelated_impacts_are_separate_problems():
    result = diagnosed(INCIDENTS / "one-of-each" / "1-stuck")
    assert [len(problem.workloads) for problem in result.problems] == [1] * 7
    assert any("report-cache" in note for note in result.diagnosis.harmless)
