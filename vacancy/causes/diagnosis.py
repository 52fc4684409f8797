"""Run every rule, and gather the findings under their problems."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from msgspec import Struct

from vacancy.autoscaler.causes import LaunchFailure
from vacancy.autoscaler.results import Autoscaling
from vacancy.causes import gaps, misleading, problems, queued, rules, triggers
from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.chain import flatten
from vacancy.causes.families import budgets, kubelet, pod_groups, rollouts, services, unready
from vacancy.causes.missing import missing_pods
from vacancy.causes.queue_index import QueueIndex
from vacancy.causes.state import ClusterState
from vacancy.causes.unplaced import note_unplaced
from vacancy.cluster.evidence import Gap
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape

MOST_RISKS_OF_A_KIND = 25


class Diagnosis(Struct):
    problems: list[Problem] = []  # worst first
    causes: list[Finding] = []
    risks: list[Finding] = []
    gaps: list[Gap] = []
    harmless: list[str] = []  # what looks alarming and needs no action


def diagnose(cluster: Cluster, shapes: Sequence[Shape], autoscaling: Autoscaling) -> Diagnosis:
    state, faults = ClusterState(cluster), _autoscaler_faults(autoscaling)
    workloads = AffectedWorkloads(state)
    diagnosis = Diagnosis(gaps=list(gaps.unseen(cluster.snapshot)))
    # The places where a pod can stop, and then the harm that follows, which they explain.
    queues = QueueIndex(state)
    queued.note_queued(workloads, queues)
    pod_groups.note_podless(workloads)
    diagnosis.gaps += queued.unseen(queues)
    diagnosis.gaps += dict.fromkeys(note_unplaced(workloads, queues.without(shapes), autoscaling))
    rollouts.note_unplaced_revisions(workloads)
    _note_never_created(workloads, queues.suspended)
    kubelet.note_stuck(workloads)
    healed = list(kubelet.note_rejections(workloads))
    excused = {each.subject for each in faults}
    diagnosis.harmless += unready.note_the_rest(workloads, excused)
    services.note_outages(workloads, excused)
    budgets.note_drains(workloads)
    triggers.note_triggers(workloads)

    ids = map("c{}".format, count(1))
    for number, group in enumerate(problems.group(list(workloads.values())), 1):
        diagnosis.problems.append(problems.describe(f"p{number}", group))
        findings = ((finding, [each.ref]) for each in group for finding in each.impacts + each.findings)
        diagnosis.causes += flatten(findings, f"p{number}", ids)
    diagnosis.harmless += misleading.harmless(state, {each.subject for each in diagnosis.causes})
    risks = [*rules.risk.run(state), *healed]
    risks.sort(key=lambda each: (each.cause.role is Role.BACKGROUND, not each.cause.shared))
    _add_risks(diagnosis, [*faults, *risks])
    return diagnosis


def _note_never_created(workloads: AffectedWorkloads, in_queues: set[ObjectRef]) -> None:
    explained = set(in_queues)
    for missing in missing_pods(workloads.state):
        if missing.workload not in explained and (findings := rules.never_created.run(missing)):
            explained.add(missing.workload)
            affected = workloads[missing.workload]
            affected.add(findings, [missing.since])
            rollouts.note_refused_revision(affected, findings)
            affected.falls_short(missing.number, "uncreated")


def _autoscaler_faults(autoscaling: Autoscaling) -> list[Finding]:
    """A controller's faults, and groups that could not launch a node if one were needed."""
    faults = [finding for controller in autoscaling.controllers for finding in controller.findings]
    faults += (
        f for group in autoscaling.groups for f in group.findings if isinstance(f.cause, LaunchFailure)
    )
    return list({each.cause: each for each in faults}.values())


def _add_risks(diagnosis: Diagnosis, findings: Sequence[Finding]) -> None:
    present = {(cause.code, cause.subject) for cause in diagnosis.causes}
    seen, kept = Counter[str](), []
    for finding in findings:
        if (finding.code, finding.subject) not in present:
            seen[finding.code] += 1
            kept += [(finding, finding.workloads)] * (seen[finding.code] <= MOST_RISKS_OF_A_KIND)
    diagnosis.risks += flatten(kept, None, map("k{}".format, count(1)))
    diagnosis.gaps += [
        Gap("risks-omitted", f"Only {MOST_RISKS_OF_A_KIND} of {number:,} {code} risks are listed.")
        for code, number in seen.items()
        if number > MOST_RISKS_OF_A_KIND
    ]
