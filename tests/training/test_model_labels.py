import dataclasses
import shutil

import numpy as np
import pytest
from PIL import Image

import sos_tf
from sos_tf.core.errors import UsageError
from sos_tf.core.geometry import blobs, iou
from sos_tf.core.objects import Objects
from sos_tf.data import pipeline
from sos_tf.data.labels import Sample
from sos_tf.training import box_masks
from sos_tf.training.model_labels import ModelLabel, as_png, completed, from_png, label_records
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from tests.support import CAT, GRASS, PERSON

PAIR = Objects([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])


@pytest.fixture(scope="module")
def record():
    return Sources(Recipe()).samples("dataset")[0].record


@pytest.mark.parametrize(
    ("known", "scores", "counts", "boxes"),
    [
        ((0, 4), [0, 0.1, 0.9, 0, 0], (2, 2), 2),
        ((1, 4), [0.6, 0.25, 0.15, 0, 0], (1, 2), None),
        ((1, 1), [0, 0.01, 0.99, 0, 0], (1, 1), 1),
        ((3, 3), [0, 0, 1, 0, 0], (3, 3), None),
        ((0, 4), [1, 0, 0, 0, 0], (0, 0), 0),
    ],
)
def test_a_teacher_fills_in_and_never_overrules(record, known, scores, counts, boxes):
    label = ModelLabel(np.float32(scores), PAIR, b"map")
    sample = completed(Sample(dataclasses.replace(record, blobs=None), *known), label)
    assert (sample.fewest, sample.most) == counts
    assert (len(sample.objects) if sample.salient else None) == boxes
    assert sample.map_png == (b"map" if counts[1] else None)
    assert completed(Sample(record, *known), label).map_png is None  # It has a mask of its own.


def test_a_teachers_map_reaches_the_batch_and_is_made_once(glance, tmp_path, monkeypatch):
    for name, photo in {"1/cat.jpg": CAT, "0/grass.jpg": GRASS}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(photo.read_bytes())
    samples = Sources(Recipe(dataset=str(tmp_path), teacher="glance", fold=9)).samples("dataset")
    examples = {int(x["counts"].numpy().argmax()): x for x in pipeline.in_order(samples, 224)}
    expected = 255 * glance.predict(CAT).outputs["saliency"]
    assert np.abs(examples[1]["mask"].numpy() - expected).mean() < 3
    assert (examples[1]["has_mask"], examples[1]["has_boxes"]) == (1, 1)
    assert not examples[0]["mask"].numpy().any()

    monkeypatch.delattr(sos_tf.Model, "_predict")
    assert len(label_records("glance", [s.record for s in samples if s.most])) == 1


def test_masks_drawn_in_crops_go_back_into_their_boxes(record):
    sample = Sample(
        dataclasses.replace(record, blobs=None),
        2,
        2,
        Objects([[0.1, 0.1, 0.4, 0.6], [0.5, 0.3, 0.9, 0.9]]),
        True,
    )
    full, speck = np.ones((2, 32, 32), np.float32)
    speck[8:] = 0
    drawn = box_masks.with_masks(sample, [as_png(full)] * 2)
    found = np.concatenate([blobs(mask) for mask in drawn.objects.masks])
    assert np.diag(iou(found, sample.objects.boxes)).min() > 0.85
    assert (from_png(drawn.map_png) > 0.5).mean() == pytest.approx(0.15 + 0.24, abs=0.04)
    assert box_masks.with_masks(sample, [as_png(full), as_png(speck)]) is sample
    assert box_masks.with_masks(sample, [as_png(full), None]) is sample


def test_a_mask_model_draws_the_object_in_a_box(glance, tmp_path):
    expected = glance.predict(PERSON)
    shutil.copy(PERSON, tmp_path / "a.jpg")
    shutil.copy(GRASS, tmp_path / "b.jpg")
    (tmp_path / "labels.csv").write_text("image,count\na.jpg,1\nb.jpg,0\n")
    corners = ",".join(map(str, expected.boxes[0][:4]))
    (tmp_path / "objects.csv").write_text(f"image,xmin,ymin,xmax,ymax\na.jpg,{corners}\n")
    samples = Sources(Recipe(dataset=str(tmp_path), mask_model="glance", fold=9)).samples("dataset")
    (drawn,) = (from_png(sample.map_png) for sample in samples if sample.has_mask)
    assert np.mean((drawn > 0.5) != expected.coarse_objects(drawn.shape).masks[0]) < 0.05


def test_unlabelled_photos_get_every_label_from_the_teacher(tmp_path):
    Image.fromarray(np.hstack([Image.open(PERSON).crop((0, 0, 340, 512))] * 2)).save(
        tmp_path / "twins.jpg"
    )
    (sample,) = Sources(Recipe(unlabelled=str(tmp_path), teacher="glance")).samples("unlabelled")
    assert (sample.fewest, sample.most, sample.salient, sample.has_mask) == (2, 2, True, True)
    assert set(sample.objects.ids().ravel()) == {0, 1, 2}
    with pytest.raises(UsageError, match="needs --teacher"):
        Sources(Recipe(unlabelled=str(tmp_path))).samples("unlabelled")
