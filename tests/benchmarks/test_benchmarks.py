"""That the benchmarks measure what they say. No time is asserted."""

import pytest

from benchmarks.alibaba import GPU, NODES, PODS, trace
from benchmarks.crises import write_crisis
from benchmarks.devices import write_jobs
from benchmarks.features import write_feature
from benchmarks.figures import Figure, percentile_95
from benchmarks.shapes import write_cluster, write_json
from vacancy.cluster.devices import ResourceClaim
from vacancy.cluster.events import Event
from vacancy.cluster.storage import PersistentVolume
from vacancy.cluster.usage import UsageSeries
from vacancy.cluster.workloads import Deployment
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

PROMISES = {
    "plain": lambda cluster, shapes: (len(cluster.waiting()), len(shapes)) == (5, 1),
    "yaml": lambda cluster, shapes: len(cluster.pods) == 755,
    "many-pending": lambda cluster, shapes: (len(cluster.waiting()), len(shapes)) == (100, 1),
    "distinct": lambda cluster, shapes: len({str(shape.verdict.requests) for shape in shapes}) == 100,
    "preempting": lambda cluster, shapes: shapes[0].pods[0].priority > cluster.pods.lowest_priority,
    "anti-affinity": lambda cluster, _: all(
        pod.spec.affinity.pod_anti_affinity.required for pod in cluster.pods.items
    ),
    "lived-in": lambda cluster, _: len({pod.spec.volumes for pod in cluster.pods.items}) == 755,
    "volumes": lambda cluster, _: len(cluster.snapshot.all(PersistentVolume)) == len(cluster.pods),
    "events": lambda cluster, _: len(cluster.snapshot.all(Event)) == 500,
    "controllers": lambda cluster, _: len(cluster.snapshot.all(Deployment)) == 30,
    "usage": lambda cluster, _: len(cluster.snapshot.all(UsageSeries)) == 120,
}


@pytest.mark.parametrize("shape", PROMISES)
def test_each_shape_is_what_its_name_says(shape, tmp_path):
    write_cluster(tmp_path / "cluster", shape, 25, 1)
    cluster = Cluster.of(read([tmp_path / "cluster"]))
    assert PROMISES[shape](cluster, judge_waiting(cluster))


def test_every_waiting_pod_of_the_gpu_cluster_has_a_claim_of_its_own(tmp_path):
    write_jobs(tmp_path / "cluster", 25, 1, small=True, gpus=True)
    cluster = Cluster.of(read([tmp_path / "cluster"]))
    waiting = [claim for claim in cluster.snapshot.all(ResourceClaim) if not claim.status.allocation]
    assert len({str(claim.spec) for claim in waiting}) == len(judge_waiting(cluster)) == 5
    assert len(cluster.devices.inventory) == 200
    assert not any(shape.verdict.unknowns for shape in judge_waiting(cluster))


def test_a_trace_keeps_gpu_counts_and_models(tmp_path):
    (tmp_path / NODES).write_text("sn,cpu_milli,memory_mib,gpu,model\na,8000,4096,2,T4\nb,8000,4096,2,A10\n")
    (tmp_path / PODS).write_text("name,cpu_milli,memory_mib,num_gpu,gpu_spec\np,1000,512,2,A10|P100\n")
    write_json(tmp_path / "trace.json", trace(tmp_path))
    (shape,) = judge_waiting(Cluster.of(read([tmp_path / "trace.json"])))
    assert (shape.verdict.requests[GPU], shape.verdict.feasible.tolist()) == (2, [False, True])


def test_a_figure_is_judged_by_its_ratio_or_its_limit():
    assert "MISSED" in str(Figure("explain", 2, "s", "json.load", 3, ratio_at_most=1 / 2))
    assert str(Figure("memory", 2e9, "B", "json.load", 4e9, at_most=2.5e9)).split()[1:] == [
        *("2", "GB", "4", "GB", "json.load", "0.5×", "≤", "2.5", "GB", "met")
    ]
    assert percentile_95(list(range(1, 21))) == 19


CODES = {
    "never created": {"admission-denied"},
    "not starting": {"image-pull", "config-missing"},
    "owned fixes": {"request-typo"},
    "queues": {"queue-quota"},
    "autoscaler": {"insufficient-resource"},
}


@pytest.mark.parametrize("name", CODES)
def test_each_trouble_is_diagnosed_as_what_it_stands_for(name, tmp_path):
    write_feature(tmp_path / "cluster", name, 12, 1)
    assert CODES[name] <= {cause.code for cause in analyse(read([tmp_path / "cluster"])).report.causes}


def test_the_quiet_day_has_no_problem(tmp_path):
    write_crisis(tmp_path / "cluster", "", 12, 1)
    report = analyse(read([tmp_path / "cluster"])).report
    assert not report.problems and not report.unplaced
