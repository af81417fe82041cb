"""The library inside other people's programs: their buffers, processes and file descriptors."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageSequence

import sos_tf
from sos_tf.core.extras import need_tensorflow
from sos_tf.core.locations import model_path
from sos_tf.images import Photo
from tests.support import CAT, COFFEE, GRASS, save_untrained

FRAMES = [np.asarray(Image.open(path).resize((96, 64))) for path in (CAT, GRASS, COFFEE)] * 4
FORKS = """import multiprocessing, os, signal, sys, sos_tf
signal.alarm(300)
model, photos = sos_tf.load("glance_mobile", threads=2), sys.argv[1:]
def count(photo):
    return model.predict(photo).count
print(list(map(count, photos)), flush=True)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(count, photos), [p.count for p in pool.map(model.predict, photos)], flush=True)
if not os.fork():
    signal.alarm(300)
    del model
    sys.exit()
print(os.wait()[1], count(photos[0]))"""


@pytest.fixture(scope="module")
def model():
    return sos_tf.load("glance_mobile", threads=2)


def one_buffer(_):
    buffer = np.empty_like(FRAMES[0])
    for frame in FRAMES:
        buffer[...] = frame
        yield buffer


def one_image(_):
    image = Image.fromarray(FRAMES[0])
    for frame in FRAMES:
        image.paste(Image.fromarray(frame))
        yield image


def pages(folder):
    first, *others = map(Image.fromarray, FRAMES)
    first.save(folder / "a.tif", save_all=True, append_images=others)
    return ImageSequence.Iterator(Image.open(folder / "a.tif"))


def one_file(folder):
    for frame in FRAMES:
        Image.fromarray(frame).save(folder / "a.png")
        yield folder / "a.png"
        (folder / "a.png").unlink()


def closed_images(folder):
    for path in one_file(folder):
        with Image.open(path) as image:
            yield image


def stacked(_):
    return np.stack(FRAMES)


@pytest.mark.parametrize("stream", [one_buffer, one_image, pages, one_file, closed_images, stacked])
def test_each_answer_is_for_the_photo_as_it_was_handed_over(stream, model, tmp_path):
    for prediction, frame in zip(list(model.predict_many(stream(tmp_path))), FRAMES, strict=True):
        np.testing.assert_allclose(prediction.scores, model.predict(frame).scores, atol=1e-5)
        np.testing.assert_array_equal(prediction.photo.rgb(), frame)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_a_prediction_does_not_follow_its_array(channels, model):
    buffer = np.full((8, 8, *channels), 255, np.uint8)
    prediction = model.predict(buffer)
    buffer[...] = 100
    assert np.min(prediction.photo.rgb()) == 255


@pytest.mark.parametrize("photo", [FRAMES[0], FRAMES[0][..., 0], Image.fromarray(FRAMES[0]), CAT])
def test_one_photo_is_not_taken_for_many(photo, model):
    with pytest.raises(sos_tf.UsageError, match="For one, use predict"):
        model.predict_many(photo)


def test_a_streams_error_comes_after_the_answers_before_it(model):
    def stream():
        yield from FRAMES[:4]
        raise ConnectionError

    answers = []
    with pytest.raises(ConnectionError):
        answers.extend(model.predict_many(stream()))
    assert len(answers) == 4


def test_a_photo_too_large_for_memory_fails_alone(model, monkeypatch):
    def reading(source, limit):
        return bytes(2**62) if source == GRASS else Photo(source, limit)

    monkeypatch.setattr("sos_tf.model.Photo", reading)
    for photos in ([GRASS, CAT], iter([GRASS, CAT])):
        large, small = model.predict_many(photos)
        assert (large.error.cause, small.count) == ("not enough memory", 1)


def test_forked_processes_predict_and_end():
    out = subprocess.check_output([sys.executable, "-c", FORKS, CAT, GRASS], text=True)
    assert out.splitlines() == ["[1, 0]", "[1, 0] [1, 0]", "0 1"]


def test_a_bundled_model_pickles_by_name_and_a_file_by_value(model, tmp_path):
    file = shutil.copy(model_path("glance_mobile"), tmp_path / "mine.tflite")
    by_name, by_value = pickle.dumps(model), pickle.dumps(sos_tf.load(file, max_pixels=10_000))
    file.unlink()
    assert len(by_name) < 1000
    for copy in map(pickle.loads, (by_name, by_value)):
        assert copy.predict(FRAMES[0]).scores == pytest.approx(model.predict(FRAMES[0]).scores)
    (failed,) = pickle.loads(pickle.dumps(list(copy.predict_many([CAT]))))
    assert "over the limit" in failed.error.cause


def test_a_keras_model_pickles_by_path_and_refuses_a_fork(tmp_path, monkeypatch):
    kept, changed = (sos_tf.load(save_untrained(tmp_path / f"{name}.keras")) for name in "ab")
    shutil.copy(tmp_path / "a.keras", tmp_path / "b.keras")
    copy = pickle.loads(pickle.dumps(kept))
    np.testing.assert_array_equal(copy.predict(CAT).scores, kept.predict(CAT).scores)
    with pytest.raises(sos_tf.DataError, match="has changed"):
        pickle.loads(pickle.dumps(changed)).predict(CAT)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(sos_tf.UsageError, match="spawn"):
        kept.predict(CAT)


def test_loading_leaves_the_hosts_standard_error_alone(monkeypatch):
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(sys, "stderr", None)
        patch.delattr(os, "dup2")
        models = [sos_tf.load("glance_mobile"), *pool.map(sos_tf.load, ["glance_mobile"] * 2)]
    assert [model.predict(CAT).count for model in models] == [1, 1, 1]


def test_a_hosts_keras_backend_is_named_not_changed(monkeypatch):
    monkeypatch.delitem(sys.modules, "keras", raising=False)
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    with pytest.raises(sos_tf.UsageError, match="KERAS_BACKEND=tensorflow, not jax"):
        need_tensorflow("This model")


@pytest.mark.parametrize(
    ("lacks", "given", "expected"), [("X86_V4", "", "0"), ("X86_V4", "1", "1"), ("SVE", "", "")]
)
def test_onednn_is_off_without_avx512_unless_asked_for(lacks, given, expected, monkeypatch):
    extensions = {"SIMD Extensions": {"not found": [lacks]}}
    monkeypatch.setattr(np, "show_config", lambda mode: extensions)
    monkeypatch.setattr(os, "environ", {"TF_ENABLE_ONEDNN_OPTS": given} if given else {})
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    monkeypatch.setattr(importlib, "import_module", lambda name: sys.modules.get(name, Mock()))
    need_tensorflow("This model")
    assert os.environ.get("TF_ENABLE_ONEDNN_OPTS", "") == expected
