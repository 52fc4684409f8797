import pytest

from vacancy.cluster.errors import InvalidInput
from vacancy.intake.read import read


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def given(save):
    """Reads each content as a file of its own: file-1, file-2 and so on."""

    def given(*contents, **options):
        return read([save(f"file-{n}", content) for n, content in enumerate(contents, 1)], **options)

    return given


@pytest.fixture
def refusal(given):
    def refusal(*contents):
        with pytest.raises(InvalidInput) as refused:
            given(*contents)
        return str(refused.value)

    return refusal
