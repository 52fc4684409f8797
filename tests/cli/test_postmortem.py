import json
import subprocess
import sys

import pytest

from apps.cli.postmortem import postmortem
from tests.corpus import INCIDENTS
from tests.review.telling import RECORDED
from vacancy.cluster.errors import InvalidInput

ROLLOUT = RECORDED["limitrange-rollout"]


def test_the_command_writes_a_pdf_without_django(tmp_path):
    script = (
        "import sys; from apps.cli.main import main\ntry: main()\nfinally: assert 'django' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script, "postmortem", *ROLLOUT, "-o", tmp_path / "a.PDF"], check=True
    )
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")


def test_the_order_of_the_snapshots_does_not_matter(tmp_path):
    postmortem(ROLLOUT, tmp_path / "a.md")
    postmortem([*reversed(ROLLOUT), ROLLOUT[0]], tmp_path / "b.md")
    assert (tmp_path / "a.md").read_text() == (tmp_path / "b.md").read_text()


def test_options(tmp_path):
    output = tmp_path / "a.json"
    postmortem(RECORDED["one-of-each"], output, ["analytics/wrong-class"], "Storage", "Asia/Kolkata")
    data = json.loads(output.read_text())
    assert data["title"] == "Postmortem: Storage"
    assert (
        "wrong-class could not start for at least 11 minutes, from 17:30 IST"
        in data["sections"][0]["markdown"]
    )
    assert "needs-cordoned" not in data["sections"][0]["markdown"]


def test_figures_can_be_files_beside_the_markdown(tmp_path):
    postmortem(ROLLOUT, tmp_path / "a.md", figures=tmp_path / "my images")
    assert "[figure-3]: my%20images/a-3.svg" in (tmp_path / "a.md").read_text()
    assert (tmp_path / "my images/a-3.svg").read_text().startswith("<svg")


@pytest.mark.parametrize(
    ("snapshots", "name", "options", "words"),
    [
        (ROLLOUT, "a.txt", {}, "must end in one of"),
        (ROLLOUT, "a.md", {"time_zone": "Mars/Olympus"}, "not a time zone"),
        (ROLLOUT, "a.md", {"workload": ["nobody"]}, "no snapshot shows a problem of nobody"),
        (ROLLOUT, "absent/a.md", {}, "No such file"),
        (ROLLOUT[:1], "a.md", {}, "no incident to write up"),
        ([ROLLOUT[1], INCIDENTS / "fragmentation/1-stuck"], "a.md", {}, "different clusters"),
    ],
)
def test_what_cannot_be_done_is_refused_and_writes_nothing(tmp_path, snapshots, name, options, words):
    with pytest.raises(InvalidInput, match=words):
        postmortem(snapshots, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_snapshot_is_never_overwritten(tmp_path):
    (tmp_path / "a.json").write_text("{}")
    with pytest.raises(InvalidInput, match="overwrite a snapshot"):
        postmortem([tmp_path / "a.json"], tmp_path / "a.json")
