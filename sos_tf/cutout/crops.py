"""Chooses the crop that best keeps a photo's objects, and keeps a head whole or leaves it out."""

from collections.abc import Sequence

import numpy as np

from sos_tf.core.errors import UsageError
from sos_tf.cutout.heads import Head, head_boxes, heads_of, span
from sos_tf.images import Size, Window

_AS_GOOD = 0.002  # Places that score within this much of the best count as equal.
_HEADROOM = 0.025  # Over the window's side.
# What a whole head and the room around it are worth, where all of the objects' area is worth 1.
_HEAD_WORTH, _ROOM_WORTH = 2.0, 1.0
# Over a head's worth: what cutting it costs, and what it adds that one main head is whole. Without
# that, a crop of no head would be the way out of a crowd.
_CUT, _MAIN = 2.0, 2.5
_DOUBT = 0.25  # How far beyond its box a head may reach, over its size.
_HAIR = 0.6  # Of what a head that is too tall for the window loses, the share at its top.
_FIT = 1.0  # What it is worth that objects which fit lose nothing.


def best_crop(
    subject: np.ndarray,
    size: Size,
    aspect: float,
    margin: float | None = None,
    owners: np.ndarray | None = None,
    pad: bool = False,
    head_map: np.ndarray | None = None,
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
        head_map: The model's, if it gives one.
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
    heads = heads_of(ids, size, lengths[1], head_boxes(head_map))
    fit = np.inf if pad or margin is not None else _FIT
    left, top = (
        _place(weights.sum(axis), spans[axis], heads, axis, size[axis], lengths[axis], fit)
        for axis in (0, 1)
    )
    return left, top, left + lengths[0], top + lengths[1]


def _spans(subject: np.ndarray, size: Size) -> np.ndarray:
    """[across or down, first or last]: the objects' extent in pixels; the photo's if none."""
    return np.array([span(subject.max(axis) >= 0.5, side) for axis, side in enumerate(size)])


def _fitting_height(spans: np.ndarray, aspect: float, margin: float) -> float:
    width, height = spans[:, 1] - spans[:, 0]
    return float((1 + 2 * margin) * max(height, width / aspect))


def _place(
    profile: np.ndarray,
    extent: np.ndarray,
    heads: list[Head],
    axis: int,
    side: int,
    length: int,
    fit: float,
) -> int:
    """The start that is worth the most; among equals, the one nearest to centred."""
    if length >= side:
        return (side - length) // 2
    starts, fits = np.arange(side - length + 1), extent[1] - extent[0] <= length + 0.5
    scores = worths(profile, [x for x in heads if x.cost or not fits], axis, starts, side, length)
    if fits:
        scores[(starts > extent[0] + 0.75) | (starts + length < extent[1] - 0.75)] -= fit
    best = starts[scores >= scores.max() - _AS_GOOD]
    return int(best[np.abs(best + length / 2 - extent.mean()).argmin()])


def worths(
    profile: np.ndarray,
    heads: Sequence[Head],
    axis: int,
    starts: np.ndarray,
    side: int,
    length: int,
    rooms: Sequence[tuple[float, float]] = ((0, _HEAD_WORTH), (_HEADROOM, _ROOM_WORTH)),
) -> np.ndarray:
    """What a window keeps at each of its `starts` along one axis, less the heads that it cuts.

    Args:
        profile: The objects' area along the axis, at any resolution. All of it is worth 1.
        heads: Those of the photo.
        axis: 0 for across, and 1 for down.
        starts: In pixels.
        side: The photo's length along the axis.
        length: The window's.
        rooms: Pairs of a room around the heads, in windows, and what they are worth with it.
    """
    ends = np.stack([starts, starts + length])
    before = np.cumulative_sum(profile, dtype=float, include_initial=True)
    before /= max(before[-1], 1e-9)
    (scores,) = np.diff(np.interp(ends, np.linspace(0, side, len(before)), before), axis=0)
    is_inside = (ends > 0) & (ends < side)  # The photo's own edge cuts nothing.
    main, largest = np.zeros(len(starts)), max((x.share for x in heads if x.cost), default=0)
    for head in heads:
        low, high = head.spans[axis]
        doubt, cuts = _DOUBT * (high - low), np.zeros(len(starts))
        if head.cost and high - low > length:
            low += (high - low - length) * (_HAIR if axis else 0.5)
            high = low + length
        elif head.cost:
            depths = np.interp(ends, (low - doubt, low, high, high + doubt), (0, 1, 1, 0)) ** 2
            cuts = (depths * is_inside).max(axis=0)
        for room, worth in rooms:
            roomy = max(low - room * length, 0), min(high + room * length, side)
            kept = head.share * _whole(*roomy, starts, length)
            scores += worth * (kept - _CUT * head.cost * cuts)
        if head.cost and head.share:
            main = np.maximum(main, head.share / largest * _whole(low, high, starts, length))
    all_seen = sum(x.share for x in heads if x.cost) * sum(worth for _, worth in rooms)
    return np.asarray(scores + _MAIN * all_seen * main)


def _whole(low: float, high: float, starts: np.ndarray, length: int) -> np.ndarray:
    """1 for the windows that hold all of a span, and falling fast as they cut into it."""
    inside = np.minimum(high, starts + length) - np.maximum(low, starts)
    return np.asarray((inside.clip(min=0) / max(high - low, 1e-9)) ** 4)
