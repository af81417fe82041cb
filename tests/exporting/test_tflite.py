import zipfile

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model, TensorType
from ai_edge_litert.tools import flatbuffer_utils
from PIL import Image

import sos_tf
from sos_tf.core.locations import BUNDLED
from sos_tf.exporting import drift, flatbuffer, tflite
from sos_tf.runtimes import delta
from tests.support import CAT, GRASS, HENS, TINY, difference


def ops(path):
    return {op["op_name"] for op in Interpreter(str(path))._get_ops_details()}


@pytest.mark.parametrize("model", TINY)
def test_files_hold_builtin_ops_labels_and_named_tensors(model, tiny_export):
    path = tiny_export(model, "tflite") / f"{model}.tflite"
    assert not [op for op in ops(path) if op.startswith(("Flex", "CUSTOM", "SPACE_TO_BATCH"))]
    assert zipfile.ZipFile(path).read("labels.txt") == b"0\n1\n2\n3\n4+\n"
    inputs = Interpreter(str(path)).get_signature_runner("serving_default").get_input_details()
    assert {name: x["dtype"] for name, x in inputs.items()} == {"image": np.uint8}


def test_code_that_names_no_signature_runs_the_model(tiny_export):
    files = [path.read_bytes() for path in BUNDLED.glob("*.tflite")]
    files += [delta.rebuilt(BUNDLED / "glance_fine.delta")]
    files += [(tiny_export(model, "tflite") / f"{model}.tflite").read_bytes() for model in TINY]
    for content in files:
        (first,) = Interpreter(model_content=content).get_input_details()
        assert (first["dtype"], first["shape"][-1]) == (np.uint8, 3)
        signature = Model.GetRootAs(content).SignatureDefs(0)
        assert (signature.SignatureKey(), signature.SubgraphIndex()) == (b"serving_default", 0)


def test_the_map_is_restored_to_any_size_in_the_file():
    small = np.random.default_rng(0).random((1, 224, 224), np.float32)
    resize = Interpreter(str(BUNDLED / "glance.tflite")).get_signature_runner("resize_map")
    for height, width in [(300, 451), (50, 700)]:
        expected = np.clip(Image.fromarray(small[0]).resize((width, height)), 0, 1)
        actual = resize(saliency=small, size=np.int32([height, width]))["saliency"][0]
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("model", ["glance", "glance_mobile"])
@pytest.mark.parametrize("photo", [GRASS, HENS])
def test_the_file_selects_the_subject_that_python_does(model, photo):
    file, p = Interpreter(str(BUNDLED / f"{model}.tflite")), sos_tf.load(model).predict(photo)
    answers = file.get_signature_runner("serving_default")(
        image=np.uint8([p.photo.rgb((224, 224))])
    )
    select = file.get_signature_runner("select")
    (subject,) = select(**{name: answers[name] for name in select.get_input_details()})["subject"]
    np.testing.assert_allclose(subject, p.subject, atol=0.01)


@pytest.mark.parametrize(("model", "size"), [("glance", 25e6), ("glance_mobile", 5e6)])
def test_the_bundled_files_are_within_their_sizes(model, size):
    assert (BUNDLED / f"{model}.tflite").stat().st_size <= size


def test_the_phone_model_exports_as_it_is_bundled(cli, tmp_path):
    flags = ["--format=tflite", "--variant=int8_weights", f"--output_dir={tmp_path}"]
    assert cli("export", "--model=glance_mobile", *flags)[0] == 0
    fresh, bundled = sos_tf.load(tmp_path), sos_tf.load("glance_mobile")
    assert fresh.fingerprint == bundled.fingerprint
    assert difference(fresh.predict(CAT).saliency, bundled.predict(CAT).saliency) < 1e-3
    graphs = flatbuffer_utils.read_model(str(tmp_path / "glance_mobile.tflite")).subgraphs
    int8 = [t.shape for graph in graphs for t in graph.tensors if t.type == TensorType.INT8]
    assert int8
    assert not [shape for shape in int8 if shape[0] == 1]  # A depthwise kernel's first size.


@pytest.mark.parametrize("variant", ["auto", "float16", "int8"])
def test_variants_at_a_fixed_size(variant, cli, tiny_run, shapes, tmp_path):
    run, photo = tiny_run("vgg16_fcn"), shapes / "images" / "test_2.png"
    flags = [f"--variant={variant}", "--input_size=128x96", f"--photos={shapes / 'images'}"]
    status, out, _ = cli(
        "export", f"--model={run}", "--format=tflite", f"--output_dir={tmp_path}", *flags
    )
    assert (status, out.splitlines()[-1]) == (0, str(tmp_path / "vgg16_fcn.tflite"))
    assert difference(*(sos_tf.load(m).predict(photo).saliency for m in (run, tmp_path))) < 0.01


def test_float16_keeps_the_guard_against_dividing_by_zero():
    share = tf.function(lambda x: tf.maximum(x, 0.0) / (tf.reduce_sum(x) + 1e-12))
    traced = share.get_concrete_function(tf.TensorSpec([2], name="x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16]
    plain = converter.convert()
    for content, expected in [(plain, np.nan), (flatbuffer.finished(plain, False), 0)]:
        run = Interpreter(model_content=content).get_signature_runner()
        np.testing.assert_equal(*run(x=np.zeros(2, np.float32)).values(), expected)


def test_a_drifted_export_is_refused_with_the_figures(cli, tiny_run, tmp_path, monkeypatch):
    monkeypatch.setattr(tflite, "QUANTIZED_LIMIT", drift.Drift(0, 0, 0))
    flags = ["--format=tflite", "--variant=int8_weights", f"--output_dir={tmp_path}"]
    status, _, error = cli("export", f"--model={tiny_run('inception_v1')}", *flags)
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert "Refused int8_weights" in error
    assert "scores differ by 0." in error
