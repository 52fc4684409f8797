"""Cases for the workloads that have unplaced pods."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes import origins, pending
from vacancy.causes.autoscaler import why_no_node
from vacancy.causes.case import Case, Cases, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.held import PATIENCE
from vacancy.causes.outline import outline
from vacancy.causes.scene import Scene
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.evidence import Gap
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Job
from vacancy.fit.shapes import Shape

MOST_SHAPES, MOST_PER_WORKLOAD = 300, 6
# A new node does nothing for these.
_BEYOND_SCALING = frozenset(
    {
        "scheduling-gate", "scheduler-missing", "claim-missing", "storage-class-missing", "claim-unbound",
        "volume-in-use", "fits-now", "being-deleted", "unexplained",
    }
)  # fmt: skip
# These would outlast the autoscaler's repair, so its faults do not tie them to other workloads.
_OWN_FAULTS = frozenset({"pod-too-large", "resource-not-offered", "node-selector", "untolerated-taint"})


def open_cases(
    cases: Cases, shapes: Sequence[Shape], scene: Scene, waste: Waste, autoscaling: Autoscaling
) -> Iterator[Gap]:
    """The largest workloads are traced to their roots; further shapes only have their blockers named."""
    sizes = Counter[str]()
    for shape in shapes:
        sizes[shape.workload] += len(shape.pods)
    traced, outlined = 0, 0
    for shape in sorted(shapes, key=lambda shape: (shape.pods[0].controller is None, -sizes[shape.workload])):
        case, subject = cases[shape.workload], Subject(shape, scene)
        if traced < MOST_SHAPES and len(case.subjects) < MOST_PER_WORKLOAD:
            findings = _traced(subject, waste, autoscaling)
            case.subjects.append(subject)
            traced += 1
            yield from origins.untraced(subject)
        else:
            findings = outline(subject)
            outlined += len(shape.pods)
        _file(case, subject, findings, sizes[shape.workload])
    if outlined:
        yield Gap(
            "causes-outlined",
            f"For {count(outlined, 'pod')} the blockers are named, but not traced to their roots: "
            f"that is done for {MOST_SHAPES} shapes of pod, and {MOST_PER_WORKLOAD} in one workload.",
        )


def _traced(subject: Subject, waste: Waste, autoscaling: Autoscaling) -> list[Finding]:
    findings = pending.explain(subject, waste)
    codes = {each.code for finding in findings for each in finding.walk()}
    if not (codes & _BEYOND_SCALING or subject.verdict.held or _preempting(subject)):
        deeper = why_no_node(subject.shape, autoscaling)
        own = codes & {findings[0].code, "pod-too-large", "resource-not-offered"} & _OWN_FAULTS
        findings[0].because += map(_unjoined, deeper) if own else deeper
    return findings


def _unjoined(finding: Finding) -> Finding:
    return replace(finding, joins=False, because=[_unjoined(each) for each in finding.because])


def _preempting(subject: Subject) -> bool:
    return bool(subject.verdict.preemption or subject.pod.status.nominated_node_name)


def _waiting_since(pod: Pod) -> datetime | None:
    return (pod.unscheduled and pod.unscheduled.last_transition_time) or pod.metadata.creation_timestamp


def _file(case: Case, subject: Subject, findings: Sequence[Finding], waiting: int) -> None:
    keys, moments = (
        [pod.key for pod in subject.shape.pods],
        [_waiting_since(pod) for pod in subject.shape.pods],
    )
    for finding in findings:
        finding.pods = keys
    case.add(findings, moments)
    case.unplaced += keys
    hopeful = findings[0].passing or (_preempting(subject) and not subject.verdict.held)
    if findings[0].code == "being-deleted" or (
        hopeful and not subject.scene.older_than(case.since, PATIENCE)
    ):
        case.suffers(Harm.PASSING, f"{case.name} has {count(waiting, 'pod')} Pending for the moment.")
    else:
        fall_short(case, subject.scene, f"{count(waiting, 'pod')} Pending")


def fall_short(case: Case, scene: Scene, trouble: str) -> None:
    """`trouble` is a phrase such as "3 pods Pending"."""
    workload = scene.workload(case.workload)
    if case.workload.startswith("Pod/"):
        case.suffers(Harm.SHORT, f"Pod {case.name} is {trouble.removeprefix('1 pod ')}.")
    elif workload is None or isinstance(workload, Job) or workload.ready >= workload.wanted:
        case.suffers(Harm.SHORT, f"{case.name} has {trouble}.")
    else:
        harm = Harm.SHORT if workload.ready else Harm.NONE_READY
        case.suffers(
            harm, f"{case.name} has {workload.ready:,} of {workload.wanted:,} ready, with {trouble}."
        )
