"""The loop: predict, correct, and read the result back as labels."""

import csv
import json
import ntpath
import shutil
import types
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from sos_tf.jobs import coco as coco_job
from sos_tf.jobs.polygons import object_polygons
from sos_tf.labels.folders import list_dataset
from tests.support import CAT, GRASS, JAGUARS, oriented, predicted

COUNTS = {"=cat": 1, "grass": 0, "é; jaguars": 2}


@pytest.fixture(scope="module")
def small():
    images = [Image.open(path).convert("RGB") for path in (CAT, GRASS, JAGUARS)]
    for image in images:
        image.thumbnail((240, 240))
    return dict(zip(COUNTS, map(oriented, images, (1, 1, 6), strict=True), strict=True))


@pytest.fixture
def predict(cli, small, tmp_path, monkeypatch):
    """Runs predict on photos/, in the current folder, and saves what it prints as `file`."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name, content in small.items():
        Path(f"photos/{name}.jpg").write_bytes(content)

    def run(*flags, file="printed.txt", status=0):
        result = cli("predict", "photos", *flags)
        assert result[0] == status, result[2]
        Path(file).write_text(result[1], "utf-8")
        return result[2]

    return run


def counts(dataset):
    return {Path(item.name).stem: item.count for item in list_dataset(Path(dataset))}


def iou(first, second):
    return np.sum(first & second) / np.sum(first | second)


@pytest.mark.parametrize(
    ("flags", "file", "dataset"),
    [
        ("--format=coco", "labels.json", "labels.json"),
        ("--format=csv --save=objects --output_dir=out", "out.csv", "out.csv"),
        ("--format=jsonl --save=mask,objects --output_dir=out", "photos/labels.jsonl", "photos"),
        ("--save=yolo --output_dir=out", "printed.txt", "out"),
        ("--save=objects,overlay --output_dir=photos", "printed.txt", "photos"),
    ],
)
def test_a_model_scores_in_full_on_its_own_labels(cli, predict, flags, file, dataset):
    predict(*flags.split(), file=file)
    assert counts(dataset) == COUNTS
    status, out, _ = cli("evaluate", f"--dataset={dataset}", "--split=all", "--format=json")
    results = json.loads(out)
    assert (status, results["counts"]["accuracy"]) == (0, 1)
    assert results["object_masks"] == {"photos": 3, "objects": 3, "ap50": 1, "ap75": 1}
    assert results["maps"]["max_f"] > 0.95


def test_pycocotools_and_supervision_load_what_is_written(predict, glance):
    import supervision as sv
    from pycocotools.coco import COCO

    Path("photos/broken.jpg").write_bytes(b"")
    predict("--format=coco", "--save=yolo", "--output_dir=out", file="coco.json", status=1)
    predict("--save=yolo_boxes", "--output_dir=boxes", status=1)
    expected = glance.predict("photos/é; jaguars.jpg")
    masks, boxes = [x.mask for x in expected.objects], [box[:4] for box in expected.boxes]

    coco = COCO("coco.json")
    assert {x["file_name"][:-4]: x["count"] for x in coco.imgs.values()} == COUNTS
    for entry, mask, box in zip(coco.imgToAnns[3], masks, expected.boxes, strict=True):
        assert iou(coco.annToMask(entry) > 0, mask) > 0.96
        assert (entry["area"], entry["score"]) == pytest.approx((mask.sum(), box.score), 0.03)

    def jaguars(dataset):
        assert dataset.classes == ["object"]
        return next(found for path, found in dataset.annotations.items() if "jaguars" in path)

    load = sv.DetectionDataset
    from_coco = jaguars(load.from_coco("photos", "coco.json", mask_rasterizer="pycocotools"))
    from_yolo, from_boxes = (
        jaguars(load.from_yolo(f"{x}/images/train", f"{x}/labels/train", f"{x}/data.yaml"))
        for x in ("out", "boxes")
    )
    np.testing.assert_allclose([from_coco.xyxy, from_boxes.xyxy], [boxes, boxes], atol=0.01)
    assert min(map(iou, [*from_coco.mask, *from_yolo.mask], masks * 2, strict=True)) > 0.9


def test_a_table_that_a_spreadsheet_corrected_and_saved(predict):
    Path("photos/broken.jpg").write_bytes(b"")
    predict("--format=csv", file="photos/labels.csv", status=1)
    lines = Path("photos/labels.csv").read_text("utf-8").splitlines()
    rows = list(csv.reader(lines))

    def saved(rows):
        with Path("photos/labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)

    saved([line] for line in lines)  # It took each row for one cell.
    assert counts("photos") == COUNTS
    rows[-1][3] = "3,0"
    saved(rows)
    shutil.move("photos", "moved")
    cat, _, jaguars = list_dataset(Path("moved"))
    assert (len(cat.objects), jaguars.count, jaguars.objects) == (1, 3, None)


def test_evaluate_counts_only_the_categories_asked_for(cli, predict):
    predict("--save=yolo_boxes", "--output_dir=out")
    Path("out/data.yaml").write_text("train: images\nnames: [cat, weed]")
    Path("out/labels/val/grass.txt").write_text("1 0.5 0.5 0.2 0.2")
    every, cats = (
        json.loads(cli("evaluate", "--dataset=out", "--format=json", *flags)[1])["counts"]
        for flags in ([], ["--categories=Cat"])
    )
    assert (every["accuracy"], cats["accuracy"]) == (pytest.approx(2 / 3), 1)


def test_a_coco_count_gives_way_to_corrected_objects(predict):
    predict("--format=coco", file="coco.json")
    content = json.loads(Path("coco.json").read_text())
    content["images"][0]["count"] = 2
    content["annotations"].pop()
    Path("coco.json").write_text(json.dumps(content))
    assert counts("coco.json") == {"=cat": 2, "grass": 0, "é; jaguars": 1}


def test_yolo_replaces_its_own_labels_but_never_corrected_ones(predict):
    cat, jaguars = Path("out/labels/train/=cat.txt"), Path("out/labels/train/é; jaguars.txt")
    predict("--save=yolo", "--output_dir=out")
    cat.write_text("")
    assert "=cat.txt holds other" in predict("--save=yolo", "--output_dir=out", status=1)
    assert cat.read_text() == ""
    predict("--save=yolo_boxes", "--output_dir=out", "--overwrite")
    assert (counts("out"), len(jaguars.read_text().split())) == (COUNTS, 10)
    Path("out/data.yaml").write_text("names: [dog]")
    assert "data.yaml exists" in predict("--save=yolo", "--output_dir=out", status=2)


def test_yolo_labels_beside_their_photos(cli, predict):
    for _ in range(2):  # The copies in images/ are not taken for photos.
        predict("--save=yolo_boxes", "--output_dir=photos")
    assert counts("photos") == COUNTS
    Path("set/images/val").mkdir(parents=True)
    photo = Path(shutil.copy(CAT, "set/images/val/cat.jpeg"))
    for folder in ("set/images", "set/images/val"):
        assert cli("predict", folder, "--save=yolo", "--output_dir=set")[0] == 0
        assert (counts("set"), photo.read_bytes()) == ({"cat": 1}, CAT.read_bytes())
    assert Path("set/data.yaml").read_text().startswith("val: images/val\nnames:")


def test_yolo_has_a_real_split_which_a_later_run_keeps(predict):
    def splits():
        return {Path(item.name).stem: item.split for item in list_dataset(Path("out"))}

    predict("--save=yolo_boxes", "--output_dir=out")
    config = {"train": "images/train", "val": "images/val", "names": {0: "object"}}
    assert yaml.safe_load(Path("out/data.yaml").read_text()) == config
    assert (first := splits()) == {"=cat": "train", "grass": "validation", "é; jaguars": "train"}
    shutil.copy(CAT, "photos/0.jpg")  # It comes first.
    predict("--save=yolo_boxes", "--output_dir=out")
    assert (splits(), len(list(Path("out").rglob("*.jpg")))) == (first | {"0": "train"}, 4)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ([r"C:\x\a.jpg", r"D:\y\a.jpg"], ["C:/x/a.jpg", "D:/y/a.jpg"]),
        ([r"C:\x\a.jpg", r"C:\y\a.jpg"], ["x/a.jpg", "y/a.jpg"]),
    ],
)
def test_coco_names_on_windows(monkeypatch, paths, names):
    monkeypatch.setattr(coco_job, "os", types.SimpleNamespace(path=ntpath))
    lines, row = [], dict.fromkeys(["width", "height", "count", "scores", "boxes"])
    with coco_job.coco_writer(lines.append, paths) as add:
        for path in paths:
            add(row | {"path": path, "polygons": []})
    assert [image["file_name"] for image in json.loads("".join(lines))["images"]] == names


def test_a_large_photos_polygons_follow_its_edges_and_transparency():
    pixels, mask = np.zeros((300, 3000, 4), np.uint8), np.zeros((30, 300), bool)
    pixels[:, :1500, 3], pixels[50:250, 1000:2000, :3], mask[5:25, 100:200] = 255, 200, True
    pixels[..., :3] += np.random.default_rng(0).integers(20, size=(300, 3000, 3), dtype=np.uint8)
    (part,) = object_polygons(predicted(pixels, [mask]))
    corners = np.array([part.min(axis=0), part.max(axis=0)]) * (3000, 300)
    np.testing.assert_allclose(corners, [[1000, 50], [1500, 250]], atol=5)
