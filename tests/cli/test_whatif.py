import json
import subprocess
import sys
from pathlib import Path

from tests.corpus import INCIDENTS

STUCK = INCIDENTS / "limitrange-rollout" / "2-stuck"


def whatif(*options):
    command = [Path(sys.executable).with_name("vacancy"), "whatif", STUCK, *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_shows_before_and_after():
    text = whatif("--roll-back", "orders-api").stdout
    assert "Resolves 6 of 6 Pending pods." in text
    assert "12 of 12 placed" in text


def test_options_repeat_and_json_is_for_scripts():
    result = json.loads(whatif("--add-nodes", "worker-1=2", "--add-nodes", "worker-2", "--json").stdout)
    assert (result["before"]["nodes"], result["after"]["nodes"]) == (5, 8)


def test_a_bad_change_is_one_line_and_status_2():
    for run in (whatif(), whatif("--drain", "worker-9\x1b[2J")):
        assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
        assert "\x1b" not in run.stderr
