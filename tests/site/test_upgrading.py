"""What each release stored still opens."""

import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest
import requests

from tests.deployments import Embedded
from tests.lab.controlplane import wait_for
from tests.site.stored.record import PASSWORD

RECORDINGS = sorted(Path(__file__).parent.glob("stored/*.zip"))


def opened(visitor, url):
    """A result in an old form answers 503 until it has been recomputed."""
    [answer] = wait_for(lambda: [each for each in [visitor.get(url)] if each.status_code != 503])
    assert answer.status_code == 200 and "/login/" not in answer.url, url
    return answer.text


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_an_earlier_releases_data_opens_after_migration(recording, tmp_path):
    facts = json.loads(recording.with_suffix(".json").read_text())

    class Upgraded(Embedded):
        def start(self):
            self.manage("restore", recording)
            super().start()

    with Upgraded(tmp_path) as upgraded:
        visitor = upgraded.owner
        visitor.submit(f"{upgraded.url}/accounts/logout/")
        visitor.submit(f"{upgraded.url}/accounts/login/", login="owner@localhost", password=PASSWORD)
        pages = {path: opened(visitor, upgraded.url + path) for path in facts["pages"]}
        assert all("orders-api" in text for path, text in pages.items() if path.endswith(".md"))
        assert "orders-api" in opened(requests, upgraded.url + facts["shared"])

        upgraded.token = facts["token"]
        visitor.submit(f"{upgraded.url}/snapshots/{facts['snapshot']}/reanalyse/")
        assert upgraded.outcome(facts["snapshot"])["state"] == "done"
        assert len(upgraded.api("GET", f"snapshots/{facts['snapshot']}/report").json()["unplaced"]) == 6

        for incident in facts["incidents"]:
            assert_whole(upgraded, incident)
        snapshots = [snapshot for incident in facts["incidents"] for snapshot in incident["snapshots"]]
        for lost in snapshots[1::4]:
            shutil.rmtree(upgraded.data / "files" / "snapshots" / lost)
        bases = [upgraded.url + incident["path"] for incident in facts["incidents"]]
        assert any("Analyse them again" in opened(visitor, base) for base in bases)
        for base in bases:
            visitor.submit(f"{base}reanalyse/")
        wait_for(lambda: not upgraded.query("select 1 from jobs_job where state not in ('done', 'failed')"))
        assert not any("An earlier release" in opened(visitor, base) for base in bases)
        for incident in facts["incidents"]:
            assert_whole(upgraded, incident)


def assert_whole(upgraded, incident):
    """The recording annotates every row, and hides every second one."""
    base, rows = upgraded.url + incident["path"], incident["rows"]
    cells = opened(upgraded.owner, f"{base}timeline/").split("<tr")
    assert "is behind" not in opened(upgraded.owner, base)
    for row in rows:
        assert [">Hidden<" in cell for cell in cells if row["text"] in cell] == [row["hidden"]], row

    document = json.loads(opened(upgraded.owner, f"{base}postmortem.json"))
    shown = {
        (row["kind"], datetime.fromisoformat(row["at"]), row["annotation"])
        for row in document["data"]["timeline"]
    }
    assert shown == {
        (row["kind"], datetime.fromisoformat(row["at"]), row["text"]) for row in rows if not row["hidden"]
    }
    assert document["sections"][0]["markdown"] == incident["summary"]
    assert set(re.findall(r"\(#(\w+)\)", incident["summary"])) <= document["exhibits"].keys()
    actions = [action for action in document["data"]["actions"] if action["title"] in incident["actions"]]
    assert sorted(action["title"] for action in actions) == sorted(incident["actions"])
    assert {action["owner"] for action in actions} == {"owner@localhost"}

    link = opened(requests, upgraded.url + incident["shared"])
    assert not re.search("Annotation|A note for the team|A remedy by hand|owner@", link)
    visible = [row for row in rows if not row["hidden"] and row["kind"] != "note"]
    assert link.count('<li><span class="muted">') == len(visible)
