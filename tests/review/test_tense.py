import pytest

from vacancy.review.tense import past


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ("web needs 2 CPU, and at most 1 is free.", "web needed 2 CPU, and at most 1 was free."),
        ("Pods request 4 CPU and use 1.", "Pods requested 4 CPU and used 1."),
        ("web declares no CPU requests, so it has none.", "web declared no CPU requests, so it had none."),
        ("web's request is raised by a sidecar.", "web's request was raised by a sidecar."),
        ("It cannot join however little it requests.", "It could not join however little it requested."),
        (
            "It does not tolerate the taint, which keeps it off.",
            "It did not tolerate the taint, which kept it off.",
        ),
        ("The largest node that it may use has 4.", "The largest node that it could use had 4."),
        ("Without them it would fit.", "Without them it would have fit."),
        ("AWS refuses to let it assume its role.", "AWS refused to let it assume its role."),
        ("Its trust policy admits only a:b.", "Its trust policy admitted only a:b."),
        ("The rule is theirs.", "The rule was theirs."),
    ],
)
def test_verbs_move_to_the_past_and_nouns_stay(present, expected):
    assert past(present) == expected


@pytest.mark.parametrize(
    "text",
    [
        "needs-more and has.io/is=are, is-ready",
        "The reason: “the node is full and has no room”",
        "(OutOfcpu: the node does not have enough)",
        "The scheduler counts requests, not usage.",
    ],
)
def test_names_quotations_and_general_truths_are_left_alone(text):
    assert past(text) == text
