"""Diagnose an input, holding every result to the rules that all chains must keep."""

import graphlib
import gzip
import json
import re

from vacancy.autoscaler.analysis import examine
from vacancy.causes.diagnosis import diagnose
from vacancy.cluster import serial
from vacancy.cluster.pod import Pod
from vacancy.cluster.voice import PAST, PRESENT
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read

# These only ever say why another cause holds.
DEEPER = {
    "fragmentation", "over-requested", "daemonset-overhead", "terminating-pods", "limitrange-default",
    "copied-default-request", "init-container-request", "limit-as-request", "pod-too-large",
}  # fmt: skip


class Result:
    def __init__(self, snapshot):
        cluster = Cluster.of(snapshot)
        shapes = judge_waiting(cluster)
        autoscaling = examine(cluster, shapes)
        self.diagnosis = diagnose(cluster, shapes, autoscaling)
        unknowns = (gap for shape in shapes for gap in shape.verdict.unknowns)
        self.gaps = {*self.diagnosis.gaps, *autoscaling.gaps, *unknowns}
        self.problems, self.causes, self.risks = (
            self.diagnosis.problems,
            self.diagnosis.causes,
            self.diagnosis.risks,
        )
        self._check_chain()
        self._check_facts()
        explained = {pod for cause in self.causes for pod in cause.pods}
        assert {pod.key for pod in snapshot.all(Pod) if pod.unplaced} <= explained

    def _check_chain(self):
        by_id = {cause.id: cause for cause in self.causes}
        graphlib.TopologicalSorter({cause.id: cause.because for cause in self.causes}).prepare()
        linked = {name for cause in self.causes for name in cause.because}
        for cause in self.causes:
            assert 0 < len(cause.evidence) <= 12, cause
            assert all(by_id[name].problem == cause.problem for name in cause.because)
            assert cause.code not in DEEPER or cause.id in linked
        assert all(problem.impact and 0 < len(problem.why) <= 3 for problem in self.problems)

    def _check_facts(self):
        """A later reader gets the same cause back, and can word it in any voice."""
        for finding in self.causes + self.risks:
            cause = serial.from_json(serial.to_json(finding), Finding).cause
            assert (cause, cause.summary(PRESENT)) == (finding.cause, finding.summary)
            assert cause.summary(PAST) and cause.clause(PAST)

    def of(self, name):
        """The causes that bear on the pods of the workload with this name, by code."""
        pattern = re.compile(rf"[^/]+/{name}(-[0-9a-z]{{6,10}})?(-[0-9a-z]{{5}}|-\d+)?")
        mine = (cause for cause in self.causes if any(map(pattern.fullmatch, cause.pods)))
        return {cause.code: cause for cause in mine if not cause.code.startswith("autoscaler-")}

    def problem(self, name):
        return next(each for each in self.problems if any(ref.endswith(f"/{name}") for ref in each.workloads))

    @property
    def codes(self):
        return {cause.code for cause in self.causes if not cause.code.startswith("autoscaler-")}

    @property
    def risk_codes(self):
        return {risk.code for risk in self.risks}


def manifests(folder):
    for path in sorted(folder.glob("*.json*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield from json.loads(content).get("items", ())


def diagnosed(folder):
    """Also resolves each observed fact in the files themselves, not in what Vacancy made of them."""
    result = Result(read([folder]))
    objects = {
        "/".join(
            filter(None, (item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]))
        ): item
        for item in manifests(folder)
    }
    for cause in result.causes + result.risks:
        for fact in cause.evidence:
            if fact.basis == "observed" and not cause.code.startswith("autoscaler-"):
                assert resolve(objects[fact.object], fact.field) in (fact.value, _parsed(fact.value)), fact
                assert fact.check.startswith("kubectl ")
    return result


def resolve(value, path):
    for quoted, index, name in re.findall(r'\["([^"]+)"\]|\[(\d+)\]|([^.\[]+)', path):
        value = value[int(index) if index else quoted or name]
    return value


def _parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text
