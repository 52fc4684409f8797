"""Every type of cause has an answer, and one function is enough to give it a fix."""

from tests import build
from tests.lab import objects as k
from vacancy.causes.families.claims import ClaimMissing
from vacancy.causes.families.kubelet import StuckStarting
from vacancy.findings.cause import Cause
from vacancy.findings.facts import subtypes
from vacancy.fixes.fix import Fix
from vacancy.remedies import planning
from vacancy.remedies.registry import answered
from vacancy.review.analysis import analyse
from vacancy.simulate.changes import Cordon


def test_every_type_of_cause_has_a_fix_advice_or_a_reason_for_neither():
    """An autoscaler's causes are mended by its provider, which knows its groups."""
    kinds = (
        kind for kind in subtypes(Cause) if hasattr(kind, "code") and kind.__module__.startswith("vacancy.")
    )
    unanswered = [
        kind.__name__ for kind in kinds if not (kind.role.of_autoscaler or issubclass(kind, answered()))
    ]
    assert unanswered == [], "add a fix, advise() or no_fix() in vacancy/remedies/catalog/"


def test_a_fix_for_a_cause_replaces_the_general_advice(monkeypatch):
    def create(cause, search):
        return Fix(kind="claim", summary=f"Create a claim for {cause.subject.name}", commands=["true"])

    monkeypatch.setattr(planning, "CAUSE_FIXES", [(ClaimMissing, create)])
    [remedy] = analyse(
        build.snapshot(k.node("a"), k.claim("other"), k.pod("db", claims=["data"]))
    ).report.remedies
    assert (remedy.kind, remedy.proven, remedy.commands) == ("claim", False, ["true"])
    assert remedy.unsimulated


def test_a_fix_for_a_fault_that_the_simulator_cannot_see_is_never_proven(monkeypatch):
    def cordon(cause, search):
        return Fix(kind="cordon", summary="Cordon a", changes=[Cordon("a")])

    monkeypatch.setattr(planning, "CAUSE_FIXES", [(StuckStarting, cordon)])
    waiting = [{"name": "app", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    pod = k.pod("web", nodeName="a") | {"status": {"phase": "Pending", "containerStatuses": waiting}}
    [remedy] = analyse(build.snapshot(k.node("a"), pod)).report.remedies
    assert (remedy.kind, remedy.proven) == ("cordon", False)
