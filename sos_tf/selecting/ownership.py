"""Shares a photo's salient pixels out among its objects."""

import numpy as np
from PIL import Image

from sos_tf.core.objects import Objects
from sos_tf.core.restoring import resized
from sos_tf.images import Size

SIDE = 56
FAINT = 0.3  # A level of the map that leaves no trace in a mask.
INSIDE = 0.1  # The share of a blob that must lie in a box for it to be part of an object.


def box_logits(objects: Objects) -> np.ndarray:
    """[objects, rows, columns] claims for a model that has none: a pixel goes to the nearest box.

    Within several boxes, it goes to the one that it is most central in.
    """
    line = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE
    low, high = objects.boxes[:, :2, None], objects.boxes[:, 2:, None]
    outside = np.maximum(low - line, line - high).clip(min=0)
    costs = 30 * outside + np.abs(line - (low + high) / 2) / (high - low + 0.1)
    return -costs[:, 0, None, :] - costs[:, 1, :, None]


def owners(logits: np.ndarray, size: Size) -> np.ndarray:
    """uint8 [height, width]: which of [objects, rows, columns] logits is highest at each pixel."""
    owner = np.zeros(size[::-1], np.uint8)
    if len(logits) > 1:
        best = resized(logits[0], size)
        for number, plane in enumerate(logits[1:], 1):
            own = resized(plane, size)
            owner[own > best] = number
            np.maximum(best, own, out=best)
    return owner


def levelled(saliency: np.ndarray, objects: Objects, owner: np.ndarray) -> np.ndarray:
    """The map with each object brightened to a peak of 1, so that none has an empty mask."""
    size = saliency.shape[1], saliency.shape[0]
    result = saliency / max(float(saliency.max()), 1e-6)
    for number, (left, top, right, bottom) in enumerate(objects.pixel_boxes(size)):
        part, own = result[top:bottom, left:right], owner[top:bottom, left:right] == number
        np.divide(part, max(float(part.max(initial=0, where=own)), 1e-6), out=part, where=own)
    return result


def without_strays(saliency: np.ndarray, objects: Objects) -> np.ndarray:
    """The map less its blobs that lie outside the objects' boxes, and so were not counted."""
    boxed, salient = np.zeros(saliency.shape, bool), saliency > FAINT
    boxes = objects.pixel_boxes((saliency.shape[1], saliency.shape[0]))
    regions = [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in boxes]
    for region in regions:
        boxed[region] = True
    if not (salient & ~boxed).any():
        return saliency
    from scipy import ndimage  # Slow to import, and most predictions never need it.

    blobs, number = ndimage.label(salient)
    inside, whole = (np.bincount(blobs[part], minlength=number + 1) for part in (boxed, salient))
    stray = (inside < INSIDE * whole) & (np.arange(number + 1) > 0)
    for region in regions:  # No object is emptied.
        stray[blobs[region].flat[saliency[region].argmax()]] = False
    return np.where(stray[blobs], np.float32(0), saliency)


def restore_lost(alpha: np.ndarray, ids: np.ndarray) -> None:
    """Draws each object of the coarse `ids` that refining has all but removed from `alpha`."""
    height, width = alpha.shape
    for mask in (ids == number for number in range(1, ids.max() + 1)):
        rows, columns = (np.argwhere(mask) + 0.5).T * np.divide(alpha.shape, mask.shape)[:, None]
        if np.sum(alpha[rows.astype(int), columns.astype(int)] > 127) < 0.2 * len(rows):
            drawn = Image.fromarray(mask * np.uint8(255))
            enlarged = drawn.resize((width, height), Image.Resampling.BILINEAR)
            np.maximum(alpha, np.asarray(enlarged), out=alpha)
