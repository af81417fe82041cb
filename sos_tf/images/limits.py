"""How large a picture may be."""

from sos_tf.errors import ImageError

Size = tuple[int, int]  # width, height
Window = tuple[int, int, int, int]  # xmin, ymin, xmax, ymax; the maxima are exclusive

MAX_PIXELS = 250_000_000


def check_size(size: Size, max_pixels: int) -> None:
    """Raises an ImageError for a picture with too many pixels, or none."""
    if size[0] * size[1] > max_pixels:
        raise ImageError(f"over the limit of {max_pixels:,} pixels, at {size[0]}x{size[1]}")
    if 0 in size:
        raise ImageError("the image has no pixels")


def fit_within(size: Size, long_side: int) -> Size:
    """`size`, shrunk if need be so that neither side is over `long_side`."""
    scale = min(1.0, long_side / max(size))
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))
