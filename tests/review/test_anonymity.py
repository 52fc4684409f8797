import pytest

from tests.review.telling import recorded, story_of
from vacancy.cluster import serial
from vacancy.cluster.owners import short_name
from vacancy.postmortem.anonymity import Veil
from vacancy.postmortem.briefing import brief

STRANGERS = {"Deployment/hr/payroll", "StatefulSet/hr/db", "Deployment/hr/web", "Deployment/ops/controller"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("such as payroll.", "such as another workload."),
        ("Preempted by payroll-6b58784d94-st8fj", "Preempted by another workload"),
        ("Pod/hr/db-0 holds it", "another workload holds it"),
        ("hr/web, not shop/web or web", "another workload, not shop/web or web"),
        ("Karpenter's controller, not ops/controller", "Karpenter's controller, not another workload"),
        ("arn:aws:iam::111122223333:role/Scaler", "arn:aws:iam::…:role/Scaler"),
    ],
)
def test_strangers_are_hidden_in_every_form(text, expected):
    assert Veil(STRANGERS, {"Deployment/shop/web"}).words(text) == expected


@pytest.mark.parametrize(
    "name", ["copied-default", "layered-blockers", "limitrange-rollout", "quota-then-memory"]
)
def test_a_briefing_names_nothing_outside_its_incident(name):
    story = story_of(name)
    involved = story.chronicle.involved
    strangers = {ref for seen in recorded(name).observations for ref in seen.digest.workloads} - involved
    plain, veiled = (
        serial.to_json(b).decode() for b in (brief(story), Veil(strangers, involved).over(brief(story)))
    )
    assert [ref for ref in strangers if short_name(ref) in plain]
    assert not [ref for ref in strangers if short_name(ref) in veiled]
    assert all(short_name(ref) in veiled for ref in story.chronicle.scope.workloads)
