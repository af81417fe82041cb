"""Makes a trained run a bundled model: python -m sos_tf.exporting.bundle RUN [PHOTO_FOLDER]"""

import logging
import sys
import tempfile
from pathlib import Path

import keras
import tensorflow as tf

from sos_tf.core.files import replacing, write_whole
from sos_tf.core.locations import MATTING_NETWORKS, OUTLINE, bundled_folder
from sos_tf.core.prompts import MAX_POINTS
from sos_tf.exporting import flatbuffer
from sos_tf.exporting.conversion import Endpoint, to_tflite
from sos_tf.exporting.tflite import export_tflite
from sos_tf.models.networks import PRESETS
from sos_tf.models.saved import bundled_part, load_network
from sos_tf.models.weights import save_weights
from sos_tf.runtimes import delta


def bundle(run: str, photos: str = "") -> None:
    """Writes the TFLite file, checked on `photos`, and the trained Keras weights."""
    network = load_network(run)
    part, path = bundled_part(network), bundled_folder(network.name) / f"{network.name}.tflite"
    if network.name in MATTING_NETWORKS:
        content = matting_tflite(network)
    elif network.name == OUTLINE:
        content = outline_tflite(network)
    else:
        with tempfile.TemporaryDirectory() as folder:
            checks = Path(photos) if photos else None
            content = export_tflite(network, Path(folder), checks, "int8_weights").read_bytes()
    if base := PRESETS[network.name].builds_on:
        content = delta.difference(content, path.with_stem(base), flatbuffer.weights(content))
        path = path.with_suffix(delta.SUFFIX)
    write_whole(path, content)
    with replacing(path.with_suffix(".weights.h5")) as temporary:
        # Half precision keeps the wheel within its limit.
        save_weights(part, temporary, "float16" if network.name == OUTLINE else "float32")


def outline_tflite(network: keras.Model) -> bytes:
    """A SAM with int8 weights: `encode` for a photo, and `decode` for each prompt."""
    backbone, heads = (network.get_layer(name) for name in ("backbone", "heads"))
    image = tf.TensorSpec((1, *backbone.input_shape[1:]), tf.uint8, "image")
    specs = {
        name: tf.TensorSpec(
            (1, *(side or MAX_POINTS for side in x.shape[1:])),
            tf.uint8 if name == "image" else tf.float32,
            name,
        )
        for name, x in heads.input.items()
    }

    def decode(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return heads({k: tf.cast(x, tf.float32) for k, x in zip(specs, inputs, strict=True)})

    endpoints: dict[str, Endpoint] = {
        "encode": (lambda image: backbone(tf.cast(image, tf.float32)), [image]),
        "decode": (decode, list(specs.values())),
    }
    return to_tflite(network, endpoints, "int8_weights")


def matting_tflite(network: keras.Model) -> bytes:
    """A matting network with int8 weights, from uint8 `image` of any size to uint8 `alpha`."""

    def matte(image: tf.Tensor) -> dict[str, tf.Tensor]:
        alpha = network(tf.cast(image, tf.float32))["alpha"]
        return {"alpha": tf.cast(alpha * 255 + 0.5, tf.uint8)}

    spec = tf.TensorSpec((None, None, None, 4), tf.uint8, "image")
    return to_tflite(network, {"serving_default": (matte, [spec])}, "int8_weights")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, force=True)
    bundle(*sys.argv[1:])
