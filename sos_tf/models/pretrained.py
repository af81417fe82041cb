"""Fetches pretrained weights. Not having them is an error, never a random start."""

from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors.numpy

from sos_tf.core.errors import DataError

LayerWeights = dict[str, list[np.ndarray]]

_FILE = "model.safetensors"


def hub_tensors(repository: str, revision: str, file: Path | None) -> dict[str, np.ndarray]:
    """The tensors of a Hugging Face model at a commit, or of `file`, a copy of its weights."""
    path = file or _download(repository, revision)
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise DataError(f"Cannot read {path} as the {_FILE} of {repository} ({error}).") from error


def _download(repository: str, revision: str) -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _FILE, revision=revision))
    except Exception as error:  # The hub's client raises many kinds.
        raise DataError(
            f"Cannot download {repository} ({error}). On a machine that is online, run "
            f"`hf download {repository} {_FILE} --revision={revision} --cache-dir=hub`, and copy "
            f"what it puts in hub/ to {huggingface_hub.constants.HF_HUB_CACHE}."
        ) from error


def conv_kernel(oihw: np.ndarray) -> np.ndarray:
    """A PyTorch or ONNX convolution kernel in Keras's order."""
    return oihw.transpose(2, 3, 1, 0)
