import pytest

from tests import build
from tests.lab import objects as k
from vacancy.review.analysis import analyse

FULL = "0/1 nodes are available: 1 Insufficient cpu."


def entry(recorded, *manifests, **spec):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": recorded}
    pod = k.pod("web", **spec) | {"status": {"phase": "Pending", "conditions": [condition]}}
    return analyse(build.snapshot(*manifests, pod)).report.unplaced[0]


def test_the_same_reasons_in_another_releases_words_agree():
    older = "0/1 nodes are available: 1 node(s) had taint {dedicated: batch}, that the pod didn't tolerate."
    assert entry(older, k.node("a", taints=[k.taint("dedicated", "batch")])).cross_check == ""


@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        ("0/3 nodes are available: 3 Insufficient cpu.", "had 3 nodes; it has 1 now. Trust the simulation."),
        (
            "0/1 nodes are available: 1 gang is incomplete.",
            "not simulated, such as a plugin's. Trust the record.",
        ),
    ],
)
def test_a_disagreement_says_which_side_to_trust(recorded, words):
    assert entry(recorded, k.node("a"), cpu="9").cross_check.endswith(words)


def test_a_pod_is_not_said_to_fit_when_the_input_hides_what_refused_it():
    recorded = "0/1 nodes are available: 1 node(s) had volume node affinity conflict."
    found = entry(recorded, k.node("a"), claims=["data"])
    assert found.feasible_nodes == []
    assert found.cross_check.endswith("Trust the record.")


def test_a_refused_claim_with_no_nodes_collected_keeps_its_record():
    found = entry(FULL, k.claim("other"), claims=["data"])
    assert (found.message, found.recorded_message) == (None, FULL)
