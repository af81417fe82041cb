"""Finds the heads that a crop should keep whole.

They are the blobs of a model's head map. Where that shows none on an object, the object's top is
taken for its head, which also suits a tower or a bottle.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sos_tf.core.objects import Objects
from sos_tf.images import Size

_EDGE, _PEAK = 0.35, 0.6  # The head map's level at a head's edge, and what it must reach inside.
_WAIST = 0.7  # A blob that narrows to this share of its width on both sides is two heads.
_OWNED = 0.2  # A head is an object's if that covers this much of its box.
# Beside a head on an object, one elsewhere counts this much for its size, and an object's top so.
_BYSTANDER, _GUESSED = 0.4, 0.1
_BEHIND = 0.5  # A bystander's head that is smaller beside the largest need not be in the crop.
_HEAD = 0.45  # A top's height, over the square root of its object's area.
_CROWN = 0.3  # Over the same, how far down an object is still head rather than shoulders.
_MAX_HEAD = 0.6  # Over the window's height. Of a close-up's top, the part that must stay.
_TIP = 0.001  # The share of an object that may lie above its head, as an aerial or a speck does.
_LOWER = 0.01  # What a top at the photo's foot counts for, beside one at its top.
_BALL, _TALL = 0.94, 1.3  # A ball fills this much of its ellipse, and is no taller for its width.
_TOGETHER = 0.6  # Heads within this share of the photo's shorter side have one focus.


class Head(NamedTuple):
    """A head in a photo.

    Attributes:
        spans: [across or down, first or last], in pixels.
        share: What keeping it counts for. Those of a photo add up to 1 at most.
        cost: What cutting through it counts for, on the same scale. It is 0 for an object's top.
    """

    spans: np.ndarray
    share: float
    cost: float = 0.0


def head_boxes(head_map: np.ndarray | None) -> Objects:
    """The heads in a [rows, columns] map, scored by their peaks."""
    if head_map is None:
        return Objects()
    cells = np.reshape([*_blocks(head_map * (head_map > _EDGE))], (-1, 4)).astype(int)
    peaks = np.array([head_map[top:end, left:right].max() for left, top, right, end in cells], "f")
    return Objects(cells / np.tile(head_map.shape[::-1], 2), peaks)[peaks >= _PEAK]


def _blocks(plane: np.ndarray, left: int = 0, top: int = 0) -> Iterator[tuple[int, int, int, int]]:
    """The boxes of a plane's blobs, by cutting along its rows and columns, with no SciPy."""
    across, down = (_runs(plane.any(axis)) for axis in (0, 1))
    if len(across) == len(down) == 1:  # Heads that touch are parted at a waist.
        across = _at_waist(plane.sum(axis=0), across)
        down = _at_waist(plane.sum(axis=1), down) if len(across) == 1 else down
    for (x0, x1), (y0, y1) in itertools.product(across, down):
        if len(across) == len(down) == 1:
            yield left + x0, top + y0, left + x1, top + y1
        else:
            yield from _blocks(plane[y0:y1, x0:x1], left + x0, top + y0)


def _runs(occupied: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(occupied, prepend=False, append=False)).reshape(-1, 2)


def _at_waist(sums: np.ndarray, run: np.ndarray) -> np.ndarray:
    """A [1, 2] run, or its two parts if the sums dip far enough between them."""
    rims = np.minimum(np.maximum.accumulate(sums), np.maximum.accumulate(sums[::-1])[::-1])
    waist = int(np.argmax(_WAIST * rims - sums))
    is_deep = sums[waist] < _WAIST * rims[waist]
    return np.insert(run, 1, [waist, waist]).reshape(2, 2) if is_deep else run


def heads_of(ids: np.ndarray, size: Size, window_height: float, seen: Objects) -> list[Head]:
    """The heads in a photo of `size`. The larger one is, the more it counts.

    Args:
        ids: [rows, columns]: 0 for the background, and from 1 for the objects.
        size: The photo's width and height.
        window_height: That of the crop, in pixels.
        seen: What `head_boxes` found.
    """
    owners = np.array([_owner(ids[y0:y1, x0:x1]) for x0, y0, x1, y1 in _cells(seen, ids)], int)
    masks = (ids == n for n in np.setdiff1d(ids[ids > 0], owners))
    tops = [_top(mask, size, window_height) for mask in masks if not _is_ball(mask, size)]
    # The higher an object, the more its top counts: a rider's, over the horse's.
    guessed = np.array([extent * _LOWER ** (spans[1, 0] / size[1]) for spans, extent in tops])
    largest = max((extent for _, extent in tops), default=0)
    guessed *= _GUESSED * largest / max(guessed.sum(), 1e-9)

    sizes = np.sqrt(seen.areas * size[0] * size[1])
    weights = sizes * np.where(owners > 0, 1, _BYSTANDER)
    is_wanted = (owners > 0) | (sizes >= _BEHIND * max(sizes.max(initial=0), _HEAD * largest))
    total = max(weights.sum() + guessed.sum(), 1e-9)
    costs = np.sqrt(weights * weights.max(initial=0)) / total
    spans = (seen.boxes.reshape(-1, 2, 2) * size).transpose(0, 2, 1)
    found = list(map(Head, spans, weights * is_wanted / total, costs, strict=True))
    return found + [Head(x, weight / total) for (x, _), weight in zip(tops, guessed, strict=True)]


def focus(ids: np.ndarray, size: Size, head_map: np.ndarray | None) -> tuple[float, float]:
    """The x and y in 0..1 of the main head and those beside it, or else of the objects' middle."""
    heads = heads_of(ids, size, size[1], head_boxes(head_map))
    heads = [head for head in heads if head.share and (head.cost or head_map is None)]
    if heads:
        middles = np.array([head.spans.mean(axis=1) for head in heads])
        shares = np.array([head.share for head in heads])
        is_near = np.abs(middles - middles[:, None]).max(axis=-1) < _TOGETHER * min(size)
        x, y = np.average(middles, 0, shares * is_near[(is_near @ shares + shares).argmax()]) / size
    else:
        y, x = (np.argwhere(ids).mean(axis=0) + 0.5) / ids.shape if ids.any() else (0.5, 0.5)
    return float(x), float(y)


def span(occupied: np.ndarray, side: int) -> tuple[float, float]:
    """From the first to the last of a line's occupied cells, in pixels. All of it if none is."""
    scale = side / len(occupied)
    return occupied.argmax() * scale, side - occupied[::-1].argmax() * scale


def _cells(heads: Objects, ids: np.ndarray) -> np.ndarray:
    return heads.pixel_boxes((ids.shape[1], ids.shape[0]))


def _owner(ids: np.ndarray) -> int:
    """The object that holds the most of a head's box, or 0."""
    return int(np.bincount(ids[ids > 0]).argmax()) if np.mean(ids > 0) >= _OWNED else 0


def _is_ball(mask: np.ndarray, size: Size) -> bool:
    """A fruit, a plate or a face that fills the frame has no top, and is best kept centred."""
    points = np.argwhere(mask) * np.divide(size[::-1], mask.shape)
    if len(points) < 3:
        return False
    (down, both), (_, across) = np.cov(points.T)
    ellipse = 4 * np.pi * np.sqrt(max(down * across - both**2, 0))
    return bool(mask.mean() * size[0] * size[1] > _BALL * ellipse and down < _TALL**2 * across)


def _top(mask: np.ndarray, size: Size, window_height: float) -> tuple[np.ndarray, float]:
    """The spans of an object's top, and the object's size."""
    extent, cell = np.sqrt(mask.mean() * size[0] * size[1]), size[1] / len(mask)
    first = int(np.argmax(np.cumsum(mask.sum(axis=1)) > _TIP * mask.sum()))
    crown = mask[first : first + 1 + int(_CROWN * extent / cell)]
    bottom = first * cell + min(_HEAD * extent, _MAX_HEAD * window_height)
    down = first * cell, min(bottom, span(mask.max(axis=1), size[1])[1])
    return np.array([span(crown.max(axis=0), size[0]), down]), extent
