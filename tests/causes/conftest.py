import itertools

import pytest

from tests.causes.checks import diagnosed
from tests.lab.stage import Stage


@pytest.fixture(scope="session")
def shared_stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def stage(shared_stage):
    yield shared_stage
    shared_stage.clear()


@pytest.fixture
def look(stage, tmp_path):
    """Dump the staged cluster and diagnose it."""
    serial = itertools.count(1)
    return lambda usage=None: diagnosed(stage.dump(tmp_path / str(next(serial)), usage))
