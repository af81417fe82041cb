"""Chooses the crop that best keeps a photo's salient objects."""

import numpy as np

from sos_tf.errors import UsageError
from sos_tf.images import Size, Window

_AS_GOOD = 0.002  # Places that keep within this share of the best count as equal.


def best_crop(
    subject: np.ndarray, size: Size, aspect: float, margin: float | None = None
) -> Window:
    """A window inside a photo of `size`, centred if there is no object.

    Args:
        subject: The objects' map in 0..1, at any resolution.
        size: The photo's width and height.
        aspect: The window's width over its height.
        margin: If given, zoom in on the objects, leaving this share of their size on each side.
            Otherwise the window is as large as the photo allows.
    """
    if not (0 < aspect < np.inf and (margin is None or 0 <= margin < np.inf)):
        raise UsageError("The aspect ratio must be above 0, and the margin not below 0.")
    weights = np.where(subject >= 0.1, subject, 0) if subject.max() >= 0.5 else 0 * subject
    spans = [_span(subject.max(axis) >= 0.5, side) for axis, side in enumerate(size)]
    height = min(size[1], size[0] / aspect)
    if margin is not None and weights.any():
        (left, right), (top, bottom) = spans
        height = min(height, (1 + 2 * margin) * max(bottom - top, (right - left) / aspect))
    lengths = [
        min(side, max(1, round(x))) for x, side in zip((height * aspect, height), size, strict=True)
    ]
    left, top = (
        _place(weights.sum(axis), size[axis], lengths[axis], sum(spans[axis]) / 2)
        for axis in (0, 1)
    )
    return left, top, left + lengths[0], top + lengths[1]


def _span(occupied: np.ndarray, side: int) -> tuple[float, float]:
    """The pixels from the first occupied cell to the last; all of them if there is none."""
    scale = side / len(occupied)
    return occupied.argmax() * scale, side - occupied[::-1].argmax() * scale


def _place(profile: np.ndarray, side: int, length: int, centre: float) -> int:
    """The start that keeps the most of `profile`; among equals, the one nearest to centred."""
    edges = np.linspace(0, side, len(profile) + 1)
    before = np.interp(np.arange(side + 1), edges, np.append(0, np.cumsum(profile, dtype=float)))
    kept = before[length:] - before[: side - length + 1]
    starts = np.flatnonzero(kept >= kept.max() * (1 - _AS_GOOD))
    return int(starts[np.abs(starts + length / 2 - centre).argmin()])
