"""Labels go through the annotation tools' own libraries, and come back the same."""

import contextlib
import os
import re
import subprocess
import urllib.parse
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sos_tf.cli import main
from sos_tf.images import Photo
from sos_tf.labels.folders import list_dataset
from tests.support import CAT, GRASS, HENS, JAGUARS, oriented

PHOTOS = {"é cat": (CAT, 1), "grass": (GRASS, 1), "hens": (HENS, 1), "sideways": (JAGUARS, 6)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What `predict` wrote, and what tools.py made of it."""
    if not (tools := os.environ.get("SOS_TF_LABEL_TOOLS")):
        pytest.skip("SOS_TF_LABEL_TOOLS does not name the environments that `make test` makes")
    folder = tmp_path_factory.mktemp("tools")
    (folder / "photos").mkdir()
    for name, (path, orientation) in PHOTOS.items():
        image = Image.open(path).convert("RGB")
        image.thumbnail((320, 320))
        (folder / f"photos/{name}.jpg").write_bytes(oriented(image, orientation))
    flags = ["--format=coco", "--save=yolo_boxes", f"--output_dir={folder / 'boxes'}"]
    with (folder / "labels.json").open("w") as file, contextlib.redirect_stdout(file):
        assert main(["predict", str(folder / "photos"), *flags]) == 0
    for tool in ("label_studio", "datumaro"):
        python = Path(tools, tool, "bin/python")
        subprocess.run([python, Path(__file__).with_name("tools.py"), tool], cwd=folder, check=True)
    return folder


def read(source):
    """By the photos' own names. Label Studio puts a hash before each."""
    items = list_dataset(source)
    names = [re.sub("^.{8}__", "", urllib.parse.unquote(Path(x.name).stem)) for x in items]
    assert sorted(names) == sorted(PHOTOS)
    return dict(zip(names, items, strict=True))


@pytest.mark.parametrize(
    "export", ["same_coco", "same_yolo", "coco", "painted", "ultralytics", "darknet"]
)
def test_unedited_labels_come_back_the_same(folder, export, caplog):
    sent, back = read(folder / "labels.json"), read(folder / export)
    assert [len(sent[name].objects) for name in PHOTOS] == [1, 0, 3, 2]
    assert "left out" not in caplog.text
    for name, item in sent.items():
        size, other = Photo(item.image).size, back[name]
        assert other.count == item.count
        np.testing.assert_allclose(other.objects.boxes, item.objects.boxes, atol=0.01)
        assert other.is_segmented == (
            item.is_segmented and export.startswith(("same", "coco", "p"))
        )
        for mine, theirs in zip(item.segments(), other.segments(), strict=other.is_segmented):
            mine, theirs = mine.draw(size), theirs.draw(size)
            assert np.sum(mine & theirs) / np.sum(mine | theirs) > 0.97


@pytest.mark.parametrize("export", ["added_coco", "added_yolo", "keypoint_coco"])
def test_a_drawn_polygon_is_an_object_and_a_keypoint_is_none(folder, export):
    back = read(folder / export)
    assert [back[name].count for name in PHOTOS] == [2, 1, 4, 3]


def test_keypoints_in_label_studios_yolo_are_no_polygon(folder):
    back = read(folder / "keypoint_yolo")  # It leaves polygons out of such a project's files.
    assert [(back[x].count, back[x].is_segmented) for x in PHOTOS] == [(n, 0) for n in (1, 0, 3, 2)]


def test_voc_keeps_the_boxes_and_an_empty_photo_is_named(folder, caplog):
    sent = read(folder / "labels.json")
    for item in list_dataset(folder / "voc"):
        expected = sent.pop(Path(item.name).stem).objects.boxes
        np.testing.assert_allclose(item.objects.largest_first().boxes, expected, atol=0.01)
    assert (list(sent), "no XML file: grass.jpg" in caplog.text) == (["grass"], True)


def test_a_turned_box_and_one_far_over_the_edge(folder):
    item = read(folder / "edited")["hens"]
    boxes = item.objects.pixel_boxes(Photo(item.image).size)
    assert boxes.tolist() == [[0, 100, 50, 150], [40, 20, 60, 80]]
