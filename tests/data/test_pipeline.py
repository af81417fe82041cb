import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sos_tf.core.geometry import blobs
from sos_tf.data import labels, pipeline, resizing, sampling
from sos_tf.data.catalog import prepare
from sos_tf.data.composite_source import composites
from sos_tf.data.layouts import STYLES
from sos_tf.data.records import list_records
from sos_tf.images import Photo, fit_within
from tests.support import COFFEE


@pytest.fixture(scope="module")
def samples():
    return [labels.labelled(record) for record in list_records(prepare("shapes"))]


def rows(number):
    return sampling.plan({"only": 1}, {"only": np.ones(20)}, number, np.random.default_rng(0))


def test_augmentation_moves_labels_with_the_image(samples):
    ones = [sample for sample in samples if sample.most == 1]
    view = pipeline.View(96, crop=(0.9, 1), flip=True)
    for example in pipeline.examples([pipeline.photos(ones)], rows(20), view).as_numpy_iterator():
        mask = example["mask"] > 127
        assert np.mean((example["image"].min(axis=-1) > 128) != mask) < 0.01
        np.testing.assert_allclose(example["boxes"][:1], blobs(mask), atol=0.025)


def test_rejection_does_not_skew_the_counts(samples):
    ones, empty = ([s for s in samples if s.most == count] for count in (1, 0))
    source = composites(ones, empty, STYLES["paper"])
    examples = pipeline.examples([source], rows(240), pipeline.View(32)).batch(240)
    made = next(examples.as_numpy_iterator())
    assert made["counts"].sum(axis=0)[0] == 0
    assert np.abs(made["counts"].sum(axis=0)[1:] - 60).max() < 20


def test_training_resizes_as_prediction_does():
    pixels = np.asarray(Image.open(COFFEE))
    expected = np.asarray(Photo(pixels).rgb((224, 224)), int)
    eager = resizing.resize(tf.constant(pixels), tf.constant([224, 224]))
    mapped = tf.data.Dataset.from_tensors(pixels).map(
        lambda x: resizing.resize(x, tf.constant([224, 224]))
    )
    for result in (eager, mapped.get_single_element()):
        assert np.abs(result.numpy() - expected).max() <= 1


@given(st.integers(1, 20000), st.integers(1, 20000))
def test_graph_and_host_choose_the_same_size(width, height):
    shape = resizing.network_shape(tf.constant([height, width]), None)
    assert tuple(shape.numpy()[::-1]) == fit_within((width, height), 500)


def test_free_sizes_are_padded_to_a_multiple(samples):
    batch = next(pipeline.batches(pipeline.in_order(samples, None), 2, 128).as_numpy_iterator())
    assert batch["image"].shape == (2, 128, 128, 3)
    assert batch["extent"].tolist() == [[96, 128]] * 2


def test_sampling_covers_each_photo_and_balances_counts():
    rng = np.random.default_rng(0)
    assert sorted(sampling.epochs(np.ones(50), 50, rng)) == list(range(50))
    counts = np.array([0] * 90 + [3] * 10)
    drawn = counts[sampling.epochs(sampling.count_weights(counts, 1), 1000, rng)]
    assert np.mean(drawn == 3) == pytest.approx(0.5, abs=0.02)


def test_folds_are_even_within_each_count():
    counts = [0] * 10 + [3] * 5
    folds = sampling.folds([f"{i}.jpg" for i in range(15)], counts, 5)
    assert sorted(folds[10:]) == [0, 1, 2, 3, 4]


def test_object_ids_move_with_their_boxes(samples):
    ones, empty = ([s for s in samples if s.most == count] for count in (1, 0))
    source, view = (
        composites(ones, empty, STYLES["varied"]),
        pipeline.View(256, (0.9, 1), True),
    )
    for example in pipeline.examples([source], rows(12), view).as_numpy_iterator():
        ids, count = example["ids"], example["counts"].argmax()
        assert np.mean((ids > 0) != (example["mask"][2::4, 2::4] > 127)) < 0.02
        assert ids.max() <= count
        for number, (left, top, right, bottom) in enumerate(example["boxes"][:count] * 64, 1):
            y, x = np.nonzero(ids == number)
            assert ((x > left - 2) & (x < right + 1) & (y > top - 2) & (y < bottom + 1)).all()
