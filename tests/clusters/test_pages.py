"""In a browser."""

import shutil

import pytest
from django.urls import reverse

from apps.clusters.models import Snapshot
from apps.teams.models import ApiToken, Invitation
from tests.browser import assert_accessible
from tests.corpus import INCIDENTS

MARKUP = "<img src=x onerror=alert(1)>" + "w" * 60
TEAM_PAGES = [
    "clusters:list",
    "clusters:upload",
    "teams:members",
    "teams:tokens",
    "teams:audit",
    "teams:settings",
]


@pytest.mark.parametrize("dark", [False, True])
def test_pages_are_accessible_fit_a_phone_and_keep_names_as_text(visit, site, team, owner, load, dark):
    cluster = team.clusters.create(name=MARKUP)
    snapshot = load("fragmentation/1-stuck", cluster=cluster, label=MARKUP)
    ApiToken(team=team, name=MARKUP, cluster=cluster).issue()
    Invitation(team=team, email="new@example.com").issue()
    paths = [
        *(reverse(name, args=[team.pk]) for name in TEAM_PAGES),
        *(reverse(f"clusters:{name}", args=[cluster.pk]) for name in ("detail", "agent", "delete")),
        reverse("clusters:snapshot_edit", args=[snapshot.pk]),
        reverse("teams:account"),
        reverse("account_set_password"),
    ]
    page = visit(owner, "/teams/", phone=True, dark=dark)
    for path in paths:
        assert page.goto(site.url + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        assert not page.locator("main img").count(), path
        assert_accessible(page)
    assert_accessible(visit(None, reverse("account_login"), phone=True, dark=dark))


def test_dropped_files_add_up_and_survive_a_refusal(visit, team, editor, settings):
    stage = INCIDENTS / "fragmentation/1-stuck"
    page = visit(editor, reverse("clusters:upload", args=[team.pk]) + "?cluster=media")
    page.set_input_files("[name=files]", stage / "cluster.json.gz")
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['x'], 'wrong.txt')); return data }"
    )
    page.dispatch_event(".dropzone", "drop", {"dataTransfer": dropped})
    assert page.locator("#chosen .mono").all_inner_texts() == ["cluster.json.gz", "wrong.txt"]

    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 1
    page.click("#send")
    assert "at most 1 files" in page.wait_for_selector("#problem").inner_text()
    page.click("#chosen li:last-child button")
    page.click("#send")
    page.wait_for_url("**/snapshots/**")
    assert Snapshot.objects.get(cluster__name="media").nodes == 10


@pytest.mark.parametrize("how", ["chosen", "dropped"])
def test_a_folder_is_read_whole_and_what_is_unrelated_in_it_is_skipped(visit, team, editor, tmp_path, how):
    folder = tmp_path / "bundle"
    shutil.copytree(INCIDENTS / "fragmentation/1-stuck", folder / ("très-long" * 15))
    (folder / "notes.txt").write_text("nothing to do with it")
    page = visit(editor, reverse("clusters:upload", args=[team.pk]) + "?cluster=media")
    if how == "chosen":
        page.set_input_files("[webkitdirectory]", folder)
    else:
        session, data = (
            page.context.new_cdp_session(page),
            {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
        )
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})
    assert page.inner_text("#chosen .mono") == "bundle.tar"
    page.click("#send")
    page.wait_for_url("**/snapshots/**")
    report = Snapshot.objects.get().report
    assert report.cluster.resources["cpu"].used and "files-skipped" in [gap.code for gap in report.gaps]
