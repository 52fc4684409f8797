"""Chromium, pointed at the test database."""

import os

import pytest
from django.conf import settings

from tests.programs import find

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # Playwright runs an event loop in this thread, which Django takes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find("chromium"), args=QUIET)


@pytest.fixture
def site(live_server, team, settings):
    settings.BASE_URL = live_server.url
    return live_server


@pytest.fixture
def new_page(browser):
    """Pages that fail the test if a script throws or the content security policy is broken."""
    contexts, faults = [], []

    def open_page(phone=False, dark=False):
        size = {"width": 375, "height": 667} if phone else {"width": 1280, "height": 800}
        contexts.append(browser.new_context(viewport=size, color_scheme="dark" if dark else "light"))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: faults.append(line.text) if _is_fault(line) else None)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def _is_fault(line):
    """A refusal with 4xx is often what a test is after."""
    return line.type == "error" and "status of 4" not in line.text and "Code 4" not in line.text


@pytest.fixture
def visit(site, new_page, client_of):
    def open_as(user, path, **look):
        page = new_page(**look)
        if user:
            name = settings.SESSION_COOKIE_NAME
            session = client_of(user).cookies[name].value
            page.context.add_cookies([{"name": name, "value": session, "url": site.url}])
        page.goto(site.url + path)
        return page

    return open_as


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert not serious, [(each["id"], [node["html"] for node in each["nodes"][:3]]) for each in serious]


def sideways_tables(page):
    """The headings of those that scroll within their own box, which the page's width does not show."""
    return page.locator(".scroll:has(table)").evaluate_all(
        "all => all.filter(box => box.scrollWidth > box.clientWidth)"
        ".map(box => box.querySelector('tr').textContent)"
    )
