from tests.incidents.conftest import capture, incident  # noqa: F401
