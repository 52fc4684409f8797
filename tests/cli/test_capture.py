import gzip
import json
import subprocess

import pytest

from tests.capture.servers import Scripted, kubeconfig
from tests.deployments import BIN
from tests.lab import objects as k
from tests.lab.controlplane import wait_for
from vacancy.cluster.node import Node
from vacancy.intake.read import read


@pytest.fixture
def start(tmp_path):
    """Starts `vacancy capture` in an empty folder, against a cluster of one node."""

    def start(*options):
        env = {"KUBECONFIG": config, "VACANCY_TOKEN": "secret", "HOME": str(tmp_path)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([BIN / "vacancy", "capture", *options], cwd=tmp_path, env=env, **pipes)

    def answer(request):
        return 200, {"groups": [], "items": [k.node("a")] if request.path == "/api/v1/nodes" else []}

    with Scripted(answer) as cluster:
        config = kubeconfig(tmp_path / "config", cluster.url)
        yield start


def finished(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err.decode()


def test_standard_output_holds_only_the_snapshot(start):
    status, out, err = finished(start("-o", "-"))
    assert (status, err) == (0, "Captured 1 node and 0 pods: standard output\n")
    assert [item["kind"] for item in json.loads(gzip.decompress(out))["items"]] == ["Node"]


def test_a_snapshot_that_cannot_be_pushed_is_kept_for_its_owner(start, tmp_path):
    with Scripted(lambda _: (401, {"detail": "Unknown token"})) as site:
        status, _, err = finished(start("--push", site.url))
    [kept] = tmp_path.glob("snapshot-*")
    assert status == 2
    assert err.endswith(f"answered 401: Unknown token. The snapshot is in {kept.name}.\n")
    assert read([kept]).get(Node, "a")
    assert kept.stat().st_mode & 0o077 == 0


def test_an_unreachable_prometheus_leaves_a_gap_and_the_capture(start, tmp_path):
    with Scripted(lambda _: (403, "")) as prometheus:
        assert finished(start("-o", "kept.gz", "--prometheus", prometheus.url))[0] == 0
    assert [gap.code for gap in read([tmp_path / "kept.gz"]).gaps] == ["usage-unread"]


def test_the_agent_fills_a_folder_and_stops_on_request(start, tmp_path):
    agent = start("--every", "1s", "-o", "history")
    try:
        wait_for(lambda: len(list(tmp_path.glob("history/snapshot-*"))) >= 2)
    finally:
        agent.terminate()
    assert finished(agent)[0] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--every", "5m"], "needs one destination"),
        (["--every", "5", "-o", "history"], "'5' is not a duration"),
        (["-o", "nowhere/snapshot.gz"], "Cannot write nowhere/snapshot.gz: No such file"),
    ],
)
def test_a_mistake_gets_one_line(start, options, words):
    status, _, err = finished(start(*options))
    assert (status, err.count("\n")) == (2, 1)
    assert words in err
