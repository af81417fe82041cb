"""Fetches pretrained weights. Not having them is an error, never a random start."""

from pathlib import Path

import huggingface_hub
import keras
import numpy as np
import safetensors.numpy

from sos_tf.errors import DataError

LayerWeights = dict[str, list[np.ndarray]]


def hub_tensors(repository: str, file: Path | None) -> dict[str, np.ndarray]:
    """The tensors of a Hugging Face model, or of `file`, a copy of its model.safetensors."""
    try:
        path = file or huggingface_hub.hf_hub_download(repository, "model.safetensors")
        return safetensors.numpy.load_file(path)
    except Exception as error:
        raise DataError(
            f"Cannot read the weights of {repository} ({error}). Download model.safetensors from "
            f"https://huggingface.co/{repository} and pass it as --weights=FILE."
        ) from error


def conv_kernel(oihw: np.ndarray) -> np.ndarray:
    """A PyTorch or ONNX convolution kernel in Keras's order."""
    return oihw.transpose(2, 3, 1, 0)


def assign(model: keras.Model, weights: LayerWeights) -> None:
    """Sets the weights of every layer that has any."""
    for layer in model.layers:
        if layer.weights:
            layer.set_weights(weights[layer.name])
