from pathlib import Path

from playwright.sync_api import expect

from apps.demo.history import generate_history
from tests.browser import assert_accessible
from tests.history.made_up import MONDAY, add_readings, one_node, page_of


def test_a_manager_goes_from_the_overview_to_a_pool_an_incident_and_a_csv(
    load, visit, team, viewer, cluster_row
):
    for stage in ("1-before", "2-outage", "3-restored"):
        load(f"idle-but-full/{stage}")
    generate_history(team)
    page = visit(viewer, team.get_absolute_url())
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Capacity").click()
    page.get_by_role("link", name="90 days").click()
    expect(page.get_by_text("Generated data.")).to_be_visible()
    page.locator("#reserved .barlayer .point").first.wait_for()
    assert_accessible(page)

    page.get_by_role("link", name="production / general").click()
    page.get_by_role("heading", name="Pool general").wait_for()
    mark = page.locator("#course .subplot.xy2 .point")
    mark.scroll_into_view_if_needed()
    mark.hover(force=True)
    mark.click(force=True)
    page.wait_for_url(f"**{cluster_row.incidents.get().get_absolute_url()}")

    page.go_back()
    with page.expect_download() as download:
        page.locator("#course").get_by_role("link", name="CSV").click()
    heading, *rows = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert heading == "Day (UTC),Allocatable (cores),Requested (cores),Used (cores),Note"
    assert len(rows) == 90
    assert rows[0].startswith("2025-12-10,1")
    assert rows[0].endswith("Includes generated demo history")


def test_a_name_stays_text_in_a_chart_and_every_page_fits_a_phone(load, visit, team, owner, cluster_row):
    add_readings(cluster_row, [MONDAY], one_node(pool="<b>x</b>"))
    load(one_node(), captured_at=MONDAY)
    page = visit(owner, page_of(cluster_row), phone=True, dark=True)
    expect(page.locator("#reserved .annotation-text").first).to_contain_text("<b>x</b>", timeout=60_000)
    for tab in ("Reliability", "Right-sizing", "Notifications", "Settings"):
        page.get_by_role("navigation", name="Capacity").get_by_role("link", name=tab).click()
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert_accessible(page)
