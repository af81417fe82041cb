import csv
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sos_tf
from sos_tf.core.geometry import iou
from sos_tf.core.outputs import kept_boxes
from sos_tf.core.restoring import restored
from sos_tf.images import encode
from tests.support import CAT, COFFEE, GRASS, PERSON, difference, modes, oriented

NOISE = np.random.default_rng(0).integers(0, 256, (300, 400, 3), dtype=np.uint8)


def test_every_kind_of_source_gives_one_answer(glance):
    image = Image.open(CAT)
    first, *others = map(
        glance.predict, [str(CAT), CAT, CAT.read_bytes(), image, np.asarray(image)]
    )
    assert (first.count, len(first.boxes)) == (1, 1)
    assert (first.saliency.dtype, first.mask.dtype, first.mask.shape) == (
        np.float32,
        bool,
        (300, 451),
    )
    assert 0 <= first.saliency.min() < first.saliency.max() <= 1
    for other in others:
        np.testing.assert_array_equal(other.scores, first.scores)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_results_are_in_the_viewers_frame(glance, orientation):
    image = Image.open(PERSON).crop((0, 0, 512, 400))
    upright, turned = glance.predict(image), glance.predict(oriented(image, orientation))
    assert np.mean(upright.mask != turned.mask) < 0.01
    assert iou(np.array(upright.boxes)[:, :4], np.array(turned.boxes)[:, :4]).min() > 0.9


def test_modes_give_the_rgb_pictures_answer(glance):
    for content, picture in modes(Image.open(COFFEE)).values():
        assert difference(glance.predict(content).saliency, glance.predict(picture).saliency) < 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "pixels", [0 * NOISE, 0 * NOISE + 255, NOISE, NOISE[:64, :64], NOISE[..., 0]]
)
@pytest.mark.parametrize("model", ["glance", "glance_mobile"])
def test_pictures_of_nothing_hold_no_object(model, pixels):
    prediction = sos_tf.load(model).predict(pixels)
    assert (prediction.count, prediction.boxes, prediction.mask.any()) == (0, [], False)
    assert prediction.saliency.max() < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (9000, 20), (1, 3000)])
def test_extreme_shapes(glance, size):
    prediction = glance.predict(Image.open(COFFEE).resize(size))
    assert np.isfinite(prediction.scores).all()
    assert np.isfinite(prediction.saliency).all()
    assert prediction.mask.shape == prediction.saliency.shape == size[::-1]


def test_a_large_jpeg_agrees_with_its_small_copy(glance):
    large = glance.predict(encode(Image.open(PERSON).resize((3000, 3000)), "JPEG", quality=95))
    assert (
        np.mean(large.mask[::6, ::6] != glance.predict(Image.open(PERSON).resize((500, 500))).mask)
        < 0.02
    )


@pytest.fixture(scope="module")
def unseen(real_data):
    """Twelve photos of each count from the SOS subset's test split, which no model trained on."""
    folder = real_data / "data" / "sos"
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    groups = ([row for row in rows if int(row["count"][0]) == count][:12] for count in range(5))
    return {folder / row["image"]: count for count, group in enumerate(groups) for row in group}


def accuracy(predictions, counts):
    """Any constant answer gets 0.2."""
    return np.mean([p.count == counts[Path(p.path)] for p in predictions])


def test_count_map_and_boxes_agree_on_real_photos(glance, unseen):
    predictions = list(glance.predict_many(unseen))
    assert accuracy(predictions, unseen) > 0.75
    for p in predictions:
        assert p.mask.any() == bool(p.boxes) == (p.count > 0)
        assert p.count == 4 or len(p.boxes) <= p.count
        assert all(
            0 <= b.xmin < b.xmax <= p.width and 0 <= b.ymin < b.ymax <= p.height for b in p.boxes
        )


def test_predict_many_is_lazy_ordered_and_keeps_nothing(glance):
    taken = itertools.count()
    stream = glance.predict_many((CAT, GRASS)[next(taken) % 2] for _ in itertools.count())
    first = weakref.ref(next(stream))
    assert [next(stream).count for _ in range(20)] == [0, 1] * 10
    assert next(taken) < 40
    assert first() is None


def test_a_bad_photo_does_not_stop_the_rest(glance):
    bad, good = glance.predict_many(["missing.jpg", CAT])
    assert (bad.error.cause, good.error, good.count) == ("No such file or directory", None, 1)
    with pytest.raises(sos_tf.ImageError, match=r"missing\.jpg: No such"):
        _ = bad.count
    with pytest.raises(sos_tf.ImageError):
        glance.predict(b"")


def test_threads_can_share_a_model(glance):
    paths = [CAT, GRASS, COFFEE, PERSON] * 4
    with ThreadPoolExecutor(4) as pool:
        shared = [prediction.scores for prediction in pool.map(glance.predict, paths)]
    np.testing.assert_array_equal(shared, [glance.predict(path).scores for path in paths])


def test_the_papers_pair_gives_boxes_and_each_alone_gives_none(tiny_export, shapes):
    counter, mapper = (tiny_export(name, "tflite") for name in ("inception_v1", "vgg16_fcn"))
    photo = shapes / "images" / "test_1.png"
    counted, mapped = sos_tf.load(counter).predict(photo), sos_tf.load(mapper).predict(photo)
    assert (counted.saliency, counted.mask, counted.boxes, counted.embedding) == (None,) * 4
    assert (mapped.count, mapped.scores, mapped.boxes) == (None,) * 3
    box = sos_tf.load(counter, mapper).predict(photo).boxes[0]
    truth = Image.open(shapes / "masks" / photo.name).getbbox()
    assert iou(np.array([box[:4]]), np.array([truth])) > 0.5


@pytest.mark.parametrize(("count", "kept"), [(0, 0), (1, 1), (3, 3), (4, 5)])
def test_the_count_decides_how_many_boxes(count, kept):
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.1])
    assert kept_boxes(count, np.arange(6), scores).tolist() == [True] * kept + [False] * (6 - kept)


@given(*[st.integers(1, 40)] * 2, *[st.integers(1, 3000)] * 2)
def test_maps_are_restored_as_pillow_would(rows, columns, height, width):
    small = np.random.default_rng(0).random((rows, columns), np.float32)
    expected = Image.fromarray(small).resize((width, height), Image.Resampling.BICUBIC)
    assert np.abs(restored(small, (width, height)) - np.clip(expected, 0, 1)).max() < 1e-5


def test_the_phone_model_counts_and_locates(unseen, glance):
    mobile, paths = sos_tf.load("glance_mobile"), list(unseen)
    pairs = list(zip(mobile.predict_many(paths), glance.predict_many(paths), strict=True))
    assert mobile.outputs == glance.outputs - {"embedding"}
    assert accuracy([p for p, _ in pairs], unseen) > 0.65
    assert np.mean([difference(p.saliency, teacher.saliency) for p, teacher in pairs]) < 0.06
    assert all(bool(p.boxes) == (p.count > 0) for p, _ in pairs)
