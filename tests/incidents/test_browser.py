"""The commander and the author, in Chromium."""

from pathlib import Path

import pytest
from django.urls import reverse

from apps.incidents.models import SharedLink
from apps.postmortems.writing import WorkingCopy
from tests.browser import assert_accessible, sideways_tables
from tests.review.telling import RECORDED, RECOVERED


def link_to(incident):
    return reverse(
        "incidents:shared", args=[SharedLink(team=incident.cluster.team, incident=incident).issue()]
    )


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.fixture
def outage(load, cluster_row):
    for stage in RECORDED["idle-but-full"][:2]:
        load(stage)
    return cluster_row.incidents.get()


def test_the_commander_gets_everything_on_a_phone_s_first_screen(outage, visit):
    page = visit(None, link_to(outage), phone=True)
    screen = page.locator(".first-screen")
    text, box = screen.inner_text(), screen.bounding_box()
    for words in (
        "captured",
        "ONGOING",
        "catalog is down",
        "09:02",
        "ip-10-0-9-77",
        "Karpenter",
        "node in eu-west-1c",
        "Simulated",
    ):
        assert words in text
        text = text.partition(words)[2]
    assert box["y"] + box["height"] <= 667
    assert not scrolls_sideways(page)
    sizes = page.evaluate(
        "performance.getEntries().filter(e => 'decodedBodySize' in e).map(e => e.decodedBodySize)"
    )
    assert 10_000 < sum(sizes) < 100_000
    assert page.evaluate("typeof Plotly") == "undefined"
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy status update").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(
        "[ONGOING] production: staging/catalog is down"
    )


def test_the_page_refreshes_itself(incident, site, new_page, capture):
    page = new_page(phone=True)
    page.clock.install()
    page.goto(site.url + link_to(incident))
    capture("09:40", RECOVERED)
    page.clock.fast_forward(16_000)
    page.get_by_text("RECOVERED", exact=True).wait_for()
    assert "Node c joined" in page.inner_text("#depth")


def test_the_author_edits_reanalyses_publishes_and_exports(outage, visit, editor, load, client_of):
    page = visit(editor, reverse("postmortems:detail", args=[outage.pk]))
    page.get_by_role("link", name="Edit Impact").click()
    page.get_by_label("Markdown").fill("Customers saw **no products**.")
    page.locator("#preview strong", has_text="no products").wait_for()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Edited", exact=True).wait_for()

    client_of(editor).post(reverse("clusters:reanalyse", args=[outage.record.history.peak.snapshot]))
    load(RECORDED["idle-but-full"][2])
    page.reload()
    assert "Customers saw no products." in page.inner_text("article")
    assert "down for 39 minutes" in page.inner_text("article")

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Publish").click()
    page.get_by_text("Version 1 is published").wait_for()
    for label, start in {"PDF": b"%PDF", "Word": b"PK", "Markdown": b"# Postmortem"}.items():
        with page.expect_download() as download:
            page.get_by_role("link", name=label, exact=True).click()
        assert Path(download.value.path()).read_bytes().startswith(start)


def test_the_chart_shows_a_note_s_markup_as_text(incident, visit, editor):
    incident.notes.create(at=incident.started_at, text="<b>bold</b> %{x}", author="someone")
    page = visit(editor, reverse("incidents:timeline", args=[incident.pk]))
    page.wait_for_selector("#chart .point")
    index = page.evaluate("chart.data[1].y.indexOf('People')")
    page.evaluate("pointNumber => Plotly.Fx.hover('chart', [{curveNumber: 1, pointNumber}])", index)
    assert "<b>bold</b> %{x}" in page.locator(".hovertext").text_content()


@pytest.mark.parametrize("dark", [False, True], ids=["light on a desk", "dark on a phone"])
def test_every_page_is_accessible(outage, visit, owner, site, dark):
    outage.applied.create(
        summary="Added a node", owner=owner, expires_at=outage.started_at, undo="kubectl ..."
    )
    outage.cluster.mutes.create(impact="Something known.", created_by="someone")
    WorkingCopy(outage).publish(owner)
    copy = WorkingCopy(outage)
    copy.save("summary", "Ours.", 0, owner, copy.basis("summary"))
    names = ["detail", "timeline", "edit", "apply", "share"]
    paths = [reverse(f"incidents:{name}", args=[outage.pk]) for name in names]
    paths += [reverse(f"postmortems:{name}", args=[outage.pk]) for name in ("detail", "actions")]
    paths += [
        reverse("incidents:list", args=[outage.cluster.team_id]),
        reverse("incidents:compare", args=[outage.cluster_id]),
        reverse("incidents:mute", args=[outage.record.history.peak.snapshot]) + f"?problem={outage.keys[0]}",
        reverse("postmortems:edit", args=[outage.pk, "summary"]),
        reverse("postmortems:version", args=[outage.pk, 1]),
        reverse("incidents:shared", args=["revoked"]),
    ]
    page = visit(owner, link_to(outage), phone=dark, dark=dark)
    for path in [link_to(outage), *paths]:
        page.goto(site.url + path)
        assert not (scrolls_sideways(page) or sideways_tables(page)), path
        assert_accessible(page)
