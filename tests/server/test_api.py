import base64
import json

import numpy as np
import pytest
from PIL import Image

from sos_tf.images import encode
from tests.server.material import QUICK, pixels, refused, same_pixels, unzipped
from tests.support import decoded, png_claiming

BLANK = encode(Image.new("RGB", (64, 64), "white"), "PNG")


def animation(frames):
    first, *rest = (Image.new("L", (4, 4), 255 * (n % 2)) for n in range(frames))
    return encode(first, "GIF", save_all=True, append_images=rest)


def flags(fields):
    return [f"--{name}" + f"={value}" * (value != "true") for name, value in fields.items()]


@pytest.mark.parametrize(
    "fields",
    [
        {"trim": "true", "background": "blur", "format": "webp"},
        {"size": "90x120", "fill": "70%", "shadow": "true", "background": "#ffe0c0"},
        {"box": "60,5,170,130", "drop": "140,110"},
    ],
)
def test_cutout_has_the_commands_pixels(post, cli, photos, tmp_path, fields):
    out = tmp_path / f"out.{fields.get('format', 'png')}"
    assert cli("cutout", photos / "coffee.jpg", out, QUICK, *flags(fields))[0] == 0
    response = post("cutout", **fields)
    assert response.headers["content-type"] == f"image/{out.suffix[1:]}"
    assert same_pixels(response.content, out)
    assert ("X-Quality" in response.headers) == ("box" in fields)


def test_a_mask_and_a_background_come_as_files(post):
    mask = np.zeros((160, 240), np.uint8)
    mask[:, 120:] = 255
    red = encode(Image.new("RGB", (8, 8), "red"), "PNG")
    result = pixels(
        post("cutout", mask=encode(Image.fromarray(mask), "PNG"), background=red).content
    )
    assert (result[:, :120] == (255, 0, 0)).all()
    assert not (result[:, 120:] == (255, 0, 0)).all(axis=-1).any()


def test_each_object_and_each_shape_is_a_file_in_a_zip(post, cli, photos, tmp_path):
    photo = photos / "jaguars.jpg"
    cli("cutout", photo, f"{tmp_path}/", "--each", QUICK)
    cli("crop", photo, f"--output_dir={tmp_path}", "--aspect=1:1,16:9", QUICK)
    files = unzipped(post("cutout", photo.name, each="true").content)
    files |= unzipped(post("crop", photo.name, aspect="1:1,16:9").content)
    assert {f"jaguars_{name}" for name in files} == {path.name for path in tmp_path.iterdir()}
    assert all(same_pixels(x, tmp_path / f"jaguars_{name}") for name, x in files.items())


def test_predict_gives_the_commands_row_and_pictures(post, cli, photos, tmp_path):
    saving = f"--output_dir={tmp_path}", "--save=mask", "--format=jsonl"
    expected = json.loads(cli("predict", photos / "coffee.jpg", QUICK, *saving)[1])
    row = post("predict", save="mask").json()
    mask = base64.b64decode(row.pop("files")["mask"].removeprefix("data:image/png;base64,"))
    assert row == {name: expected[name] for name in expected.keys() - {"path", "files"}}
    assert same_pixels(mask, tmp_path / "coffee_mask.png")


def test_prompts_steer_predict_and_crop(post):
    mask = Image.new("L", (240, 160))
    mask.paste(255, (200, 120, 230, 150))
    mask = encode(mask, "PNG")
    (box,) = post("predict", mask=mask).json()["boxes"]
    assert [box[x] for x in ("xmin", "ymin", "xmax", "ymax")] == [200, 120, 230, 150]
    window = post("crop", mask=mask, aspect="1:1", margin="10%", format="jsonl").json()["crop"]
    assert 160 < window["xmin"] <= 200 and window["xmax"] >= 230


def test_rembgs_call_works_as_its_clients_make_it(post, server, photos):
    cutout = post("cutout").content
    matting = {"a": "true", "af": 240, "ab": 10, "ae": 10, "ppm": "False", "dc": "1", "vm": "0"}
    assert same_pixels(
        post("remove", model="u2net", extras="{}", new="1", **matting).content, cutout
    )
    assert np.array_equal(pixels(post("remove", om="True").content), pixels(cutout)[..., 3])
    on_red = decoded(post("remove", bgc="255,0,0").content)
    assert (on_red.mode, on_red.getpixel((0, 0))) == ("RGBA", (255, 0, 0, 255))
    files = {"file": (photos / "coffee.jpg").read_bytes()}
    in_query = server.client.post("/api/remove?bgc=0,0,255,128", files=files)
    assert decoded(in_query.content).getpixel((0, 0)) == (0, 0, 255, 128)


def test_nothing_is_fetched(server):
    url = {"url": f"{server.address}static/examples/cat.jpg"}
    for response in (
        server.client.get("/api/remove", params=url),
        server.client.post("/api/remove", data=url),
    ):
        status, detail = refused(response)
        assert status == 400 and "fetches nothing" in detail


@pytest.mark.parametrize("field", ["background", "mask", "model", "file"])
def test_no_field_is_read_as_a_path(post, photos, field):
    status, detail = refused(post("cutout", **{field: str(photos / "cat.jpg")}))
    assert status == 400 and field in detail


@pytest.mark.parametrize(
    ("route", "fields", "status", "cause"),
    [
        ("cutout", {"photo": b"some text"}, 422, "Not a JPEG"),
        ("predict", {"photo": b""}, 422, "Empty file"),
        ("remove", {"photo": BLANK[:60]}, 422, "truncated"),
        ("remove", {"photo": BLANK}, 422, "No subject"),
        ("predict", {"photo": png_claiming(2000, 2000)}, 422, "limit of 1,000,000 pixels"),
        ("cutout", {"mask": png_claiming(2000, 2000)}, 400, "limit of 1,000,000 pixels"),
        ("cutout", {"size": "2000x2000"}, 422, "limit of 1,000,000 pixels"),
        ("crop", {"size": "2000x2000"}, 422, "limit of 1,000,000 pixels"),
        ("cutout", {"photo": animation(301)}, 422, "limit of 300 frames"),
        ("cutout", {"photo": animation(3), "size": "900x900"}, 422, "limit"),
        ("crop", {"photo": animation(2), "aspect": "1", "keep": "1,1"}, 422, "animation"),
        ("cutout", {"size": "big"}, 400, "size: 'big' is not like 400x300"),
        ("cutout", {"size": "9x9", "trim": "5%"}, 400, "either trim or size"),
        ("cutout", {"shadow": "perhaps"}, 400, "true or false"),
        ("cutout", {"keep": "500,5"}, 400, "outside the 240x160 photo"),
        ("cutout", {"box": ["0,0,9,9"] * 9}, 400, "8 boxes"),
        ("cutout", {"overwrite": "true"}, 400, "no 'overwrite', only file"),
        ("crop", {}, 400, "aspect size is required"),
        ("crop", {"aspect": "1,2,3,4,5,6,7,8,9"}, 400, "8 shapes"),
        ("predict", {"save": "yolo"}, 400, "data set"),
        ("remove", {"bgc": "300,0,0"}, 400, "0 to 255"),
        ("remove", {"model": "u2net_cloth_seg"}, 400, "glance"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_its_cause(post, route, fields, status, cause):
    answer = refused(post(route, **fields))
    assert answer[0] == status and cause in answer[1]


def test_a_body_that_is_no_form_is_refused(server):
    for kind in ("image/png", "multipart/form-data", "multipart/form-data; boundary=x"):
        response = server.client.post("/api/cutout", content=BLANK, headers={"Content-Type": kind})
        assert refused(response)[0] == 400


def test_openapi_names_the_commands_options(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    assert set(paths) == {
        "/healthz",
        *(f"/api/{x}" for x in ("remove", "cutout", "crop", "predict")),
    }
    form = paths["/api/crop"]["post"]["requestBody"]["content"]["multipart/form-data"]
    assert {"file", "aspect", "margin", "box", "keep"} <= set(form["schema"]["properties"])
    assert server.client.get("/healthz").json() == {"status": "ok"}
