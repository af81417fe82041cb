"""Only our own earlier result for the same input is replaced unasked, whichever command writes."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

import sos_tf
from sos_tf.core.files import aside_prefix
from tests.support import CAT, COFFEE, GRASS, PERSON, save_untrained

QUICK = "--model=glance_mobile"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(photo, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(photo, path))


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def crop(cli):
    def run(*arguments):
        status, out, _ = cli("crop", QUICK, "--aspect=1:1", "--output_dir=out", *arguments)
        return status, *(Path(line).name for line in out.split())

    return run


@pytest.fixture
def save(cli):
    return lambda kinds, *rest: cli("predict", QUICK, "--output_dir=out", f"--save={kinds}", *rest)


def test_a_users_file_is_kept_and_the_other_photos_go_on(crop):
    mine = put(GRASS, "out/cat_crop.jpg")
    assert crop(CAT, COFFEE) == (1, "coffee_crop.jpg")
    assert mine.read_bytes() == GRASS.read_bytes()
    assert crop(CAT, "--overwrite") == crop(CAT) == (0, "cat_crop.jpg")
    assert Image.open(mine).size == (300, 300)


def test_not_even_overwrite_replaces_an_input(crop):
    inputs = [put(CAT, "out/a.jpg"), put(GRASS, "out/a_crop.jpg")]
    expected = (0, "a_crop-2.jpg", "a_crop_crop.jpg")
    assert crop(*inputs, "--overwrite") == crop(*inputs) == expected
    assert inputs[1].read_bytes() == GRASS.read_bytes()


def test_namesakes_keep_their_own_results_over_runs(crop, save):
    first, second = put(CAT, "d1/IMG_1.jpg"), put(COFFEE, "d2/IMG_1.jpg")
    assert [crop(first), crop(second)] == [(0, "IMG_1_crop.jpg"), (0, "IMG_1-2_crop.jpg")]
    before = contents("out")
    assert crop(second, first) == (0, "IMG_1-2_crop.jpg", "IMG_1_crop.jpg")
    assert contents("out") == before
    save("mask", second)
    assert contents("out").keys() - before.keys() == {"IMG_1-2_mask.png"}


def test_a_photo_is_the_same_once_edited_or_moved(crop):
    crop(put(CAT, "old/a.jpg"))
    assert crop(put(COFFEE, "old/a.jpg")) == (0, "a_crop.jpg")
    assert crop(Path("old").rename("new")) == (0, "a_crop.jpg")
    assert Image.open("out/a_crop.jpg").size == (400, 400)


def test_photos_from_standard_input_are_told_apart(crop, monkeypatch):
    names = []
    for photo in (CAT, COFFEE, CAT):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(photo.read_bytes())))
        names.append(crop("-")[1])
    assert names == ["stdin_crop.jpg", "stdin-2_crop.jpg", "stdin_crop.jpg"]


def test_a_retouched_result_is_kept(save):
    save("mask", CAT)
    Image.open("out/cat_mask.png").rotate(180).save("out/cat_mask.png")
    before = contents("out")
    status, _, error = save("mask", CAT)
    assert (status, "cat_mask.png" in error, "--overwrite" in error) == (1, True, True)
    assert contents("out") == before


@pytest.mark.parametrize("by_name", [False, True])
def test_results_beside_their_photos_give_no_results_of_their_own(by_name, save):
    put(CAT, "out/cat.jpg")
    for _ in range(3):
        assert save("mask,cutout", *(Path("out").iterdir() if by_name else ["out"]))[0] == 0
    assert contents("out").keys() == {"cat.jpg", "cat_mask.png", "cat_cutout.png"}


def test_nor_do_those_of_a_deleted_photo_or_in_another_output_folder(save, cli):
    gone, _ = put(COFFEE, "out/gone.jpg"), put(CAT, "out/cat.jpg")
    save("mask", "out")
    gone.unlink()
    cli("crop", QUICK, "out/cat.jpg", "--aspect=1", "--output_dir=out/squares")
    before = contents("out")
    assert save("mask", "out")[0] == 0
    assert contents("out") == before


def test_one_commands_results_can_be_the_nexts_photos(crop, save):
    crop(CAT)
    assert save("mask", "out")[0] == save("mask", "out")[0] == 0
    assert contents("out").keys() == {"cat_crop.jpg", "cat_crop_mask.png"}


@pytest.mark.parametrize("flags", [[], ["--count=1+"]])
def test_crops_go_with_the_objects_but_a_users_copy_stays(flags, save):
    save("crops,map", put(CAT, "a.jpg"))
    shutil.copy("out/a_crop1.jpg", "out/a_best.jpg")
    assert save("crops", put(GRASS, "a.jpg"), *flags)[0] == 0
    assert contents("out").keys() == {"a_best.jpg", "a_map.png"}


def test_a_filter_leaves_the_results_of_photos_that_it_drops(save):
    save("crops", CAT)
    save("crops", CAT, "--count=0")
    assert contents("out").keys() == {"cat_crop1.jpg"}


def test_the_next_run_clears_what_a_kill_left(save):
    put(CAT, f"out/{aside_prefix('cat_mask.png')}1.png")
    save("mask", CAT)
    assert contents("out").keys() == {"cat_mask.png"}


def test_a_report_replaces_only_that_of_the_same_photos(cli):
    def report(*arguments):
        return cli("predict", QUICK, "--report=page.html", *arguments)[0]

    page = Path("page.html")
    assert (report("phtos"), page.exists()) == (1, False)
    page.write_text("mine")
    assert (report(CAT), page.read_text()) == (2, "mine")
    photo = put(CAT, "a.jpg")
    assert report(photo, "--overwrite") == report(photo, PERSON) == 0
    good = page.read_text()
    photo.unlink()
    assert [report(COFFEE), report(photo), report("phtos", "--overwrite")] == [2, 1, 1]
    assert page.read_text() == good
    assert "photographer.jpg" in good


def test_scores_replace_only_those_of_the_same_model_and_data(cli):
    def evaluate(*flags):
        return cli("evaluate", "--dataset=set", "--output_dir=out", *flags)[0]

    put(CAT, "set/1/a.jpg")
    assert evaluate(QUICK) == evaluate(QUICK) == 0
    before = contents("out")
    assert (evaluate(), contents("out")) == (2, before)
    assert evaluate("--overwrite") == 0
    assert json.loads(Path("out/metrics.json").read_text())["model"] == "glance"

    shutil.rmtree("set/1")
    put(CAT, "set/images/a.jpg"), put(CAT, "set/masks/a.jpg")
    assert evaluate() == 0
    assert contents("out").keys() == {"metrics.json", "map_pr.png", "map_roc.png"}


def test_a_contact_sheet_does_not_replace_a_photo(cli):
    mine = put(CAT, "composites.jpg")
    assert cli("composites", "--masks=shapes", "--backgrounds=shapes")[0] == 2
    assert mine.read_bytes() == CAT.read_bytes()


def test_an_export_replaces_only_that_of_the_same_model(cli):
    def export(name, *flags):
        save_untrained(name)
        flags = ["--format=tflite", "--variant=float32", "--output_dir=out", *flags]
        return cli("export", f"--model={name}", *flags)[0], sos_tf.load("out").fingerprint

    first, retrained = export("a.keras"), export("a.keras")
    assert (first[0], retrained[0], first[1] == retrained[1]) == (0, 0, False)
    assert export("b.keras") == (2, retrained[1])
    assert export("b.keras", "--overwrite") == (0, sos_tf.load("b.keras").fingerprint)


def test_shards_replace_only_those_of_the_same_photos(cli):
    def bulk(*arguments):
        return cli("bulk", QUICK, "--output_dir=out", *arguments)[0]

    put(CAT, "photos/a.jpg")
    assert bulk("photos") == 0
    put(GRASS, "photos/b.jpg")
    assert bulk("photos") == 0
    (rows,), before = Path("out").glob("rows-*"), contents("out")
    assert len(rows.read_text().splitlines()) == 2
    shutil.rmtree("photos")
    assert (bulk(CAT), bulk("photos"), contents("out")) == (2, 1, before)
    rows.write_text(rows.read_text().replace("a.jpg", "c.jpg"))
    assert [bulk("photos"), bulk(CAT, "--overwrite")] == [2, 0]
    assert json.loads(rows.read_text())["path"] == str(CAT)
