"""Only our own earlier result for the same input is replaced unasked, whichever command writes."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

import sos_tf
from sos_tf.core.files import temporary_prefix
from sos_tf.jobs import pictures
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


def test_a_photo_is_the_same_once_moved(crop):
    crop(put(CAT, "old/a.jpg"))
    assert crop(Path("old").rename("new")) == (0, "a_crop.jpg")


@pytest.mark.parametrize("kinds", ["crops,mask", "yolo"])
def test_a_second_card_at_the_same_path_loses_nothing(save, kinds):
    put(CAT, "card/1.jpg"), put(COFFEE, "card/2.jpg")
    save("crops,mask,yolo", "card")
    before = contents("out")
    put(COFFEE, "card/1.jpg"), put(GRASS, "card/2.jpg")
    status, _, error = save(kinds, "card")
    assert (status, error.count("--overwrite"), contents("out")) == (1, 2, before)


def test_overwrite_replaces_the_file_that_was_named_and_no_namesakes(crop):
    crop(put(CAT, "A/a.jpg"), put(CAT, "B/a.jpg"))
    assert crop(put(COFFEE, "B/a.jpg")) == (1,)
    assert crop("B/a.jpg", "--overwrite") == (0, "a-2_crop.jpg")
    assert Image.open("out/a_crop.jpg").size == (300, 300)


@pytest.mark.parametrize("kinds", ["crops", "crops,yolo", "yolo"])
def test_a_namesake_with_no_result_adds_no_names(save, kinds):
    photos = put(GRASS, "A/IMG_1.jpg"), put(CAT, "B/IMG_1.jpg")
    save(kinds, *photos)
    before = contents("out")
    for again in (photos, photos[::-1], photos[1:]):
        assert (save(kinds, *again)[0], contents("out")) == (0, before)


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("cutout a.jpg out/ --background=blur", "cutout a.jpg out/ --background=white", 1),
        ("cutout a.jpg out/b.png --background=blur", "cutout a.jpg out/b.png", 2),
        ("cutout a.jpg out/b.png --trim", "cutout a.jpg out/b.png --trim=10%", 2),
        ("cutout a.jpg out/ --background=blur", "predict a.jpg --save=cutout OUT", 1),
        (
            "cutout a.jpg out/ --background=white",
            "cutout ./a.jpg out --background=#FFF --threads=1",
            0,
        ),
        ("crop a.jpg --aspect=1 OUT", "crop a.jpg --aspect=2 OUT", 1),
        ("crop a.jpg --aspect=1 OUT", "crop a.jpg --aspect=1:3 --pad=transparent OUT", 0),
        ("crop a.jpg --aspect=1,2 OUT", "crop a.jpg --aspect=1,3 OUT", 0),
        ("predict a.jpg --save=map OUT", "predict a.jpg --save=map,mask OUT", 0),
        ("predict a.jpg --save=yolo OUT", "predict a.jpg --save=yolo_boxes OUT", 1),
    ],
)
def test_other_options_leave_a_result_as_it_is(cli, first, second, status):
    Image.open(PERSON).resize((160, 160)).save("a.jpg")
    first, second = (x.replace("OUT", "--output_dir=out") for x in (first, second))
    assert cli(*first.split(), QUICK)[0] == 0
    before = contents("out")
    ending, _, error = cli(*second.split(), QUICK)
    assert (ending, "--overwrite" in error) == (status, status > 0)
    assert before.items() <= contents("out").items()


def test_another_model_is_another_option(cli, save):
    save("map", CAT)
    assert cli("predict", CAT, "--save=map", "--output_dir=out")[0] == 1


def test_a_result_of_an_unrelated_photo_is_a_photo(cli, crop):
    put(CAT, "s/shoe.jpg"), Path("s/shop").mkdir()
    cli("crop", QUICK, COFFEE, "--aspect=1", "--output_dir=s/shop")
    Path("s/shop/coffee_crop.jpg").rename("s/shop/shoe_sale.jpg")
    assert crop("s") == (0, "shoe_crop.jpg", "shoe_sale_crop.jpg")


def test_photos_in_the_output_folder_are_done_and_results_there_are_counted(cli):
    put(CAT, "L/a.jpg"), put(COFFEE, "L/shop/b.jpg")
    arguments = ["crop", QUICK, "L", "--aspect=1", "--output_dir=L/shop"]
    paths = "L/shop/a_crop.jpg\nL/shop/shop/b_crop.jpg\n"
    assert cli(*arguments) == (0, paths, "")
    line = "sos-tf: Passed over 2 earlier results of sos-tf, such as L/shop/a_crop.jpg\n"
    assert cli(*arguments) == (0, paths, line)
    Image.open("L/shop/a_crop.jpg").rotate(180).save("L/shop/a_crop.jpg")
    before = contents("L")
    assert (cli(*arguments)[0], contents("L")) == (1, before)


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


def test_only_surplus_crops_of_the_same_call_go(save, monkeypatch):
    def finding(count):
        crops = [Image.new("RGB", (8, 8))] * count
        monkeypatch.setitem(pictures.KINDS, "crops", (lambda _: crops, "proposals"))

    finding(4)
    save("crops,map", put(CAT, "a.jpg"))
    shutil.copy("out/a_crop1.jpg", "out/a_crop5.jpg")
    put(COFFEE, "out/a_crop4.jpg")
    finding(2)
    assert save("crops", "a.jpg")[0] == 0
    kept = {"a_map.png", *(f"a_crop{n}.jpg" for n in (1, 2, 4, 5))}
    assert contents("out").keys() == kept
    finding(1)
    status, _, error = save("crops", put(COFFEE, "a.jpg"), "--overwrite")
    assert (status, contents("out").keys(), "a_crop2.jpg" in error) == (0, kept, True)


def test_a_filter_leaves_the_results_of_photos_that_it_drops(save):
    save("crops", CAT)
    save("crops", CAT, "--count=0")
    assert contents("out").keys() == {"cat_crop1.jpg"}


def test_the_next_run_clears_what_a_kill_left(save):
    put(CAT, f"out/{temporary_prefix('cat_mask.png')}1.png")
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
    assert report(put(GRASS, photo)) == 2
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
    put(COFFEE, "photos/a.jpg"), put(PERSON, "photos/b.jpg")
    assert bulk("photos") == 2
    shutil.rmtree("photos")
    assert (bulk(CAT), bulk("photos"), contents("out")) == (2, 1, before)
    rows.write_text(rows.read_text().replace("a.jpg", "c.jpg"))
    assert [bulk("photos"), bulk(CAT, "--overwrite")] == [2, 0]
    assert json.loads(rows.read_text())["path"] == str(CAT)
