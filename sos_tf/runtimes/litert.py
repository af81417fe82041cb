"""Runs a .tflite file."""

import collections
import ctypes
import functools
import io
import os
import weakref
import zipfile
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from sos_tf.core.errors import DataError
from sos_tf.core.extras import native_chatter_hidden
from sos_tf.core.locations import MODEL_INFO
from sos_tf.core.outputs import ModelInfo
from sos_tf.runtimes.base import Arrays, default_threads

RUNNERS: weakref.WeakSet[Any] = weakref.WeakSet()


def _abandon_runners() -> None:
    """A fork copies interpreters without their threads, which even freeing one would wait for."""
    for runner in RUNNERS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runner))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_runners)


class Interpreters:
    """Keeps an interpreter for each caller that is at work, since one cannot be shared.

    A forked process makes its own, and so does an unpickled copy.
    """

    def __init__(self, content: bytes, threads: int | None = None) -> None:
        """With `threads`, the first interpreter is made at once."""
        self._content = content
        self._idle: dict[tuple[int, int], list[Any]] = collections.defaultdict(list)
        if threads:
            with native_chatter_hidden():  # LiteRT announces its first interpreter.
                self._idle[os.getpid(), threads].append(self._runner(threads))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": collections.defaultdict(list)}

    def _runner(self, threads: int) -> Any:
        """What gives the function of a signature."""
        interpreter = Interpreter(model_content=self._content, num_threads=threads)
        interpreter.allocate_tensors()
        runner = functools.cache(interpreter.get_signature_runner)
        RUNNERS.add(runner)
        return runner

    def run(self, inputs: Arrays, threads: int, signature: str = "serving_default") -> Arrays:
        """A signature's named outputs for its named inputs."""
        idle = self._idle[os.getpid(), threads]
        try:
            runner = idle.pop()
        except IndexError:
            runner = self._runner(threads)
        outputs: Arrays = runner(signature)(**inputs)
        idle.append(runner)
        return outputs


class LiteRuntime:
    """Runs a file that `sos-tf export` wrote."""

    def __init__(self, content: bytes, name: str = "The model", threads: int | None = None) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as attached:
                self.info = ModelInfo.from_json(attached.read(MODEL_INFO))
        except zipfile.BadZipFile, KeyError:
            raise DataError(f"{name} is damaged, or was not made by `sos-tf export`.") from None
        self._interpreters = Interpreters(content, threads or default_threads())

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        outputs = self._interpreters.run({"image": pixels[None]}, threads)
        return {name: outputs[name][0] for name in self.info.outputs}
