"""Shares a photo's salient pixels out among its objects."""

import numpy as np

from sos_tf.images import Size
from sos_tf.inference.restoring import resized
from sos_tf.objects import Objects

_SIDE = 56


def box_logits(objects: Objects) -> np.ndarray:
    """[objects, rows, columns] claims for a model that has none: a pixel goes to the nearest box.

    Within several boxes, it goes to the one that it is most central in.
    """
    line = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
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


def levelled(saliency: np.ndarray, objects: Objects, logits: np.ndarray) -> np.ndarray:
    """The map with each object brightened to a peak of 1, so that none has an empty mask."""
    size = saliency.shape[1], saliency.shape[0]
    result, owner = saliency / max(float(saliency.max()), 1e-6), owners(logits, size)
    for number, (left, top, right, bottom) in enumerate(objects.pixel_boxes(size)):
        part, own = result[top:bottom, left:right], owner[top:bottom, left:right] == number
        np.divide(part, max(float(part.max(initial=0, where=own)), 1e-6), out=part, where=own)
    return result
