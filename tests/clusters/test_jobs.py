from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from celery.exceptions import SoftTimeLimitExceeded
from django.urls import reverse
from django.utils import timezone

from apps.clusters.jobs import analysis_start, job_find, job_start, question
from apps.clusters.loaded import cluster_of
from apps.clusters.models import ANALYSIS, Snapshot
from apps.clusters.uploads import upload_accept
from apps.jobs.leases import Lease, LeaseLost
from apps.jobs.models import Job, State
from apps.jobs.runner import run_job
from apps.jobs.tasks import sweep_jobs
from apps.pipeline import analysis as pipeline
from apps.pipeline import steps
from tests.fixtures import files_of
from vacancy.cluster.errors import InvalidInput


@question
def count_nodes(snapshot, argument, progress):
    if argument == "nonsense":
        raise InvalidInput("No such thing.")
    return {"nodes": len(cluster_of(snapshot).nodes.names), "raw": argument.encode()}


@pytest.fixture
def sent(monkeypatch):
    """Messages are recorded and never delivered."""
    messages = []
    monkeypatch.setattr(
        run_job, "apply_async", lambda arguments, queue, **_: messages.append((*arguments, queue))
    )
    return messages


@pytest.fixture
def waiting(cluster_row, sent):
    return upload_accept(Snapshot(cluster=cluster_row), files_of("limitrange-rollout/2-stuck"))


def sweep_later():
    Job.objects.update(due_at=timezone.now())
    sweep_jobs()


def test_a_question_is_answered_once(snapshot):
    job = job_start(snapshot, count_nodes, "é")
    assert (job.result("nodes", int), job.result("raw", bytes)) == (5, "é".encode())
    assert job_start(snapshot, count_nodes, "é").attempts == 1
    assert job_find(snapshot, count_nodes, "other") is None


def test_bad_input_fails_at_once_with_its_message(snapshot):
    job = job_start(snapshot, count_nodes, "nonsense")
    assert (job.state, job.error, job.attempts) == (State.FAILED, "No such thing.", 1)


def test_a_new_analysis_drops_the_answers_about_the_old_one(snapshot):
    job_start(snapshot, count_nodes)
    analysis_start(snapshot)
    assert job_find(snapshot, count_nodes) is None


def test_a_message_delivered_twice_runs_once(waiting):
    run_job(waiting.analysis.pk)
    run_job(waiting.analysis.pk)
    assert list(Job.objects.filter(function=ANALYSIS).values_list("state", "attempts")) == [(State.DONE, 1)]


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(waiting, sent):
    sweep_later()
    sweep_jobs()
    assert sent == [(waiting.analysis.pk, "small")] * 2


def test_a_replaced_worker_cannot_overwrite_its_successor(waiting):
    slow = Lease.claim(waiting.analysis.pk)
    sweep_later()
    run_job(waiting.analysis.pk)
    with pytest.raises(LeaseLost), slow.finishing({"report": "stale"}):
        pass
    slow.fail("stale")
    fresh = Snapshot.objects.get()
    assert fresh.analysis.is_done and fresh.report.cluster.nodes == 5


def test_a_job_that_never_survives_fails_and_loses_its_raw_files(waiting, tmp_path):
    for _ in range(3):
        assert list(tmp_path.glob("files/uploads/*"))
        assert Lease.claim(waiting.analysis.pk)
        sweep_later()
    assert "stopped 3 times" in Job.objects.get(state=State.FAILED).error
    assert not list(tmp_path.glob("files/uploads/*"))


def test_a_crash_after_intake_is_retried_then_shown_then_curable(
    waiting, monkeypatch, editor, client_of, tmp_path
):
    with monkeypatch.context() as broken:
        broken.setattr(pipeline, "analyse", lambda *_, **__: 1 / 0)
        for _ in range(3):
            with pytest.raises(ZeroDivisionError):
                run_job(waiting.analysis.pk)
            sweep_jobs()
    visitor = client_of(editor)
    assert "ZeroDivisionError" in visitor.get(waiting.get_absolute_url()).text
    assert not list(tmp_path.glob("files/uploads/*"))
    visitor.post(reverse("clusters:reanalyse", args=[waiting.pk]))
    run_job(waiting.analysis.pk)
    assert Snapshot.objects.get().report.cluster.nodes == 5


def test_a_failed_follow_up_does_not_cost_the_report(waiting, monkeypatch, caplog):
    def faulty(snapshot, analysis):
        Snapshot.objects.update(label="half done")
        raise ValueError

    monkeypatch.setattr(steps, "FOLLOW_UPS", [faulty])
    run_job(waiting.analysis.pk)
    assert Snapshot.objects.ready().get().label == ""
    assert "faulty failed" in caplog.text
    caplog.clear()


def test_a_snapshot_deleted_during_its_analysis_leaves_no_file(waiting, monkeypatch, tmp_path):
    read = pipeline.read

    def read_then_lose(*arguments, **options):
        content = read(*arguments, **options)
        Snapshot.objects.all().delete()
        return content

    monkeypatch.setattr(pipeline, "read", read_then_lose)
    run_job(waiting.analysis.pk)
    assert not [path for path in tmp_path.glob("files/**/*") if path.is_file()]


def test_a_compressed_upload_is_queued_by_its_likely_size(cluster_row, sent, tmp_path):
    (tmp_path / "big.gz").write_bytes(b"\x1f\x8b" + bytes(3 * 2**20))
    (tmp_path / "plain.json").write_bytes(bytes(3 * 2**20))
    for name in ("big.gz", "plain.json"):
        upload_accept(Snapshot(cluster=cluster_row), files_of(tmp_path / name))
    assert [queue for _, queue in sent] == ["large", "small"]


def test_the_page_says_so_when_no_worker_is_running(waiting, viewer, client_of):
    url = reverse("clusters:job", args=[waiting.analysis.pk])
    assert "Waiting for a worker" in client_of(viewer).get(url).text
    Job.objects.update(queued_at=timezone.now() - timedelta(minutes=1))
    assert "No worker is taking jobs" in client_of(viewer).get(url).text


def test_a_page_that_follows_a_job_reloads_when_the_job_or_the_session_is_gone(
    waiting, viewer, client_of, client
):
    url = reverse("clusters:job", args=[waiting.analysis.pk])
    assert client.get(url, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    waiting.delete()
    assert client_of(viewer).get(url)["HX-Refresh"] == "true"


def test_a_clusters_uploads_are_sent_one_at_a_time_and_anothers_does_not_wait(waiting, team, sent):
    behind, other = (
        upload_accept(Snapshot(cluster=cluster), files_of("limitrange-rollout/1-before"))
        for cluster in (waiting.cluster, team.clusters.create(name="other"))
    )
    assert [job for job, _ in sent] == [waiting.analysis.pk, other.analysis.pk]
    run_job(waiting.analysis.pk)
    assert sent[-1] == (behind.analysis.pk, "small")


def test_a_clusters_questions_take_one_worker_and_hold_up_no_upload(snapshot, sent):
    first, second = (job_start(snapshot, count_nodes, each) for each in "ab")
    upload = upload_accept(Snapshot(cluster=snapshot.cluster), files_of("fragmentation/1-stuck"))
    assert [job for job, _ in sent] == [first.pk, upload.analysis.pk] and first.seconds_allowed == 600
    run_job(first.pk)
    assert sent[-1] == (second.pk, "small")


def test_a_snapshot_cannot_be_dated_after_its_arrival(load):
    arrival = datetime(2020, 1, 1, tzinfo=UTC)
    snapshot = load("limitrange-rollout/2-stuck", created_at=arrival)
    assert snapshot.captured_at == snapshot.report.captured_at == arrival


def test_a_small_upload_is_stopped_at_a_tenth_of_the_time_limit(cluster_row, monkeypatch):
    limits = []
    monkeypatch.setattr(
        run_job, "apply_async", lambda _, **options: limits.append(options["soft_time_limit"])
    )
    snapshot = upload_accept(Snapshot(cluster=cluster_row), files_of("limitrange-rollout/2-stuck"))
    monkeypatch.setattr(pipeline, "analyse", Mock(side_effect=SoftTimeLimitExceeded))
    run_job(snapshot.analysis.pk)
    assert limits == [60] and "longer than the 60 s" in Job.objects.get().error
