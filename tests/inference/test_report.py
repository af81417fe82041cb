import shutil

from PIL import Image

from sos_tf.inference import report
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
