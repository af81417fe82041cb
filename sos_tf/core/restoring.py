"""Restores a network's map to its photo's size, in a fraction of Pillow's time."""

import functools
import math
from typing import Literal

import numpy as np

from sos_tf.core.geometry import Size, cubic

_RUN, _TAPS = 16, 7  # The most new rows in one matrix product, and about how many old ones.
# Multiplications in one product. BLAS would give a larger one to threads, which then spin on the
# cores that the network needs.
_PRODUCT = 250_000


@functools.lru_cache(maxsize=64)
def _bands(old: int, new: int, run: int) -> tuple[list[int], np.ndarray]:
    """For each run of new rows, the first old row that it reads, and its bicubic weights."""
    scale = old / new
    reach = 2 * max(scale, 1)
    taps = min(math.ceil(run * scale + 2 * reach) + 1, old)
    centres = (np.arange(math.ceil(new / run) * run).clip(max=new - 1) + 0.5) * scale - 0.5
    starts = np.ceil(centres[::run] - reach).clip(0, old - taps).astype(int)
    offsets = (centres.reshape(-1, run) - starts[:, None])[..., None] - np.arange(taps)
    weights = cubic(np.minimum(np.abs(offsets, dtype=np.float32) * (2 / reach), 2))
    return starts.tolist(), weights / weights.sum(axis=-1, keepdims=True)


def _to_height(
    plane: np.ndarray, height: int, order: Literal["C", "F"], clipped: bool = False
) -> np.ndarray:
    old, width = plane.shape
    run = min(max(_PRODUCT // (_TAPS * width), 1), _RUN)
    starts, weights = _bands(old, height, run)
    result = np.empty((len(starts) * run, width), np.float32, order)
    for top, start, own in zip(range(0, height, run), starts, weights, strict=True):
        band = np.matmul(own, plane[start : start + own.shape[1]], out=result[top : top + run])
        if clipped:  # While the band is still in the processor's cache.
            band.clip(0, 1, out=band)
    return result[:height]


def resized(small: np.ndarray, size: Size, clipped: bool = False) -> np.ndarray:
    """Pillow's bicubic resizing of a float32 [rows, columns] plane."""
    return _to_height(_to_height(small.T, size[0], "F").T, size[1], "C", clipped)


def restored(small: np.ndarray, size: Size) -> np.ndarray:
    """A resized map, clipped to 0..1."""
    return resized(small, size, clipped=True)
