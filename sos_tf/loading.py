"""Finds out what kind of model a name stands for."""

import functools
import os
from pathlib import Path

from sos_tf.core.errors import UsageError
from sos_tf.core.extras import need_extra
from sos_tf.core.locations import DEFAULT_MODEL, RUN_FILE, bundled_models, model_path
from sos_tf.images import MAX_PIXELS
from sos_tf.model import Model
from sos_tf.runtimes import delta
from sos_tf.runtimes.base import MAX_THREADS, Runtime
from sos_tf.runtimes.litert import LiteRuntime
from sos_tf.runtimes.stored import StoredRuntime


def load(
    *models: str | os.PathLike[str],
    threads: int | None = None,
    max_pixels: int = MAX_PIXELS,
    timeout: float = 30.0,
) -> Model:
    """Loads a model, by default the bundled `glance`.

    Args:
        models: A bundled name, a run folder, a .keras, .tflite or .onnx file, a SavedModel or a TF
            Serving URL. Several act as one, such as a count model and a map model; each output
            comes from the first that has it.
        threads: Cores to use for .tflite and .onnx files and for decoding. Default: all, up to 8.
        max_pixels: Larger photos are refused before they are decoded.
        timeout: Seconds to wait for a server.
    """
    if threads and not (isinstance(threads, int) and 0 < threads <= MAX_THREADS):
        raise UsageError(f"threads must be a whole number from 1 to {MAX_THREADS}.")
    names = tuple(os.fspath(name) for name in models) or (DEFAULT_MODEL,)
    runtimes = [_runtime(name, threads, timeout) for name in names]
    model = Model(runtimes, threads=threads, max_pixels=max_pixels)
    if set(names) <= set(bundled_models()):
        model.pickled_as = (_bundled, (names, threads, max_pixels))
    return model


@functools.lru_cache(maxsize=4)  # A Pool unpickles the model anew for each task.
def _bundled(names: tuple[str, ...], threads: int | None, max_pixels: int) -> Model:
    return load(*names, threads=threads, max_pixels=max_pixels)


def _runtime(name: str, threads: int | None, timeout: float) -> Runtime:
    if name.startswith(("http://", "https://")):
        from sos_tf.runtimes.remote import RemoteRuntime

        return RemoteRuntime(name, timeout)
    path = model_path(name)
    if path.is_dir():
        path = _export_in(path)
    if path.suffix == ".tflite" and path.is_file():
        return LiteRuntime(path.read_bytes(), name, threads)
    if path.suffix == delta.SUFFIX and path.is_file():
        return LiteRuntime(delta.rebuilt(path), name, threads)
    if path.suffix == ".onnx" and path.is_file():
        need_extra("onnx", "onnxruntime", f"The model {name}")
        from sos_tf.runtimes.onnx_runtime import OnnxRuntime

        return OnnxRuntime(path.read_bytes(), name, threads)
    is_saved_model = (path / "saved_model.pb").exists()
    is_keras = (path / RUN_FILE).exists() or (path.suffix == ".keras" and path.is_file())
    if not (is_saved_model or is_keras):
        raise UsageError(
            f"{name} is not a bundled model ({', '.join(bundled_models())}), a run folder, "
            "a .keras, .tflite or .onnx file, a SavedModel or a TF Serving URL."
        )
    return StoredRuntime(path)


def _export_in(folder: Path) -> Path:
    """The newest version or the one model file in an export folder; otherwise the folder."""
    if (folder / RUN_FILE).exists():
        return folder
    if versions := [path for path in folder.iterdir() if path.name.isdecimal()]:
        return max(versions, key=lambda path: int(path.name))
    files = list(folder.glob("*.tflite")) or list(folder.glob("*.onnx"))
    return files[0] if len(files) == 1 else folder
