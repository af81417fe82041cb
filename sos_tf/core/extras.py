"""Loading the libraries that only an extra installs."""

import contextlib
import contextvars
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator

from sos_tf.core.errors import UsageError

_OWNS_STANDARD_ERROR = contextvars.ContextVar("owns_standard_error", default=False)


def need_extra(extra: str, module: str, purpose: str) -> None:
    """Says in one line that `purpose` needs `extra`, unless its `module` is installed."""
    if not importlib.util.find_spec(module):
        raise UsageError(
            f"{purpose} needs the {extra} extra: pip install '.[{extra}]' in the checkout."
        )


def need_tensorflow(purpose: str, extra: str = "train") -> None:
    """Loads TensorFlow quietly, or says in one line that `purpose` needs `extra`."""
    need_extra(extra, "tensorflow", purpose)
    keras = sys.modules.get("keras")
    backend = keras.config.backend() if keras else os.environ.get("KERAS_BACKEND") or "tensorflow"
    if backend != "tensorflow":
        raise UsageError(f"{purpose} needs KERAS_BACKEND=tensorflow, not {backend}.")
    if "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        if _lacks_avx512():  # There oneDNN takes minutes to convolve one image with variables.
            os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
        with native_chatter_hidden():
            tensorflow = importlib.import_module("tensorflow")
            if "TF_CONFIG" not in os.environ:  # Workers must be joined before the first op.
                tensorflow.constant(0)  # It logs as well.


def _lacks_avx512() -> bool:
    extensions = importlib.import_module("numpy").show_config("dicts")["SIMD Extensions"]
    return "X86_V4" in extensions.get("not found", ())


@contextlib.contextmanager
def owning_standard_error() -> Iterator[None]:
    """Lets this thread hide chatter. Only a command may: a library has its host's descriptors."""
    token = _OWNS_STANDARD_ERROR.set(True)
    try:
        yield
    finally:
        _OWNS_STANDARD_ERROR.reset(token)


@contextlib.contextmanager
def native_chatter_hidden() -> Iterator[None]:
    """In a command, hides what native libraries write to standard error with no setting for it."""
    if not _OWNS_STANDARD_ERROR.get():
        yield
        return
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with tempfile.TemporaryFile() as sink:
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
