import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import VERDICTS
from vacancy.cluster.messages import parse

NONE = "0/9 nodes are available: "
REFUSED = "pod didn't trigger scale-up: "
UNHELPFUL = "preemption: 0/9 nodes are available: 9 Preemption is not helpful for scheduling."


def brief(text):
    return [(reason.name, reason.count, reason.subject) for reason in parse(text).reasons]


def test_every_message_of_the_real_schedulers_is_understood():
    answers = [
        each for path in VERDICTS.glob("*.expected.json") for each in json.loads(path.read_text()).values()
    ]
    texts = {answer["message"] for answer in answers if "message" in answer}
    assert len(texts) > 100
    assert [text for text in texts if not (parse(text).understood and parse(text).reasons)] == []


@pytest.mark.parametrize(
    "text",
    [
        "No nodes are available that match all of the following predicates:: Insufficient cpu (7), "
        "PodToleratesNodeTaints (2).",
        f"{NONE}7 Insufficient cpu, 2 node(s) had taints that the pod didn't tolerate.",
        f"{NONE}7 Insufficient cpu, 2 node(s) had taint {{a.b/c: }}, that the pod didn't tolerate.",
        f"{NONE}7 Insufficient cpu, 2 node(s) had untolerated taint {{a.b/c: 1}}. {UNHELPFUL}.",
        f"{NONE}7 Insufficient cpu, 2 node(s) had untolerated taint(s). "
        f"no new claims to deallocate, {UNHELPFUL}",
        "pod didn't trigger scale-up (it wouldn't fit if a new node is added): 7 Insufficient cpu, "
        "2 node(s) had taint {a: b}, that the pod didn't tolerate",
    ],
)
def test_one_fault_in_every_wording(text):
    assert parse(text).understood
    assert [(r.code, r.count) for r in parse(text).reasons] == [
        ("insufficient-resource", 7),
        ("untolerated-taint", 2),
    ]


def test_the_preemption_clause_is_kept_apart():
    message = parse(f"{NONE}9 Too many pods. {UNHELPFUL}")
    assert (message.nodes, message.codes) == (9, {"pod-limit"})
    assert [reason.name for reason in message.preemption] == ["preemption-unhelpful"]


def test_a_refusal_before_the_filters_has_no_count():
    assert brief(f'{NONE}persistentvolumeclaim "data" not found. not found') == [
        ("claim-missing", None, "data")
    ]


def test_a_taint_is_coded_by_what_it_marks():
    assert parse(f"{NONE}9 node(s) had untolerated taint {{node.kubernetes.io/unreachable: }}.").codes == {
        "node-unhealthy"
    }


def test_cluster_autoscalers_reasons_may_hold_commas():
    text = f'{REFUSED}2 exceeded quota: "cluster-wide", resources: cpu, memory, 1 max limit reached'
    assert brief(text) == [("cluster-limit", 2, "cpu, memory"), ("max-size", 1, "")]


def test_a_scale_up_names_each_group():
    text = "pod triggered scale-up: [{a 1->3 (max: 5)} {b 0->1 (max: 2)}]"
    assert brief(text) == [("scale-up", 2, "a"), ("scale-up", 1, "b")]


def test_karpenters_errors_are_split_and_attributed_only_where_they_name_a_pool():
    message = parse(
        'Failed to schedule pod, incompatible with nodepool "a", daemonset overhead={"cpu":"1","pods":"2"}, '
        "did not tolerate gpu=yes:NoSchedule; "
        "all available instance types exceed limits for nodepool (NodePool=b); "
        "incompatible requirements, key team, team In [x] not in team In [y z]"
    )
    found = [(reason.name, reason.subject, reason.pool) for reason in message.reasons]
    assert found == [("taint", "gpu", "a"), ("pool-limit", "", "b"), ("node-affinity", "team", "")]


def test_what_is_not_recognised_is_kept_verbatim():
    message = parse(f"{NONE}1 Insufficient cpu, 8 node(s) displeased a plugin, badly.")
    assert (message.unparsed, message.understood) == (("8 node(s) displeased a plugin, badly",), False)
    assert parse("gang is not ready; 3/4").unparsed == ("gang is not ready; 3/4",)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([NONE, REFUSED, "Failed to schedule pod, ", ""]), st.text())
def test_any_text_is_survived(prefix, rest):
    assert parse(prefix + rest).text == prefix + rest
