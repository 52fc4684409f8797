"""Why no node came: the autoscaler analysis, as links of the chain."""

from vacancy.autoscaler import results
from vacancy.autoscaler.results import Autoscaling
from vacancy.causes.finding import Finding
from vacancy.fit.shapes import Shape

# These are true of each workload by itself, so sharing one does not make two impacts one problem.
_SEPARATE = frozenset({"autoscaler-none", "autoscaler-no-matching-group", "daemonset-overhead"})


def why_no_node(shape: Shape, autoscaling: Autoscaling) -> list[Finding]:
    if autoscaling.absent:
        return [_link(autoscaling.absent)]
    prospect = autoscaling.by_pod.get(shape.pods[0].key)
    return [_link(finding) for finding in prospect.findings] if prospect else []


def autoscaler_risks(autoscaling: Autoscaling) -> list[Finding]:
    """A controller's faults, and groups that could not launch a node if one were needed."""
    faults = [finding for controller in autoscaling.controllers for finding in controller.findings]
    faults += (
        f for group in autoscaling.groups for f in group.findings if f.code == "autoscaler-cloud-failure"
    )
    return [_link(finding) for finding in dict.fromkeys(faults)]


def _link(finding: results.Finding) -> Finding:
    return Finding(
        finding.code,
        finding.subject,
        finding.summary,
        list(finding.evidence),
        brief=finding.brief,
        because=[_link(deeper) for deeper in finding.because],
        basis=finding.basis,
        assumption=finding.assumption,
        joins=finding.code not in _SEPARATE,
    )
