"""A photo as a viewer shows it."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD

from sos_tf.core.geometry import Size, Window, fit_within
from sos_tf.images.colour import Space, in_mode
from sos_tf.images.exif import CAMERA_DATES
from sos_tf.images.limits import MAX_PIXELS
from sos_tf.images.stored import ImageSource, Stored, as_image_error

BACKGROUND = (255, 255, 255)  # What shows through transparency,
DARK_BACKGROUND = (48, 48, 48)  # and for a shape that would vanish on that.
PALE = 225  # A colour with no channel below this is hard to tell from white.
OUTLINE_SIDE = 128


class Photo:
    """A photo in the frame that a viewer shows. Pixels are decoded on request.

    It owns what it was given, so an array or a PIL image may be reused at once, and it pickles.

    Args:
        source: A path, encoded bytes, a PIL image or a uint8 array.
        max_pixels: Larger photos are refused from their header.

    Attributes:
        size: Width and height.
        format: Pillow's name for the file's format, if it came as a file.
        dpi: Dots per inch across and down, if the file gives them.

    Raises:
        ImageError: Here or on decoding, with the cause.
    """

    def __init__(self, source: ImageSource, max_pixels: int = MAX_PIXELS) -> None:
        with as_image_error():
            self._stored = Stored(source, max_pixels)
            self._space = Space(self._stored.colour, self._stored.mode)
        self.size: Size = self._stored.size
        self.format: str | None = self._stored.format
        self.dpi: tuple[float, float] | None = self._stored.dpi

    @property
    def is_lossy(self) -> bool:
        """Whether it came in a format that cameras use, which JPEG suits better than PNG."""
        return self.format in ("JPEG", "WEBP", "AVIF", "HEIF")

    @property
    def plain_jpeg(self) -> bytes | None:
        """The file less its metadata, if an upright sRGB JPEG, which every decoder reads alike."""
        stored = self._stored
        plain = (stored.format, stored.mode, stored.orientation) == ("JPEG", "RGB", 1)
        content = stored.content if plain and self._space.is_srgb else None
        return content if isinstance(content, bytes) else None

    def rgb(self, size: Size | None = None, *, managed: bool = True) -> Image.Image:
        """What a viewer shows, in sRGB on `backdrop`: in full, or resized (bilinear, antialiased).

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

    def shared_rgb(self) -> Image.Image:
        """`rgb(managed=False)` without the time of a copy. It must not be changed."""
        with as_image_error():
            image = self._stored.eight_bit()
        return image if image.mode == "RGB" else self.rgb(managed=False)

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

    def backdrop(self) -> tuple[int, int, int]:
        """What is shown through transparency: white, or dark grey behind a white shape."""
        with as_image_error():
            image, alpha = _parted(self._stored.eight_bit())
        return _backdrop(image, alpha) if alpha else BACKGROUND

    def credits(self) -> Image.Exif:
        """The author, copyright and dates of the photo's EXIF, and nothing else of it."""
        tags, texts = Image.Exif(), self._stored.credits
        tags.update({tag: text for tag, text in texts.items() if tag not in CAMERA_DATES})
        if dates := {tag: texts[tag].decode("latin-1") for tag in CAMERA_DATES if tag in texts}:
            tags[IFD.Exif] = dates
        return tags

    @property
    def is_animated(self) -> bool:
        """Whether it is the first of several frames in a GIF, PNG, WebP or AVIF."""
        with as_image_error():
            return self._stored.animation() is not None

    @property
    def frame_count(self) -> int:
        """How many frames an animation's file holds, and 1 for a still. None is decoded."""
        with as_image_error():
            return getattr(self._stored.animation(), "n_frames", 1)

    @property
    def plays(self) -> int:
        """How often an animation plays; 0 for ever."""
        with as_image_error():
            animation = self._stored.animation()
            return self._stored.plays(animation) if animation else 1

    def frames(self) -> Iterator[tuple[Image.Image, int]]:
        """An animation's frames, each with its milliseconds. Together they obey `max_pixels`."""
        with as_image_error():
            animation = self._stored.animation()
            yield from self._stored.frames(animation) if animation else ()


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
    return Image.composite(image, Image.new("RGB", image.size, _backdrop(image, alpha)), alpha)


def _backdrop(image: Image.Image, alpha: Image.Image) -> tuple[int, int, int]:
    """Dark if most of the outline is pale, where the picture borders on its transparency."""
    size = fit_within(image.size, OUTLINE_SIDE)
    levels = np.asarray(alpha.resize(size, Image.Resampling.NEAREST))
    visible = np.pad(levels > levels.max() // 2, 1, mode="edge")
    inner = visible[:-2, 1:-1] & visible[2:, 1:-1] & visible[1:-1, :-2] & visible[1:-1, 2:]
    colours = np.asarray(in_mode(image.resize(size, Image.Resampling.NEAREST), "RGB"))
    pale = colours[visible[1:-1, 1:-1] & ~inner].min(axis=-1) >= PALE
    return DARK_BACKGROUND if 2 * pale.sum() > len(pale) else BACKGROUND


def _resized(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size, Image.Resampling.BILINEAR)


def _labelled(image: Image.Image, profile: bytes | None) -> Image.Image:
    image.info = {"icc_profile": profile} if profile else {}
    return image
