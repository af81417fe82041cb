"""The step from a network's outputs to its subject, written once for Python and every export.

Each function takes its operations from `ops`, which is `numpy` in Python and `keras.ops` in an
export. Like `Proposals`, they are plain arithmetic on fixed shapes, which every runtime has.
"""

import functools
from typing import Any

import numpy as np

from sos_tf.core.outputs import MANY
from sos_tf.core.prompts import SIDE, SURE
from sos_tf.core.selection import CELLS

Array = Any

FAINT = 0.3  # A level of the map that leaves no trace in a mask.
_STEEP = 1e3
_DARKEST = 1e-4  # No peak is brightened from less.
_FAINTEST = 0.2  # A map that stays below this offers nothing.
# Even a lawn's map has specks. They are no subject if the count all but rules one out.
_SPECKS, _RULED_OUT = 0.02, 0.98  # Their share of the map, and the probability of a count of 0.
_VIEW, _LEAST_VIEW = 1.4, 0.4  # A close-up's side, over the subject's and over the photo's.
_RAMP = 1.3  # The width of an outline's edge, in pixels.
_WORTH_ZOOMING = 0.7  # The most of the photo that a close-up may show.


def _positive(ops: Any, x: Array) -> Array:
    """1 where x is above 0, and 0 elsewhere."""
    return ops.clip(x * _STEEP, 0, 1)


def _most(ops: Any, x: Array, axis: int | tuple[int, ...] = 1) -> Array:
    return ops.max(x, axis=axis, keepdims=True)


def _shared_out(
    ops: Any, saliency: Array, boxes: Array, scores: Array, claims: Array
) -> tuple[Array, Array, Array]:
    """On a coarse grid: the map's peaks, the cells in each kept box, and those that it wins."""
    fine = claims.shape[2]
    step = max(x for x in range(1, max(fine // CELLS, 1) + 1) if fine % x == 0)
    claims = claims[:, :, step // 2 :: step, step // 2 :: step]
    (_, rows, columns), (_, number, side, _) = saliency.shape, claims.shape
    strips = ops.reshape(saliency, (-1, side, rows // side, columns))
    cells = ops.max(ops.reshape(ops.max(strips, axis=2), (-1, side, side, columns // side)), axis=3)

    kept = ops.reshape(_positive(ops, scores), (-1, number, 1, 1))
    edges = np.linspace(0, 1, side + 1, dtype=np.float32)
    left, top, right, bottom = (boxes[:, :, i : i + 1] for i in range(4))
    across = _positive(ops, edges[1:] - left) * _positive(ops, right - edges[:-1])
    down = _positive(ops, edges[1:] - top) * _positive(ops, bottom - edges[:-1])
    boxed = _positive(ops, kept * ops.expand_dims(down, 3) * ops.expand_dims(across, 2))
    claims = claims - _STEEP * (1 - kept)
    own = boxed * (1 - _positive(ops, _most(ops, claims) - claims))
    return ops.expand_dims(cells, 1), boxed, own


def mask_areas(ops: Any, saliency: Array, boxes: Array, scores: Array, claims: Array) -> Array:
    """[batch, n]: the share of the photo that each object gets of `counted_subject`, in its box."""
    cells, _, own = _shared_out(ops, saliency, boxes, scores, claims)
    down, across = (length // cells.shape[2] for length in saliency.shape[1:])
    middles = ops.expand_dims(saliency[:, down // 2 :: down, across // 2 :: across], 1)
    peaks = ops.maximum(_most(ops, own * cells, (2, 3)), _DARKEST)
    return ops.mean(own * _positive(ops, middles / peaks - 0.5), axis=(2, 3))


def counted_subject(
    ops: Any, saliency: Array, count: Array, boxes: Array, scores: Array, claims: Array
) -> Array:
    """The map, made to agree with the objects at a cut of 0.5.

    Each object is brightened to a peak of 1, so that none has an empty mask. A stray, which is a
    blob that touches no box, is cleared, but not in a crowd, which can outnumber its boxes.

    Args:
        ops: `numpy` or `keras.ops`.
        saliency: [batch, rows, columns], whose sides are multiples of the claims'.
        count: float32 [batch].
        boxes: [batch, n, 4] in 0..1.
        scores: [batch, n]. Those of boxes that the count does not keep are 0.
        claims: [batch, n, cells, cells].
    """
    cells, boxed, own = _shared_out(ops, saliency, boxes, scores, claims)
    (_, rows, columns), side = saliency.shape, cells.shape[2]
    strips = ops.reshape(saliency, (-1, side, rows // side, columns))
    count, most = ops.reshape(count, (-1, 1, 1, 1)), functools.partial(_most, ops)
    peak = most(own * most(own * cells, (2, 3))) + (1 - most(own)) * most(cells, (2, 3))
    gain = 1 / ops.maximum(peak, _DARKEST)

    salient = _positive(ops, cells * gain - FAINT)
    reached = salient * most(boxed)
    near = np.float32(np.abs(np.subtract.outer(np.arange(side), np.arange(side))) <= 1)
    for _ in range(side // 2):
        reached = ops.minimum(ops.matmul(near, ops.matmul(reached, near)), salient)
    is_exact = _positive(ops, MANY - count) * most(boxed, (1, 2, 3))
    gain = gain * (1 - is_exact * (salient - reached)) * _positive(ops, count)
    wide = ops.concatenate([ops.reshape(gain, (-1, side, side, 1))] * (columns // side), axis=3)
    normalised = strips * ops.reshape(wide, (-1, side, 1, columns))
    return ops.clip(ops.reshape(normalised, (-1, rows, columns)), 0, 1)


def likeliest_subject(ops: Any, saliency: Array, none: Array) -> Array:
    """The map at a peak of 1, for someone who wants a subject from a photo counted as empty.

    It is 0 all over if it offers none. `none` is the probability of a count of 0.
    """
    peak = ops.max(saliency)
    normalised = saliency / ops.maximum(peak, _FAINTEST)
    share = ops.mean(_positive(ops, normalised - 0.5))
    offers = (peak >= _FAINTEST) & ((none <= _RULED_OUT) | (share >= _SPECKS))
    return ops.where(offers, normalised, 0 * normalised)


def extent(ops: Any, subject: Array, level: float = 0.5) -> Array:
    """[4]: the box, in 0..1, of what is above `level` in a [rows, columns] plane."""
    lows, highs = [], []
    for axis in (0, 1):
        line = ops.where(ops.max(subject, axis=axis) > level, np.float32(1), np.float32(0))
        cells = ops.cumsum(0 * line + 1)
        highs.append(ops.max(line * cells) / cells[-1])
        lows.append(ops.minimum(1 - ops.max(line * (cells[-1] + 1 - cells)) / cells[-1], highs[-1]))
    return ops.stack([*lows, *highs])


def close_up(ops: Any, subject: Array) -> tuple[Array, Array]:
    """Where the outline model should look, to see the subject as large as it can.

    Returns:
        The width and height to which the photo is resized, and the x and y of the square of SIDE
        that is then cut from it. Both are whole numbers, as float32.
    """
    box = extent(ops, subject, FAINT)
    shares = ops.clip((box[2:] - box[:2]) * _VIEW, _LEAST_VIEW, 1)
    size = ops.round(
        SIDE / ops.where(shares[0] * shares[1] > _WORTH_ZOOMING, 0 * shares + 1, shares)
    )
    corner = ops.round(((box[:2] + box[2:]) * size - SIDE) / 2)
    return size, ops.minimum(ops.maximum(corner, 0), size - SIDE)


def prior_of(ops: Any, mask: Array) -> Array:
    """A soft mask as the logits that the outline model takes."""
    least = float(1 / (1 + np.exp(SURE)))
    shares = ops.clip(mask, least, 1 - least)
    return ops.log(shares / (1 - shares))


def mask_of(ops: Any, logits: Array) -> Array:
    """The outline model's [rows, columns] logits, cut at 0 with an antialiased edge.

    Their sigmoid says how sure the model is, which must not show as translucency.
    """
    padded = ops.pad(logits, [(1, 1), (1, 1)], "symmetric")
    across, down = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    slope = ops.sqrt(across * across + down * down + 0.04) / 2
    return ops.clip(0.5 + logits / (_RAMP * slope), 0, 1)
