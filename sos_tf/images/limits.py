"""How large a picture may be."""

from sos_tf.core.errors import ImageError
from sos_tf.core.geometry import Size

MAX_PIXELS = 250_000_000


def check_size(size: Size, max_pixels: int) -> None:
    """Raises an ImageError for a picture with too many pixels, or none."""
    if size[0] * size[1] > max_pixels:
        raise ImageError(f"over the limit of {max_pixels:,} pixels, at {size[0]}x{size[1]}")
    if 0 in size:
        raise ImageError("the image has no pixels")
