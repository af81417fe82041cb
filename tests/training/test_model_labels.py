import dataclasses
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import sos_tf
from sos_tf.core.errors import UsageError
from sos_tf.core.objects import Objects
from sos_tf.core.prompts import Prompt
from sos_tf.data import pipeline
from sos_tf.data.labels import Sample
from sos_tf.training import box_masks, label_store, sam
from sos_tf.training.label_store import ModelLabel, stored_labels
from sos_tf.training.model_labels import completed, label_records
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from tests.support import CAT, GRASS, PERSON, write_photo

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
    assert len(label_records("glance", [s.record for s in samples if s.most], outlined=True)) == 1


def test_a_killed_run_keeps_the_labels_that_it_made(monkeypatch):
    monkeypatch.setattr(label_store, "_SAVE_EVERY", 2)
    made, inputs = [], {str(number): number for number in range(5)}

    def label(number):
        made.append(number)
        return ModelLabel(np.float32([number]), Objects(), None)

    with pytest.raises(ZeroDivisionError):
        stored_labels("killed", inputs, lambda: lambda number: label(number + 0 // (number - 3)))
    made.clear()
    found = stored_labels("killed", inputs, lambda: label)
    assert sorted(made) == [2, 3, 4]
    assert [each.scores[0] for each in found.values()] == [0, 1, 2, 3, 4]
    assert len(stored_labels("killed", inputs, None)) == 5  # No model is started.


def filled(box, inset=0.0):
    """Logits of a rectangle, as SAM gives them."""
    line = (np.arange(128) + 0.5) / 128
    xs, ys = ((line > box[i] + inset) & (line < box[i + 2] - inset) for i in (0, 1))
    return np.where(ys[:, None] & xs, 10, -10).astype(np.float32)


HELD = Objects([[0.1, 0.1, 0.7, 0.9], [0.5, 0.3, 0.9, 0.6]])  # The second overlaps the first.


@pytest.mark.parametrize(
    ("second", "quality", "is_kept"),
    [
        (filled(HELD.boxes[1]), 0.9, True),
        (filled(HELD.boxes[1]), 0.3, False),
        (filled(HELD.boxes[1], inset=0.1), 0.9, False),
        (filled([0, 0, 0, 0]), 0.9, False),
    ],
)
def test_sams_masks_label_a_photo_if_each_fills_its_box(
    record, second, quality, is_kept, monkeypatch, tmp_path
):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    drawn = np.stack([filled(HELD.boxes[0]), second]), np.float32([0.9, quality])
    monkeypatch.setattr(sam, "Sam", lambda side: lambda photo, boxes: drawn)
    bare = Sample(dataclasses.replace(record, blobs=None), 2, 2, HELD, True)
    (sample,) = box_masks.with_sam_masks([bare])
    assert sample.has_mask == is_kept
    if is_kept:
        shares = sample.objects.masks.mean(axis=(1, 2))
        np.testing.assert_allclose(shares, [0.48 - 0.06, 0.12], atol=0.01)
        assert np.mean(Image.open(io.BytesIO(sample.map_png))) == pytest.approx(0.54 * 255, abs=3)


def test_the_published_sam_draws_the_object_in_a_box(glance):
    expected = glance.predict(PERSON).coarse_objects((64, 64))
    prompt = {"points": Prompt(tuple(expected.boxes[0])).points(2), "prior": np.zeros((64, 64, 1))}
    inputs = prompt | {"image": np.asarray(Image.open(PERSON).resize((256, 256)))}
    logits = sam.published(256)({name: np.float32([x]) for name, x in inputs.items()})["logits"]
    assert np.mean((np.squeeze(logits) > 0) != expected.masks[0]) < 0.15


def coco_folder(folder, photos):
    """Each photo's objects are a category, and a box in pixels that is also its polygon."""
    entries = [
        {"image_id": name, "category_id": kind, "segmentation": [[a, b, c, b, c, d, a, d]]}
        for name, objects in photos.items()
        for kind, a, b, c, d in objects
    ]
    images = [
        {"id": name, "file_name": write_photo(folder / f"{name}.jpg").name} for name in photos
    ]
    (folder / "instances.json").write_text(json.dumps({"images": images, "annotations": entries}))
    return folder


def test_only_the_salient_polygons_make_the_map_and_overlaps_weigh_more(tmp_path):
    apart = [("dog", 4, 6, 18, 24), ("dog", 22, 6, 36, 24), ("chair", 0, 26, 4, 30)]
    first = coco_folder(tmp_path / "a", {"apart": apart, "unclear": [("chair", 4, 3, 36, 27)]})
    second = coco_folder(tmp_path / "b", {"close": [("dog", 4, 6, 24, 24), ("cat", 16, 6, 34, 24)]})
    sets = {
        "boxes": f"{first},{second}",
        "unlabelled": str(write_photo(tmp_path / "c/c.jpg").parent),
    }
    sources = Sources(Recipe(**sets, teacher="glance"))
    samples = sources.samples("boxes")
    assert [(x.record.name, x.most) for x in samples] == [("apart.jpg", 2), ("close.jpg", 2)]
    assert sources.weights("boxes")[1] == 2 * sources.weights("boxes")[0]
    example = next(iter(pipeline.in_order(samples, 40)))
    assert np.mean(example["mask"]) / 255 == pytest.approx(2 * 14 * 18 / 1200, abs=0.005)
    assert set(np.ravel(example["ids"])) == {0, 1, 2}
    assert [x.record.name for x in sources.samples("unlabelled")] == ["c.jpg", "unclear.jpg"]


def test_a_teacher_gives_the_outline_models_mask_where_one_is_wanted(tmp_path):
    shutil.copy(PERSON, tmp_path)
    (sample,) = Sources(Recipe(unlabelled=str(tmp_path), teacher="glance_fine")).samples(
        "unlabelled"
    )
    expected = sos_tf.load("glance_fine").predict(sample.record.image()).selection
    assert expected.quality > 0.8
    taught = np.asarray(Image.open(io.BytesIO(sample.map_png)))
    assert np.abs(taught - 255 * expected.mask(taught.shape)).mean() < 0.5


def test_unlabelled_photos_get_every_label_from_the_teacher(tmp_path):
    Image.fromarray(np.hstack([Image.open(PERSON).crop((0, 0, 340, 512))] * 2)).save(
        tmp_path / "twins.jpg"
    )
    (sample,) = Sources(Recipe(unlabelled=str(tmp_path), teacher="glance")).samples("unlabelled")
    assert (sample.fewest, sample.most, sample.salient, sample.has_mask) == (2, 2, True, True)
    assert set(sample.objects.ids().ravel()) == {0, 1, 2}
    with pytest.raises(UsageError, match="needs --teacher"):
        Sources(Recipe(unlabelled=str(tmp_path))).samples("unlabelled")
