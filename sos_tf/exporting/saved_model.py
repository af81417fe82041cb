"""Exports a SavedModel as the next version in a folder that TF Serving may be watching."""

import dataclasses
import errno
import shutil
import tempfile
import uuid
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from sos_tf.core.errors import UsageError
from sos_tf.core.extras import native_chatter_hidden
from sos_tf.core.locations import MODEL_INFO, OUTLINE
from sos_tf.core.outputs import SERVED_MAX_PIXELS
from sos_tf.exporting.conversion import Endpoint, write_saved_model
from sos_tf.exporting.drift import (
    FLOAT_LIMIT,
    QUANTIZED_LIMIT,
    Reference,
    check_images,
    derived_outputs,
)
from sos_tf.exporting.rewrites import fused, is_convolution, leaves, native_dilation, with_constants
from sos_tf.exporting.serving import saved_model_endpoints
from sos_tf.images import encode
from sos_tf.models.saved import load_network
from sos_tf.runtimes.base import Arrays
from sos_tf.runtimes.remote import decode_reply
from sos_tf.runtimes.tensorflow_runtimes import KerasRuntime, SavedModelRuntime

# Constants save a read in each request, but each signature copies them. So larger dense
# layers keep their variables.
_CONSTANT_WEIGHTS = 100_000


def export_saved_model(
    network: keras.Model,
    output_dir: Path,
    photos: Path | None = None,
    max_pixels: int = SERVED_MAX_PIXELS,
    variant: str = "float32",
) -> Path:
    """Builds the model in a temporary folder, checks it on `photos`, and only then numbers it.

    With the `variant` "bfloat16", the backbone's dense layers multiply in that type.
    """
    narrowed = _dense_layers(network) if variant == "bfloat16" else []
    kept = [layer for layer in leaves(network) if layer not in narrowed]
    large = [x for x in kept if x.count_params() > _CONSTANT_WEIGHTS and not is_convolution(x)]
    small = [layer for layer in kept if layer not in large]
    source = KerasRuntime(network)
    info = dataclasses.replace(source.info, agreed=True)
    reference = Reference(source, check_images(photos, info))
    outline = load_network(OUTLINE) if info.outlined else None
    large += [x for x in leaves(outline) if not is_convolution(x)] if outline else []
    with tempfile.TemporaryDirectory() as folder:  # So a kill leaves nothing in `output_dir`.
        temporary = Path(folder) / "model"
        with native_dilation(network), fused(network, narrowed):
            endpoints = saved_model_endpoints(
                with_constants(network, small), info, max_pixels, outline
            )
            write_saved_model(large, endpoints, temporary)
        extra = temporary / "assets.extra"
        extra.mkdir()
        (extra / MODEL_INFO).write_text(info.to_json())
        (extra / "tensors.txt").write_text(_tensor_names(temporary))
        _write_warm_up(extra / "tf_serving_warmup_requests", endpoints)
        reference.check(
            "saved_model", _Served(temporary), QUANTIZED_LIMIT if narrowed else FLOAT_LIMIT
        )
        return _publish(temporary, output_dir)


def _dense_layers(network: keras.Model) -> list[keras.Layer]:
    layers = leaves(network.get_layer("backbone"))
    if not (dense := [layer for layer in layers if isinstance(layer, keras.layers.Dense)]):
        raise UsageError(f"bfloat16 speeds up a transformer backbone, which {network.name} lacks.")
    return dense


class _Served(SavedModelRuntime):
    """Goes the way of a server's requests, decoding and all."""

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        png = encode(Image.fromarray(pixels), "PNG", compress_level=1)
        with native_chatter_hidden():  # oneDNN notes each type that it leaves to TensorFlow.
            reply = self.signatures["details"](image_bytes=tf.constant([png]))
        row = {name: x.numpy()[0] for name, x in reply.items()}
        if "boxes" in row:
            row["boxes"] = row["boxes"] / np.tile(pixels.shape[1::-1], 2)
        derived = {name: np.asarray(row[name]) for name in derived_outputs(self.info)}
        return decode_reply(row, self.info) | derived


def _tensor_names(folder: Path) -> str:
    """Lines of "SIGNATURE KEY OPERATION INDEX", for C programs, which have no protobuf parser."""
    (graph,) = saved_model_pb2.SavedModel.FromString(
        (folder / "saved_model.pb").read_bytes()
    ).meta_graphs
    return "".join(
        f"{name} {key} {tensor.name.replace(':', ' ')}\n"
        for name, signature in sorted(graph.signature_def.items())
        for key, tensor in sorted([*signature.inputs.items(), *signature.outputs.items()])
        if not name.startswith("__")
    )


def _write_warm_up(file: Path, endpoints: dict[str, Endpoint]) -> None:
    """A request for each signature. They hold a drawn picture, never one of the user's photos."""
    picture = Image.radial_gradient("L").resize((96, 64)).convert("RGB")
    inputs = {
        "image_bytes": [encode(picture, "JPEG"), encode(picture, "PNG")],
        "image": np.asarray(picture)[None],
    }
    with tf.io.TFRecordWriter(str(file)) as writer:
        for signature, (_, (spec,)) in endpoints.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            log.predict_log.request.inputs[spec.name].CopyFrom(
                tf.make_tensor_proto(inputs[spec.name])
            )
            writer.write(log.SerializeToString())


def _publish(model: Path, output_dir: Path) -> Path:
    temporary = output_dir / f".{uuid.uuid4().hex}.partial"
    try:
        return _numbered(Path(shutil.copytree(model, temporary)))
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _numbered(temporary: Path) -> Path:
    while True:
        taken = [int(path.name) for path in temporary.parent.iterdir() if path.name.isdecimal()]
        try:
            return temporary.rename(temporary.with_name(str(max(taken, default=0) + 1)))
        except OSError as error:  # Another export may have taken the number meanwhile.
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
