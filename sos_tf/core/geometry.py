"""Boxes and blobs in NumPy. A box is xmin, ymin, xmax, ymax, with the maxima exclusive."""

from typing import Any

import numpy as np

Size = tuple[int, int]  # width, height
Window = tuple[int, int, int, int]  # xmin, ymin, xmax, ymax; the maxima are exclusive


def fit_within(size: Size, long_side: int) -> Size:
    """`size`, shrunk if need be so that neither side is over `long_side`."""
    scale = min(1.0, long_side / max(size))
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))


def area(boxes: np.ndarray) -> np.ndarray:
    """The area of each of [..., 4] boxes."""
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n, m] areas of intersection of [n, 4] and [m, 4] boxes."""
    a, b = first[:, None], second[None]
    corners = [np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])]
    return area(np.concatenate(corners, axis=-1))


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n, m] intersection over union of [n, 4] and [m, 4] boxes."""
    shared = shared_area(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-12)


def blobs(mask: np.ndarray, min_share: float = 0.1) -> np.ndarray:
    """[n, 4] boxes in 0..1 of a mask's blobs, largest first, down to `min_share` of the largest."""
    from scipy import ndimage  # Slow to import, and most predictions never need it.

    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    sizes = np.bincount(labels[mask])[1:]
    extents = ndimage.find_objects(labels)
    kept = [extents[i] for i in np.argsort(-sizes) if sizes[i] >= min_share * sizes.max()]
    boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in kept]).reshape(-1, 4)
    return (boxes / np.tile(mask.shape[::-1], 2)).astype(np.float32)


def cubic(distance: Any) -> Any:
    """Keys's bicubic kernel (a = -0.5) from 0 to 2, for NumPy arrays and graph tensors alike."""
    far, near = 2 - distance, (1 - distance + abs(1 - distance)) / 2
    return far * far * (far - 1) / 2 + near * near * (1 - 2 * near)
