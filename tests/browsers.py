"""Pages in Chromium and Firefox. Each browser is started once."""

import re
import shutil
import time
from pathlib import Path

import pytest

from tests import firefox

FOCUS = "() => document.activeElement.textContent"
SHOWN = """([selector, attribute]) => {
  const element = document.querySelector(selector);
  if (!element?.checkVisibility()) return null;
  return attribute ? element.getAttribute(attribute) : element.textContent;
}"""


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    return playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def firefox_page(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    with firefox.launched(program, tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture
def new_page(browser):
    """Opens a page in Chromium, which must raise no error and ask no other host for anything."""
    pages, errors, urls = [], [], []

    def open_page(**options):
        pages.append(page := browser.new_page(reduced_motion="reduce", **options))
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(1000 * firefox.PATIENCE)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:")) for url in urls)


@pytest.fixture(params=["chromium", "firefox"])
def page(request):
    size = {"width": 900, "height": 600}
    if request.param == "chromium":
        yield request.getfixturevalue("new_page")(viewport=size)
        return
    page = request.getfixturevalue("firefox_page")
    with page.new_tab():
        page.set_viewport_size(size)
        yield page
    # LiteRT.js logs its start on the channel for errors.
    assert not [x for x in page.take_errors() if not x.startswith(("INFO: ", "WARNING: ["))]


def shown(page, selector, pattern="", attribute=None):
    """Waits until an element is visible with such a text or attribute, and gives that."""
    end = time.monotonic() + firefox.PATIENCE
    while (x := page.evaluate(SHOWN, [selector, attribute])) is None or not re.search(pattern, x):
        assert time.monotonic() < end, f"{selector} shows {x!r}"
        time.sleep(0.1)
    return x


def downloaded(page, button):
    if isinstance(page, firefox.Page):
        path = Path(page.download(button))
        return path.name, path.read_bytes()
    with page.expect_download() as download:
        page.click(button)
    return download.value.suggested_filename, download.value.path().read_bytes()
