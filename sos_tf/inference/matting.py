"""Moves a small map's edges onto those of the full-size photo: He and Sun's fast guided filter."""

import numpy as np
from PIL import Image

from sos_tf.images import Photo, Size, fit_within

_WORKING_SIDE = 320  # The filter's coefficients are smooth, so they are found at this size.
_WINDOW = 5  # At that size.
_SMOOTHING = 1e-3  # Colour variance, for 0..1 levels, below which an edge is ignored.
_STEEPNESS = 3.0  # The filter leaves a halo; this turns it into an edge.
_TILE = 128


def _resized(plane: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR))


def _coefficients(guide: np.ndarray, target: np.ndarray) -> np.ndarray:
    """[4, height, width]: the local linear function of R, G, B and 1 that best gives `target`."""
    from scipy import ndimage  # Slow to import, and most predictions never need it.

    def mean(planes: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(planes, _WINDOW, mode="nearest", axes=(-2, -1))

    colour, level = mean(guide), mean(target)
    edge = np.abs(level - np.rint(level)) > 0.004  # Elsewhere the function is a constant.
    first, second = np.triu_indices(3)
    moments = mean(guide[first] * guide[second]) - colour[first] * colour[second]
    covariance = moments[:, edge].T[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]] + _SMOOTHING * np.eye(3)
    shared = (mean(guide * target) - colour * level)[:, edge].T
    slopes = np.zeros_like(guide)
    slopes[:, edge] = np.linalg.solve(covariance, shared[..., None])[..., 0].T
    return mean(np.concatenate([slopes, [level - (slopes * colour).sum(axis=0)]]))


def _alpha(levels: np.ndarray) -> np.ndarray:
    return (((levels - 0.5) * _STEEPNESS + 0.5).clip(0, 1) * 255 + 0.5).astype(np.uint8)


def refine(small: np.ndarray, photo: Photo) -> np.ndarray:
    """The uint8 alpha, at the photo's size, of a map in 0..1."""
    width, height = photo.size
    alpha = np.zeros((height, width), np.uint8)
    if small.max() < 0.5:
        return alpha
    image, size = photo.rgb(managed=False), fit_within(photo.size, _WORKING_SIDE)
    guide = np.asarray(image.resize(size, Image.Resampling.BOX), np.float32).transpose(2, 0, 1)
    planes = _coefficients(np.ascontiguousarray(guide / 255), _resized(small, size))
    layers = [Image.fromarray(plane) for plane in planes]
    flat = np.where(np.abs(planes[:3]).sum(axis=0) < 0.01, _alpha(planes[3]).astype(int), -1)

    # Tile by tile, since only those on an edge need the photo's pixels.
    across, down = size[0] / width, size[1] / height
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            right, bottom = min(left + _TILE, width), min(top + _TILE, height)
            box = (
                left * across,
                top * down,
                min(right * across, size[0]),
                min(bottom * down, size[1]),
            )
            near = flat[int(box[1]) : int(box[3]) + 1, int(box[0]) : int(box[2]) + 1]
            if near.min() == near.max() >= 0:
                alpha[top:bottom, left:right] = near.min()
                continue
            pixels = np.asarray(image.crop((left, top, right, bottom)), np.float32) / 255
            tile = (right - left, bottom - top)
            *slopes, offset = (
                np.asarray(x.resize(tile, Image.Resampling.BILINEAR, box)) for x in layers
            )
            levels = offset + sum(slope * pixels[..., i] for i, slope in enumerate(slopes))
            alpha[top:bottom, left:right] = _alpha(levels)
    # The filter can smooth a faint or tiny subject away, which must not leave the mask empty.
    return alpha if alpha.max() > 127 else _alpha(_peaked(_resized(small, photo.size)))


def _peaked(levels: np.ndarray) -> np.ndarray:
    return levels / levels.max()
