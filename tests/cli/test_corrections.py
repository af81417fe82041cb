"""Boxes, clicks, masks and retouching through the command, and the quality that calls for them."""

import csv
import dataclasses
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import sos_tf
from sos_tf.jobs.corrections import Correction, read_alpha, saved_correction
from sos_tf.saving.origin import photo_origin
from sos_tf.saving.output import Output
from sos_tf.selecting.outline import Outliner
from tests.support import GRASS, PERSON, difference

QUICK = "--model=glance_mobile"
LEFT, RIGHT = (20, 30, 80, 90), (120, 40, 180, 100)
BOXES = ["--box=15,25,85,95", "--box=115,35,185,105"]


def disc(box):
    image = Image.new("L", (200, 130))
    ImageDraw.Draw(image).ellipse(box, 255)
    return image


@pytest.fixture(autouse=True)
def two_balls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo = Image.open(GRASS).convert("RGB").resize((200, 130))
    photo.paste("red", mask=disc(LEFT)), photo.paste("blue", mask=disc(RIGHT))
    Path("in").mkdir()
    photo.save("in/a.png"), disc(LEFT).save("left.png"), disc(RIGHT).save("right.png")


@pytest.fixture
def cutout(cli):
    return lambda call, *more: cli("cutout", QUICK, *call.split(), *more)


@pytest.fixture
def outlines(monkeypatch):
    """In place of the outline model: gives the qualities that are appended, one for each photo."""
    qualities = []

    def redrawn(_, selection):
        return dataclasses.replace(selection, quality=qualities.pop(0))

    monkeypatch.setattr(Outliner, "redrawn", redrawn)
    return qualities


def alpha(path):
    return np.asarray(Image.open(path).getchannel("A"))


def balls(path):
    """Which of the two a cut-out holds."""
    shares = [alpha(path)[np.asarray(disc(x)) > 0].mean() / 255 for x in (LEFT, RIGHT)]
    assert all(x < 0.1 or x > 0.9 for x in shares), shares
    return [x > 0.9 for x in shares]


def test_each_box_picks_an_object(cutout):
    assert cutout("in/a.png one.png", BOXES[1])[:2] == (0, "one.png\n")
    assert cutout("in/a.png b.png --each", *BOXES)[:2] == (0, "b_1.png\nb_2.png\n")
    found = list(map(balls, ("one.png", "b_1.png", "b_2.png")))
    assert found == [[False, True], [True, False], [False, True]]
    saved = saved_correction(Output(Path("b_1.png"), photo_origin(Path("in/a.png"))))
    assert saved.boxes == ((15, 25, 85, 95), (115, 35, 185, 105))


def test_clicks_give_what_python_does(cutout):
    assert cutout("in/a.png b.png --keep=50,60 --drop=150,70 --keep 40,50")[0] == 0
    prediction = sos_tf.load("glance_mobile").predict("in/a.png")
    expected = prediction.select(keep=[(50, 60), (40, 50)], drop=[(150, 70)]).cutout()
    assert difference(Image.open("b.png"), expected) < 0.1
    assert balls("b.png") == [True, False]


@pytest.mark.parametrize("form", ["grey", "alpha", "16-bit", "0 or 1", "1-bit"])
def test_a_mask_of_any_kind_is_the_alpha(cutout, form):
    soft = np.asarray(disc(RIGHT).reduce(2).resize((200, 130), Image.Resampling.BILINEAR))
    hard = soft > 127
    mask, expected = {
        "grey": (soft, soft),
        "alpha": (np.dstack([0 * soft] * 3 + [soft]), soft),
        "16-bit": (soft * np.uint16(257), soft),
        "0 or 1": (np.uint8(hard), 255 * hard),
        "1-bit": (hard, 255 * hard),
    }[form]
    Image.fromarray(mask).save("mask.png")
    assert cutout("in/a.png b.png --mask=mask.png") == (0, "b.png\n", "")
    np.testing.assert_array_equal(alpha("b.png"), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("in/a.png b.png --keep=200,5", "outside the 200x130 photo"),
        ("in/a.png out/ --drop=5,-1", "outside the 200x130 photo"),
        ("in/a.png b.png --keep=5", "is not X,Y"),
        ("in/a.png b.png --box=9,9,9,40", "holds nothing"),
        ("in/a.png b.png" + " --box=1,1,9,9" * 9, "8 boxes at most"),
        ("in/a.png b.png --box=1,1,9,9 --mask=left.png", "either a box or a mask"),
        ("in/a.png b.png --mask=small.png", "is 20x13, but the upright photo is 200x130"),
        ("in/a.png b.png --mask=black.png", "marks nothing"),
        ("in/a.png b.png --mask=gone.png", "cannot be read"),
        ("in/a.png left.png --mask=left.png --overwrite", "is an input"),
        ("in out --keep=5,5", "for one photo"),
        ("in/a.png b.png --fill=50%", "needs a size"),
        ("in/a.png b.png --size=90x90 --fill=120%", "at most 1"),
        ("in/a.png b.png --size=90x90 --trim", "either trim or size"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(cutout, call, cause):
    disc(LEFT).reduce(10).save("small.png"), Image.new("L", (200, 130)).save("black.png")
    before = set(Path().rglob("*"))
    status, out, error = cutout(call)
    assert (status, out, cause in error, set(Path().rglob("*"))) == (2, "", True, before)


@pytest.fixture
def retouched():
    """No model would choose this: half a ball, a strip of grass, and a translucent patch."""
    image, levels = Image.open("in/a.png"), np.array(disc(LEFT))
    levels[:, 50:], levels[110:120, 10:190], levels[5:25, 90:110] = 0, 255, 100
    image.putalpha(Image.fromarray(levels))
    Path("fixed").mkdir()
    image.save("fixed/a.png")
    return image


@pytest.mark.parametrize(("out", "written"), [("a.png b.png", "b.png"), (" o", "o/a_cutout.png")])
def test_a_retouched_cutout_keeps_its_alpha_on_a_background(cutout, retouched, out, written):
    assert cutout(f"fixed/{out} --background=magenta") == (0, f"{Path(written)}\n", "")
    expected = Image.alpha_composite(Image.new("RGBA", (200, 130), "magenta"), retouched)
    np.testing.assert_allclose(Image.open(written), expected.convert("RGB"), atol=1)


def test_and_when_trimmed_in_a_jpeg_and_in_python(cutout, retouched, glance):
    cutout("fixed/a.png b.png --trim"), cutout("fixed/a.png b.jpg")
    np.testing.assert_array_equal(alpha("b.png"), alpha("fixed/a.png")[5:120, 10:190])
    prediction = glance.predict(retouched)
    assert difference(Image.open("b.jpg"), prediction.cutout("white")) < 2
    np.testing.assert_array_equal(prediction.cutout(trim=0).getchannel("A"), alpha("b.png"))
    own = prediction.select(mask=np.asarray(disc(LEFT))).cutout(trim=0)
    assert own.size == (30, 61)


def test_a_photo_between_transparent_bars_is_still_cut_out(cutout):
    barred = Image.new("RGBA", (160, 200))
    barred.paste(Image.open(PERSON).resize((160, 160)), (0, 20))
    barred.save("barred.png")
    cutout("barred.png b.png --background=magenta")
    assert Image.open("b.png").getpixel((155, 25)) == (255, 0, 255)


@pytest.mark.parametrize("flags", ["", "--overwrite", "--background=white --overwrite"])
@pytest.mark.parametrize("by_editor", [False, True])
def test_no_batch_replaces_a_corrected_result(cutout, cli, flags, by_editor):
    result = Path("out/a_cutout.png")
    shutil.copy("in/a.png", "in/b.png")
    assert cutout("in out")[0] == 0
    if by_editor:
        output = Output(result, photo_origin(Path("in/a.png")), overwrite=True)
        output = Correction(mask=read_alpha(Path("left.png"))).noted_in(output, revises=True)
        output.write(Path("left.png").read_bytes())
    else:
        assert cutout(f"in/a.png {result} --mask=left.png")[0] == 0
    before = result.read_bytes()
    line = f"sos-tf: Kept 1 corrected result, such as {result}\n"
    assert cutout(f"in out {flags}") == (0, f"{Path('out/b_cutout.png')}\n", line)
    saving = "--save=cutout", "--output_dir=out", "--overwrite"
    status, _, error = cli("predict", QUICK, "in", *saving)
    assert (status, "was corrected" in error, result.read_bytes()) == (1, True, before)


def test_a_correction_is_replaced_only_by_one_that_has_all_of_it(cutout):
    calls = ["--mask=left.png", "--mask=left.png", "", "--mask=right.png"]
    assert [cutout(f"in/a.png b.png {x}")[0] for x in calls] == [0, 0, 2, 2]
    assert balls("b.png") == [True, False]
    assert cutout("in/a.png b.png --mask=left.png --keep=50,60")[0] == 0
    assert cutout("in/a.png b.png --mask=right.png --overwrite")[0] == 0
    assert balls("b.png") == [False, True]


def test_a_canvas_is_the_same_from_the_command_a_prediction_and_an_object(cutout, glance):
    flags = "--background=white --size=300x200 --fill=50% --shadow"
    assert cutout(f"in/a.png b.png --mask=right.png {flags}")[0] == 0
    written = np.asarray(Image.open("b.png"))
    blue = Image.fromarray((written[..., 2] > 200) & (written[..., 0] < 128))
    np.testing.assert_allclose(blue.getbbox(), (100, 50, 200, 150), atol=1)
    assert (written[152, 150] < 230).all() and (written[44, 150] > 250).all()
    prediction = glance.predict("in/a.png").select(mask=np.asarray(disc(RIGHT)))
    for subject in (prediction, *prediction.objects):
        made = subject.cutout("white", size=(300, 200), fill=0.5, shadow=True)
        np.testing.assert_array_equal(made, written)


def test_cutout_ends_by_naming_the_doubtful_photos_worst_first(cli, outlines):
    for name in "bc":
        shutil.copy("in/a.png", f"in/{name}.png")
    outlines += [0.8999, 0.9, 0.4, 0.5]
    status, out, error = cli("cutout", "in", "out", "--threads=1")
    *named, advice = error.splitlines()
    assert (status, len(out.split()), "--keep" in advice) == (0, 3, True)
    assert named == [
        f"sos-tf: {Path('in/c.png')}: doubtful cut-out (quality 0.40)",
        f"sos-tf: {Path('in/a.png')}: doubtful cut-out (quality 0.89)",
    ]
    assert "in/a.png: doubtful" in cli("cutout", "in/a.png", "b.png")[2]


def test_only_rows_of_the_fine_model_pay_for_a_quality(cli, outlines):
    def printed(*flags):
        return cli("predict", "in/a.png", *flags)[1]

    outlines += [0.876543, 0.5]
    fine = "--model=glance_fine"
    assert json.loads(printed("--format=jsonl"))["quality"] is None
    assert "a.png" in printed(fine) and not printed(fine, "--count=0", "--format=jsonl")
    assert json.loads(printed(fine, "--format=jsonl"))["quality"] == 0.8765
    (row,) = csv.DictReader(io.StringIO(printed(fine, "--format=csv")))
    assert (row["quality"], list(row)[-3:]) == ("0.5", ["error", "quality", "focus"])
