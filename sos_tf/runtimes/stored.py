"""Runs a model that needs TensorFlow, and sends it to other processes by its path."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.extras import need_tensorflow
from sos_tf.runtimes.base import Arrays, Runtime


class StoredRuntime:
    """A SavedModel's version, a run folder or a .keras file."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._runtime: Runtime | None = _open(path)
        self.info = self._runtime.info

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_runtime": None}  # An error in unpickling would hang a Pool.

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        _refuse_forks()
        self._runtime = self._runtime or _reopen(self._path, self.info.fingerprint)
        return self._runtime(pixels, threads)


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _refuse_forks() -> None:
    if _first_process() != os.getpid():
        raise UsageError(
            "TensorFlow hangs in a process forked after it has run. "
            "Start workers with multiprocessing's spawn, or load a .tflite export."
        )


def _open(path: Path) -> Runtime:
    need_tensorflow(f"The model {path}")
    _refuse_forks()
    from sos_tf.models.saved import load_network
    from sos_tf.runtimes.tensorflow_runtimes import KerasRuntime, SavedModelRuntime

    if (path / "saved_model.pb").exists():
        return SavedModelRuntime(path)
    return KerasRuntime(load_network(str(path.absolute())))


@functools.lru_cache(maxsize=2)  # A Pool unpickles the model anew for each task.
def _reopen(path: Path, fingerprint: str) -> Runtime:
    runtime = _open(path)
    if runtime.info.fingerprint != fingerprint:
        raise DataError(f"The model {path} has changed since it was loaded and pickled.")
    return runtime
