"""Enlarges a network's map to its photo's size."""

import functools

import numpy as np
from PIL import Image

from sos_tf.images import Size

# Multiplications in one matrix product. BLAS would give a larger one to threads, which then spin
# on the cores that the network needs.
_PRODUCT = 250_000
_LARGE = 500_000  # Pixels.


@functools.lru_cache(maxsize=16)
def _bands(old: int, new: int, width: int) -> list[tuple[slice, slice, np.ndarray]]:
    """Pillow's bicubic weights, cut into runs of new rows with the few old rows that they read."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    weights = np.asarray(identity.resize((old, new), Image.Resampling.BICUBIC))
    rows = np.arange(1, new + 1)
    run = max(1, int(np.sum(rows * (5 + rows * old / new) * width <= _PRODUCT)))
    bands = []
    for first in range(0, new, run):
        own = slice(first, first + run)
        used = np.flatnonzero(weights[own].any(axis=0))
        read = slice(used[0], used[-1] + 1)
        bands.append((own, read, weights[own, read].copy()))
    return bands


def restored(small: np.ndarray, size: Size) -> np.ndarray:
    """Pillow's bicubic resizing of a float32 map, clipped to 0..1.

    Pillow's pass down the columns is slow, so for a large photo it is done as matrix products.
    """
    width, height = size
    rows = len(small) if width * height > _LARGE else height
    wide = np.asarray(Image.fromarray(small).resize((width, rows), Image.Resampling.BICUBIC))
    if rows == height:
        return wide.clip(0, 1)
    result = np.empty((height, width), np.float32)
    for own, read, weights in _bands(rows, height, width):
        band = np.matmul(weights, wide[read], out=result[own])
        band.clip(0, 1, out=band)  # While it is still in the cache.
    return result
