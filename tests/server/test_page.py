import re
import shutil
import time
from pathlib import Path

import pytest

from benchmarks.server_process import running
from tests.server import firefox
from tests.server.material import QUICK, same_pixels, unzipped

BRING = """async ([how, name, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name));
  dispatchEvent(Object.assign(new Event(how), { dataTransfer: data, clipboardData: data }));
}"""
WATCH = """() => document.querySelector("#stage").addEventListener("drawn", (event) => {
  event.target.dataset.steps = event.detail.steps.join(" ");
  event.target.dataset.masked = Boolean(event.detail.mask);
})"""
SHOWN = """([selector, attribute]) => {
  const element = document.querySelector(selector);
  if (!element?.checkVisibility()) return null;
  return attribute ? element.getAttribute(attribute) : element.textContent;
}"""
RANKED = """async (photos) => {
  const { byDoubt } = await import("./static/folder.js");
  return photos.map((photo, id) => ({ id, ...photo })).sort(byDoubt).map(({ id }) => id);
}"""
STAGE = '() => document.querySelector("#stage").getBoundingClientRect().toJSON()'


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
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in urls)


@pytest.fixture(params=["chromium", "firefox"])
def page(request, tmp_path):
    if request.param == "chromium":
        yield request.getfixturevalue("new_page")(viewport={"width": 900, "height": 600})
        return
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    with firefox.launched(program, tmp_path) as page:
        yield page
        assert not page.errors


def shown(page, selector, pattern="", attribute=None):
    """Waits until an element is visible with such a text or attribute, and gives that."""
    end = time.monotonic() + firefox.PATIENCE
    while (x := page.evaluate(SHOWN, [selector, attribute])) is None or not re.search(pattern, x):
        assert time.monotonic() < end, f"{selector} shows {x!r}"
        time.sleep(0.1)
    return x


def finished(page, steps=0):
    """Waits for the file, and gives the steps that it was made with."""
    drawn = shown(page, "#stage", rf"^(\w+=[\d,]+ ?){{{steps}}}$", "data-steps")
    shown(page, "#facts", "kB")
    return [step.split("=") for step in drawn.split()]


def at(page, x, y):
    """Where a pixel of a 240x160 photo is on the screen, when it fits."""
    box = page.evaluate(STAGE)
    scale = min((box["width"] - 20) / 240, (box["height"] - 20) / 160)
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return round(centre[0] + (x - 119.5) * scale), round(centre[1] + (y - 79.5) * scale)


def downloaded(page, button):
    if isinstance(page, firefox.Page):
        path = Path(page.download(button))
        return path.name, path.read_bytes()
    with page.expect_download() as download:
        page.click(button)
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_photo_is_corrected_styled_and_downloaded(page, server, post, photos):
    page.goto(server.address)
    shown(page, "#choose")
    page.evaluate(WATCH)
    page.set_input_files("#files", photos / "coffee.jpg")
    finished(page)
    page.mouse.move(*at(page, 60, 5))
    page.mouse.down()
    page.mouse.move(*at(page, 170, 130))
    page.mouse.up()
    page.mouse.click(*at(page, 140, 110), button="right")
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    assert finished(page, 3)[1:] == [["drop", "140,110"], ["keep", "120,80"]]
    page.keyboard.press("z")
    page.click("[value='#ffffff']")
    page.select_option("[name=canvas]", "trim")
    fields = dict(finished(page, 2)) | {"background": "white", "trim": "0"}
    name, content = downloaded(page, "#one")
    assert name == "coffee_cutout.png"
    assert same_pixels(content, post("cutout", **fields).content)

    shown(page, "#stage", "true", "data-masked")
    page.click("[name=view][value=original]")
    shown(page, "#stage", "false", "data-masked")
    page.click("#zoom-in")
    shown(page, "#zoom-fit", "%")

    page.evaluate(BRING, ["paste", "<i>notes.jpg", list(b"some text")])
    shown(page, "#notice", "Not a JPEG")
    shown(page, "#name", "<i>notes.jpg")
    page.evaluate(BRING, ["drop", "coffee.png", list((photos / "cat.jpg").read_bytes())])
    shown(page, "#summary", "3 photos")
    files = unzipped(downloaded(page, "#all")[1])
    assert list(files) == ["coffee_cutout.png", "coffee-2_cutout.png"]
    assert same_pixels(files["coffee_cutout.png"], content)
    shown(page, "#toast", "Downloaded 2 of 3")


def test_a_folder_is_corrected_by_touch_on_a_phone(new_page, photos, tmp_path):
    source, result = tmp_path / "in", tmp_path / "coffee_cutout.png"
    source.mkdir()
    shutil.copy(photos / "coffee.jpg", source)
    (source / "broken.jpg").touch()
    with running("edit", source, tmp_path, QUICK, "--no_browser", "--trim") as editor:
        page = new_page(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
        page.goto(editor.address)
        shown(page, "#facts", "kB")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.input_value("[name=canvas]") == "trim"
        doubts = [{"doubtful": x < 0.9, "quality": x} for x in (0.95, 0.8, 0.3)]
        assert page.evaluate(RANKED, [{"error": "Unreadable"}, *doubts]) == [3, 2, 1, 0]
        page.touchscreen.tap(*at(page, 100, 40))
        shown(page, "#saved", "^Saved as coffee_cutout.png$")
        before = result.read_bytes()
        page.reload()
        shown(page, "#strip .corrected")
        shown(page, "#facts", "kB")
        page.tap("#undo")
        page.locator("#strip .corrected").wait_for(state="hidden")
        assert result.read_bytes() != before


def test_the_docs_can_make_a_call(new_page, server, photos):
    (page := new_page()).goto(f"{server.address}docs")
    form = page.locator("form", has_text="POST /api/predict")
    form.locator("[name=file]").set_input_files(photos / "cat.jpg")
    form.get_by_role("button", name="Try it").click()
    shown(page, "output pre", '"count": 1')
