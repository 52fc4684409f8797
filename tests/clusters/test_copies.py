"""A worker that has let go of a large snapshot answers from its copy."""

from unittest.mock import Mock

import pytest

from apps.clusters import copies, loaded
from apps.clusters.jobs import analysis_start
from apps.clusters.models import Snapshot
from apps.jobs.models import Result
from apps.pipeline import analysis

STUCK = "limitrange-rollout/2-stuck"


@pytest.fixture
def large(load, monkeypatch):
    monkeypatch.setattr(analysis, "LARGE_PODS", 0)

    def analysed(content=STUCK):
        snapshot = load(content)
        loaded.forget()
        return snapshot

    yield analysed
    loaded.forget()


def kept():
    return list(Result.objects.filter(name__startswith="columns").values_list("job__snapshot", flat=True))


def test_the_copy_spares_reading_the_stored_file(large, monkeypatch):
    snapshot = large()
    whole = list(snapshot.load().objects())
    monkeypatch.setattr(Snapshot, "load", Mock(side_effect=AssertionError))
    assert list(loaded.cluster_of(snapshot).snapshot.objects()) == whole


def test_a_small_snapshot_has_none(snapshot):
    loaded.forget()
    assert not kept()


def test_only_the_latest_are_kept_and_the_others_load_from_their_files(large, monkeypatch):
    monkeypatch.setattr(copies, "MOST_COPIES", 1)
    first, second = large("limitrange-rollout/1-before"), large()
    assert kept() == [second.pk]
    assert len(loaded.cluster_of(first).nodes) == first.nodes


def test_a_copy_of_an_earlier_analysis_is_never_read(large):
    earlier = large()
    content, later = earlier.load(), Snapshot.objects.get()
    analysis_start(later)
    loaded.forget()
    content.server_version = "stale"
    copies.copy_start(earlier, content)
    loaded.forget()
    assert loaded.cluster_of(Snapshot.objects.get()).snapshot.server_version != "stale"


def test_a_snapshot_that_is_deleted_meanwhile_leaves_no_copy(large, caplog):
    snapshot = large()
    copies.copying_pause()
    copies.copy_start(snapshot, snapshot.load())
    Snapshot.objects.get().delete()
    loaded.forget()
    assert not kept() and "Could not keep" not in caplog.text


def test_a_cluster_that_simulations_have_swollen_is_built_again(snapshot, monkeypatch):
    monkeypatch.setattr(loaded, "MOST_SIMULATED", 1)
    cluster = loaded.cluster_of(snapshot)
    cluster.pods.extend(cluster.waiting()[:2])
    fresh = loaded.cluster_of(snapshot)
    assert len(fresh.pods) == cluster.captured_pods and loaded.cluster_of(snapshot) is fresh
