import itertools

import pytest

from tests.causes.checks import diagnosed
from tests.causes.described import same_as_text
from tests.lab.controlplane import RELEASES
from tests.lab.stage import Stage

# So that a namespace can impose a selector, and a policy can rewrite a pod as a webhook would.
ADMISSION = (
    "--enable-admission-plugins=PodNodeSelector",
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)


@pytest.fixture(scope="session")
def shared_stage():
    with Stage(RELEASES[-1], *ADMISSION) as stage:
        yield stage


@pytest.fixture
def stage(shared_stage):
    yield shared_stage
    shared_stage.clear()


@pytest.fixture
def look(stage, tmp_path):
    """Dump the staged cluster and diagnose it, as JSON and as `kubectl describe` prints it."""
    serial = itertools.count(1)

    def diagnose(usage=None, unprinted=()):
        folder = stage.dump(tmp_path / str(next(serial)), usage)
        result = diagnosed(folder)
        same_as_text(stage, result, folder, unprinted)
        return result

    return diagnose
