"""Decides on the pixels whether two photos are one picture. In doubt, they are not."""

import math

import numpy as np
from scipy import ndimage

from sos_tf.images import Photo, Size
from sos_tf.search.duplicates.alignment import Overlay, align, scaled
from sos_tf.search.duplicates.sketches import Pose, poses

_PIXELS = 4_000_000  # The most that are compared. A 4K screen's smallest text can still be read.
_LEAST_SIDE = 24
_OVERHANG = 0.01  # Of a side. With more, each photo shows what the other lacks, as in a pan.
_STRETCH = 0.02
_TRIES = 4  # A page or a QR code looks much the same from afar, whichever way up it is.
_DETAIL, _LEAST_DETAIL = 12, 50  # A contrast in grey levels, and how many pixels must have it.
_TONE = 12  # The most grey levels by which one photo may be lighter all over.
# A difference is taken as a share of the contrast around it plus _FLAT. Resizing and compression
# leave such differences all over, whereas a changed digit or a moved hand stands out from the rest.
_FLAT, _STANDS_OUT = 60, 4.5
_ALWAYS_NOISE, _NEVER_NOISE = 0.06, 0.2


class DecodedPhoto:
    """A photo, decoded for comparing."""

    def __init__(self, photo: Photo, sketch: np.ndarray) -> None:
        factor = min(1, math.sqrt(_PIXELS / math.prod(photo.size)))
        self.channels = photo.rgb(scaled(photo.size, factor)).convert("YCbCr").split()
        self.is_opaque, self.sketch = photo.opacity() is None, sketch


def is_copy(first: DecodedPhoto, second: DecodedPhoto) -> bool:
    """Whether one is the other, perhaps resized, recompressed, turned, mirrored or cropped."""
    if first.is_opaque != second.is_opaque:
        return False
    guesses = [
        (guess, inner, outer)
        for inner, outer in ((second, first), (first, second))
        for guess in poses(inner.sketch, outer.sketch)
        # A whole frame need not be tried both ways.
        if inner is second or min(guess.window[2:]) < 1
    ]
    guesses.sort(key=lambda each: -each[0].cosine)
    return any(_lies_in(*each) for each in guesses[:_TRIES])


def _lies_in(guess: Pose, inner: DecodedPhoto, outer: DecodedPhoto) -> bool:
    channels = [x if guess.turn is None else x.transpose(guess.turn) for x in inner.channels]
    grey, outer_grey = channels[0], outer.channels[0]
    left, top, width, height = guess.window
    across, down = np.multiply((width, height), outer_grey.size) / grey.size
    size = scaled(grey.size, min(1, math.sqrt(across * down)))  # That of the coarser one.
    if min(size) < _LEAST_SIDE or abs(math.log(across / down)) > 0.25:
        return False
    warp = align(grey, outer_grey, np.array([[width, 0, left], [0, height, top]]), size)
    if warp is None or not _is_crop(warp, grey.size, outer_grey.size):
        return False
    # From afar noise fades, so a faint change shows. JPEG keeps colour only that coarsely.
    afar = scaled(size, min(1, max(1 / 4, _LEAST_SIDE / min(size))))
    for ours, theirs in zip(channels, outer.channels, strict=True):
        overlay = Overlay(ours, theirs, warp, afar)
        if not _agree(overlay.inner, *overlay.outer(warp), least_detail=0):
            return False
    overlay = Overlay(grey, outer_grey, warp, size)
    return _agree(overlay.inner, *overlay.outer(warp), _LEAST_DETAIL)


def _is_crop(warp: np.ndarray, inner: Size, outer: Size) -> bool:
    """Whether the inner picture keeps its shape, and stays inside the outer."""
    corners = warp @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]]
    most, least = np.linalg.svd(warp[:, :2] * np.c_[list(outer)] / inner, compute_uv=False)
    return bool(abs(corners - 0.5).max() <= 0.5 + _OVERHANG and most <= least * (1 + _STRETCH))


def _agree(ours: np.ndarray, theirs: np.ndarray, shared: np.ndarray, least_detail: int) -> bool:
    """Whether one channel of two aligned pictures differs by no more than noise, anywhere."""
    if not shared.any():
        return False
    mean = np.where(theirs >= 0, (ours + theirs) / 2, ours)
    contrast = ndimage.morphological_gradient(mean, 7)[shared]
    detailed = contrast >= _DETAIL
    if detailed.sum() < least_detail:  # Nothing shows that two blank pictures are the same one.
        return False
    # What differs all over is taken out: the tone, and the sharpness of the resizing filter.
    levels = mean[shared] - mean[shared].mean()
    bends = [ndimage.correlate1d(mean, [1, -2, 1], axis)[shared] for axis in (0, 1)]
    terms, errors = np.stack([np.ones_like(levels), levels, *bends]), (ours - theirs)[shared]
    fit = np.linalg.lstsq(terms @ terms.T, terms @ errors, rcond=None)[0]
    if abs(fit[:2] @ terms[:2]).max() > _TONE:
        return False
    shares = abs(errors - fit @ terms) / (contrast + _FLAT)
    usual = np.quantile(shares[detailed], 0.95) if detailed.sum() >= _LEAST_DETAIL else 0
    return bool(shares.max() <= np.clip(_STANDS_OUT * usual, _ALWAYS_NOISE, _NEVER_NOISE))
