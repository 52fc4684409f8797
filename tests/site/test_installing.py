"""The package as users get it, away from the checkout."""

import json
import os
import shutil
import signal
import site
import socket
import subprocess
import sys

import pytest

from tests.corpus import INCIDENTS
from tests.deployments import BIN, ROOT, Embedded, Visitor, outside_environment
from tests.lab.controlplane import wait_for


@pytest.fixture
def installed(tmp_path):
    """A new environment with the wheel in it. It borrows this one's libraries, but not its checkout."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    install = [
        tmp_path / "venv/bin/pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        *tmp_path.glob("*.whl"),
    ]
    subprocess.run(install, check=True, capture_output=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return tmp_path / "venv/bin/vacancy"


def test_the_wheel_explains_and_serves_the_demo_then_stops_cleanly(installed, tmp_path):
    stage = shutil.copytree(INCIDENTS / "fragmentation/1-stuck", tmp_path / "stage")
    explain = [installed, "explain", "--json", stage]
    report = json.loads(subprocess.check_output(explain, cwd=tmp_path, env=outside_environment()))
    assert report["cluster"]["nodes"] == 10

    class Demo(Embedded):
        program, options = installed, ("--demo",)

    (tmp_path / "demo/apps").mkdir(parents=True)
    (tmp_path / "demo/apps/__init__.py").write_text("'Another project, in whose folder it is started.'")
    with Demo(tmp_path / "demo") as demo:
        assert demo.query("select count(analysed_at) from clusters_snapshot")[0][0] >= 18
        assert demo.outcome(demo.push("mine").json()["id"])["state"] == "done"
        for path in ("site/base.css", "clusters/upload.js", "plotly/plotly.min.js"):
            assert demo.owner.get(f"{demo.url}/static/{path}").ok
        os.killpg(demo.web.process.pid, signal.SIGTERM)
        assert demo.web.process.wait(60) == 0
        wait_for(lambda: not demo.web.family())
        assert '"level": "error"' not in demo.logs()

        demo.web.log.unlink()
        demo.web.start()
        assert "recovered" in Visitor(demo.printed_link()).landing.text.lower()
        assert demo.query("select count(*) from teams_team where is_demo") == [(1,)]
        if sys.platform == "linux":
            demo.web.process.kill()
            wait_for(lambda: not demo.web.family())


def test_a_port_in_use_gets_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [BIN / "vacancy", "serve", "--port", str(taken.getsockname()[1])]
        env = outside_environment() | {"VACANCY_DATA_DIR": str(tmp_path)}
        refused = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "--port" in refused.stderr


def test_a_process_that_cannot_start_ends_the_run_rather_than_looping(tmp_path):
    env = outside_environment() | {"VACANCY_DATA_DIR": str(tmp_path), "VACANCY_WEB_PROCESSES": "many"}
    ended = subprocess.run(
        [BIN / "vacancy", "serve", "--port", "0"], env=env, capture_output=True, timeout=300
    )
    assert ended.returncode == 2 and b"The web server cannot start" in ended.stderr
