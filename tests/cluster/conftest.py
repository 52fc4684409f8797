import json

import pytest

from vacancy.intake.read import read


@pytest.fixture
def listed(tmp_path):
    def listed(*items):
        path = tmp_path / "list.json"
        path.write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))
        return read([path])

    return listed
