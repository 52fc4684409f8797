import zlib

import pytest

from tests.corpus import DEVICES, STAGES, VERDICTS
from vacancy.intake import columnar, stored
from vacancy.intake.read import read

SOURCES = [*STAGES, min(VERDICTS.glob("*.json.gz")), min(DEVICES.glob("*.json.gz"))]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_copy_holds_just_what_the_stored_file_does(source, monkeypatch):
    monkeypatch.setattr(columnar, "_ROWS", 25)
    snapshot = read([source])
    copy = columnar.unpack(columnar.pack(snapshot))
    assert list(copy.objects()) == list(snapshot.objects())
    assert stored.record_of(copy) == stored.record_of(snapshot)


@pytest.mark.parametrize(("old", "new"), [(b'"node_name"', b'"host"'), (b'["Pod",', b'["Capsule",')])
def test_a_copy_with_other_fields_or_kinds_is_not_used(old, new):
    text = zlib.decompress(columnar.pack(read([STAGES[0]])))
    assert old in text and columnar.unpack(zlib.compress(text.replace(old, new))) is None
