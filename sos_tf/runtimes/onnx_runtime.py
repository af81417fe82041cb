"""Runs an .onnx file."""

import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.core.locations import MODEL_INFO
from sos_tf.core.outputs import ModelInfo
from sos_tf.runtimes import litert
from sos_tf.runtimes.base import Arrays, default_threads


def quiet_onnxruntime(module: str = "onnxruntime") -> Any:
    """Imports ONNX Runtime without its telemetry, which also hangs a forked process at exit."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return importlib.import_module(module)


class _Session:
    def __init__(self, content: bytes, threads: int) -> None:
        onnxruntime = quiet_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, signature: str) -> Callable[..., Arrays]:
        """An ONNX file has only the one signature."""
        names = [output.name for output in self._session.get_outputs()]
        return lambda **inputs: dict(zip(names, self._session.run(names, inputs), strict=True))


class _Sessions(litert.Interpreters):
    """A session's threads, like an interpreter's, do not survive a fork."""

    def _runner(self, threads: int) -> Any:
        session = _Session(self._content, threads)
        litert.RUNNERS.add(session)
        self.metadata = session.metadata
        return session


class OnnxRuntime:
    """Runs a file that `sos-tf export` wrote."""

    def __init__(self, content: bytes, name: str = "The model", threads: int | None = None) -> None:
        try:
            self._sessions = _Sessions(content, threads or default_threads())
            description = self._sessions.metadata[MODEL_INFO]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise DataError(f"{name} is damaged, or was not made by `sos-tf export`.") from error
        self.info = ModelInfo.from_json(description)

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        outputs = self._sessions.run({"image": pixels[None]}, threads)
        return {name: outputs[name][0] for name in self.info.outputs}
