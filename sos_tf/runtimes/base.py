"""What the predictor asks of anything that can run a network."""

import os
from typing import Protocol

import numpy as np

from sos_tf.core.outputs import ModelInfo

MAX_THREADS = 256
Arrays = dict[str, np.ndarray]


class Runtime(Protocol):
    """Runs one network. It may be called from several threads at once."""

    info: ModelInfo

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        """`info.outputs`, without a batch axis, for uint8 RGB at the network's size."""


def default_threads() -> int:
    """The cores that this process may use, up to the 8 beyond which these models gain nothing."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
