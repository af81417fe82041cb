"""Takes the old background's colour out of a subject's soft edge, where it would show as a rim."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from sos_tf.images import fit_within

SIDE = 400  # The colours on either side of an edge are smooth, so they are found at this size.
WINDOWS = ((3, 1.0), (15, 0.1))  # Their sides at that size, and their weights.
_PURITY = 40  # The higher, the purer a pixel must be to show its side's colour.
_ALIKE = 20  # Colours within this distance cannot be told apart from texture.
ROWS = 256  # At a time, which bounds the memory for a subject that is soft all over.


def estimate_foreground(image: Image.Image, alpha: np.ndarray) -> Image.Image:
    """RGBA with `alpha`, in which a soft pixel has the subject's own colour.

    Pixels that are translucent in `image` hold no background, and stay as they are.
    """
    pixels = np.array(image.convert("RGBA"))
    height, width = alpha.shape
    sides = _sides(image, alpha)
    down, across = sides.shape[1] / height, sides.shape[2] / width
    for top in range(0, height, ROWS):
        strip, levels = pixels[top : top + ROWS], alpha[top : top + ROWS]
        rows, columns = np.divmod(np.flatnonzero((levels > 0) & (levels < 255)), width)
        mixed, share = strip[rows, columns], levels[rows, columns, None] / np.float32(255)
        cells = ((top + rows + 0.5) * down).astype(int), ((columns + 0.5) * across).astype(int)
        own = own_colours(mixed[:, :3], share, *sides[:, *cells])
        strip[rows, columns, :3] = np.where(mixed[:, 3:] < 255, mixed[:, :3], own)
        strip[..., 3] = levels
        strip.view(np.uint32)[..., 0] *= levels > 0  # What is cut away is blanked, not just hidden.
    result = Image.fromarray(pixels)
    result.info = dict(image.info)
    return result


def own_colours(
    mixed: Any, alpha: Any, front: Any, back: Any, clip: Callable[..., Any] = np.clip
) -> Any:
    """A pixel is alpha * subject + (1 - alpha) * background, each about the colour found nearby.

    Colours are [n, 3] in 0..255 and `alpha` is [n, 1] in 0..1, as NumPy arrays or graph tensors.
    The result has a half added, so that a cast to uint8 rounds it.
    """
    unexplained, towards_back = mixed - alpha * front - (1 - alpha) * back, back - front
    detail = unexplained * (alpha / (alpha * alpha + (1 - alpha) * (1 - alpha)))
    # Where alpha is too high, some background is left in that.
    left = _dot(detail, towards_back) / (_dot(towards_back, towards_back) + _ALIKE**2)
    return clip(front + detail - clip(left, 0, 1) * towards_back + 0.5, 0, 255)


def _dot(first: Any, second: Any) -> Any:
    products = first * second
    return products[:, :1] + products[:, 1:2] + products[:, 2:]


def purity(share: Any, opacity: Any) -> Any:
    """How much a pixel says about one side's colour, if that side has this share of it."""
    return share**_PURITY * opacity + 1e-6


def _sides(image: Image.Image, alpha: np.ndarray) -> np.ndarray:
    """[2, rows, columns, 3]: the mean colours of the subject nearby, and of the background."""
    from scipy import ndimage  # Slow to import.

    size = fit_within(image.size, SIDE)
    small = np.array(image.resize(size, Image.Resampling.NEAREST).convert("RGBA"), np.float32)
    levels = np.asarray(Image.fromarray(alpha).resize(size, Image.Resampling.NEAREST), np.float32)
    weights = purity((np.stack([levels, 255 - levels]) / 255).clip(min=0.5), small[..., 3] / 255)
    small[..., 3] = 1
    planes = weights[..., None] * small
    near, far = (x * ndimage.uniform_filter(planes, side, axes=(1, 2)) for side, x in WINDOWS)
    sums = near + far
    return np.asarray(sums[..., :3] / sums[..., 3:])
