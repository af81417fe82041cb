"""Colour histograms, which tell two things apart where their places cannot, as when they cross."""

import numpy as np

from sos_tf.selecting.tracking import flow

ADAPTING = 0.03  # How far each frame moves the colours that a thing is known by.
FOUND = 0.8  # The likeness at which a thing is known again, wherever it is.
_BINS = 8  # For each of red, green and blue.


def binned(colours: np.ndarray) -> np.ndarray:
    """int [rows, columns]: the bin of each of [3, rows, columns] colours in 0..255."""
    return np.asarray(np.ravel_multi_index(tuple(colours.astype(int) * _BINS // 256), [_BINS] * 3))


def histogram(bins: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The shares of the colours under a soft mask of any size. They are all 0 if it is empty."""
    weights = flow.resampled(mask, flow.size_of(bins)) ** 2
    return np.bincount(bins.ravel(), weights.ravel(), _BINS**3) / (weights.sum() + 1e-9)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The Bhattacharyya coefficient of two histograms, in 0..1."""
    return float(np.sqrt(first * second).sum())
