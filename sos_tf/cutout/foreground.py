"""Takes the old background's colour out of a subject's soft edge, where it would show as a rim."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from sos_tf.images import Size, fit_within

SIDE = 400  # The colours on either side of an edge are smooth, so they are found at this size.
_WINDOWS = ((3, 1.0), (15, 0.1))  # Their sides at that size, and their weights.
_PURITY = 40  # The higher, the purer a pixel must be to show its side's colour.
_ALIKE = 20  # Colours within this distance cannot be told apart from texture.
ROWS = 256  # At a time, which bounds the memory for a subject that is soft all over.


def estimate_foreground(image: Image.Image, alpha: np.ndarray) -> Image.Image:
    """RGBA with `alpha`, in which a soft pixel has the subject's own colour.

    Pixels that are translucent in `image` hold no background, and stay as they are.
    """
    result, (width, height) = Image.new("RGBA", image.size), image.size
    size = fit_within(image.size, SIDE)
    near = _near(alpha, size)
    small = (
        np.asarray(x.resize(size, Image.Resampling.NEAREST).convert(mode), np.float32)[near]
        for x, mode in ((image, "RGBA"), (Image.fromarray(alpha), "L"))
    )
    sides = np.zeros((2, *size[::-1], 3), np.float32)
    sides[:, *near] = nearby_colours(np, *small)
    for top in range(0, height, ROWS):
        if not len(seen := np.flatnonzero(alpha[top : top + ROWS].any(axis=0))):
            continue
        left, right = int(seen[0]), int(seen[-1]) + 1
        levels = alpha[top : top + ROWS, left:right]
        strip = np.array(image.crop((left, top, right, top + len(levels))).convert("RGBA"))
        rows, columns = np.divmod(np.flatnonzero((levels > 0) & (levels < 255)), right - left)
        mixed, share = strip[rows, columns], levels[rows, columns, None] / np.float32(255)
        cells = (top + rows + 0.5) * (size[1] / height), (left + columns + 0.5) * (size[0] / width)
        own = own_colours(mixed[:, :3], share, *sides[:, *(x.astype(int) for x in cells)])
        strip[rows, columns, :3] = np.where(mixed[:, 3:] < 255, mixed[:, :3], own)
        strip[..., 3] = levels
        strip.view(np.uint32)[..., 0] *= levels > 0  # What is cut away is blanked, not just hidden.
        result.paste(Image.fromarray(strip), (left, top))
    result.info = dict(image.info)
    return result


def _near(alpha: np.ndarray, size: Size) -> tuple[slice, slice]:
    """The rows and columns, at `size`, that the windows around the subject's pixels reach."""
    box = Image.fromarray(alpha).getbbox() or (0, 0, 0, 0)
    left, top, right, bottom = np.multiply(box, size * 2) // (alpha.shape[::-1] * 2)
    reach = _WINDOWS[-1][0] // 2 + 1
    return slice(max(top - reach, 0), bottom + reach), slice(max(left - reach, 0), right + reach)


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


def nearby_colours(ops: Any, pixels: Any, levels: Any) -> Any:
    """[2, rows, columns, 3]: the mean colours of the subject nearby, and of the background.

    `ops` is `numpy` or `keras.ops`. The RGBA `pixels` and their alpha `levels` are float32.
    """
    shares = ops.expand_dims(ops.maximum(ops.stack([levels, 255 - levels]) / 255, 0.5), -1)
    opacity = pixels[..., 3:] / 255
    planes = (shares**_PURITY * opacity + 1e-6) * ops.concatenate(
        [pixels[..., :3], 0 * opacity + 1], -1
    )
    sums: Any = sum(weight / side**2 * _box_sum(ops, planes, side) for side, weight in _WINDOWS)
    return sums[..., :3] / sums[..., 3:]


def _box_sum(ops: Any, planes: Any, side: int) -> Any:
    """Importing SciPy's filter would take longer than a whole cut-out's sums."""
    planes = ops.pad(planes, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)])
    shifts = [slice(start, start + 1 - side or None) for start in range(side)]
    planes = sum(planes[:, rows] for rows in shifts)
    return sum(planes[:, :, columns] for columns in shifts)
