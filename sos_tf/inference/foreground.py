"""Takes the old background's colour out of a subject's soft edge, where it would show as a rim."""

import numpy as np
from PIL import Image

from sos_tf.images import fit_within

_SIDE = 400  # The colours on either side of an edge are smooth, so they are found at this size.
_NEAR, _FAR, _FAR_WEIGHT = 3, 15, 0.1  # Windows at that size.
_PURITY = 40  # The higher, the purer a pixel must be to show its side's colour.
_ALIKE = 20  # Colours within this distance cannot be told apart from texture.
_ROWS = 256  # At a time, which bounds the memory for a subject that is soft all over.


def unmixed(image: Image.Image, alpha: np.ndarray) -> Image.Image:
    """RGBA with `alpha`, in which a soft pixel has the subject's own colour.

    Pixels that are translucent in `image` hold no background, and stay as they are.
    """
    pixels = np.array(image.convert("RGBA"))
    height, width = alpha.shape
    sides = _sides(image, alpha)
    down, across = sides.shape[1] / height, sides.shape[2] / width
    for top in range(0, height, _ROWS):
        strip, levels = pixels[top : top + _ROWS], alpha[top : top + _ROWS]
        rows, columns = np.divmod(np.flatnonzero((levels > 0) & (levels < 255)), width)
        mixed, share = strip[rows, columns], levels[rows, columns, None] / np.float32(255)
        cells = ((top + rows + 0.5) * down).astype(int), ((columns + 0.5) * across).astype(int)
        own = _own_colours(mixed[:, :3], share, *sides[:, *cells])
        strip[rows, columns, :3] = np.where(mixed[:, 3:] < 255, mixed[:, :3], own)
        strip[..., 3] = levels
        strip.view(np.uint32)[..., 0] *= levels > 0  # What is cut away is blanked, not just hidden.
    result = Image.fromarray(pixels)
    result.info = dict(image.info)
    return result


def _own_colours(
    mixed: np.ndarray, alpha: np.ndarray, front: np.ndarray, back: np.ndarray
) -> np.ndarray:
    """A pixel is alpha * subject + (1 - alpha) * background, each about the colour found nearby."""
    unexplained, towards_back = mixed - alpha * front - (1 - alpha) * back, back - front
    detail = unexplained * alpha / (alpha**2 + (1 - alpha) ** 2)
    # Where alpha is too high, some background is left in that.
    left = np.vecdot(detail, towards_back) / (np.vecdot(towards_back, towards_back) + _ALIKE**2)
    return np.rint(front + detail - left.clip(0, 1)[:, None] * towards_back).clip(0, 255)


def _sides(image: Image.Image, alpha: np.ndarray) -> np.ndarray:
    """[2, rows, columns, 3]: the mean colours of the subject nearby, and of the background."""
    from scipy import ndimage  # Slow to import.

    size = fit_within(image.size, _SIDE)
    small = np.array(image.resize(size, Image.Resampling.NEAREST).convert("RGBA"), np.float32)
    share = np.asarray(Image.fromarray(alpha).resize(size, Image.Resampling.NEAREST)) / np.float32(
        255
    )
    weights = np.stack([share, 1 - share]).clip(min=0.5) ** _PURITY * small[..., 3] / 255 + 1e-6
    small[..., 3] = 1
    planes = weights[..., None] * small
    near, far = (ndimage.uniform_filter(planes, side, axes=(1, 2)) for side in (_NEAR, _FAR))
    sums = near + _FAR_WEIGHT * far
    return np.asarray(sums[..., :3] / sums[..., 3:])
