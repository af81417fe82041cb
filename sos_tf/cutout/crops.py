"""Chooses the crop that best keeps a photo's salient objects, and above all their heads.

An object's head is taken to be its top, which also suits a tower or a bottle.
"""

import numpy as np

from sos_tf.core.errors import UsageError
from sos_tf.images import Size, Window

_AS_GOOD = 0.002  # Places that score within this much of the best count as equal.
_HEAD = 0.45  # A head's height, over the square root of its object's area.
_CROWN = 0.3  # Over the same, how far down an object is still head rather than shoulders.
_MAX_HEAD = 0.6  # Over the window's height. Of a close-up, the part that must stay.
_TIP = 0.001  # The share of an object that may lie above its head, as an aerial or a speck does.
_LOWER = 0.01  # What a head at the photo's foot counts for, beside one at its top.
_BALL, _TALL = 0.94, 1.3  # A ball fills this much of its ellipse, and is no taller for its width.
_HEADROOM = 0.025  # Over the window's side.
# What a whole head and the room around it are worth, where all of the objects' area is worth 1.
_HEAD_WORTH, _ROOM_WORTH = 2.0, 1.0

_Head = tuple[np.ndarray, float]  # Its spans, and how much it counts.


def best_crop(
    subject: np.ndarray,
    size: Size,
    aspect: float,
    margin: float | None = None,
    owners: np.ndarray | None = None,
    pad: bool = False,
) -> Window:
    """A window on a photo of `size`, centred if there is no object.

    Args:
        subject: The objects' map in 0..1, at any resolution.
        size: The photo's width and height.
        aspect: The window's width over its height.
        margin: If given, zoom in on the objects, leaving this share of their size on each side.
            Otherwise the window is as large as the photo allows.
        owners: The number of the object that each cell of the map belongs to. By default, one.
        pad: Whether the window may reach beyond the photo, where it would else cut the objects.
    """
    if not (0 < aspect < np.inf and (margin is None or 0 <= margin < np.inf)):
        raise UsageError("The aspect ratio must be above 0, and the margin not below 0.")
    weights = np.where(subject >= 0.1, subject, 0) if subject.max() >= 0.5 else 0 * subject
    spans = _spans(subject, size)
    height = min(size[1], size[0] / aspect)
    if pad and weights.any() and _fitting_height(spans, aspect, 0) > height:
        height = max(size[1], size[0] / aspect)  # All of the photo, less what the margin spares.
        margin = _HEADROOM if margin is None else margin
    if margin is not None and weights.any():
        height = min(height, _fitting_height(spans, aspect, margin))
    lengths = [max(1, round(x)) for x in (height * aspect, height)]
    ids = (subject >= 0.5) * (1 if owners is None else owners + 1)
    heads = heads_of([ids == n for n in np.unique(ids[ids > 0])], size, lengths[1])
    left, top = (
        _place(weights.sum(axis), spans[axis], heads, axis, size[axis], lengths[axis])
        for axis in (0, 1)
    )
    return left, top, left + lengths[0], top + lengths[1]


def _spans(subject: np.ndarray, size: Size) -> np.ndarray:
    """[across or down, first or last]: the objects' extent in pixels; the photo's if none."""
    return np.array([_span(subject.max(axis) >= 0.5, side) for axis, side in enumerate(size)])


def _span(occupied: np.ndarray, side: int) -> tuple[float, float]:
    scale = side / len(occupied)
    return occupied.argmax() * scale, side - occupied[::-1].argmax() * scale


def _fitting_height(spans: np.ndarray, aspect: float, margin: float) -> float:
    width, height = spans[:, 1] - spans[:, 0]
    return float((1 + 2 * margin) * max(height, width / aspect))


def heads_of(masks: list[np.ndarray], size: Size, window_height: int) -> list[_Head]:
    """The higher and larger an object, the more its head counts: a rider's, over the horse's."""
    heads = [_head(mask, size, window_height) for mask in masks if not _is_ball(mask, size)]
    weights = [extent * _LOWER ** (spans[1, 0] / size[1]) for spans, extent in heads]
    return [(spans, x / sum(weights)) for (spans, _), x in zip(heads, weights, strict=True)]


def _is_ball(mask: np.ndarray, size: Size) -> bool:
    """A fruit, a plate or a face that fills the frame has no head, and is best kept centred."""
    points = np.argwhere(mask) * np.divide(size[::-1], mask.shape)
    if len(points) < 3:
        return False
    (down, both), (_, across) = np.cov(points.T)
    ellipse = 4 * np.pi * np.sqrt(max(down * across - both**2, 0))
    return bool(mask.mean() * size[0] * size[1] > _BALL * ellipse and down < _TALL**2 * across)


def _head(mask: np.ndarray, size: Size, window_height: int) -> tuple[np.ndarray, float]:
    """The spans of an object's head, and the object's size."""
    extent, cell = np.sqrt(mask.mean() * size[0] * size[1]), size[1] / len(mask)
    first = int(np.argmax(np.cumsum(mask.sum(axis=1)) > _TIP * mask.sum()))
    crown = mask[first : first + 1 + int(_CROWN * extent / cell)]
    bottom = first * cell + min(_HEAD * extent, _MAX_HEAD * window_height)
    down = first * cell, min(bottom, _span(mask.max(axis=1), size[1])[1])
    return np.array([_span(crown.max(axis=0), size[0]), down]), extent


def _place(
    profile: np.ndarray,
    span: np.ndarray,
    heads: list[_Head],
    axis: int,
    side: int,
    length: int,
) -> int:
    """The start that keeps the most heads and area; among equals, the one nearest to centred."""
    if length >= side:
        return (side - length) // 2
    starts = np.arange(side - length + 1)
    edges, before = np.linspace(0, side, len(profile) + 1), np.append(0, np.cumsum(profile))
    kept = np.interp(starts + length, edges, before) - np.interp(starts, edges, before)
    scores = kept / max(before[-1], 1e-9)
    if span[1] - span[0] > length + 0.5:
        room = _HEADROOM * length
        for spans, share in heads:
            low, high = spans[axis]
            roomy = max(low - room, 0), min(high + room, side)
            worth = _HEAD_WORTH * _whole(low, high, starts, length)
            scores += share * (worth + _ROOM_WORTH * _whole(*roomy, starts, length))
    else:
        scores[(starts > span[0] + 0.75) | (starts + length < span[1] - 0.75)] = -1
    best = starts[scores >= scores.max() - _AS_GOOD]
    return int(best[np.abs(best + length / 2 - span.mean()).argmin()])


def _whole(low: float, high: float, starts: np.ndarray, length: int) -> np.ndarray:
    """1 for the windows that hold all of a span, and falling fast as they cut into it."""
    inside = np.minimum(high, starts + length) - np.maximum(low, starts)
    return np.asarray((inside.clip(min=0) / max(high - low, 1e-9)) ** 4)
