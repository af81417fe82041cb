import io
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from sos_tf.core.objects import COLOURS
from sos_tf.jobs import report
from tests.browsers import FOCUS, shown
from tests.support import CAT, GRASS, PERSON, write_photo

TITLE = "two dogs and a small child on a beach at sunset, without people or boats"
PHOTO = re.compile("png$")  # Storing a choice counts as a navigation too.
GROUPS = ("0 objects", "1 object", "2 objects", "3 objects", "4+ objects", "Unreadable")
BOXES = """(selector) => [...document.querySelectorAll(selector)]
  .map((element) => element.getBoundingClientRect().toJSON())"""
# Whether the focused element's corners are on the screen, with nothing over them.
FOCUS_IS_SEEN = """() => {
  const { left, top, right, bottom } = document.activeElement.getBoundingClientRect();
  return [[left + 3, top + 3], [right - 3, bottom - 3]]
    .every((corner) => document.activeElement.contains(document.elementFromPoint(...corner)));
}"""
SCROLL = """async (y) => {
  if (y !== null) scrollTo(0, y);
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return scrollY;
}"""


def opened(browser, path):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert all(url.startswith(("file:", "data:")) for url in requests)
    return page


def test_groups_filters_and_odd_names(cli, browser, tmp_path):
    odd = '<img src=x onerror="document.title=1"><!--<script>.jpg'
    for source, name in [(CAT, odd), (PERSON, "person.jpg"), (GRASS, "grass.jpg")]:
        shutil.copy(source, tmp_path / name)
    (tmp_path / "empty.jpg").touch()
    assert cli("predict", tmp_path, f"--report={tmp_path / 'r.html'}")[0] == 1
    page = opened(browser, tmp_path / "r.html")
    assert page.locator("h2").all_inner_texts() == [
        "0 objects (1)",
        "1 object (2)",
        "Unreadable (1)",
    ]
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [200] * 3
    assert odd in page.inner_text("main")
    assert page.title() == "Prominent objects"
    page.get_by_role("button", name="1 object").click()
    assert page.locator("figure").count() == 2
    page.fill("input", "PERSON")
    assert page.locator("figure").count() == 1


def test_ten_thousand_cards_are_sorted_and_paged(browser, tmp_path):
    card = report.card("", Image.new("RGB", (8, 8)), "1 object", 0)
    with report.report(tmp_path / "r.html", "Many") as add:
        for number in range(10_000):
            add(card | {"path": f"{number}.jpg", "score": number / 10_000})
    page = opened(browser, tmp_path / "r.html")
    assert page.locator("figure").first.inner_text().endswith("9999.jpg")
    page.click(".more")
    assert page.locator("figure").count() == 600
    assert page.evaluate(FOCUS).endswith("9699.jpg")


def blank_report(path, names, groups=("1 object",)):
    card = report.card("", Image.new("RGB", (200, 100)), "", 0)
    with report.report(path, TITLE) as add:
        for number, name in enumerate(names):
            group = groups[number % len(groups)]
            add(card | {"path": str(name), "score": number / len(names), "group": group})
    return path


def test_cards_open_their_photos_after_both_have_moved(cli, browser, tmp_path, monkeypatch):
    (tmp_path / "trip" / "photos").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "trip")
    widths = {"#1 50%25?.png": 30, "javascript:x.png": 40, "cafe\u0301 \\.png": 50}
    for name, width in widths.items():
        Image.new("RGB", (width, 20)).save(f"photos/{name}")
    assert cli("predict", "photos", "--report=pages/r.html")[0] == 0
    page = opened(browser, (tmp_path / "trip").rename(tmp_path / "moved") / "pages" / "r.html")
    for name, width in widths.items():
        with page.expect_navigation(url=PHOTO):
            page.get_by_role("link", name=name).click()
        assert page.evaluate("document.images[0].naturalWidth") == width
        page.go_back()


def test_choices_outlast_back_and_reload(browser, tmp_path):
    names = [f"{'ab'[number % 3 > 0]}-{number}.jpg" for number in range(1200)]
    page = opened(browser, blank_report(tmp_path / "r.html", names, ("1 object", "2 objects")))
    page.fill("input", "b-")
    page.select_option("select", "-1")
    page.get_by_role("button", name="2 objects").click()
    page.click(".more")
    before = page.inner_text("main")
    assert before.count(".jpg") == 400
    page.goto(CAT.as_uri())
    for step in (page.go_back, page.reload):
        step()
        assert page.inner_text("main") == before
        assert (page.input_value("input"), page.input_value("select")) == ("b-", "-1")
        assert page.inner_text("[aria-pressed=true]") == "2 objects (400)"


def press(page, selector, key):
    page.evaluate("(selector) => document.querySelector(selector).focus()", selector)
    page.keyboard.press(key)


def test_the_keyboard_keeps_its_place(page, tmp_path):
    names = [write_photo(tmp_path / f"{n}.png", (1, 1)) for n in range(60)][::-1]
    page.goto(blank_report(tmp_path / "r.html", names, GROUPS[:2]).as_uri())
    press(page, ".more", "Enter")
    assert page.evaluate(FOCUS).endswith("/49.png")  # The 25th of its group.
    assert page.evaluate(FOCUS_IS_SEEN)
    for _ in range(14):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(FOCUS_IS_SEEN)
    card = page.evaluate(FOCUS)
    with page.expect_navigation(url=PHOTO):
        page.keyboard.press("Enter")
    page.go_back()
    assert shown(page, "a:focus") == card
    assert page.evaluate(FOCUS_IS_SEEN)
    press(page, "nav :nth-child(3)", "Enter")
    assert page.evaluate(FOCUS) == "1 object (30)"


@pytest.mark.parametrize("width", [900, 360])
def test_typing_moves_neither_the_controls_nor_a_list_that_stays(page, width, tmp_path):
    page.set_viewport_size({"width": width, "height": 600})
    names = [f"img{number}.jpg" for number in range(120)]
    page.goto(blank_report(tmp_path / "r.html", names, GROUPS).as_uri())
    place, controls = page.evaluate(SCROLL, 1500), "search *, nav button"
    field, before = page.evaluate(BOXES, "input"), page.evaluate(BOXES, controls)
    page.mouse.click(field[0]["x"] + 20, field[0]["y"] + 10)
    for key in ("Shift+Tab", "Tab", *"img"):
        page.keyboard.press(key)
        assert page.evaluate(SCROLL, None) == place == 1500
    for key in "17x":
        page.keyboard.press(key)
        page.evaluate(SCROLL, None)
        assert page.evaluate(BOXES, "input")[0] == pytest.approx(field[0], abs=1)
        assert 0 < page.evaluate(BOXES, "main")[0]["top"] - field[0]["bottom"] < 15
        widths = [box["width"] for box in page.evaluate(BOXES, controls)]
        assert widths == pytest.approx([box["width"] for box in before], abs=0.1)
    assert shown(page, "main") == "No photos."


def test_the_filter_reads_names_without_case_or_accents(page, tmp_path):
    names = [
        "Cafe\u0301 noir.jpg",
        "caf\xe9 noir.jpg",
        "cafes/Stra\xdfe.jpg",
        "\u0141\xf3d\u017a.jpg",
    ]
    page.goto(blank_report(tmp_path / "r.html", [f"trip/{name}" for name in names]).as_uri())
    matches = {" CAF\xc9  noir ": 2, "cafe\u0301": 2, "cafe": 2, "strasse": 1, "lodz": 1}
    for typed, number in (matches | {"trip": 0, "trip/": 4, "cafes/": 1}).items():
        page.evaluate("(value) => Object.assign($('input'), { value }).oninput()", typed)
        assert len(page.evaluate(BOXES, "figure")) == number, typed


@pytest.mark.parametrize("size", [(320, 640), (740, 360)])
def test_a_phone_shows_every_control_whole_and_leaves_room_for_photos(page, size, tmp_path):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(blank_report(tmp_path / "r.html", ["long" * 20] * 24, GROUPS).as_uri())
    first, second = page.evaluate(BOXES, "figure")[:2]
    assert first["y"] == second["y"]
    for box in page.evaluate(BOXES, "header :is(button, input, select)"):
        assert min(box["width"], box["height"]) >= 44
        assert 0 < box["left"] < box["right"] < size[0]
    overflows = "(all) => all.map($).map((x) => x.scrollWidth - x.clientWidth)"
    assert page.evaluate(overflows, ["html", "h1", "nav"]) == [0, 0, 0]
    page.evaluate(SCROLL, 600)
    nav, bar = page.evaluate(BOXES, "nav, search")
    assert nav["bottom"] < 0 == bar["top"] < bar["bottom"] < 60


@pytest.mark.parametrize("start", [".", "link"])
def test_links_hold_through_a_linked_folder(start, page, tmp_path, monkeypatch):
    (folder := tmp_path / "disk" / "deep" / "pages").mkdir(parents=True)
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(tmp_path / start)
    monkeypatch.setenv("PWD", str(tmp_path / start))
    photos = write_photo(tmp_path / "outside.png"), write_photo(folder / "inside.png")
    blank_report(Path(os.path.relpath("link/r.html", start)), photos)
    for address in (tmp_path / "link", folder):
        page.goto((address / "r.html").as_uri())
        links = "() => [...document.links].map((a) => [a.getAttribute('href'), a.href])"
        (as_written, inside), (_, outside) = page.evaluate(links)
        assert (as_written, Path.from_uri(inside).exists()) == ("inside.png", True)
        assert Path.from_uri(outside).samefile(photos[0])


def test_a_photo_with_no_file_has_no_link(cli, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CAT.read_bytes())))
    (tmp_path / "-").touch()
    assert cli("predict", "-", "missing.jpg", "--report=r.html")[0] == 1
    page = opened(browser, tmp_path / "r.html")
    assert (page.locator("figure").count(), page.get_by_role("link").count()) == (2, 0)
    assert page.locator("figure").first.inner_text().endswith("standard input")


def test_a_search_report_explains_itself_and_names_lost_hits(cli, browser, tmp_path):
    photos, index = tmp_path / "photos", f"--index={tmp_path / 'i.db'}"
    photos.mkdir()
    for name in ("good.jpg", "damaged.jpg", "deleted.jpg"):
        shutil.copy(CAT, photos / name)
    cli("index", photos, index)
    (photos / "damaged.jpg").write_text("no photo")
    (photos / "deleted.jpg").unlink()
    search = ("search", "cats", photos, index, "--no_update")
    assert "deleted.jpg matches, but is no longer there" in cli(*search)[2]
    assert cli(*search, f"--report={tmp_path / 'r.html'}")[0] == 1
    page = opened(browser, tmp_path / "r.html")
    matches, lost = page.locator("section").all_inner_texts()
    assert ("good.jpg" in matches, "damaged.jpg" in lost, "deleted.jpg" in lost) == (True,) * 3
    assert "how well the photo matches" in page.inner_text(".key")
    swatches = "(all) => all.map((swatch) => swatch.style.backgroundColor)"
    assert page.locator(".key i").evaluate_all(swatches) == [f"rgb{rgb}" for rgb in COLOURS]
