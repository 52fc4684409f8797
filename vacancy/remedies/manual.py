"""What to do where there is nothing to simulate, or where no simulated fix works. Never called proven."""

from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.ports import HostPortTaken
from vacancy.causes.families.room import InsufficientResource
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.findings.cause import Cause, type_with
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import GENERAL_ADVICE, GeneralAdvice
from vacancy.remedies.remedy import Remedy

MOST_ADVICE = 3
_TIED = "Make room on the pod's own node: a DaemonSet's pod can run nowhere else."


def manual(search: ProblemSearch) -> list[Remedy]:
    # The most particular cause comes first.
    found = {
        advice.sentence: finding.subject
        for finding in sorted(search.causes, key=lambda finding: finding.cause.rank)
        if (advice := _advice(finding.cause)) and not search.has(*advice.unless)
    }
    if not found:
        return []
    subject = next(iter(found.values()))
    tied = search.shapes and all(shape.pods[0].daemon for shape in search.shapes)
    summary = (
        _TIED
        if tied and search.has(InsufficientResource, PodLimit, HostPortTaken)
        else " ".join(list(found)[:MOST_ADVICE])
    )
    look = [kubectl("describe", f"{subject.kind.lower()}/{subject.name}", namespace=subject.namespace)]
    remedy = Remedy(
        problem=search.problem.id,
        kind="manual",
        aim="root",
        summary=summary,
        objects=[subject],
        unsimulated=["This is general advice: no simulation shows that it is enough."],
        verify=(look if subject.qualified_kind in KINDS else []) + search.verification(),
    )
    return [remedy]


def _advice(cause: Cause) -> GeneralAdvice | None:
    """A type's own advice comes before its base's, and before that of the first type with its code."""
    kinds = (*type(cause).__mro__, type_with(cause.code))
    return next((GENERAL_ADVICE[kind] for kind in kinds if kind in GENERAL_ADVICE), None)
