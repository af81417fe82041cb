"""Turns traced functions over a network into a SavedModel or a TFLite flatbuffer."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sos_tf.exporting import flatbuffer
from sos_tf.extras import native_chatter_hidden

# A signature's function, and its arguments' named specs.
Endpoint = tuple[Callable[..., dict[str, tf.Tensor]], list[tf.TensorSpec]]
Calibration = Iterable[tuple[str, dict[str, np.ndarray]]]  # Signature names with their inputs.


@contextlib.contextmanager
def _native_dilation(network: keras.Model) -> Iterator[None]:
    """Traces a dilated convolution as one op.

    Keras makes it three, which are slower and, at a free image size, fall outside XNNPACK.
    """
    parts = [part for part in network.layers if isinstance(part, keras.Model)]
    layers = [layer for part in parts for layer in part.layers]
    dilated = [layer for layer in layers if max(getattr(layer, "dilation_rate", (1,))) > 1]
    for layer in dilated:
        layer.convolution_op = functools.partial(
            tf.nn.conv2d, strides=1, padding=layer.padding.upper(), dilations=layer.dilation_rate
        )
    try:
        yield
    finally:
        for layer in dilated:
            del layer.convolution_op


def write_saved_model(network: keras.Model, endpoints: dict[str, Endpoint], folder: Path) -> None:
    """Writes a SavedModel that holds the network's weights once."""
    archive = keras.export.ExportArchive()
    archive.track(network)
    with _native_dilation(network):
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
        write_saved_model(network, endpoints, Path(folder))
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
    return flatbuffer.finished(content, widen_depthwise=variant == "int8_weights")
