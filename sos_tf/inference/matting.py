"""Moves a small map's edges onto those of the full-size photo, coarse to fine.

Near an edge, the pixels that the map is sure of show the colours of subject and background there.
Fisher's linear discriminant between the two turns any colour into an alpha, and their spread says
how far to trust it over the map. So fur against a plain wall follows the photo, and an edge in
clutter follows the map.
"""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from sos_tf.images import Photo, Size, fit_within
from sos_tf.inference.drawings import is_logo, with_insides
from sos_tf.inference.restoring import restored


class _Level(NamedTuple):
    """One pass's constants, fitted to DUTS-TR and its composites. Lengths are in its own pixels."""

    reach: float  # How far the true edge may be from the map's.
    doubt: float  # The variance of the map's error within that reach,
    soft_doubt: float  # and its growth where the map is grey.
    noise: float  # The least variance of an alpha that is read from colour.
    wariness: float  # How much more a large one counts. Without it, clutter leaves debris.
    steepness: float  # Of the map, where colour says nothing.
    purity: int  # The higher, the clearer a pixel must be to show the background's colour.
    far: float  # The weight of colours beyond the window.
    snap: float  # The most that is rounded away to 0 or to 1.


_COARSE = _Level(1.75, 0.3, 15, noise=0.013, wariness=1, steepness=2, purity=24, far=0.33, snap=0.3)
_FINE = _Level(3.2, 3, 8, noise=1e-4, wariness=8, steepness=1, purity=7, far=0.02, snap=0.12)
_FINE_SIDE, _FINE_FROM = 448, 1200  # The second pass's size, and the photos that get one.
_WINDOW = 2.7  # The deviation of the window in which colours are gathered.
_GRAIN = 1.5e-4  # The least variance of a colour, for levels in 0..1.
_SNAP_DEVIATIONS = 1.5  # A colour this near the subject's or the background's is wholly that.
_EDGE = 0.47  # The map's level at an edge.
_COLOUR_RANGE = np.array([-1, 2], np.float32)  # However odd a colour, its alpha is within this.
_NO_TRUST = 3  # The deviation of an alpha that says nothing.
_CELL = 4  # Colours are summed over squares of this side.
_STRIPS, _STRIP_ROWS = 64, 32  # A photo is finished in so many strips, of at least so many rows.
_UPPER = np.triu_indices(4)
_SYMMETRIC = np.array([[0, 1, 2, 3], [1, 4, 5, 6], [2, 5, 7, 8], [3, 6, 8, 9]])
_GREY = (0.5, 0.5, 0.5, 1)
# The moments of a trace of every colour, which stand in where a side has no sure pixel.
_ANY_COLOUR = 1e-7 * (np.outer(_GREY, _GREY) + np.diag([0.1, 0.1, 0.1, 0]))


def refine(small: np.ndarray, photo: Photo) -> np.ndarray:
    """The uint8 alpha, at the photo's size, of a map in 0..1."""
    if small.max() < 0.5:
        return np.zeros(photo.size[::-1], np.uint8)
    image = photo.rgb(managed=False)
    if (opacity := photo.opacity()) is not None and is_logo(image, opacity):
        return opacity.copy()
    small, sample = with_insides(small, image), _sampled(image, max(small.shape))
    rule = _fitted(sample, restored(small, sample.size), _COARSE)
    if max(image.size) >= _FINE_FROM:
        sample = _sampled(image, _FINE_SIDE)
        rule = _fitted(sample, _applied(rule, sample) / np.float32(255), _FINE)
    if (alpha := _applied(rule, image)).max() > 127:
        return alpha
    whole = restored(small, photo.size)  # A faint or tiny subject must not leave the mask empty.
    return (((whole / whole.max() * 3 - 1).clip(0, 1)) * 255 + 0.5).astype(np.uint8)


def _sampled(image: Image.Image, side: int) -> Image.Image:
    """Single pixels, since averages would hide how much the colours spread."""
    width, height = (_CELL * math.ceil(x / _CELL) for x in fit_within(image.size, side))
    return image.resize((width, height), Image.Resampling.NEAREST)


def _fitted(sample: Image.Image, prior: np.ndarray, level: _Level) -> np.ndarray:
    """[6, rows, columns]: the factors of R, G, B and 1 that give alpha, and its least and most."""
    mask = Image.fromarray((prior > 0.5) * np.uint8(255))
    near = np.asarray(mask.filter(ImageFilter.GaussianBlur(level.reach))) / np.float32(255)
    doubt = near * (1 - near) * (level.doubt + level.soft_doubt * prior * (1 - prior))
    needed = _grown(_cells(doubt).max(axis=(2, 3)) > 0.004)
    grid = np.zeros((6, *needed.shape), np.float32)
    grid[4:] = _NO_TRUST
    grid[:, needed] = _discriminants(_moments(sample, prior, near, needed, level), level).T
    *factors, front_noise, back_noise = (_bilinear(plane, sample.size) for plane in grid)

    # Colour and map are weighed by their variances, and the less colour says, the harder the edge.
    noise = (0.25 + prior) * front_noise**2 + (1.25 - prior) * back_noise**2 + level.noise
    trust = doubt / (doubt + noise * (1 + level.wariness * noise))
    slope = 2 - 0.8 * trust
    gain, rule = trust * slope, np.empty((6, *prior.shape), np.float32)
    for plane, term in zip(rule, [*factors, *_COLOUR_RANGE], strict=True):
        np.multiply(gain, term, out=plane)
    rule[3:] += ((1 - trust) * ((prior - _EDGE) * level.steepness + 0.5) - 0.5) * slope + 0.5
    return rule


def _bilinear(plane: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR))


def _cells(planes: np.ndarray) -> np.ndarray:
    """A view as [rows, columns, _CELL, _CELL, ...]."""
    rows, columns = len(planes) // _CELL, planes.shape[1] // _CELL
    return planes.reshape(rows, _CELL, columns, _CELL, *planes.shape[2:]).swapaxes(1, 2)


def _grown(cells: np.ndarray) -> np.ndarray:
    from scipy import ndimage  # Slow to import, and most predictions never need it.

    return np.asarray(ndimage.maximum_filter(cells, 3))


def _moments(
    sample: Image.Image, prior: np.ndarray, near: np.ndarray, needed: np.ndarray, level: _Level
) -> np.ndarray:
    """[needed cells, 2, 4, 4]: mean products of R, G, B and 1 nearby, in subject and background."""
    from scipy import ndimage

    read = _grown(needed)
    colours = np.ones((read.sum(), _CELL**2, 4), np.float32)
    colours[..., :3] = _cells(np.asarray(sample))[read].reshape(-1, _CELL**2, 3) / np.float32(255)
    own, around = (_cells(plane)[read].reshape(-1, _CELL**2, 1) for plane in (prior, near))
    sums = np.zeros((*needed.shape, 2, len(_UPPER[0])), np.float32)
    for side, sure in enumerate([(own * around) ** 2, ((1 - own) * (1 - around)) ** level.purity]):
        sums[read, side] = ((colours * sure).swapaxes(1, 2) @ colours)[:, *_UPPER]
    offsets = np.arange(-4, 5) * _CELL / _WINDOW
    kernel = np.exp(-(offsets**2) / 2) + level.far * np.exp(-(offsets**2) / 18)
    for axis in (0, 1):
        sums = ndimage.correlate1d(sums, kernel, axis, mode="constant")
    moments = sums[needed][..., _SYMMETRIC] + _ANY_COLOUR
    return np.asarray(moments / moments[..., 3:, 3:])


def _discriminants(moments: np.ndarray, level: _Level) -> np.ndarray:
    """[cells, 6]: the factors that give alpha, and its deviation in subject and in background."""
    means = moments[..., :3, 3]
    spreads = moments[..., :3, :3] - means[..., None] * means[..., None, :] + _GRAIN * np.eye(3)
    apart = means[:, 0] - means[:, 1]
    direction = np.linalg.solve(spreads.mean(axis=1), apart[..., None])[..., 0]
    distance = np.einsum("nc,nc->n", direction, apart)[:, None] + 1e-6
    variances = np.einsum("nc,nscd,nd->ns", direction, spreads, direction)
    noise = (np.sqrt(variances + 1e-9) / distance).clip(max=_NO_TRUST)
    slopes = direction / (distance + 0.3)  # Finite where the two are alike.
    offset = 0.5 - np.einsum("nc,nc->n", slopes, means.mean(axis=1))[:, None]
    high, low = np.minimum(_SNAP_DEVIATIONS * noise, level.snap).T[..., None]
    return np.hstack([np.hstack([slopes, offset - low]) / (1 - high - low), noise])


def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new position, the old ones before and after it, and the latter's weight."""
    places = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
    before = places.astype(int)
    return before, np.minimum(before + 1, old - 1), (places - before).astype(np.float32)


def _applied(rule: np.ndarray, image: Image.Image) -> np.ndarray:
    """The rule's uint8 alpha. Strip by strip, only the columns on an edge need their pixels."""
    width, height = image.size
    above, below, down = _taps(rule.shape[1], height)
    before, after, across = _taps(rule.shape[2], width)
    alpha, step = np.empty((height, width), np.uint8), max(height // _STRIPS, _STRIP_ROWS)
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        first = above[top]
        part = rule[:, first : below[rows][-1] + 1]
        solid, clear = part[4].min(axis=0) >= 1, part[5].max(axis=0) <= 0
        solid, clear = solid[before] & solid[after], clear[before] & clear[after]
        alpha[rows] = solid * np.uint8(255)
        if not len(columns := np.flatnonzero(~(solid | clear))):
            continue
        wide = part.take(before[columns], axis=2)
        wide += (part.take(after[columns], axis=2) - wide) * across[columns]
        places = (above[rows] - first + down[rows])[:, None] - np.arange(part.shape[1])
        *factors, levels, least, most = (1 - np.abs(places, dtype=np.float32)).clip(min=0) @ wide
        left, right = int(columns[0]), int(columns[-1]) + 1
        pixels = np.asarray(image.crop((left, top, right, rows.stop))).take(columns - left, axis=1)
        levels *= 255
        for channel, factor in enumerate(factors):
            levels += factor * pixels[..., channel]
        np.minimum(np.maximum(levels, 255 * least, out=levels), 255 * most, out=levels)
        alpha[rows, columns] = levels.clip(0, 255) + 0.5
    return alpha
