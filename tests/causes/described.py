"""Holds a staged incident's diagnosis from JSON to its diagnosis from real `kubectl describe` text."""

from collections import defaultdict

from tests.causes.checks import Result
from vacancy.intake.read import read

KINDS = (
    "namespaces,nodes,pods,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,"
    "persistentvolumeclaims,persistentvolumes,storageclasses,priorityclasses,resourcequotas,limitranges,"
    "poddisruptionbudgets"
)
# The codes whose evidence the text lacks, or Vacancy does not read from it.
UNPRINTED = {
    "service-without-endpoints": "Services are not read as text",
    "preempted": "its event is about a pod that is gone",
    "no-default-class": "text never shows that a list is complete",
    "over-requested": "it needs metrics",
    "copied-default-request": "it needs metrics",
}


def codes_by_workload(result):
    found = defaultdict(set)
    for cause in result.causes:
        for workload in cause.workloads if not cause.code.startswith("autoscaler-") else ():
            found[workload].add(cause.code)
    return found


def same_as_text(stage, result, folder, unprinted=()):
    """Each workload gets the same codes. `unprinted` adds codes or workloads that text cannot show."""
    path = folder.with_suffix(".txt")
    path.write_text(stage.kubectl("describe", KINDS, "-A"))
    real, text = codes_by_workload(result), codes_by_workload(Result(read([path])))
    ignored = {*UNPRINTED, *unprinted}
    differences = {
        ref: {"JSON only": real[ref] - text[ref] - ignored, "text only": text[ref] - real[ref] - ignored}
        for ref in sorted({*real, *text})
        if (real[ref] ^ text[ref]) - ignored and ref.name not in ignored
    }
    assert not differences, "\n".join(f"{ref}: {codes}" for ref, codes in differences.items())
