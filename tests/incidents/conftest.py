import pytest

from tests.review.telling import HEALTHY, STUCK, at, flat


@pytest.fixture
def capture(load):
    def captured(clock, manifests):
        return load(flat(*manifests), captured_at=at(clock))

    return captured


@pytest.fixture
def incident(capture, cluster_row):
    capture("08:50", HEALTHY)
    capture("09:10", STUCK)
    return cluster_row.incidents.get()


@pytest.fixture
def member(editor, client_of):
    return client_of(editor)
