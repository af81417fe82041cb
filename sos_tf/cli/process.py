"""What a command, unlike a library, may change about its process."""

import contextlib
import errno
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sos_tf.core.extras import owning_standard_error


class _Stream:
    """Drops what is written once its reader has gone, as after `| head`, so that a job goes on."""

    def __init__(self, stream: Any, owner: _Stream | None = None) -> None:
        self._stream, self._owner = stream, owner or self
        self.abandoned = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> _Stream:
        return _Stream(self._stream.buffer, self)

    def write(self, content: str | bytes) -> int:
        self._attempt(self._stream.write, content)
        return len(content)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[..., object], *arguments: object) -> None:
        try:
            call(*arguments)
        except OSError as error:  # What is still buffered would fail again when Python exits.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            self._owner.abandoned = True
            on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
            if not (isinstance(error, BrokenPipeError) or on_windows):
                raise


def reader_has_gone() -> bool:
    """Whether nobody reads standard output any more. A job that only prints can then stop."""
    return isinstance(sys.stdout, _Stream) and sys.stdout.abandoned


@contextlib.contextmanager
def as_command() -> Iterator[None]:
    """Sets up the standard streams, logging and the libraries' environment."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, as by `2>&-`.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    os.environ.update(KERAS_BACKEND="tensorflow", MPLBACKEND="agg")  # Not those of other projects.
    # NumPy's idle threads would spin, from its import on, on the cores that the network needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    warnings.filterwarnings("ignore", module="PIL")  # What matters arrives as an error.
    output: Any = _Stream(sys.stdout)
    errors: Any = _Stream(sys.stderr)
    log = logging.getLogger("sos_tf")
    log.handlers, log.propagate = [logging.StreamHandler(errors)], False
    log.setLevel(logging.INFO)
    with (
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
        owning_standard_error(),
    ):
        yield
