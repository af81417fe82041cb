import csv
import io
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from tests.support import CAT, COFFEE, GRASS, PERSON, modes, oriented, png_claiming


def rows(out):
    return [json.loads(line) for line in out.splitlines()]


def test_rows_match_the_python_api(cli, glance):
    status, out, _ = cli("predict", PERSON, "--format=jsonl")
    (row,), prediction = rows(out), glance.predict(PERSON)
    assert status == 0
    assert list(row) == [
        "path",
        "width",
        "height",
        "count",
        "scores",
        "boxes",
        "files",
        "quality",
        "focus",
    ]
    np.testing.assert_allclose(row["scores"], prediction.scores, atol=1e-5)
    assert [tuple(box.values())[:4] for box in row["boxes"]] == [b[:4] for b in prediction.boxes]


def test_input_rules_hold_through_the_command(cli, tmp_path):
    picture = Image.open(COFFEE)
    files = {f"turned {n}.JPG": oriented(picture, n) for n in range(1, 9)}
    files |= {f"{name}.png": content for name, (content, _) in modes(picture).items()}
    files["phone.HEIC"] = oriented(picture, 6, "HEIF")
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    status, out, error = cli("predict", tmp_path, "--format=jsonl")
    assert (status, error) == (0, "")
    assert [Path(row["path"]).name for row in rows(out)] == sorted(files)
    assert {(row["width"], row["height"], row["count"]) for row in rows(out)} == {(600, 400, 1)}


def test_bad_files_get_a_line_each_and_the_rest_go_on(cli, tmp_path):
    bad = {"a.jpg": b"", "b.jpg": CAT.read_bytes()[:9000], "c.png": png_claiming(50000, 50000)}
    for name, content in (bad | {"d.jpg": CAT.read_bytes()}).items():
        (tmp_path / name).write_bytes(content)
    status, out, error = cli("predict", tmp_path, tmp_path / "missing.jpg", "--format=jsonl")
    assert status == 1
    assert [list(row) == ["path", "error"] for row in rows(out)] == [True, True, True, False, True]
    causes = ["a.jpg: empty", "b.jpg: damaged", "c.png: over the limit", "missing.jpg: No such"]
    assert all(cause in line for cause, line in zip(causes, error.splitlines(), strict=True))


@pytest.mark.parametrize(
    "flags",
    [
        ["--save=map"],
        ["--save=x", "--output_dir=o"],
        ["--model=no"],
        ["--report=a.jpg"],
        ["--count=9"],
    ],
)
def test_wrong_calls(cli, flags):
    assert cli("predict", CAT, *flags)[:2] == (2, "")


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CAT.read_bytes())))
    (row,) = rows(cli("predict", "-", "--format=jsonl")[1])
    assert (row["path"], row["count"]) == ("-", 1)


def test_filtering_by_count_prints_bare_paths(cli):
    assert cli("predict", CAT, GRASS, "--count=0")[1] == f"{GRASS}\n"
    assert cli("predict", CAT, GRASS, "--count=1+", "--null")[1] == f"{CAT}\0"


def test_pictures_keep_size_and_profile_but_not_location(cli, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    stored = Image.open(PERSON).resize((900, 700)).transpose(Image.Transpose.ROTATE_90)
    stored.save(tmp_path / "a.jpg", exif=exif, icc_profile=profile, xmp=b"<GPS/>", comment="GPS")
    kinds = "--save=map,mask,overlay,cutout,crops"
    (row,) = rows(
        cli("predict", tmp_path, kinds, f"--output_dir={tmp_path / 'o'}", "--format=jsonl")[1]
    )
    (crop,), (box,) = row["files"].pop("crops"), row["boxes"]
    saved = {kind: Image.open(path) for kind, path in (row["files"] | {"crop": crop}).items()}
    assert [image.mode for image in saved.values()] == ["L", "L", "RGB", "RGBA", "RGB"]
    assert saved["crop"].size == (box["xmax"] - box["xmin"], box["ymax"] - box["ymin"])
    np.testing.assert_array_equal(
        np.asarray(saved["cutout"])[..., 3] > 127, np.asarray(saved["mask"]) == 255
    )
    for kind, image in saved.items():
        assert kind == "crop" or image.size == (900, 700)
        assert image.info.get("icc_profile") == (None if image.mode == "L" else profile)
        assert not image.getexif()
        assert not image.info.keys() & {"xmp", "comment"}


def test_each_input_gets_its_own_output_and_none_is_replaced(cli, tmp_path):
    inputs = [
        shutil.copy(CAT, tmp_path / name) for name in ("a.jpg", "a.png", "a-2.jpg", "a_map.png")
    ]
    out = cli("predict", *inputs, "--save=map", f"--output_dir={tmp_path}", "--format=jsonl")[1]
    assert len({row["files"]["map"] for row in rows(out)} - set(map(str, inputs))) == 4
    assert all(path.read_bytes() == CAT.read_bytes() for path in inputs)


def test_results_in_the_output_folder_are_passed_over(cli, tmp_path):
    shutil.copy(CAT, tmp_path)
    arguments = ["predict", tmp_path, "--save=map", f"--output_dir={tmp_path / 'o'}"]
    assert cli(*arguments)[:2] == cli(*arguments)[:2]


def test_odd_names_stay_text(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1.jpg", "a\x1b[2J\n.jpg", "é, ü.jpg", os.fsdecode(b"\xff.jpg")]
    for name in names:
        shutil.copy(CAT, name)
    assert [row["path"] for row in rows(cli("predict", ".", "--format=jsonl")[1])] == names
    table = list(csv.DictReader(io.StringIO(cli("predict", ".", "--format=csv")[1])))
    assert [row["path"] for row in table] == [
        "'=1+1.jpg",
        r"a\x1b[2J\n.jpg",
        names[2],
        r"\udcff.jpg",
    ]
    assert "\x1b" not in cli("predict", ".")[1]


def test_crop(cli, tmp_path):
    status, out, _ = cli("crop", COFFEE, "--aspect=1:1", f"--output_dir={tmp_path}")
    assert (status, Image.open(out.strip()).size) == (0, (400, 400))
    out = cli("crop", COFFEE, "--size=90x160", "--margin=10%", f"--output_dir={tmp_path}/b")[1]
    assert Image.open(out.strip()).size == (90, 160)
    assert cli("crop", COFFEE, "--aspect=0:1", f"--output_dir={tmp_path}")[0] == 2


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        (["--aspect=1:1,2.5", "--aspect=1"], {"crop1x1": (400, 400), "crop2.5x1": (600, 240)}),
        (["--size=20x20", "--size=80x45"], {"crop20x20": (20, 20), "crop80x45": (80, 45)}),
    ],
)
def test_each_shape_gets_a_file(cli, tmp_path, flags, sizes):
    arguments = ["crop", COFFEE, *flags, f"--output_dir={tmp_path}"]
    paths = [str(tmp_path / f"coffee_{label}.jpg") for label in sizes]
    assert cli(*arguments)[:2] == (0, "".join(f"{path}\n" for path in paths))
    assert [Image.open(path).size for path in paths] == list(sizes.values())
    (row,) = rows(cli(*arguments, "--format=jsonl")[1])
    assert row["files"] == dict(zip(sizes, paths, strict=True))
    assert all(row[label]["xmax"] > row[label]["xmin"] for label in sizes)


def test_padding_fits_the_subject_and_stays_within_the_pixel_limit(cli, tmp_path):
    def crop(*flags):
        return cli("crop", PERSON, f"--output_dir={tmp_path}", *flags)

    image = Image.open(crop("--size=300x100", "--pad=transparent")[1].strip())
    assert (image.size, image.getpixel((0, 50))[3], image.getpixel((150, 50))[3]) == (
        (300, 100),
        0,
        255,
    )
    assert crop("--aspect=1", "--pad=whiet")[0] == 2
    status, _, error = crop("--aspect=1e30", "--pad=white")
    assert (status, "over the limit" in error) == (1, True)


def test_the_table_lines_up_with_long_paths(cli, tmp_path):
    for name in ("a" * 60, "b", "c" * 65):
        shutil.copy(COFFEE, tmp_path / f"{name}.jpg")
    lines = cli("predict", tmp_path)[1].splitlines()
    assert (len(lines), len({line.rindex(" ") for line in lines})) == (4, 1)


@pytest.mark.parametrize(("kinds", "lines"), [("crops,cutout", 1), ("mask", 0)])
def test_a_still_of_an_animation_is_not_saved_silently(cli, tmp_path, kinds, lines):
    first = Image.open(PERSON).resize((160, 160))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[first.rotate(5)])
    flags = "--model=glance_mobile", f"--save={kinds}", f"--output_dir={tmp_path}"
    status, _, error = cli("predict", tmp_path / "a.gif", *flags)
    assert (status, error.count("only the first frame")) == (0, lines)
