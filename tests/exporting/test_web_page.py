import functools
import http.server
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw

from sos_tf.images import Photo, encode
from tests.browsers import FOCUS, downloaded, shown
from tests.images.files import PICTURE, TURNED, exif_block, png_with
from tests.support import CAT, GRASS, JAGUARS, ROOT, decoded, difference, oriented, serving

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
# The pixels that the model would be given.
PREVIEW = """async (bytes) => {
  const { preview, readPhoto } = await import("./photo.js");
  const { canvas } = preview(await readPhoto(new Blob([new Uint8Array(bytes)])), 900);
  return (await fetch(canvas.toDataURL())).bytes().then((png) => [...png]);
}"""
# Holds back the next photo's decoding until `release()`, which ends once the page has moved on.
HOLD = """() => {
  const decode = createImageBitmap, held = Promise.withResolvers();
  let decoded;
  createImageBitmap = (blob) => {
    createImageBitmap = decode;
    return decoded = held.promise.then(() => decode(blob));
  };
  window.isHeld = () => Boolean(decoded);
  window.release = async () => {
    held.resolve();
    await decoded.catch(() => {});
    for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
  };
}"""
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, type, bytes] of files) {
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { type }));
  }
  document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    root = tmp_path_factory.mktemp("site")
    web = shutil.copytree(ROOT / "export" / "web", root / "export" / "web")
    (root / "sos_tf").symlink_to(ROOT / "sos_tf")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=web, check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)) as address:
        yield address


@pytest.fixture(scope="module")
def demo(browser, address):
    """The page in Chromium, with its model loaded once for all the tests."""
    page, requests, errors = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    page.on("request", lambda request: requests.append((request.method, request.url)))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"{address}/export/web/")
    yield page
    page.close()
    assert not errors
    assert all(method == "GET" and url.startswith(address) for method, url in requests)


def pick(page, name, content):
    page.set_input_files("input", {"name": name, "mimeType": "image/jpeg", "buffer": content})


def answer(page):
    page.get_by_role("progressbar").wait_for(state="hidden")
    return page.get_by_role("status").inner_text()


def drop(page, *files):
    """Drops files, each a name, a type and bytes. Gives what the page then says."""
    page.evaluate(DROP, [(name, kind, list(content)) for name, kind, content in files])
    return shown(page, "[role=status]", "^(?!Working)")


def download(page, name):
    saved_as, content = downloaded(page, f"[aria-label='Download {name}']")
    assert (saved_as, page.evaluate(FOCUS)) == (name, "Download PNG")
    return np.asarray(decoded(content))


@pytest.fixture(scope="module")
def jaguars(glance):
    photo = oriented(Image.open(JAGUARS).resize((1200, 800)), 6, "WEBP")
    return photo, glance.predict(photo)


def test_cutouts_agree_with_python_and_every_file_is_accounted_for(page, address, jaguars):
    photo, expected = jaguars
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{address}/export/web/")
    shown(page, "[role=status]", "Ready")
    notes = ("notes.txt", "text/plain", b"Some text")
    said = drop(page, notes, ("two.webp", "image/webp", photo), ("b.jpg", "image/jpeg", b""))
    found = re.fullmatch(r"Count: 2 \((\d+)%\) in two.webp\n.* 2 other files were left out.", said)
    assert int(found[1]) == pytest.approx(100 * expected.scores[2], abs=5)

    whole = download(page, "two_cutout.png")
    mask = whole[..., 3] > 127
    assert np.sum(mask & expected.mask) / np.sum(mask | expected.mask) > 0.95
    solid, colours = whole[..., 3] == 255, np.asarray(expected.photo.rgb())
    assert difference(whole[solid, :3], colours[solid]) < 2
    for number, each in enumerate(expected.objects, 1):
        alone = download(page, f"two_cutout_{number}.png")[..., 3] > 127
        assert alone.shape[::-1] == pytest.approx(each.cutout(trim=0).size, abs=20)
        assert alone.sum() == pytest.approx(each.mask.sum(), rel=0.05)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360

    assert drop(page, notes) == "notes.txt: it is not a JPEG, PNG, WebP, AVIF, GIF or BMP photo."
    assert page.evaluate("() => document.activeElement.type") == "file"
    assert drop(page, ("a.jpg", "image/jpeg", b"")) == "a.jpg: it is empty."
    assert drop(page, ("a.jpg", "image/jpeg", CAT.read_bytes()[:99])).startswith("a.jpg: it is dam")
    assert drop(page).startswith("That is not a file.")


@pytest.mark.parametrize("first", [CAT.read_bytes(), b"junk"], ids=["photo", "error"])
def test_a_slow_photo_does_not_replace_a_later_one(first, demo):
    demo.evaluate(HOLD)
    pick(demo, "first.jpg", first)
    demo.wait_for_function("isHeld()")
    assert demo.get_by_role("status").inner_text() == "Working on first.jpg…"
    assert demo.get_by_role("progressbar").is_visible()
    assert demo.locator("canvas").count() == 0
    pick(demo, "grass.jpg", GRASS.read_bytes())
    said = answer(demo)
    demo.evaluate("release()")
    assert answer(demo) == said
    assert said.startswith("Count: 0")
    assert (demo.locator("canvas").count(), demo.get_by_role("figure").count()) == (1, 0)


def test_an_error_clears_the_result_and_names_the_file_as_text(demo):
    pick(demo, "cat.jpg", CAT.read_bytes())
    assert answer(demo).startswith("Count: 1")
    pick(demo, "<b>phone.heic", encode(PICTURE, "HEIF"))
    assert answer(demo).startswith("<b>phone.heic: it is not a JPEG, PNG")
    assert demo.locator("main *").count() == 0
    assert demo.locator("input").input_value() == ""  # So the same file can be picked again.


def test_a_missing_model_is_reported(browser, address):
    page = browser.new_page()
    page.route("**/*.tflite", lambda route: route.fulfill(status=404))
    page.goto(f"{address}/export/web/")
    pick(page, "cat.jpg", CAT.read_bytes())
    assert "The model did not load" in answer(page)
    page.close()


def white_logo():
    logo = Image.new("RGBA", (120, 80))
    ImageDraw.Draw(logo).ellipse((30, 10, 90, 70), "white")
    return encode(logo, "PNG")


def with_swapped_primaries():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"XYZr").replace(b"bXYZ", b"rXYZ").replace(b"XYZr", b"bXYZ")
    return encode(PICTURE, "JPEG", quality=95, icc_profile=swapped)


FILES = {
    **{f"webp {n}": functools.partial(oriented, PICTURE, n, "WEBP") for n in range(1, 9)},
    **{
        kind: functools.partial(oriented, PICTURE, 6, kind, ">") for kind in ("JPEG", "PNG", "AVIF")
    },
    "png, late exif": lambda: png_with(TURNED, (b"eXIf", exif_block({274: 6})), last=True),
    "png, xmp": lambda: png_with(TURNED, (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP)),
    "jpeg, xmp": lambda: encode(TURNED, "JPEG", quality=95, xmp=XMP),
    "webp, xmp": lambda: encode(TURNED, "WEBP", quality=95, xmp=XMP),
    "broken exif": lambda: encode(PICTURE, "WEBP", quality=95, exif=b"MM\0*\xff\xff"),
    "colour profile": with_swapped_primaries,
    "white logo": white_logo,
}


@pytest.mark.parametrize("kind", FILES)
def test_the_page_reads_a_photo_as_python_does(kind, demo):
    content = FILES[kind]()
    read = decoded(bytes(demo.evaluate(PREVIEW, list(content)))).convert("RGB")
    expected = Photo(content).rgb()
    assert read.size == expected.size
    assert difference(read, expected) < 3
