"""Runs a frozen backbone once for each example and keeps the result on disk.

Features are stored as int8 with a scale for each token: a quarter of the size, and less error
than a quantised export has.
"""

import json
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tqdm

from sos_tf.core.files import write_whole
from sos_tf.core.parallel import ordered_map
from sos_tf.data.pipeline import Example, from_numpy
from sos_tf.exporting.conversion import to_tflite
from sos_tf.runtimes.base import Arrays, default_threads
from sos_tf.runtimes.litert import Interpreters

Extractor = Callable[[np.ndarray], Arrays]

FORMAT_VERSION = 2
_BATCH = 16
_SAVE_EVERY = 64  # Batches.


def extractor(backbone: keras.Model, has_gpu: bool) -> Extractor:
    """Runs a float32 backbone on uint8 images.

    On a CPU it runs in LiteRT with int8 weights: three times as fast, and the heads then learn
    from the very features that they get in the default export.
    """
    if has_gpu:
        return backbone.predict_on_batch
    spec = tf.TensorSpec((1, *backbone.input_shape[1:]), tf.uint8, "image")
    endpoint = (lambda image: backbone(tf.cast(image, tf.float32))), [spec]
    content = to_tflite(backbone, {"serving_default": endpoint}, "int8_weights")
    interpreters, workers = Interpreters(content, 1), default_threads()

    def extract(images: np.ndarray) -> Arrays:
        each = list(ordered_map(lambda x: interpreters.run({"image": x[None]}, 1), images, workers))
        return {name: np.concatenate([outputs[name] for outputs in each]) for name in each[0]}

    return extract


class FeatureCache:
    """A fixed list of examples with their features. Filling it resumes after a kill."""

    def __init__(self, folder: Path, size: int) -> None:
        self._folder, self.size = folder / f"v{FORMAT_VERSION}", size
        self._arrays: Arrays = {}

    def fill(
        self, examples_from: Callable[[int], tf.data.Dataset], extract: Callable[[], Extractor]
    ) -> FeatureCache:
        """Computes whatever is missing. `examples_from(n)` starts at example n."""
        marker = self._folder / "filled.json"
        done = json.loads(marker.read_text()) if marker.exists() else 0
        if done < self.size:
            self._folder.mkdir(parents=True, exist_ok=True)
            run, written = extract(), dict[str, np.memmap]()
            batches = examples_from(done).batch(_BATCH).prefetch(2).as_numpy_iterator()
            with tqdm.tqdm(desc="Features", initial=done, total=self.size, disable=None) as bar:
                for number, batch in enumerate(batches, 1):
                    for name, values in (batch | _quantized(run(batch["image"]))).items():
                        if name not in written:
                            written[name] = self._open(name, values, "r+" if done else "w+")
                        written[name][done : done + len(values)] = values
                    done += len(batch["image"])
                    bar.update(len(batch["image"]))
                    if number % _SAVE_EVERY == 0 or done == self.size:
                        for array in written.values():
                            array.flush()
                        write_whole(marker, json.dumps(done).encode())
        self._arrays = {file.stem: np.load(file, "r") for file in self._folder.glob("*.npy")}
        return self

    def _open(self, name: str, like: np.ndarray, mode: str) -> np.memmap:
        shape = (self.size, *like.shape[1:])
        return np.lib.format.open_memmap(self._folder / f"{name}.npy", mode, like.dtype, shape)

    def example(self, index: int) -> Arrays:
        """One example. Its features are read with `dequantized`."""
        return {name: np.asarray(x[index]) for name, x in self._arrays.items()}

    def batches(self, indices: np.ndarray, size: int) -> tf.data.Dataset:
        """The examples at `indices`, in batches. Their features are read with `dequantized`."""
        arrays = self._arrays
        spec = {name: tf.TensorSpec((None, *x.shape[1:]), x.dtype) for name, x in arrays.items()}
        read = from_numpy(lambda rows: {name: x[rows] for name, x in arrays.items()}, spec)
        return tf.data.Dataset.from_tensor_slices(indices).batch(size).map(read)


def dequantized(batch: Example, name: str) -> tf.Tensor:
    """A batch's tensor, in float32 if it is a cached feature."""
    scale = batch.get(f"{name}_scale")
    return batch[name] if scale is None else tf.cast(batch[name], tf.float32) * scale


def _quantized(features: Arrays) -> Arrays:
    stored: Arrays = {}
    for name, values in features.items():
        scale = np.abs(values).max(axis=-1, keepdims=True) / 127 + 1e-12
        stored |= {name: np.rint(values / scale).astype(np.int8), f"{name}_scale": scale}
    return stored
