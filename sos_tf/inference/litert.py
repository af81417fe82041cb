"""Runs a .tflite file."""

import collections
import io
import zipfile
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from sos_tf.errors import DataError
from sos_tf.extras import native_chatter_hidden
from sos_tf.inference.runtime import Arrays, default_threads
from sos_tf.locations import MODEL_INFO
from sos_tf.outputs import ModelInfo


def runner(content: bytes, threads: int | None = None) -> Any:
    """A callable over a .tflite file's main signature, for one thread at a time."""
    interpreter = Interpreter(model_content=content, num_threads=threads or default_threads())
    interpreter.allocate_tensors()
    return interpreter.get_signature_runner("serving_default")


class LiteRuntime:
    """Keeps an interpreter for each caller that is at work, since one cannot be shared."""

    def __init__(self, content: bytes, name: str = "The model", threads: int | None = None) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as attached:
                self.info = ModelInfo.from_json(attached.read(MODEL_INFO))
        except (zipfile.BadZipFile, KeyError):
            raise DataError(f"{name} is damaged, or was not made by `sos-tf export`.") from None
        self._content = content
        self._idle: dict[int, list[Any]] = collections.defaultdict(list)
        threads = threads or default_threads()
        with native_chatter_hidden():  # LiteRT announces its first interpreter.
            self._idle[threads].append(runner(content, threads))

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        try:
            run = self._idle[threads].pop()
        except IndexError:
            run = runner(self._content, threads)
        outputs = run(image=pixels[None])
        self._idle[threads].append(run)
        return {name: outputs[name][0] for name in self.info.outputs}
