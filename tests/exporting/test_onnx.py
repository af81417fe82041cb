import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import sos_tf
from sos_tf.runtimes.onnx_runtime import quiet_onnxruntime
from sos_tf.saving.output import claim
from tests.support import CAT, COFFEE, save_untrained


def test_a_map_model_of_free_size_gives_its_sources_answer(tiny_run, tiny_export):
    source, folder = sos_tf.load(tiny_run("vgg16_fcn")), tiny_export("vgg16_fcn", "onnx")
    export = pickle.loads(pickle.dumps(sos_tf.load(folder)))
    assert export.fingerprint == source.fingerprint
    for photo in (CAT, COFFEE, np.zeros((1, 1, 3), np.uint8)):
        expected, actual = (model.predict(photo).saliency for model in (source, export))
        np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_a_file_with_objects_gives_pythons_subject(tiny_export):
    file = tiny_export("glance", "onnx") / "glance.onnx"
    p, session = sos_tf.load(file).predict(CAT), quiet_onnxruntime().InferenceSession(file)
    image = np.uint8([p.photo.rgb(p.subject.shape)])
    np.testing.assert_allclose(
        session.run(["subject"], {"image": image})[0][0], p.subject, atol=1e-3
    )


def test_onnx_runtime_alone_runs_a_batch(cli, tmp_path):
    flags = [f"--model={save_untrained(tmp_path / 'a.keras')}", f"--output_dir={tmp_path}"]
    status, path, _ = cli("export", *flags, "--format=onnx", "--variant=int8_weights")
    assert (status, path) == (0, f"{tmp_path / 'inception_v1.onnx'}\n")
    assert claim(
        Path(path.strip()), [sos_tf.load(path.strip()).fingerprint]
    )  # It is marked as ours.
    onnx.checker.check_model(path.strip())
    session = quiet_onnxruntime().InferenceSession(path.strip())
    images = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
    count, scores = session.run(["count", "scores"], {"image": images})
    np.testing.assert_array_equal(count, scores.argmax(axis=1))
    expected = sos_tf.load(tmp_path / "a.keras").predict(images[2]).scores
    np.testing.assert_allclose(scores[2], expected, atol=0.01)


def test_a_forked_process_predicts_and_ends_without_tensorflow(tiny_export):
    program = """if True:
        import os, signal, sys, sos_tf
        model = sos_tf.load(sys.argv[1], threads=2)
        if os.fork():
            sys.exit(os.wait()[1] or "tensorflow" in sys.modules)
        signal.alarm(60)
        model.predict(sys.argv[2])
    """
    subprocess.run(
        [sys.executable, "-c", program, tiny_export("vgg16_fcn", "onnx"), CAT], check=True
    )


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "a.onnx").write_text("text")
    with pytest.raises(sos_tf.SosError, match=r"a\.onnx is damaged"):
        sos_tf.load(tmp_path / "a.onnx")
