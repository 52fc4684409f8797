"""What each release stored still opens."""

import json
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
