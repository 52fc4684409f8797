"""The part of a report that concerns one namespace, pod or workload."""

from msgspec.structs import replace

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.owners import owner_chain
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import CronJob, Workload
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.review.report import Report

_SHORT_NAMES = {
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "ds": "daemonset",
}
_SHORT_NAMES |= {"cj": "cronjob", "ro": "rollout"}


def kind_named(word: str) -> str:
    """In lower case, as kubectl would read the word; empty if it names no kind."""
    word = word.lower().partition(".")[0]
    plurals = {kind.plural: kind.kind.lower() for kind in KINDS.values() if kind.plural}
    return word if word in plurals.values() else (_SHORT_NAMES | plurals).get(word, "")


def narrowed(report: Report, snapshot: Snapshot, namespace: str, name: str) -> Report:
    """Whole problems are kept, since a pod's cause is often another workload's too."""
    wanted = _objects_named(snapshot, report, namespace, name) if name else None

    def concerns(ref: ObjectRef) -> bool:
        return ref.namespace == namespace if wanted is None else ref in wanted

    def is_wanted(problem: Problem) -> bool:
        return any(map(concerns, (*problem.workloads, *(ObjectRef.of("Pod", pod) for pod in problem.pods))))

    problems = list(filter(is_wanted, report.problems))
    ids, pods = {problem.id for problem in problems}, {pod for problem in problems for pod in problem.pods}
    return replace(
        report,
        problems=problems,
        unplaced=[each for each in report.unplaced if each.pod in pods],
        causes=[each for each in report.causes if each.problem in ids],
        risks=_with_their_causes([each for each in report.risks if concerns(each.subject)], report.risks),
        remedies=[each for each in report.remedies if each.problem in ids],
        rejected_remedies=[each for each in report.rejected_remedies if each.problem in ids],
    )


def _objects_named(snapshot: Snapshot, report: Report, namespace: str, name: str) -> set[ObjectRef]:
    """They and their owners. Without a namespace, every object of that name."""
    prefix, _, bare = name.rpartition("/")
    kind = kind_named(prefix)
    namespace = namespace if kind else prefix or namespace
    items = [item for item in snapshot.objects() if isinstance(item, Pod | Workload | CronJob)]
    known = [*(item.ref for item in items), *(ref for each in report.problems for ref in each.workloads)]
    found = {
        ref
        for ref in known
        if ref.name == bare and namespace in ("", ref.namespace) and kind in ("", ref.kind.lower())
    }
    if not found:
        where = f" in {namespace}" if namespace else ""
        raise InvalidInput(f"No file, pod or workload is named {name!r}{where}.")
    return found.union(*(owner_chain(item, snapshot) for item in items if item.ref in found))


def _with_their_causes(chosen: list[Finding], risks: list[Finding]) -> list[Finding]:
    ids = {each.id for each in chosen}
    for risk in risks:  # each comes before those that explain it
        ids |= set(risk.because) if risk.id in ids else set()
    return [each for each in risks if each.id in ids]
