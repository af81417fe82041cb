import functools
import http.server
import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw

from sos_tf.images import Photo, encode
from tests.images.files import PICTURE, TURNED, exif_block, png_with
from tests.support import CAT, GRASS, JAGUARS, ROOT, difference, oriented, serving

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
def page(browser, address):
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


def download(page, name):
    with page.expect_download() as started:
        page.get_by_label(f"Download {name}").click()
    assert started.value.suggested_filename == name
    return Image.open(started.value.path())


def test_count_and_cutouts_agree_with_python(page, glance):
    photo = oriented(Image.open(JAGUARS).resize((1200, 800)), 6, "WEBP")
    expected = glance.predict(photo)
    masks = expected.coarse_objects((1200, 800)).masks
    pick(page, "two.webp", photo)
    count, percent = answer(page).removesuffix("%) in two.webp").split(" (")
    assert (count, page.get_by_role("figure").count()) == ("Count: 2", 3)
    assert int(percent) == pytest.approx(100 * expected.scores[2], abs=5)

    whole = np.asarray(download(page, "two_cutout.png"))
    assert np.mean((whole[..., 3] > 127) != masks.any(axis=0)) < 0.01
    solid, colours = whole[..., 3] == 255, np.asarray(expected.photo.rgb())
    assert difference(whole[solid, :3], colours[solid]) < 2
    for number, mask in enumerate(masks, 1):
        alone, own = download(page, f"two_cutout_{number}.png"), Image.fromarray(mask)
        assert alone.size == pytest.approx(own.crop(own.getbbox()).size, abs=20)
        assert np.sum(np.asarray(alone)[..., 3] > 127) == pytest.approx(mask.sum(), rel=0.05)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("first", [CAT.read_bytes(), b"junk"], ids=["photo", "error"])
def test_a_slow_photo_does_not_replace_a_later_one(first, page):
    page.evaluate(HOLD)
    pick(page, "first.jpg", first)
    page.wait_for_function("isHeld()")
    assert page.get_by_role("status").inner_text() == "Working on first.jpg…"
    assert page.get_by_role("progressbar").is_visible()
    assert page.locator("canvas").count() == 0
    pick(page, "grass.jpg", GRASS.read_bytes())
    shown = answer(page)
    page.evaluate("release()")
    assert answer(page) == shown
    assert shown.startswith("Count: 0")
    assert (page.locator("canvas").count(), page.get_by_role("figure").count()) == (1, 0)


def test_an_error_clears_the_result_and_names_the_file_as_text(page):
    pick(page, "cat.jpg", CAT.read_bytes())
    assert answer(page).startswith("Count: 1")
    pick(page, "<b>phone.heic", encode(PICTURE, "HEIF"))
    assert answer(page).startswith("<b>phone.heic: it is damaged, or this browser cannot read")
    assert page.locator("main *").count() == 0
    assert page.locator("input").input_value() == ""  # So the same file can be picked again.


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
def test_the_page_reads_a_photo_as_python_does(kind, page):
    content = FILES[kind]()
    shown = Image.open(io.BytesIO(bytes(page.evaluate(PREVIEW, list(content))))).convert("RGB")
    expected = Photo(content).rgb()
    assert shown.size == expected.size
    assert difference(shown, expected) < 3
