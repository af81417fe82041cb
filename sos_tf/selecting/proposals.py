"""Proposes boxes from a saliency map, for models that have no box head."""

import numpy as np

from sos_tf.core.geometry import blobs
from sos_tf.core.outputs import MAX_BOXES


def from_map(saliency: np.ndarray) -> np.ndarray:
    """[n, 5] proposals, best first: the map's blobs, scored by the saliency that each box holds."""
    peak = float(saliency.max())
    if peak <= 0:
        return np.zeros((0, 5), np.float32)
    boxes = blobs(saliency >= peak / 2, min_share=0.02)[:MAX_BOXES]
    pixels = np.rint(boxes * np.tile(saliency.shape[::-1], 2)).astype(int)
    parts = [saliency[top:bottom, left:right] for left, top, right, bottom in pixels]
    mass = np.array([part.sum() for part in parts])
    scores = np.array([part.max() for part in parts]) * np.sqrt(mass / mass.max())
    return np.column_stack([boxes, scores])[np.argsort(-scores, kind="stable")].astype(np.float32)
