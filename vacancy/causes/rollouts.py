"""A rollout whose new pods cannot be placed."""

from vacancy.causes.case import Case, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.origins import side_by_side
from vacancy.causes.revisions import REVISION_LABELS, predecessor, revision_of
from vacancy.causes.subject import Subject
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import describe, figure
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.fit.filters.resources import Insufficient


def note_stall(case: Case) -> None:
    for subject in case.subjects if case.harm is not Harm.PASSING else ():
        if old := predecessor(subject.pod, case.workload, subject.scene):
            _stall(case, subject, old)
            return


def _stall(case: Case, subject: Subject, old: Pod) -> None:
    members, workload = subject.scene.members(case.workload), subject.scene.workload(case.workload)
    waiting = [pod.key for pod in members if pod.unplaced and revision_of(pod) == revision_of(subject.pod)]
    serving = sum(pod.ready for pod in members)
    if workload and serving < workload.wanted:
        headline = f"{case.name}'s rollout is stuck at {serving:,} of {workload.wanted:,} ready."
    else:
        headline = (
            f"{case.name}'s rollout is stuck; {count(serving, 'pod')} still {'serve' + 's' * (serving == 1)}."
        )
    grown = _grown(subject, old)
    label = next(label for label in REVISION_LABELS if label in subject.pod.labels)
    evidence = [observe(pod, "metadata.labels", label) for pod in (subject.pod, old) if label in pod.labels]
    evidence += (
        [observe(workload, "status.readyReplicas")] if workload and workload.status.ready_replicas else []
    )
    new = set(waiting)
    because = [each for each in case.findings if each.pods[0] in new]
    compared = any(each.comparison for finding in because for each in finding.walk())
    case.suffers(Harm.STALLED, headline)
    case.impacts.append(
        Finding(
            "rollout-stalled",
            case.workload,
            f"{headline} {count(len(waiting), 'new pod')} cannot be placed.{_change(subject, old, grown)}",
            evidence,
            because=because,
            comparison=side_by_side(subject, grown[0]) if grown and not compared else None,
            pods=waiting,
        )
    )


def _grown(subject: Subject, old: Pod) -> list[str]:
    """The resources that are short, and that the new revision asks for more of."""
    before = spec_requests(old.spec)
    short = (each.resource for each in subject.verdict.rejections if isinstance(each, Insufficient))
    return [name for name in short if subject.verdict.requests.get(name, 0) > before.get(name, 0)]


def _change(subject: Subject, old: Pod, grown: list[str]) -> str:
    before, after = old.spec, subject.pod.spec
    if grown:
        new = listed(describe(name, subject.verdict.requests[name]) for name in grown)
        was = listed(figure(name, spec_requests(before).get(name, 0)) for name in grown)
        return f" The new pods request {new}; the old ones requested {was}."
    rules = {
        "node selector": before.node_selector != after.node_selector,
        "node affinity": not old.daemon and before.affinity.node_affinity != after.affinity.node_affinity,
        "tolerations": before.tolerations != after.tolerations,
        "scheduler": before.scheduler_name != after.scheduler_name,
    }
    changed = listed(name for name, differs in rules.items() if differs)
    return f" The new revision changed its {changed}." if changed else ""
