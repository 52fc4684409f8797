import os
from functools import cache

import pytest

from tests.programs import locate

pytest_plugins = ["tests.fixtures", "tests.browser"]
EVERYTHING = bool(os.environ.get("VACANCY_TEST_EVERYTHING"))


def pytest_collection_modifyitems(items):
    """Skip what this machine lacks the programs for."""
    found = cache(locate)
    for item in items:
        needs = {name for mark in item.iter_markers("needs") for name in mark.args}
        needs |= {"chromium"} if "browser" in item.fixturenames else set()
        if missing := sorted(name for name in needs if not found(name)):
            item.add_marker(pytest.mark.skip(reason=f"needs {', '.join(missing)}, which .ci/install fetches"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a skipped test is a failed one."""
    report = yield
    if EVERYTHING and report.skipped:
        report.outcome = "failed"
    return report
