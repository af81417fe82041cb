"""Levin, Lischinski and Weiss's closed-form matting, as a yardstick for edges."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, sparse
from scipy.sparse import linalg

_SMOOTHING = 1e-5


def closed_form(pixels: np.ndarray, mask: np.ndarray, reach: int) -> np.ndarray:
    """The alpha in 0..1 of uint8 RGB pixels, unknown within `reach` pixels of the mask's edge."""
    side = 2 * reach + 1
    unknown = ndimage.maximum_filter(mask, side) & ~ndimage.minimum_filter(mask, side)
    alpha = mask.astype(float).ravel()
    if not unknown.any():
        return alpha.reshape(mask.shape)
    touched = sliding_window_view(unknown, (3, 3)).any(axis=(2, 3))
    numbers = np.arange(mask.size).reshape(mask.shape)
    windows = sliding_window_view(numbers, (3, 3))[touched].reshape(-1, 9)
    colours = pixels.reshape(-1, 3)[windows] / 255
    colours -= colours.mean(axis=1, keepdims=True)
    turned = colours.transpose(0, 2, 1)
    inverses = np.linalg.inv((turned @ colours + _SMOOTHING * np.eye(3)) / 9)
    entries = np.eye(9) - (1 + colours @ inverses @ turned) / 9
    places = np.repeat(windows, 9, axis=1).ravel(), np.tile(windows, 9).ravel()
    laplacian = sparse.csr_array((entries.ravel(), places), (mask.size, mask.size))
    free = unknown.ravel()
    rows = laplacian[free]
    alpha[free] = linalg.spsolve(rows[:, free].tocsc(), -rows[:, ~free] @ alpha[~free])
    return alpha.clip(0, 1).reshape(mask.shape)
