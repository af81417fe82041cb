import shutil

from benchmarks.server_process import running
from tests.browsers import downloaded, shown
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
RANKED = """async (photos) => {
  const { byDoubt } = await import("./static/folder.js");
  return photos.map((photo, id) => ({ id, ...photo })).sort(byDoubt).map(({ id }) => id);
}"""
STAGE = '() => document.querySelector("#stage").getBoundingClientRect().toJSON()'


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


def test_a_photo_is_corrected_styled_and_downloaded(page, server, post, photos):
    page.goto(server.address)
    shown(page, "#choose")
    page.evaluate("() => document.querySelector('#choose').focus()")
    page.evaluate(WATCH)
    page.set_input_files("#files", photos / "coffee.jpg")
    finished(page)
    shown(page, "#one:focus")
    page.mouse.move(*at(page, 60, 5))
    page.mouse.down()
    page.mouse.move(*at(page, 170, 130))
    page.mouse.up()
    page.mouse.click(*at(page, 140, 110), button="right")
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    assert finished(page, 3)[1:] == [["drop", "140,110"], ["keep", "120,80"]]
    page.keyboard.press("z")
    page.click("#redo")
    shown(page, "#redo:focus", "true", "aria-disabled")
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
