import re

import pytest
from playwright.sync_api import expect

from tests.browser import assert_accessible, sideways_tables
from tests.lab import objects as k

expect.set_options(timeout=60_000)


def test_the_three_cpu_pod_is_drawn_sticking_out_of_all_five_nodes(snapshot, visit, viewer):
    page = visit(viewer, snapshot.get_absolute_url())
    wells = page.locator(".well").all()
    assert len(wells) == 5
    for well in wells:
        pod, rim = (
            well.locator("rect.fill-bad-soft").bounding_box(),
            well.locator("path.stroke-ink").bounding_box(),
        )
        short = float(re.search(r"Short by ([\d.]+)", well.inner_text())[1])
        assert (rim["y"] - pod["y"]) / pod["height"] == pytest.approx(short / 3, abs=0.03)


def test_the_switches_and_the_slider_change_the_wells_and_the_address(load, visit, viewer):
    before, stuck = load("limitrange-rollout/1-before"), load("limitrange-rollout/2-stuck")
    page = visit(viewer, stuck.get_absolute_url())
    caption = page.locator(".tetris figcaption")
    page.locator("#nodes").evaluate("section => section.scrollIntoView()")
    page.get_by_role("link", name="Memory", exact=True).click()
    expect(caption).to_contain_text("memory")
    page.get_by_role("slider").focus()
    place = page.locator(".controls").bounding_box()["y"]
    page.get_by_role("slider").press("ArrowLeft")
    expect(caption).to_contain_text("memory requested on 5 nodes")
    expect(page).to_have_url(re.compile(f"{before.pk}.*resource=memory"))
    expect(page.get_by_role("slider")).to_be_focused()
    assert page.locator(".controls").bounding_box()["y"] == pytest.approx(place, abs=2)
    page.go_back()
    expect(caption).to_contain_text("orders-api needs")


def test_the_picture_is_copied_as_a_png(snapshot, visit, viewer):
    page = visit(viewer, snapshot.get_absolute_url())
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy picture").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("async () => (await navigator.clipboard.read())[0].types") == ["image/png"]


def test_a_fix_s_commands_are_copied_exactly(snapshot, visit, viewer):
    page = visit(viewer, snapshot.get_absolute_url())
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".remedy > .command button").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    first = next(remedy for remedy in snapshot.report.remedies if remedy.commands)
    assert page.evaluate("navigator.clipboard.readText()") == "\n".join(first.commands)


def test_a_what_if_runs_from_the_form_and_its_address_can_be_shared(snapshot, visit, viewer, editor):
    page = visit(viewer, snapshot.get_absolute_url())
    page.get_by_label("Change", exact=True).select_option("Roll back")
    page.get_by_role("button", name="Simulate").click()
    expect(page.get_by_role("heading", name="Resolves 6 of 6 Pending pods.")).to_be_visible()
    shared = visit(editor, page.url[page.url.index("/snapshots/") :])
    expect(shared.locator("#before")).to_contain_text("overshoots all 5 nodes")
    expect(shared.locator("#after")).to_contain_text("newly placed")


@pytest.mark.parametrize("look", [{"phone": True, "dark": True}, {}], ids=["dark phone", "light desktop"])
def test_every_page_is_accessible_and_never_scrolls_sideways(load, visit, viewer, site, look):
    layered = load("layered-blockers/1-stuck").get_absolute_url()
    large = load([*(k.node(f"node-{n}") for n in range(50)), k.pod("web", cpu="5")]).get_absolute_url()
    page = visit(viewer, large, **look)
    tabs = ("", "nodes/", "node/", "autoscaler/", "readiness/", "what-if/?change=lose-zone:ap-northeast-2a")
    for path in (large, *(layered + tab for tab in tabs)):
        page.goto(site.url + path)
        page.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert not sideways_tables(page), path
        assert_accessible(page)
