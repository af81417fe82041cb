"""The layouts are those in the tools' documentation and source."""

import numpy as np
import pytest

from sos_tf.core.errors import DataError
from sos_tf.labels.folders import list_dataset
from tests.support import write_photo

BOXES = "1 0.75 0.5 0.25 0.4\n0 0.25 0.5 0.5 1\n"
NAMES = "names: [dog, no]\n"
ROBOFLOW = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"


def lay_out(root, photos, labels, files, text=BOXES):
    for name in ("a.b.jpg", "empty.jpg"):
        write_photo(root / photos / name)
    for name, content in (files | {f"{labels}/a.b.txt": text}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8-sig", newline="\r\n")
    return list_dataset(root)


def listing(folder):
    return f"{folder}/a.b.jpg\n{folder}/empty.jpg\n"


def check(pets, empty):
    assert (pets.count, pets.objects.categories, empty.count) == (2, ("dog", "no"), 0)
    assert pets.objects.pixel_boxes((40, 30)).tolist() == [[0, 0, 20, 30], [25, 9, 35, 21]]


@pytest.mark.parametrize(
    ("photos", "labels", "files", "split"),
    [
        ("valid/images", "valid/labels", {"data.yaml": ROBOFLOW + NAMES}, "validation"),
        (
            "images/val",
            "labels/val",
            {"pets.yml": "path: /content/pets\nval: [images/val]\ntest:\nnames: {0: dog, 1: no}"},
            "validation",
        ),
        (
            "images/Train",
            "labels/Train",
            {
                "data.yaml": "path: .\nTrain: Train.txt\n" + NAMES,
                "Train.txt": listing("data/images/Train"),
            },
            "train",
        ),
        (
            "obj_train_data",
            "obj_train_data",
            {
                "obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n",
                "obj.names": "dog\nno\n",
                "train.txt": listing("data/obj_train_data"),
            },
            "train",
        ),
        ("images", "labels", {"classes.txt": "dog\nno\n", "notes.json": "{}"}, "train"),
        (".", ".", {"classes.txt": "dog\nno\n"}, "train"),
        ("images", "labels", {"data.yaml": "train: images\nval: images\n" + NAMES}, "train"),
        (
            "valid",
            "valid",
            {"valid/_darknet.labels": "dog\nno", "README.txt": "Pets"},
            "validation",
        ),
        (
            "images",
            "labels",
            {"data.yaml": "train: [images/a.b.jpg, images/empty.jpg]\n" + NAMES},
            "train",
        ),
        (
            "pets/images",
            "pets/Labels",
            {"data.yaml": "path: C:\\Users\\x\\pets\ntest: images\n" + NAMES},
            "test",
        ),
    ],
    ids=[
        *("roboflow", "ultralytics", "cvat", "cvat darknet", "label studio", "flat", "one split"),
        *("roboflow darknet", "photos listed", "another machine's path"),
    ],
)
def test_each_tools_export_gives_the_same_labels(tmp_path, caplog, photos, labels, files, split):
    items = lay_out(tmp_path, photos, labels, files)
    check(*items)
    assert {item.split for item in items} == {split}
    assert "no photo" not in caplog.text


@pytest.fixture
def read(tmp_path):
    def run(text, more=""):
        config = {"data.yaml": f"train: images\n{NAMES}{more}"}
        return lay_out(tmp_path, "images", "labels", config, text)

    return run


@pytest.mark.parametrize(
    "text", [BOXES.replace("\n", " 0.9\n\n"), BOXES.replace(".", ",").replace(" ", "\t")]
)
def test_scores_and_decimal_commas(read, text):
    check(*read(text))


@pytest.mark.parametrize("more", [" 0.93 1", " 0.93 17", " 3", " .1 .1 2 0.0 0.0 0"])
def test_scores_tracks_and_keypoints_leave_a_box_a_box(read, more):
    pets, empty = read(BOXES.replace("\n", f"{more}\n"))
    check(pets, empty)
    assert "mask" not in pets.labels


def test_a_triangle_that_ends_on_the_edge_stays_one(read):
    pets, _ = read("0 0 0 0.5 0 0.25 1\n1 .625 .3 .875 .3 .875 .7\n")
    assert [len(each.parts[0]) for each in pets.segments()] == [3, 3]


def test_a_box_far_over_the_edge_is_cut(read):
    check(*read(BOXES.replace("0 0.25 0.5 0.5 1", "0 -0.75 0.5 2.5 1.8")))


def counts(root, photos, labels):
    for name in photos:
        write_photo(root / "images" / name)
    for name in labels:
        (root / "labels" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "labels" / name).write_text(BOXES)
    return {item.name.removeprefix("images/"): item.count for item in list_dataset(root)}


@pytest.mark.parametrize(
    "name", ["É B.TXT", "e\u0301 b.txt", "%C3%A9%20b.txt", "e%CC%81%20b.txt", "é b.jpg.txt"]
)
def test_a_label_files_name_as_other_systems_spell_it(tmp_path, caplog, name):
    found = counts(tmp_path, ["a.jpg", "é b.jpg", "empty.jpg"], ["a.txt", name])
    assert (found, caplog.text) == ({"a.jpg": 2, "empty.jpg": 0, "é b.jpg": 2}, "")


def test_a_photo_whose_labels_may_be_astray_is_not_taken_for_empty(tmp_path, caplog):
    photos = ["train/a.jpg", "train/b.jpg", "test/c.jpg", "test/empty.jpg", "val/d.jpg"]
    labels = ["train/a.txt", "train/b (1).txt", "test/c.txt", "day2/e.txt"]
    assert counts(tmp_path, photos, labels) == {
        "train/a.jpg": 2,
        "test/c.jpg": 2,
        "test/empty.jpg": 0,
    }
    assert all(x in caplog.text for x in ("b (1).txt", "day2/e.txt", "train/b.jpg", "val/d.jpg"))


def test_one_label_file_for_two_photos_is_named(tmp_path):
    with pytest.raises(DataError, match=r"labels of .*a\.jpg or of .*a\.png"):
        counts(tmp_path, ["a.jpg", "a.png"], ["a.txt"])


def test_a_missing_split_is_not_another_folder(tmp_path, caplog):
    config = {"data.yaml": "train: valid/images\nval: train/images\n" + NAMES}
    write_photo(tmp_path / "images" / "other.jpg")
    (tmp_path / "images" / "other.txt").write_text(BOXES)
    check(*lay_out(tmp_path, "train/images", "train/labels", config))
    assert "not there: valid/images" in caplog.text


def test_keypoints_are_no_polygon(read):
    pets, empty = read(BOXES.replace("\n", " 0.1 0.1 2 0.2 0.2 2\n"), "kpt_shape: [2, 3]")
    check(pets, empty)
    assert "mask" not in pets.labels


def test_polygons_give_boxes_and_masks(read):
    pets, empty = read("1 .625 .3 .875 .3 .875 .7 .625 .7\n0 0 0 .5 0 .5 1 0 1 0.9\n")
    check(pets, empty)
    expected = np.zeros((30, 40), bool)
    expected[:, :20] = expected[9:21, 25:35] = True
    np.testing.assert_array_equal(pets.read_mask((40, 30)), expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 20 15 10 10", "not shares"),
        ("0 nan 0.5 0.1 0.1", "not shares"),
        ("2 0.5 0.5 0.1 0.1", "the class 2"),
        ("0 0.5 0.5", "a line is a class"),
        ("0 0.5 0.5 -0.1 0.1", "negative"),
        ("dog 0.5 0.5 0.1 0.1", "'dog'"),
    ],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(DataError, match=rf"a\.b\.txt, line 3: .*{message}"):
        read(BOXES + line)


def test_photos_with_no_label_file_at_all_are_not_taken_for_empty(tmp_path):
    with pytest.raises(DataError, match="has a YOLO label file"):
        lay_out(tmp_path, "images", "elsewhere", {"data.yaml": "train: images\n" + NAMES})
