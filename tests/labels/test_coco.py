"""The layouts are those in the tools' documentation and source."""

import json

import numpy as np
import pytest
from PIL import Image

from sos_tf.core.errors import DataError, UsageError
from sos_tf.data.catalog import prepare
from sos_tf.data.records import list_records
from sos_tf.labels.folders import list_dataset
from sos_tf.labels.segments import Rle
from tests.support import oriented, write_photo

SIZE = (40, 30)
DOG, CAT = np.zeros((2, 30, 40), bool)
DOG[5:25, 2:10] = DOG[5:25, 14:20] = CAT[10:20, 25:35] = True
PARTS = [[2, 5, 10, 5, 10, 25, 2, 25], [14, 5, 20, 5, 20, 25, 14, 25]]
NAMES = [{"id": 0, "name": "pets"}, {"id": 1, "name": "Dog"}, {"id": 2, "name": "cat"}]


def write(file, prefix="", cat=(), size=SIZE, encoding="utf-8"):
    """a.jpg has a cat and a dog in two parts, and "é b.jpg" has nothing."""
    images = [
        {"id": number, "file_name": prefix + name, "width": size[0], "height": size[1]}
        for number, name in enumerate(["a.jpg", "é b.jpg"])
    ]
    own = {"id": 7, "category_id": 2, "bbox": [25, 10, 10, 10], "iscrowd": 0}
    annotations = [
        {"image_id": 0, "segmentation": Rle.of(CAT).to_coco()} | own | dict(cat),
        {"image_id": 0, "category_id": 1, "bbox": [2, 5, 18, 20], "segmentation": PARTS},
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    content = {"images": images, "annotations": annotations, "categories": NAMES}
    file.write_text(json.dumps(content, indent=1), encoding, newline="\r\n")
    return file


def photos(folder):
    for name in ("a.jpg", "é b.jpg"):
        write_photo(folder / name)


@pytest.fixture
def read(tmp_path):
    photos(tmp_path)
    return lambda *chosen, **how: list_dataset(write(tmp_path / "x.json", **how), chosen)


def check(pets, empty):
    assert (pets.count, pets.objects.categories) == (2, ("Dog", "cat"))
    assert pets.objects.pixel_boxes(SIZE).tolist() == [[2, 5, 20, 25], [25, 10, 35, 20]]
    np.testing.assert_array_equal([each.draw(SIZE) for each in pets.segments()], [DOG, CAT])
    np.testing.assert_array_equal(pets.read_mask(SIZE), DOG | CAT)
    assert (empty.count, len(empty.objects), empty.labels) == (0, 0, ("count", "objects"))


@pytest.mark.parametrize(
    ("file", "folder", "prefix", "split"),
    [
        ("annotations/instances_val2017.json", "val2017", "", "validation"),
        ("annotations/instances_default.json", "images", "", "train"),
        ("annotations/instances_Test.json", "images/Test", "", "test"),
        ("valid/_annotations.coco.json", "valid", "", "validation"),
        ("result.json", "images", "images\\", "train"),
        ("result.json", "images", "IMAGES/", "train"),
        ("result.json", "images", "..\\..\\label-studio\\media\\upload\\4\\", "train"),
        ("result.json", "images", "/data/local-files/?d=", "train"),
    ],
)
def test_each_tools_export_gives_the_same_labels(tmp_path, file, folder, prefix, split):
    photos(tmp_path / folder)
    write(tmp_path / file, prefix)
    (tmp_path / file).with_name("notes.json").write_text("{}")
    items = list_dataset(tmp_path)
    check(*items)
    assert {item.split for item in items} == {split}
    check(*list_dataset(tmp_path / file))


@pytest.mark.parametrize(
    "how",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"cat": {"iscrowd": 1, "attributes": {"occluded": False}}},
        {"cat": {"bbox": [], "image_id": 0.0, "category_id": "2"}},
        {"cat": {"segmentation": [25, 10, 35, 10, 35, 20, 25, 20]}},
    ],
)
def test_other_ways_to_write_it(read, tmp_path, how):
    read(**how)
    check(*list_dataset(tmp_path))


def test_a_crowd_is_many_and_in_the_mask_but_no_object(read):
    pets, _ = read(cat={"iscrowd": 1})
    assert (pets.count, pets.objects.categories, len(pets.segments(True))) == (4, ("Dog",), 1)
    np.testing.assert_array_equal(pets.read_mask(SIZE), DOG | CAT)


def test_a_photo_has_a_mask_only_if_every_object_has(read):
    assert read(cat={"segmentation": []})[0].labels == ("count", "objects")
    assert read(cat={"segmentation": [], "bbox": [3, 3, 0, 0]})[0].count == 1


def test_a_box_over_the_edge_is_cut_and_one_beside_the_photo_is_named(read, caplog):
    pets, _ = read(cat={"segmentation": [], "bbox": [35, -40, 90, 50]})
    assert (pets.objects.pixel_boxes(SIZE)[1].tolist(), caplog.text) == ([35, 0, 40, 10], "")
    assert read(cat={"segmentation": [], "bbox": [60, 10, 10, 10]})[0].count == 1
    assert "a.jpg: left out an object that lies outside" in caplog.text


@pytest.mark.parametrize(
    ("names", "photos", "found"),
    [
        (["IMG_1.jpg", "day2/IMG_1.jpg"], ["IMG_1.jpg"], ["IMG_1.jpg"]),
        (["day1/a.jpg", "day2/IMG_1.jpg"], ["day1/a.jpg", "IMG_1.jpg"], ["day1/a.jpg"]),
        (["/x/d1/a.jpg", "/x/d2/IMG_1.jpg"], ["d1/a.jpg", "IMG_1.jpg"], ["d1/a.jpg"]),
        (["x/a.jpg", "day2/IMG_1.jpg"], ["a.jpg", "IMG_1.jpg", "day2/b.jpg"], ["a.jpg"]),
        (["x/a.jpg", "day1/IMG_1.jpg", "day2/IMG_1.jpg"], ["a.jpg", "IMG_1.jpg"], ["a.jpg"]),
    ],
)
def test_a_missing_photo_does_not_label_its_namesake(tmp_path, caplog, names, photos, found):
    for name in photos:
        write_photo(tmp_path / name)
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    (tmp_path / "x.json").write_text(json.dumps({"images": images, "annotations": []}))
    assert [item.name for item in list_dataset(tmp_path)] == found
    assert names[-1] in caplog.text
    (tmp_path / "x.csv").write_text("path,count\n" + "".join(f"{name},1\n" for name in names))
    with pytest.raises(DataError, match=r"there is no photo '.*/IMG_1"):
        list_dataset(tmp_path / "x.csv")


def test_label_studios_box_and_polygon_are_one_object_beside_a_painted_one(tmp_path):
    write_photo(tmp_path / "a.jpg")
    regions = [
        {"bbox": [2, 2, 8, 8]},
        {"segmentation": [[2, 2, 10, 2, 10, 10, 2, 10]]},
        {"segmentation": {"size": [30, 40], "counts": [900, 300]}},
    ]
    content = {
        "info": {"contributor": "Label Studio"},
        "images": [{"id": 0, "file_name": "a.jpg"}],
        "annotations": [region | {"image_id": 0} for region in regions],
    }
    (tmp_path / "result.json").write_text(json.dumps(content))
    assert [(x.count, x.is_segmented) for x in list_dataset(tmp_path)] == [(2, True)]


def test_categories_pick_the_objects_that_count(read):
    pets, empty = read("dog")
    assert (pets.count, empty.count) == (1, 0)
    np.testing.assert_array_equal(pets.read_mask(SIZE), DOG)
    with pytest.raises(UsageError, match=r"'dogs'\. There are Dog, cat"):
        read("dogs")


def test_photos_that_were_resized_or_are_missing(read, tmp_path, caplog):
    write_photo(tmp_path / "a.jpg", (80, 60))
    check(*read())
    (tmp_path / "é b.jpg").unlink()
    assert (len(read()), "not there: é b.jpg" in caplog.text) == (1, True)
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(DataError, match="Export the images too"):
        read()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_from_a_tool_that_ignores_exif_are_turned_upright(read, tmp_path, orientation):
    from PIL import ExifTags, ImageOps

    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.uint8(DOG | CAT) * 255).save(tmp_path / "a.jpg", "PNG", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg"))) > 0
    pets, _ = read()
    np.testing.assert_array_equal(pets.read_mask((30, 40)), shown)
    extents = [Image.fromarray(each.draw((30, 40))).getbbox() for each in pets.segments()]
    np.testing.assert_array_equal(pets.objects.pixel_boxes((30, 40)), extents)
    (tmp_path / "a.jpg").write_bytes(oriented(Image.new("RGB", SIZE), orientation))
    check(*read())


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"cat": {"bbox": [0.1, 0.1, 0.5, 0.5]}}, "annotation 7 of a.jpg: .* not in pixels"),
        ({"cat": {"bbox": [25, 10, -5, 10]}}, "is empty"),
        ({"cat": {"bbox": [25, 10, float("nan"), 10]}}, "annotation 7"),
        ({"cat": {"bbox": [1, 2]}}, "its bbox is not"),
        ({"cat": {"image_id": 5}}, "no images with the id 5"),
        ({"cat": {"segmentation": [[1, 2, 3]]}}, "not pairs"),
        ({"cat": {"segmentation": {"size": [30, 40], "counts": [5]}}}, "does not add up"),
        ({"cat": {"segmentation": {"size": [30, 40]}}}, "has no 'counts'"),
        ({"cat": {"segmentation": []}, "size": (40, 60)}, "as 40x60, but it is 40x30"),
    ],
)
def test_a_bad_annotation_is_named(read, how, message):
    with pytest.raises(DataError, match=message):
        read(**how)


@pytest.mark.parametrize(
    ("text", "message"), [("[]", "Export as COCO"), ('{"images": [', "not whole, valid JSON")]
)
def test_other_json_is_named(tmp_path, text, message):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(DataError, match=message):
        list_dataset(tmp_path / "x.json")


def test_two_files_for_the_same_photos_are_named(tmp_path):
    photos(tmp_path)
    write(tmp_path / "old.json")
    write(tmp_path / "new.json")
    with pytest.raises(DataError, match="Pass one of the files"):
        list_dataset(tmp_path)


def test_prepared_data_keeps_each_objects_mask_and_follows_edits(tmp_path):
    def records(*categories):
        return sorted(list_records(prepare(str(file), categories)), key=lambda x: x.name)

    photos(tmp_path)
    file = write(tmp_path / "x.json")
    pets, empty = records()
    check(pets.item(), empty.item())
    assert pets.objects.masks.mean(axis=(1, 2)) == pytest.approx([DOG.mean(), CAT.mean()], 0.05)
    assert records("cat")[0].objects.categories == ("cat",)
    write(file, cat={"segmentation": [[25, 10, 35, 10, 35, 20]]})
    assert records()[0].checksum != pets.checksum
