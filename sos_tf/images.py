"""The one image reader: anything a user has becomes upright 8-bit RGB."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from sos_tf.errors import ImageError

Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
Size = tuple[int, int]  # width, height

MAX_PIXELS = 250_000_000
BACKGROUND = (255, 255, 255)  # What shows through transparency.
# A JPEG is decoded at a reduced scale only while this much larger than needed, which keeps the
# answer that of a full decode.
DRAFT_MARGIN = 1.5

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()


class Photo:
    """A photo in the frame that a viewer shows. Pixels are decoded on request and not kept.

    Args:
        source: A path, encoded bytes, a PIL image or a uint8 array.
        max_pixels: Larger photos are refused from their header.

    Raises:
        ImageError: Here or on decoding, with the cause.
    """

    def __init__(self, source: Source, max_pixels: int = MAX_PIXELS) -> None:
        self._max_pixels = max_pixels
        self._content: bytes | Image.Image
        with _as_image_error():
            if isinstance(source, np.ndarray):
                source = _from_array(source)
            if isinstance(source, Image.Image):
                _check_size(source, max_pixels)
                self._content = image = ImageOps.exif_transpose(source)
            elif isinstance(source, bytes):
                self._content, image = source, _open(io.BytesIO(source), max_pixels)
            elif isinstance(source, str | os.PathLike):
                with Path(source).open("rb") as file:
                    image = _open(file, max_pixels)  # A huge file is refused before it is read.
                    file.seek(0)
                    self._content = file.read()
            else:
                raise ImageError(f"expected a path, bytes, a PIL image or an array: {type(source)}")
            # Pillow turns a TIFF upright by itself. A PNG's own getexif would decode the pixels.
            exif = {} if image.format == "TIFF" else Image.Image.getexif(image)
            self._orientation = exif.get(ExifTags.Base.Orientation, 1)
        self._sideways = self._orientation in (5, 6, 7, 8)
        self.size: Size = (image.height, image.width) if self._sideways else image.size
        self._format, self._mode = image.format, image.mode
        is_rgb = image.mode in ("RGB", "RGBA", "P")
        self.icc_profile: bytes | None = image.info.get("icc_profile") if is_rgb else None

    @property
    def is_lossy(self) -> bool:
        """Whether it came in a format that cameras use, which JPEG suits better than PNG."""
        return self._format in ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")

    @property
    def plain_jpeg(self) -> bytes | None:
        """The file itself, if it is an upright RGB JPEG, which every decoder reads alike."""
        plain = (self._format, self._mode, self._orientation) == ("JPEG", "RGB", 1)
        return self._content if plain and isinstance(self._content, bytes) else None

    def rgb(self, size: Size | None = None) -> Image.Image:
        """The pixels, at full size or resized (bilinear, antialiased) to `size`."""
        width, height = size or self.size
        with _as_image_error():
            if isinstance(self._content, bytes):
                image = _open(io.BytesIO(self._content), self._max_pixels)
                stored = (height, width) if self._sideways else (width, height)
                if image.format in ("JPEG", "MPO"):
                    needed = (round(stored[0] * DRAFT_MARGIN), round(stored[1] * DRAFT_MARGIN))
                    image.draft(None, needed)
                if self._orientation in _UPRIGHTING:
                    image = image.transpose(_UPRIGHTING[self._orientation])
            else:
                image = self._content
            image = _to_rgb(image).resize((width, height), Image.Resampling.BILINEAR)
        image.info.clear()
        return image


def fit_within(size: Size, long_side: int) -> Size:
    """`size`, shrunk if need be so that neither side is over `long_side`."""
    scale = min(1.0, long_side / max(size))
    return max(1, int(size[0] * scale + 0.5)), max(1, int(size[1] * scale + 0.5))


def read_mask(source: Path | bytes) -> np.ndarray:
    """A bool [height, width] mask from 0/1, 0/255, 1-bit, palette, RGB or alpha."""
    with _as_image_error():
        content = source if isinstance(source, bytes) else source.read_bytes()
        image = ImageOps.exif_transpose(_open(io.BytesIO(content), MAX_PIXELS))
        if image.mode == "L" or image.mode.startswith("I"):
            levels = np.asarray(image)
        else:
            rgba = np.asarray(image.convert("RGBA"))
            levels = rgba[..., 3] if rgba[..., 3].min() < 255 else rgba[..., :3].max(axis=-1)
    top = levels.max()
    return levels >= (1 if top <= 1 else 128 if top <= 255 else 32768)


def encode(image: Image.Image, format: str, **options: object) -> bytes:
    """The bytes of `image` as a file."""
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


@contextlib.contextmanager
def _as_image_error() -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except Exception as error:  # Decoders raise many kinds.
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({str(error).strip()})"
        raise ImageError(cause) from error


def _open(file: io.BufferedIOBase, max_pixels: int) -> Image.Image:
    """Reads the header only."""
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below a phone's 200 MP.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, max_pixels)
    try:
        image = Image.open(file, formats=_FORMATS)  # type: ignore[arg-type]
    except Image.DecompressionBombError:
        raise ImageError(f"over the limit of {max_pixels:,} pixels") from None
    except Image.UnidentifiedImageError:
        if file.seek(0, io.SEEK_END) == 0:
            raise ImageError("empty file") from None
        raise ImageError("not a JPEG, PNG, WebP, AVIF, TIFF, BMP, GIF or HEIC image") from None
    _check_size(image, max_pixels)
    return image


def _check_size(image: Image.Image, max_pixels: int) -> None:
    if image.width * image.height > max_pixels:
        raise ImageError(f"{image.width}x{image.height} is over the limit of {max_pixels:,} pixels")
    if 0 in image.size:
        raise ImageError("the image has no pixels")


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ImageError(
            f"expected a uint8 array of [height, width] or [height, width, 1, 3 or 4], "
            f"got {array.dtype} {list(array.shape)}"
        )
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # `convert` would clip 16 bits to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        raise ImageError("floating-point pixels have no fixed range; save as 8 or 16 bits")
    if image.has_transparency_data:
        rgba, image = image.convert("RGBA"), Image.new("RGB", image.size, BACKGROUND)
        image.paste(rgba, mask=rgba)
    return image if image.mode == "RGB" else image.convert("RGB")
