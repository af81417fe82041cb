"""Turns traced functions over a network into a SavedModel or a TFLite flatbuffer."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sos_tf.core.extras import native_chatter_hidden
from sos_tf.exporting import flatbuffer
from sos_tf.exporting.rewrites import native_dilation

# A signature's function, and its arguments' named specs.
Endpoint = tuple[Callable[..., dict[str, tf.Tensor]], list[tf.TensorSpec]]
Calibration = Iterable[tuple[str, dict[str, np.ndarray]]]  # Signature names with their inputs.


def write_saved_model(
    layers: Iterable[keras.Layer], endpoints: dict[str, Endpoint], folder: Path
) -> None:
    """Writes a SavedModel that holds the layers' weights once."""
    archive = keras.export.ExportArchive()
    for layer in layers:
        archive.track(layer)
    for name, (function, specs) in endpoints.items():
        archive.add_endpoint(name, function, specs)
    archive.write_out(str(folder), verbose=False)


def to_tflite(
    network: keras.Model,
    endpoints: dict[str, Endpoint],
    variant: str,
    calibration: Calibration = (),
) -> bytes:
    """Converts with builtin ops only."""
    with tempfile.TemporaryDirectory() as folder:
        with native_dilation(network):
            write_saved_model([network], endpoints, Path(folder))
        converter: Any = tf.lite.TFLiteConverter.from_saved_model(folder, list(endpoints))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        if variant != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if variant == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if variant == "int8":
            converter.representative_dataset = lambda: iter(calibration)
        with native_chatter_hidden():
            content = bytes(converter.convert())
    return flatbuffer.finished(content, dequantize_depthwise=variant == "int8_weights")
