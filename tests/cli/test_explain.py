import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from apps.cli.explain import explain
from tests.capture.servers import Scripted, kubeconfig
from tests.corpus import CANARY, INCIDENTS, STAGES
from tests.intake.samples import NODE_DESCRIPTION
from tests.lab import objects as k
from vacancy.cluster.errors import InvalidInput

STUCK = INCIDENTS / "limitrange-rollout/2-stuck"


def run(*arguments, columns=80):
    app = typer.Typer()
    app.command()(explain)
    words = [str(each) for each in arguments]
    return CliRunner().invoke(app, words, env={"COLUMNS": str(columns)}, catch_exceptions=False).stdout


def unwrapped(text):
    return " ".join(text.replace("│", " ").split())


@pytest.fixture
def saved(tmp_path):
    def save(*objects):
        path = tmp_path / "cluster.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return path

    return save


@pytest.mark.parametrize("stage", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_full_text_says_all_that_the_json_says(stage):
    report, text = json.loads(run(stage, "--json")), run(stage, "--full", columns=110)
    sections = ("causes", "risks", "remedies", "rejected_remedies", "gaps")
    sentences = [each["summary"] for section in sections for each in report[section]] + report["harmless"]
    squeezed = unwrapped(text).replace(" ", "")
    assert [each for each in sentences if each.replace(" ", "") not in squeezed] == []
    assert all(command in text for remedy in report["remedies"] for command in remedy["commands"])
    assert CANARY not in text


def test_prose_fits_a_narrow_terminal():
    lines = run(INCIDENTS / "layered-blockers/1-stuck", columns=60).splitlines()[3:]
    assert max(len(line) for line in lines if "kubectl" not in line and "aws " not in line) <= 60


def test_a_pod_is_found_by_its_workload_and_its_nearest_miss_comes_first():
    text = unwrapped(run(STUCK, "--pod", "orders-api"))
    assert "worker-1 ✗ Needs 3 CPU, 1.9 CPU free worker-2" in text
    assert text.count("✗") == 5


def test_an_unknown_pod_is_refused_with_the_names_that_would_do():
    with pytest.raises(
        InvalidInput, match=r"no pod or workload named 'api' .* Waiting: shop-prod/orders-api"
    ):
        run(STUCK, "--pod", "api")


def test_many_problems_are_cut_short_and_counted(saved):
    pods = [k.pod(f"job-{n}", nodeSelector={f"label-{n}": "x"}) for n in range(60)]
    text = run(saved(k.node("a"), *pods))
    assert "55 more problems" in text
    assert len(text.splitlines()) < 250


def test_markup_and_control_characters_stay_text(saved):
    hostile = "[bold red]x[/]:smile:\x1b]0;title\x07\u202e"
    path = saved(k.node("a", taints=[k.taint(hostile)]), k.pod("web"))
    for text in (run(path, "--full", columns=110), run(path, "--pod", "web", columns=110)):
        assert r"[bold red]x[/]:smile:\x1b]0;title\x07\u202e" in unwrapped(text)
        assert all(char.isprintable() for char in text.replace("\n", ""))


def test_nodes_alone_are_not_called_healthy(saved):
    assert "too little to judge" in run(saved(k.node("a")))


def test_json_starts_neither_django_nor_rich():
    command = [sys.executable, "-X", "importtime", "-c", "from apps.cli.main import main; main()"]
    done = subprocess.run([*command, "explain", STUCK, "--json"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert len(json.loads(done.stdout)["unplaced"]) == 6
    assert "numpy" in imported
    assert not imported & {"django", "rich.console"}


def test_described_nodes_are_not_called_healthy(tmp_path):
    (tmp_path / "nodes.txt").write_text(NODE_DESCRIPTION)
    text = unwrapped(run(tmp_path / "nodes.txt"))
    assert "too little to judge" in text
    assert "only the pods that have a node" in text


def test_the_first_three_lines_are_the_impact_the_cause_and_the_action():
    report, lines = json.loads(run(STUCK, "--json")), run(STUCK).splitlines()
    [problem] = report["problems"]
    said = [problem["impact"], problem["why"][0], report["remedies"][0]["summary"]]
    assert [each in line for each, line in zip(said, lines, strict=False)] == [True] * 3
    assert lines.count("    Verify:") == 1


@pytest.mark.parametrize("word", ["typo.json", "folder/typo", "Typo"])
def test_a_mistyped_path_does_not_lead_to_a_cluster(word, tmp_path, monkeypatch):
    with Scripted(lambda _: (403, {})) as cluster, pytest.raises(InvalidInput, match=r"(?i)typo"):
        monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", cluster.url))
        run(word)
    assert cluster.requests == []
