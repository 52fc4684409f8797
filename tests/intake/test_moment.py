import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.intake.samples import NODE_DESCRIPTION
from tests.lab import objects as k
from vacancy.intake.read import read

NOW = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)
MONTH, MINUTE = timedelta(days=30), timedelta(minutes=1)


def node(name, off, status="True"):
    beat = {"type": "Ready", "status": status, "lastHeartbeatTime": (NOW + off).isoformat()}
    made = k.node(name)
    made["status"]["conditions"] = [beat]
    made["metadata"]["creationTimestamp"] = (NOW - timedelta(days=1)).isoformat()
    return made


def lease(off):
    return k.resource(
        "coordination.k8s.io/v1", "Lease", "a", "ops", spec={"renewTime": (NOW + off).isoformat()}
    )


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param([node("a", MONTH), node("b", 0 * MINUTE), node("c", -4 * MINUTE)], id="one fast"),
        pytest.param([node("a", MONTH), node("b", 0 * MINUTE)], id="one of two fast"),
        pytest.param([node("a", -MONTH), node("b", 0 * MINUTE)], id="one of two slow"),
        pytest.param([lease(MONTH), node("b", 0 * MINUTE)], id="a pod on a fast node"),
        pytest.param([lease(0 * MINUTE), node("b", -4 * MINUTE)], id="newer than the heartbeats"),
        pytest.param(
            [node("a", 0 * MINUTE), *(node(n, -180 * MINUTE, "Unknown") for n in "bc")], id="most dead"
        ),
    ],
)
def test_one_clock_cannot_date_a_snapshot(tmp_path, objects):
    (tmp_path / "list.json").write_text(json.dumps({"kind": "List", "items": objects}))
    assert read([tmp_path]).captured_at == NOW


def test_nor_can_one_described_node(tmp_path):
    fast = NODE_DESCRIPTION.replace("gpu-1", "gpu-2").replace("09 Mar 2026", "09 Apr 2026")
    assert "Apr" in fast
    (tmp_path / "nodes.txt").write_text(f"{NODE_DESCRIPTION}\n\n{fast}")
    assert read([tmp_path]).captured_at == NOW
