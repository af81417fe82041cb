import dataclasses

import numpy as np
import pytest

import sos_tf
from sos_tf.data import pipeline
from sos_tf.data.labels import Sample
from sos_tf.training.model_labels import Opinion, opinions, taught
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from tests.support import CAT, GRASS

PROPOSALS = np.float32([[0, 0, 0.5, 1, 0.9], [0.5, 0, 1, 1, 0.8], [0, 0, 0, 0, 0]])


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
    opinion = Opinion(np.float32(scores), PROPOSALS, b"map")
    sample = taught(Sample(dataclasses.replace(record, blobs=None), *known), opinion)
    assert (sample.fewest, sample.most) == counts
    assert (len(sample.boxes) if sample.salient else None) == boxes
    assert sample.map_png == (b"map" if counts[1] else None)
    assert taught(Sample(record, *known), opinion).map_png is None  # It has a mask of its own.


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
    assert len(opinions("glance", [sample.record for sample in samples])) == 2
