import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, strategies
from PIL import Image, ImageDraw, PngImagePlugin
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

import sos_tf
from sos_tf.exporting import decoding, drift, headers, restoring, saved_model
from sos_tf.images import Photo, encode
from sos_tf.models.saved import load_network
from tests.support import (
    CAT,
    COFFEE,
    PERSON,
    ROOT,
    TINY,
    decoded,
    difference,
    modes,
    oriented,
    png_claiming,
)

PICTURE = Image.open(COFFEE).resize((150, 100))
UPRIGHT = decoded(oriented(PICTURE, 1)).info["exif"]
BROKEN = [
    b"",
    b"text",
    b"\xff\xd8\xff",
    b"RIFF",
    b"BM",
    png_claiming(9000, 9000),
    encode(PICTURE, "TIFF"),
]
BROKEN += [encode(PICTURE, "WEBP", save_all=True, append_images=[PICTURE.rotate(9)])]
BROKEN += [
    content[:cut]
    for content in (encode(PICTURE, format) for format in ("JPEG", "PNG", "WEBP", "BMP"))
    for cut in (5, 30, 200, len(content) // 2, -3)
]


@tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
def graph_decode(content):
    header = headers.read_header(content)
    return decoding.network_input(content, header, (64, 48)), decoding.upright_shape(header)


def with_xmp(format, text, **options):
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">\xff<rdf:Description ' + text
    if format != "PNG":
        return encode(PICTURE, format, xmp=xmp, quality=95, **options)
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp.decode("latin-1"))
    return encode(PICTURE, format, pnginfo=chunks, **options)


def logo(colour):
    image = Image.new("RGBA", (150, 100))
    ImageDraw.Draw(image).ellipse((30, -20, 120, 80), colour)
    return encode(image, "PNG")


def files():
    for format in ("JPEG", "PNG", "WEBP"):
        for orientation in range(1, 9):
            yield oriented(PICTURE, orientation, format, "<>"[orientation % 2])
        yield with_xmp(format, b'tiff:Orientation="6"/>')
        yield with_xmp(format, b"><tiff:Orientation> 3</tiff:Orientation>")
        yield with_xmp(format, b'tiff:Orientation="61"/>')
        yield with_xmp(format, b"tiff:Orientation='8'/>", exif=UPRIGHT)  # EXIF outranks XMP.
    yield from map(logo, ("white", "navy"))
    yield from (content for content, _ in modes(PICTURE).values())
    yield from (encode(PICTURE, format) for format in ("BMP", "WEBP"))
    yield from (encode(image, "PNG") for image in (PICTURE.convert("1"), PICTURE.quantize(4)))
    yield encode(PICTURE, "JPEG", progressive=True) + b"a video after the photo"
    yield oriented(Image.open(COFFEE).resize((1500, 1000)), 6)


def test_the_graph_reads_photos_as_the_command_does():
    for number, content in enumerate(files()):
        image, shape = graph_decode(content)
        assert tuple(shape.numpy()[::-1]) == Photo(content).size, number
        assert difference(image, Photo(content).rgb((64, 48))) < 0.6, number


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("kind", "code"), [(1, "B3x"), (3, "H2x"), (4, "I"), (8, "h2x"), (9, "i")])
def test_an_orientation_is_read_in_any_integer_type(order, kind, code):
    start = b"II" if order == "<" else b"MM"
    block = struct.pack(f"{order}2sHIHHHI{code}I", start, 42, 8, 1, 0x0112, kind, 1, 6, 0)
    for format, prefixes in [("JPEG", 1), ("JPEG", 2), ("PNG", 1), ("WEBP", 1)]:
        content = encode(PICTURE, format, exif=b"Exif\0\0" * prefixes + block)
        assert tuple(graph_decode(content)[1].numpy()[::-1]) == Photo(content).size == (100, 150)


@pytest.mark.parametrize("model", TINY)
def test_every_format_gives_one_answer(model, tiny_run, tiny_export, shapes):
    source = sos_tf.load(tiny_run(model))
    photos = [CAT, COFFEE, shapes / "images" / "test_3.png", np.zeros((1, 1, 3), np.uint8)]
    for format in ("saved_model", "tflite"):
        export = sos_tf.load(tiny_export(model, format))
        assert (export.outputs, export.fingerprint) == (source.outputs, source.fingerprint)
        for photo in photos:
            expected, actual = source.predict(photo).outputs, export.predict(photo).outputs
            for name in expected.keys() - {"proposals", "object_logits"}:
                np.testing.assert_allclose(actual[name], expected[name], atol=1e-3)
        if "object_logits" in source.outputs:
            ids = (model.predict(photos[2]).object_ids for model in (source, export))
            assert np.mean(np.not_equal(*ids)) < 0.001


@pytest.mark.parametrize("model", TINY)
def test_bad_items_leave_the_batch_intact(model, tiny_run, tiny_export):
    loaded = tf.saved_model.load(str(tiny_export(model, "saved_model") / "1"))
    good = [CAT.read_bytes(), oriented(Image.open(COFFEE), 6)]
    good += [encode(PICTURE.rotate(40 * turn), "PNG") for turn in range(8)]  # Past one batch.
    reply = loaded.signatures["serving_default"](tf.constant([*BROKEN, *good, b""]))
    assert reply["ok"].numpy().tolist() == [False] * len(BROKEN) + [True] * len(good) + [False]
    assert "count" not in reply or (reply["count"][0], reply["count"][-1]) == (-1, -1)
    for few in (good[:0], BROKEN[:2]):
        ok = loaded.signatures["serving_default"](tf.constant(few, tf.string))["ok"]
        assert ok.numpy().tolist() == [False] * len(few)
    predictions = sos_tf.load(tiny_run(model)).predict_many(good)
    for row, expected in enumerate(predictions, len(BROKEN)):
        if expected.scores is not None:
            np.testing.assert_allclose(reply["scores"][row], expected.scores, atol=0.02)
        if expected.saliency is not None:
            served = np.asarray(decoded(reply["saliency_png_bytes"][row].numpy())) / 255
            assert difference(served, expected.saliency) < 0.005


def test_counts_is_the_default_signature_less_its_map(tiny_export):
    loaded = tf.saved_model.load(str(tiny_export("glance", "saved_model") / "1"))
    photos = tf.constant([oriented(PICTURE, 6), b""])
    whole, short = (loaded.signatures[name](photos) for name in ("serving_default", "counts"))
    assert whole.keys() - short.keys() == {"saliency_png_bytes"}
    for name, values in short.items():
        np.testing.assert_array_equal(values, whole[name])


@given(*[strategies.integers(1, 200)] * 4)
def test_the_graph_resizes_maps_as_pillow_does(rows, columns, height, width):
    plane = np.random.default_rng(rows).random((rows, columns), np.float32)
    expected = Image.fromarray(plane).resize((width, height), Image.Resampling.BICUBIC)
    np.testing.assert_allclose(restoring.resized(plane, [height, width]), expected, atol=1e-4)


def test_bundled_keras_weights_are_the_bundled_tflites(glance_export, glance):
    loaded, expected = tf.saved_model.load(str(glance_export)), glance.predict(PERSON)
    assert sos_tf.load(glance_export).fingerprint == glance.fingerprint
    reply = loaded.signatures["pixels"](tf.constant(np.asarray(Image.open(PERSON))[None]))
    assert reply["count"].numpy().tolist() == [expected.count] == [1]
    assert difference(reply["saliency"][0], expected.saliency) < 0.01
    np.testing.assert_allclose(reply["boxes"][0, 0], expected.boxes[0][:4], atol=10)
    assert not reply["boxes"].numpy()[0, 1:].any()
    assert sum(path.stat().st_size for path in glance_export.rglob("*")) < 100e6  # Weights once.


def test_no_convolution_reads_a_variable(glance_export):
    stored = tf.train.list_variables(str(glance_export / "variables" / "variables"))
    ranks = {len(shape) for _, shape in stored}
    assert 2 in ranks and 4 not in ranks


def test_ops_are_within_the_allow_list(glance_export, tiny_export):
    allowed = set((ROOT / "tests" / "exporting" / "core_ops.txt").read_text().split())
    mobile = tf.function(load_network("glance_mobile"))  # Its backbone has ops of its own.
    traced = mobile.get_concrete_function(tf.TensorSpec([None, 224, 224, 3]))
    assert {op.type for op in traced.graph.get_operations()} <= allowed
    for folder in [glance_export, *(tiny_export(model, "saved_model") / "1" for model in TINY)]:
        stored = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
        graph = stored.meta_graphs[0].graph_def
        nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
        assert {node.op for node in nodes} <= allowed
        assert not any("_XlaMustCompile" in n.attr and n.attr["_XlaMustCompile"].b for n in nodes)


@pytest.mark.parametrize("model", TINY)
def test_the_session_loader_runs_every_warm_up_request(model, tiny_export):
    folder = tiny_export(model, "saved_model") / "1"
    records = list(
        tf.data.TFRecordDataset(
            str(folder / "assets.extra" / "tf_serving_warmup_requests")
        ).as_numpy_iterator()
    )
    requests = [prediction_log_pb2.PredictionLog.FromString(r).predict_log.request for r in records]
    config = tf.compat.v1.ConfigProto()  # Optimising takes seconds, and other tests cover it.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        public = {name for name in graph.signature_def if not name.startswith("__")}
        assert {r.model_spec.signature_name for r in requests} == public
        for request in requests:
            signature = graph.signature_def[request.model_spec.signature_name]
            fed = {signature.inputs[k].name: tf.make_ndarray(x) for k, x in request.inputs.items()}
            outputs = session.run({k: x.name for k, x in signature.outputs.items()}, fed)
            (batch,) = map(len, fed.values())
            assert {len(x) for x in outputs.values()} == {batch}
            assert np.all(outputs.get("ok", True)) or "cutout_png_bytes" in outputs


def test_versions_count_up_and_a_failed_export_leaves_nothing(
    tiny_run, tiny_export, tmp_path, monkeypatch
):
    network = load_network(str(tiny_run("inception_v1")))
    shutil.copytree(tiny_export("inception_v1", "saved_model") / "1", tmp_path / "9")
    assert saved_model.export_saved_model(network, tmp_path) == tmp_path / "10"
    monkeypatch.setattr(saved_model, "FLOAT_LIMIT", drift.Drift(-1, -1, -1))
    with pytest.raises(drift.DriftError):
        saved_model.export_saved_model(network, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"9", "10"}


def test_tensorflow_optimises_the_graph_without_errors(glance_export):
    command = [Path(sys.executable).with_name("sos-tf"), "predict", CAT, f"--model={glance_export}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
