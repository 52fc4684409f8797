import json

from vacancy.cluster.logs import recognise

NO_KIND = 'no matches for kind "NodeClaim" in version "karpenter.sh/v1"'


def test_only_the_recognised_fragment_is_kept_and_only_once():
    log = json.dumps({"token": "hunter2", "error": NO_KIND}) + f"\npanic: hunter2: {NO_KIND}\n"
    assert [(signal.sign, signal.text) for signal in recognise(log)] == [("crd-missing", NO_KIND)]


def test_a_timeout_is_not_a_refusal():
    log = "WebIdentityErr: failed to retrieve credentials\ncaused by: dial tcp: lookup sts: i/o timeout"
    assert [(signal.sign, signal.text) for signal in recognise(log)] == [
        ("cloud-unreachable", "WebIdentityErr")
    ]


def test_an_ordinary_log_leaves_nothing():
    assert recognise('{"level":"INFO","message":"created nodeclaim"}\n' * 100) == []
