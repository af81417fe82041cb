import shutil

from PIL import Image

from sos_tf.core.objects import COLOURS
from sos_tf.jobs import report
from tests.support import CAT, GRASS, PERSON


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


def blank_report(path, names, groups=("1 object",)):
    card = report.card("", Image.new("RGB", (200, 100)), "", 0)
    with report.report(path, "A title that is far too long for the header of a phone") as add:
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
        with page.expect_navigation():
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


def test_the_keyboard_keeps_its_place(browser, tmp_path):
    page = opened(browser, blank_report(tmp_path / "r.html", [f"{n}.jpg" for n in range(301)]))
    page.get_by_role("button", name="1 object").press("Enter")
    assert page.inner_text(":focus") == "1 object (301)"
    page.press(".more", "Enter")
    assert page.inner_text(":focus").endswith("%0.jpg")


def test_names_match_despite_spaces_and_unicode_forms(browser, tmp_path):
    names = ["Cafe\u0301 noir.jpg", "caf\xe9 noir.jpg", "other.jpg"]
    page = opened(browser, blank_report(tmp_path / "r.html", names))
    for typed in (" CAF\xc9  noir ", "cafe\u0301"):
        page.fill("input", typed)
        assert page.locator("figure").count() == 2


def test_a_phone_gets_two_columns_and_a_small_header(browser, tmp_path):
    groups = [f"{count} objects" for count in range(6)]
    page = opened(browser, blank_report(tmp_path / "r.html", ["long" * 20] * 24, groups))
    page.set_viewport_size({"width": 360, "height": 640})
    first, second, third = (page.locator("figure").nth(n).bounding_box() for n in range(3))
    assert first["y"] == second["y"] < third["y"]
    assert page.locator("header").bounding_box()["height"] < 90
    assert page.evaluate("document.documentElement.scrollWidth") == 360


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
