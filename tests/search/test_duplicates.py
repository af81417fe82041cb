import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from benchmarks.duplicate_cases import COPIES, LOOKALIKES, cropped, jpeg, page, resized
from benchmarks.duplicates import neighbour_work
from sos_tf.images import Photo
from sos_tf.search.duplicates.comparison import DecodedPhoto, is_copy
from sos_tf.search.duplicates.sketches import sketch_of
from tests.search.material import pattern
from tests.support import CAT, COFFEE


def groups(cli, folder):
    status, out, _ = cli("duplicates", folder, "--format=jsonl")
    assert status == 0
    rows = map(json.loads, out.splitlines())
    return [[Path(photo["path"]).name for photo in row["photos"]] for row in rows]


def test_copies_resized_photos_and_bursts_are_grouped_largest_first(cli, photos):
    assert cli("duplicates", photos) == (0, "", "sos-tf: No two photos are near-identical.\n")
    cat = Image.open(CAT)
    cat.reduce(2).save(photos / "a small.jpg", quality=60)
    cat.rotate(1).crop((15, 8, cat.width - 5, cat.height - 5)).save(photos / "burst.png")
    shutil.copy(COFFEE, photos / "copy.jpg")
    (photos / "a link.jpg").symlink_to(photos / "grass.jpg")
    before = sorted(photos.rglob("*"))
    expected = [["cat.jpg", "burst.png", "a small.jpg"], ["coffee.jpg", "copy.jpg"]]
    assert groups(cli, photos) == groups(cli, photos) == expected
    assert groups(cli, photos / "sub") == []
    assert f"{cat.width}x{cat.height}" in cli("duplicates", photos)[1].splitlines()[1]
    assert sorted(photos.rglob("*")) == before


def test_an_empty_folder_has_none(cli, tmp_path):
    assert groups(cli, tmp_path) == []


def saved(folder, images):
    folder.mkdir()
    for name, image in images.items():
        image.save(folder / name)
    return folder


def alike(first, second):
    photos = Photo(first), Photo(second)
    return is_copy(*(DecodedPhoto(photo, sketch_of(photo)) for photo in photos))


@pytest.mark.parametrize("kind", COPIES)
def test_copies_are_confirmed(kind):
    for path in (CAT, COFFEE):
        photo = Image.open(path)
        assert alike(photo, COPIES[kind](photo))


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_lookalikes_are_not(kind):
    first, second = LOOKALIKES[kind](0, Image.open(COFFEE))
    assert not alike(first, second)
    assert not alike(jpeg(first, 75), jpeg(second, 75))
    assert not alike(first, jpeg(resized(second, 0.6), 80))


def test_each_page_finds_its_own_copy_among_others(cli, tmp_path):
    images = {f"{seed}.png": page(seed) for seed in range(7)}
    images |= {"turned.jpg": page(2).rotate(180), "small.jpg": resized(page(5), 0.6)}
    found = groups(cli, saved(tmp_path / "pages", images))
    assert sorted(map(sorted, found)) == [["2.png", "turned.jpg"], ["5.png", "small.jpg"]]


def test_turned_and_cropped_copies_are_proposed(cli, photos):
    Image.open(CAT).rotate(90, expand=True).reduce(2).save(photos / "turned.jpg")
    COPIES["cropped, turned and resized"](Image.open(COFFEE)).save(photos / "all.png")
    assert groups(cli, photos) == [["coffee.jpg", "all.png"], ["cat.jpg", "turned.jpg"]]


def test_a_copy_of_a_copy_must_match_the_best_photo_itself(cli, tmp_path):
    chain = [Image.open(COFFEE)]
    for _ in range(3):
        chain.append(cropped(chain[-1], 0.15, 0.15, 0, 0))
    folder = saved(tmp_path / "chain", {f"{n}.png": image for n, image in enumerate(chain)})
    assert groups(cli, folder) == [["0.png", "1.png"], ["2.png", "3.png"]]


@pytest.mark.parametrize("suffix", ["gif", "tif", "png"])
def test_a_first_frame_proves_nothing(cli, tmp_path, suffix):
    cat, folder = Image.open(CAT).reduce(4), saved(tmp_path / "frames", {})
    for angle in (20, 40):
        cat.save(folder / f"{angle}.{suffix}", save_all=True, append_images=[cat.rotate(angle)])
    shutil.copy(folder / f"20.{suffix}", folder / f"same.{suffix}")
    assert groups(cli, folder) == [[f"20.{suffix}", f"same.{suffix}"]]


def test_a_cut_out_is_no_copy_of_its_flattened_picture():
    cutout = ImageOps.expand(Image.open(CAT).convert("RGBA"), 20)
    assert not alike(cutout, Photo(cutout).rgb())


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (30, 30)])
def test_blank_pictures_of_any_shape_are_no_copies(size):
    assert not alike(Image.new("RGB", size, "white"), Image.new("RGB", size, "snow"))


def test_a_file_that_changed_since_indexing_is_no_copy(cli, photos):
    shutil.copy(COFFEE, photos / "copy.jpg")
    cli("index", photos)
    pattern("checks").save(photos / "copy.jpg")
    assert cli("duplicates", photos, "--no_update")[:2] == (0, "")


def test_the_work_of_finding_neighbours_grows_nearly_as_the_photos_do():
    (small, _), (large, recall) = (neighbour_work(photos, width=64) for photos in (1000, 8000))
    assert large < 9 * small
    assert recall > 0.97
