"""What a shared link keeps back of a cause and its remedies."""

from tests.review.telling import node, series_of, story_of, workload
from vacancy.autoscaler.controller.causes import TrustPolicyRefuses
from vacancy.autoscaler.controller.trust import TrustRefusal
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import PAST, Voice
from vacancy.postmortem.briefing import brief

ACCOUNT = "111122223333"


def test_a_link_does_not_show_the_account_in_a_registrys_name():
    made = workload(("a", "09:00", False))
    made[2]["spec"]["containers"][0]["image"] = f"{ACCOUNT}.dkr.ecr.eu-west-1.amazonaws.com/web:2"
    waiting = {"reason": "ErrImagePull", "message": "no basic auth credentials"}
    made[2]["status"] |= {
        "phase": "Pending",
        "containerStatuses": [{"name": "app", "state": {"waiting": waiting}}],
    }
    series = series_of({"09:30": [node("a"), made]})

    def told(**options):
        briefing = brief(story_of(series, **options))
        return " ".join([*briefing.why, *(each.summary for each in (*briefing.causes, *briefing.remedies))])

    shared = told(voice=Voice(True, series.history().nameable))
    assert ACCOUNT in told()
    assert ACCOUNT not in shared and "web:2" in shared


def test_a_link_does_not_show_whom_else_a_role_trusts():
    claim, trusted = "system:serviceaccount:kube-system:karpenter", "system:serviceaccount:payroll:karpenter"
    refusal = TrustRefusal("others-only", claim=claim, values=(trusted,))
    cause = TrustPolicyRefuses(ObjectRef.of("IamRole", "nodes"), "Karpenter", refusal)
    assert "payroll" in cause.summary(PAST)
    assert "payroll" not in cause.summary(Voice(True, frozenset()))
