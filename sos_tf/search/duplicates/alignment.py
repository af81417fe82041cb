"""Lays one picture over another to a fraction of a pixel (Lucas-Kanade, coarse to fine)."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from sos_tf.images import Size

_SIDES = (48, 96, 192, 384, 768)  # The geometric means of each level's width and height.
_STEPS, _SETTLED = 8, 0.02  # In pixels.
_MARGIN = 2  # Pixels along an edge, which blurring gets wrong.
_ASTRAY = 0.3  # A residual of this share of the picture's deviation is no noise.


class Overlay:
    """Two one-channel pictures, blurred alike, in the frame of the inner one.

    Args:
        inner: The picture that is a window of the other.
        outer: The other.
        warp: [2, 3] affine, from places in `inner` to places in `outer`, both in 0..1.
        size: What `inner` is resized to.
    """

    def __init__(
        self, inner: Image.Image, outer: Image.Image, warp: np.ndarray, size: Size
    ) -> None:
        width, height = (round(side) for side in np.divide(size, np.diag(warp)))
        self._outer = Image.fromarray(_blurred(outer, (width, height)))
        self._size, self._outer_size = size, np.array([[width], [height]])
        self.inner = _blurred(inner, size)

    def outer(self, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outer picture in this frame, and where both can be trusted."""
        matrix = warp * self._outer_size / (*self._size, 1)
        affine, bilinear = Image.Transform.AFFINE, Image.Resampling.BILINEAR
        moved = np.asarray(
            self._outer.transform(
                self._size, affine, matrix.ravel().tolist(), bilinear, fillcolor=-1
            )
        )
        shared = ndimage.minimum_filter(moved >= 0, 2 * _MARGIN + 1, mode="constant")
        return moved, shared


def scaled(size: Size, factor: float) -> Size:
    """A size times a factor, in whole pixels."""
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def align(
    inner: Image.Image, outer: Image.Image, warp: np.ndarray, size: Size
) -> np.ndarray | None:
    """Refines a warp, at sizes up to `size`. None as soon as the two are plainly different."""
    guess = warp
    for side in _SIDES:
        factor = min(1, side / math.sqrt(size[0] * size[1]))
        level = scaled(size, factor)
        if min(level) > 4 * _MARGIN:
            warp, residual = _refined(Overlay(inner, outer, warp, level), warp)
            if residual > _ASTRAY or abs(warp - guess).max() > 0.15:
                return None
        if factor == 1:
            break
    return warp


def _refined(overlay: Overlay, warp: np.ndarray) -> tuple[np.ndarray, float]:
    """Inverse compositional steps. Also the residual, as a share of the picture's deviation."""
    height, width = overlay.inner.shape
    rows, columns = np.indices((height, width), np.float32) + 0.5
    y, x = rows / height, columns / width
    down, across = np.gradient(overlay.inner)
    slopes = [slope * place for slope in (across, down) for place in (x, y, 1)]
    # The last two terms take up a difference in brightness.
    terms = np.stack([*slopes, (overlay.inner - overlay.inner.mean()) / 16, np.ones_like(x)])
    terms, residual = terms.reshape(len(terms), -1), math.inf
    for _ in range(_STEPS):
        moved, shared = overlay.outer(warp)
        if shared.mean() < 0.25:
            return warp, math.inf
        used, errors = terms * shared.ravel(), (moved - overlay.inner).ravel()
        step = np.linalg.lstsq(used @ used.T, used @ errors, rcond=1e-5)[0]
        residual = float(errors[shared.ravel()].std() / max(overlay.inner[shared].std(), 1))
        shift = np.vstack([step[:6].reshape(2, 3) / [[width], [height]], np.zeros(3)])
        warp = warp @ np.linalg.inv(np.eye(3) + shift)
        if abs(step[:6]).max() < _SETTLED:
            break
    return warp, residual


def _blurred(image: Image.Image, size: Size) -> np.ndarray:
    resized = image.resize(size, Image.Resampling.LANCZOS)
    return np.asarray(ndimage.gaussian_filter(np.asarray(resized, np.float32), 1, truncate=3))
