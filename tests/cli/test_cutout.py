import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageSequence
from PIL.ExifTags import GPS, IFD, Base

import sos_tf
from tests.support import CAT, COFFEE, GRASS, JAGUARS, PERSON, decoded, difference

QUICK = "--model=glance_mobile"
SMALL = Image.open(PERSON).resize((160, 160))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SMALL.save("a.jpg")


@pytest.fixture
def cutout(cli):
    return lambda *arguments: cli("cutout", QUICK, *arguments)


def names(folder="."):
    return sorted(str(x.relative_to(folder)) for x in Path(folder).rglob("*") if x.is_file())


def test_the_command_gives_what_python_does_with_the_fine_model(cli):
    assert cli("cutout", "--trim", "a.jpg", "b.png", "--background=teal")[:2] == (0, "b.png\n")
    expected = sos_tf.load("glance_fine").predict("a.jpg").cutout("teal", trim=0)
    assert difference(Image.open("b.png"), expected) < 0.1


@pytest.mark.parametrize("suffix", ["png", "WEBP", "avif", "gif", "jpg"])
def test_the_suffix_picks_the_format_and_only_our_own_result_is_replaced(cutout, suffix):
    out = Path(f"b.{suffix}")
    assert cutout("a.jpg", out)[0] == cutout("a.jpg", out)[0] == 0
    image, before = Image.open(out), out.read_bytes()
    assert image.format == suffix.upper().replace("JPG", "JPEG")
    corner = image.convert("RGBA").getpixel((159, 0))
    assert corner == (255,) * 4 if suffix == "jpg" else corner[3] == 0
    assert (cutout(CAT, out)[0], out.read_bytes()) == (2, before)
    assert cutout(CAT, out, "--overwrite")[0] == 0


def test_pipes():
    main = "import sys, sos_tf.cli; sys.exit(sos_tf.cli.main())"
    command = [sys.executable, "-c", main, "cutout", QUICK, "-", "-", "--format=webp"]
    result = subprocess.run(command, input=Path("a.jpg").read_bytes(), capture_output=True)
    image = decoded(result.stdout)
    assert (result.returncode, result.stderr, image.format, image.mode) == (0, b"", "WEBP", "RGBA")


def test_standard_input_to_a_file(cutout, monkeypatch):
    statuses = []
    for photo in (CAT, CAT, COFFEE):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(photo.read_bytes())))
        statuses.append(cutout("-", "b.png")[0])
    assert statuses == [0, 0, 2]


def test_a_folder_is_mirrored_and_a_photo_of_nothing_is_named(cutout):
    Path("in/sub").mkdir(parents=True)
    shutil.copy("a.jpg", "in/sub"), shutil.copy(GRASS, "in")
    status, out, error = cutout("in", "out")
    assert (status, out) == (1, f"{Path('out/sub/a_cutout.png')}\n")
    assert error == f"sos-tf: {Path('in/grass.jpg')}: no subject to cut out\n"
    cutout("in", "out", "--format=webp")
    assert names("out") == ["sub/a_cutout.png", "sub/a_cutout.webp"]


def test_no_blank_picture_is_written(cutout, cli):
    assert cutout(GRASS, "b.png") == (1, "", f"sos-tf: {GRASS}: no subject to cut out\n")
    flags = [QUICK, "--save=cutout", "--output_dir=out", "--format=jsonl"]
    status, out, _ = cli("predict", GRASS, *flags)
    assert (status, json.loads(out)["files"], names()) == (0, {"cutout": None}, ["a.jpg"])


def test_each_object_gets_a_file(cli):
    shutil.copy(JAGUARS, "a.jpg")
    arguments = ["cutout", "--model=glance", "--each", "a.jpg"]
    assert cli(*arguments, "b.png")[:2] == (0, "b_1.png\nb_2.png\n")
    first, second = (np.asarray(Image.open(f"b_{n}.png"))[..., 3] > 0 for n in (1, 2))
    assert first.any() and second.any() and not (first & second).any()
    cli(*arguments, "out/")
    assert names("out") == ["a_cutout1.png", "a_cutout2.png"]
    assert cli(*arguments, "b.png")[0] == cli(*arguments, "out/")[0] == 0
    before = names()
    SMALL.save("a.jpg")
    assert (cli(*arguments, "b.png")[0], cli(*arguments, "out/")[0], names()) == (2, 1, before)


@pytest.mark.parametrize("call", ["--trim 10% a.jpg b.png", "a.jpg b.png --trim 0.1"])
def test_a_margin_may_follow_trim(cutout, call):
    assert cutout(*call.split())[0] == cutout("a.jpg", "c.png", "--trim=10%")[0] == 0
    assert difference(Image.open("b.png"), Image.open("c.png")) == 0


@pytest.mark.parametrize(
    "call", ["cutout a.jpg b.png --trim=10", "crop a.jpg --aspect=1 --output_dir=o --margin 10"]
)
def test_a_bare_ten_is_not_taken_for_ten_times(cli, call):
    status, _, error = cli(*call.split())
    assert (status, "write 10%" in error, names()) == (2, True, ["a.jpg"])


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_a_crop_of_an_animation_is_one_and_holds_the_subject_throughout(cli, suffix):
    frames = [Image.new("RGB", (400, 120), "white") for _ in range(3)]
    for frame, left in zip(frames, (190, 240, 290), strict=True):
        ImageDraw.Draw(frame).ellipse((left, 30, left + 60, 90), "red")
    options = {"save_all": True, "append_images": frames[1:], "duration": [50, 100, 200], "loop": 2}
    frames[0].save(f"ball{suffix}", **options)
    status, path, _ = cli("crop", QUICK, f"ball{suffix}", "--aspect=3:2", "--output_dir=out")
    assert (status, Path(path.strip()).name) == (0, f"ball_crop{suffix}")
    result, seen = Image.open(path.strip()), []
    for frame in ImageSequence.Iterator(result):
        columns = np.nonzero(np.asarray(frame.convert("RGB"))[60, :, 1] < 128)[0]
        seen.append((columns.min(), len(columns), frame.info["duration"]))
    lefts, widths, durations = zip(*seen, strict=True)
    assert (result.size, durations, result.info["loop"]) == ((180, 120), (50, 100, 200), 2)
    np.testing.assert_allclose([*np.diff(lefts), *widths], [50, 50, 61, 61, 61], atol=2)


def test_neither_the_photo_nor_the_background_is_ever_replaced(cutout):
    shutil.copy(GRASS, "grass.jpg")
    before = [Path(name).read_bytes() for name in names()]
    for out in ("a.jpg", "./grass.jpg"):
        assert cutout("a.jpg", out, "--background=grass.jpg", "--overwrite")[0] == 2
    assert [Path(name).read_bytes() for name in names()] == before


@pytest.mark.parametrize(
    "call",
    [
        "a.jpg b",
        "a.jpg b.bmp",
        ". b.png",
        ". -",
        "a.jpg - --each",
        "a.jpg b.png --format=webp",
        "a.jpg b.png --background=whiet",
        "a.jpg b.png --trim=wide",
        "a.jpg a.jpg/b.png",
    ],
)
def test_a_wrong_call_writes_nothing(cutout, call):
    assert (cutout(*call.split())[:2], names()) == ((2, ""), ["a.jpg"])


@pytest.mark.parametrize(("source", "out"), [("a.jpg", "b.png"), ("a.tif", "b.avif")])
def test_credits_are_kept_if_asked_and_location_never(cutout, source, out):
    exif = Image.Exif()
    exif.update({Base.Copyright: "(c Ann", Base.Make: "Acme", Base.Orientation: 1})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    SMALL.save(source, exif=exif.tobytes())
    Path(source).write_bytes(Path(source).read_bytes().replace(b"(c Ann", "© Ann".encode()))
    cutout(source, out)
    assert not Image.open(out).getexif()
    cutout(source, out, "--keep_metadata")
    kept = Image.open(out).getexif()
    assert set(kept) == {Base.Copyright, IFD.Exif}
    assert "© Ann".encode() in Path(out).read_bytes()
    assert kept.get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"}


@pytest.mark.parametrize(
    ("source", "out", "loop"),
    [("a.gif", "out/", 2), ("a.webp", "out/", 2), ("a.gif", "b.webp", 3), ("a.webp", "b.png", 2)],
)
def test_an_animation_stays_one(cutout, source, out, loop):
    frames = [SMALL, Image.new("RGB", SMALL.size), SMALL.transpose(Image.Transpose.FLIP_LEFT_RIGHT)]
    SMALL.save(source, save_all=True, append_images=frames[1:], duration=[50, 100, 200], loop=2)
    status, path, _ = cutout(source, out)
    result, seen = Image.open(path.strip()), []
    for frame in ImageSequence.Iterator(result):
        seen.append((np.asarray(frame.convert("RGBA"))[..., 3] > 127, frame.info["duration"]))
    (first, empty, last), durations = zip(*seen, strict=True)
    assert (status, durations, result.info["loop"]) == (0, (50, 100, 200), loop)
    assert out != "out/" or result.format == Image.open(source).format
    assert first.any() and not empty.any()
    assert np.mean(first != last[:, ::-1]) < np.mean(first != last) / 2


@pytest.mark.parametrize("rest", ["b.jpg", "b.gif --each", "b.gif --max_pixels=30000"])
def test_an_animation_is_refused_rather_than_cut_short(cutout, rest):
    SMALL.save("a.gif", save_all=True, append_images=[SMALL.rotate(5)])
    status, _, error = cutout("a.gif", *rest.split())
    assert (status, error.startswith("sos-tf: a.gif: "), names()) == (1, True, ["a.gif", "a.jpg"])
