"""A photo as a viewer shows it."""

import io

import numpy as np
from PIL import Image

from sos_tf.images.colour import Space, in_mode
from sos_tf.images.limits import MAX_PIXELS, Size, Window
from sos_tf.images.stored import Source, Stored, as_image_error

BACKGROUND = (255, 255, 255)  # What shows through transparency.


class Photo:
    """A photo in the frame that a viewer shows. Pixels are decoded on request.

    It owns what it was given, so an array or a PIL image may be reused at once, and it pickles.

    Args:
        source: A path, encoded bytes, a PIL image or a uint8 array.
        max_pixels: Larger photos are refused from their header.

    Attributes:
        size: Width and height.
        dpi: Dots per inch across and down, if the file gives them.

    Raises:
        ImageError: Here or on decoding, with the cause.
    """

    def __init__(self, source: Source, max_pixels: int = MAX_PIXELS) -> None:
        with as_image_error():
            self._stored = Stored(source, max_pixels)
            self._space = Space(self._stored.colour, self._stored.mode)
        self.size: Size = self._stored.size
        self.dpi: tuple[float, float] | None = self._stored.dpi

    @property
    def is_lossy(self) -> bool:
        """Whether it came in a format that cameras use, which JPEG suits better than PNG."""
        return self._stored.format in ("JPEG", "WEBP", "AVIF", "HEIF")

    @property
    def plain_jpeg(self) -> bytes | None:
        """The file less its metadata, if an upright sRGB JPEG, which every decoder reads alike."""
        stored = self._stored
        plain = (stored.format, stored.mode, stored.orientation) == ("JPEG", "RGB", 1)
        content = stored.content if plain and self._space.is_srgb else None
        return content if isinstance(content, bytes) else None

    def rgb(self, size: Size | None = None, *, managed: bool = True) -> Image.Image:
        """What a viewer shows, in sRGB on white: in full, or resized (bilinear, antialiased).

        Where only edges matter, `managed=False` saves the time of converting a wide gamut.
        """
        size = size or self.size
        with as_image_error():
            image, alpha = _parted(self._stored.eight_bit(size))
            if self._space.is_srgb or not managed:
                image = _resized(_on_background(in_mode(image, "RGB"), alpha), size)
            elif alpha:
                image = _resized(_on_background(self._space.to_srgb(image), alpha), size)
            else:  # Converting the few pixels is quicker.
                image = self._space.to_srgb(_resized(image, size))
        return _labelled(image, self._space.carried if self._space.is_srgb else None)

    def pixels(self, window: Window | None = None) -> Image.Image:
        """The photo or a part, to make outputs from: RGB, or RGBA if the photo has transparency.

        It keeps a wide gamut, under the profile in `info["icc_profile"]`. With none, it is sRGB.
        """
        with as_image_error():
            image, alpha = _parted(self._stored.eight_bit())
            image, alpha = image.crop(window), alpha and alpha.crop(window)
            profile = self._space.carried
            image = in_mode(image, "RGB") if profile else self._space.to_srgb(image)
            if alpha:
                image.paste(0, mask=alpha.point(lambda level: 255 * (level == 0)))
                image.putalpha(alpha)
        return _labelled(image, profile)

    def opacity(self) -> np.ndarray | None:
        """uint8 [height, width]: the photo's own alpha; None if it is opaque all over."""
        if not self._stored.may_be_transparent:
            return None
        with as_image_error():
            _, alpha = _parted(self._stored.eight_bit())
        return np.asarray(alpha) if alpha else None


def encode(image: Image.Image, format: str, **options: object) -> bytes:
    """The bytes of `image` as a file."""
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def _parted(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """Colour and alpha, which is None if it hides nothing."""
    if image.mode not in ("LA", "RGBA"):
        return image, None
    alpha = image.getchannel("A")
    return image.convert(image.mode[:-1]), None if alpha.getextrema() == (255, 255) else alpha


def _on_background(image: Image.Image, alpha: Image.Image | None) -> Image.Image:
    if alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, BACKGROUND), alpha)


def _resized(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size, Image.Resampling.BILINEAR)


def _labelled(image: Image.Image, profile: bytes | None) -> Image.Image:
    image.info = {"icc_profile": profile} if profile else {}
    return image
