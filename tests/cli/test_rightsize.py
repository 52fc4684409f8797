import json
import subprocess
import sys
from pathlib import Path

from tests.corpus import CANARY, INCIDENTS

COPIED = INCIDENTS / "copied-default/1-stuck"


def rightsize(*words):
    command = [Path(sys.executable).with_name("vacancy"), "rightsize", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_json_counts_the_nodes_and_carries_the_patches():
    output = rightsize(COPIED, "--json")
    plan = json.loads(output)
    assert plan["nodes"] == {"before": 38, "after": 16}
    commands = [line for line in rightsize(COPIED, "--patches").splitlines() if line.startswith("kubectl")]
    assert commands == [patch["command"] for patch in plan["patches"]]
    assert CANARY not in output


def test_the_terminal_leads_with_the_result():
    assert rightsize(COPIED).splitlines()[:2] == [
        "Right-sizing 45 workloads takes 38 nodes to 16 and places 3 Pending pods.",
        "Now, CPU is 92% requested and 18% used.",
    ]


def test_with_no_usage_history_it_says_how_to_get_some():
    output = rightsize(COPIED / "cluster.json.gz", COPIED / "metrics.json.gz", "--full")
    assert "--prometheus" in output
    assert 'kubectl --context "${VACANCY_CONTEXT:?}" -n' not in output
