"""Runs Keras networks and SavedModels."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sos_tf.core.errors import DataError
from sos_tf.core.locations import MODEL_INFO
from sos_tf.core.outputs import ModelInfo
from sos_tf.models.networks import describe
from sos_tf.runtimes.base import Arrays


class KerasRuntime:
    """Runs a network as one traced function."""

    def __init__(self, network: keras.Model) -> None:
        self.info = describe(network)

        def run(image: tf.Tensor) -> dict[str, tf.Tensor]:
            outputs = network(tf.cast(image[None], tf.float32))
            return {name: outputs[name][0] for name in self.info.outputs}

        spec = tf.TensorSpec(network.input_shape[1:], tf.uint8)
        self._run = tf.function(run, input_signature=[spec], autograph=False)

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        return {name: tensor.numpy() for name, tensor in self._run(pixels).items()}


class SavedModelRuntime:
    """Runs the `pixels` signature of one exported version."""

    def __init__(self, folder: Path) -> None:
        description = folder / "assets.extra" / MODEL_INFO
        if not description.exists():
            raise DataError(f"{folder} was not made by `sos-tf export`.")
        self.info = ModelInfo.from_json(description.read_text())
        self._loaded = tf.saved_model.load(str(folder))  # It owns the weights.
        self.signatures = self._loaded.signatures

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        outputs = self.signatures["pixels"](image=tf.constant(pixels[None]))
        return {name: outputs[name].numpy()[0] for name in self.info.outputs}
