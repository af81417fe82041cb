"""Keeps logos and cartoons whole. A network that learnt from photos leaves holes in them."""

import numpy as np
from PIL import Image

from sos_tf.images import fit_within

THUMBNAIL, SIDE = (32, 32), 400
INKS, FLAT = 8, 0.8  # In a drawing, so many exact colours cover this share.
PAPER, INK = 230, 80  # Levels above which, and below which, a pixel is one of these.
CLEAR = 0.1  # The least share of a logo's frame that is transparent; round corners are less.
LINE = 10  # The widest outline, at SIDE.


def is_logo(image: Image.Image, opacity: np.ndarray) -> bool:
    """Whether a picture is flat colours on transparency, so that all of it is the subject."""
    size = fit_within(image.size, SIDE)
    levels = np.asarray(Image.fromarray(opacity).resize(size, Image.Resampling.NEAREST))
    if not CLEAR <= np.mean(levels == 0) < 1:
        return False
    pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST))
    return _is_flat(Image.fromarray(pixels[levels == levels.max()][None]))


def with_insides(small: np.ndarray, image: Image.Image) -> np.ndarray:
    """The map, with the paper that only an outline parts from the outside, if it is a cartoon's.

    A cartoon is flat colour within ink. So the holes in a photographed ring, in a signature and
    in a logo's letters all stay.
    """
    if not _is_flat(image.resize(THUMBNAIL, Image.Resampling.NEAREST)):
        return small
    from scipy import ndimage  # Slow to import, and most predictions never need it.

    pixels = np.asarray(image.resize(fit_within(image.size, SIDE), Image.Resampling.NEAREST))
    found = np.asarray(Image.fromarray(small).resize(pixels.shape[1::-1])) > 0.5
    paper, ink = pixels.min(axis=-1) > PAPER, pixels.max(axis=-1) < INK
    fill = ndimage.binary_erosion(found & ~paper & ~ink, iterations=2)
    if not (fill.any() and _is_flat(Image.fromarray(pixels[fill][None]))):
        return small
    figure = ndimage.binary_fill_holes(~paper)
    deep = ndimage.minimum_filter(figure, 2 * LINE + 1)
    holes, _ = ndimage.label(figure & paper)
    walls = ndimage.maximum_filter(holes, 5) * ~paper
    outline = ndimage.maximum_filter(ink, 3) & ndimage.maximum_filter(found, 5) & ~deep
    shares = np.bincount(walls.ravel(), outline.ravel()) / np.bincount(walls.ravel()).clip(min=1)
    inside = ndimage.maximum_filter(np.isin(holes, np.flatnonzero(shares[1:] > 0.6) + 1), 5)
    levels = Image.fromarray((inside & figure).astype(np.float32))
    return np.maximum(
        small, np.asarray(levels.resize(small.shape[::-1], Image.Resampling.BILINEAR))
    )


def _is_flat(image: Image.Image) -> bool:
    area = image.width * image.height
    counts = sorted(count for count, _ in image.getcolors(area) or ())
    return sum(counts[-INKS:]) >= FLAT * area
