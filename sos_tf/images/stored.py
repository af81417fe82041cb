"""A picture's own levels in the frame that a viewer shows, before any colour management."""

import contextlib
import io
import os
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from sos_tf.core.errors import ImageError
from sos_tf.core.geometry import Size
from sos_tf.images import exif, formats
from sos_tf.images.limits import check_size

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

# A JPEG is decoded at a reduced scale only while this much larger than needed, which keeps the
# answer that of a full decode.
DRAFT_MARGIN = 1.5

_UNSET_DURATION = 100  # Milliseconds for which browsers show a frame that has no delay.
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_thread = threading.local()  # Its `latest` refers weakly to the picture that it decoded last.


@contextlib.contextmanager
def as_image_error() -> Iterator[None]:
    """Gives whatever a decoder raises as an ImageError."""
    try:
        yield
    except ImageError:
        raise
    except MemoryError:
        raise ImageError("not enough memory to decode it") from None
    except Exception as error:  # Decoders raise many kinds.
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({str(error).strip()})"
        raise ImageError(cause) from error


class Stored:
    """A source's pixels, which it owns, and what the source says about them."""

    def __init__(self, source: ImageSource, max_pixels: int) -> None:
        self._max_pixels = max_pixels
        self._decoded: dict[Size, Image.Image] = {}
        self.content: bytes | Image.Image
        if isinstance(source, np.ndarray):
            source = _from_array(source)
        if isinstance(source, Image.Image):
            check_size(source.size, max_pixels)
            self.content, own = _snapshot(source)
            image = self.content
        else:
            self.content, own = _read(source, max_pixels)
            image = formats.open_image(self.content, max_pixels)
        self.format, self.mode = image.format, image.mode
        self.may_be_transparent = image.has_transparency_data
        info: exif.Info = {**image.info, **own}
        tags = exif.tags_of(info)
        self.orientation: int = info.get("orientation") or exif.orientation(tags, info)
        self._animated_png: bytes | None = own.get("animation")
        self._plays: int = own.get("plays", 0)
        self.levels: tuple[int, int] | None = info.get("levels")
        self._window = info.get("clean_aperture") or (0, 0, *image.size)
        left, top, right, bottom = self._window
        self.size: Size = self._turned((right - left, bottom - top))
        self.dpi = (dpi := exif.resolution(tags, info)) and self._turned(dpi)
        self.credits: dict[int, bytes] = info.get("credits") or exif.credits(tags)
        keys = ("icc_profile", "nclx_profile", "srgb", "gamma", "chromaticity")
        self.colour = {key: info[key] for key in keys if key in info}
        self.colour["adobe_rgb"] = exif.is_adobe_rgb(tags)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_decoded": {}}

    def _turned(self, pair: Any) -> Any:
        return pair[::-1] if self.orientation > 4 else pair

    def decode(self) -> Image.Image:
        """An upright image of the caller's own."""
        return self._upright(self._opened())

    def eight_bit(self, least: Size | None = None) -> Image.Image:
        """Upright, in mode L, LA, RGB, RGBA or CMYK. With `least`, it may be reduced towards that.

        The image is shared, so change only a copy. It is kept until this thread decodes another
        picture: a photo's outputs then cost one decoding, and a list of photos holds no pixels.
        """
        image = self._opened(least)
        if (decoded := self._decoded.get(size := image.size)) is None:
            latest = getattr(_thread, "latest", lambda: None)()
            if latest is not None and latest is not self:
                latest._decoded.clear()
            _thread.latest = weakref.ref(self)
            decoded = self._decoded[size] = _in_eight_bits(self._upright(image), self.levels)
        return decoded

    def animation(self) -> Image.Image | None:
        """The file, opened anew, if it is an animated GIF, PNG, WebP or AVIF."""
        if self._animated_png:
            image = formats.open_image(self._animated_png, self._max_pixels)
        elif self.format in ("GIF", "WEBP", "AVIF"):
            image = self._opened()
        else:
            return None
        return image if getattr(image, "is_animated", False) else None

    def plays(self, animation: Image.Image) -> int:
        """How often it plays; 0 for ever, as for a count that not every format can hold."""
        plays = animation.info.get("loop", self._plays)
        if self.format == "GIF":  # It counts repeats, and plays once if it has no count.
            plays = plays and plays + 1 if "loop" in animation.info else 1
        return plays if plays < 2**16 else 0

    def frames(self, animation: Image.Image) -> Iterator[tuple[Image.Image, int]]:
        """Each frame, upright and with its colour space in `info`, and its milliseconds."""
        count, canvas = getattr(animation, "n_frames", 1), (0, 0, *animation.size)
        self._check_frames(count, animation.size)
        if has_stand_in := animation.info.get("default_image", False):
            animation.paste(0, canvas)  # Pillow would draw a PNG's frames over its stand-in.
        end = 0.0
        for number in range(has_stand_in, count):
            animation.seek(number)
            self._check_frames(count, animation.size)  # A GIF's frame can reach past its canvas.
            frame = _in_eight_bits(animation.crop(canvas), self.levels)
            image = self._upright(frame.convert("RGBA"))
            image.info = {}
            image.info.update(self.colour.items())
            # Times are rounded, not durations, so that the errors do not add up.
            start = end
            end = animation.info.get("timestamp", end) + animation.info.get("duration", 0)
            duration = round(end) - round(start)
            is_unset = duration <= (10 if self.format == "GIF" else 0)
            yield image, _UNSET_DURATION if is_unset else duration

    def _check_frames(self, count: int, size: Size) -> None:
        if count * size[0] * size[1] > self._max_pixels:
            raise ImageError(f"its frames are over the limit of {self._max_pixels:,} pixels")

    def _opened(self, least: Size | None = None) -> Image.Image:
        if isinstance(self.content, Image.Image):
            return self.content
        image = formats.open_image(self.content, self._max_pixels)
        if self.format == "JPEG" and least:
            width, height = self._turned(least)
            image.draft(None, (round(width * DRAFT_MARGIN), round(height * DRAFT_MARGIN)))
        return image

    def _upright(self, image: Image.Image) -> Image.Image:
        is_cropped = self.format == "AVIF" and self._window != (0, 0, *image.size)
        if is_cropped and image is not self.content:
            image = image.crop(self._window)
        image.load()
        return image.transpose(_UPRIGHTING[self.orientation]) if self.orientation > 1 else image


def _in_eight_bits(image: Image.Image, levels: tuple[int, int] | None) -> Image.Image:
    if image.mode == "F":
        raise ImageError("floating-point pixels have no fixed range; save as 8 or 16 bits")
    if image.mode.startswith("I"):
        return _grey_to_uint8(image, levels)
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" * image.has_transparency_data
    return image if image.mode == mode else image.convert(mode)


def _read(source: object, max_pixels: int) -> tuple[bytes, exif.Info]:
    if isinstance(source, bytes):
        return formats.split(io.BytesIO(source), max_pixels)
    if not isinstance(source, str | os.PathLike):
        raise ImageError(f"expected a path, bytes, a PIL image or an array: {type(source)}")
    with Path(source).open("rb", buffering=0) as file:
        return formats.split(file if file.seekable() else io.BytesIO(file.read()), max_pixels)


def _snapshot(image: Image.Image) -> tuple[Image.Image, exif.Info]:
    """A copy that pickles and that no later use of `image` changes, and its metadata."""
    tags = getattr(image, "tag_v2", {})
    if Base.DNGVersion in tags or (tags.get(Base.NewSubfileType) == 1 and Base.SubIFDs in tags):
        raise ImageError(formats.tiff.RAW)
    image.load()  # A PNG's metadata may follow its pixels.
    info = dict(image.info)
    with contextlib.suppress(Exception):  # Broken EXIF raises many kinds.
        if (orientation := image.getexif().get(Base.Orientation)) in _UPRIGHTING:
            info["orientation"] = int(orientation)
    keyed_palette = image.mode in ("P", "PA") and image.has_transparency_data
    copy = image.convert("RGBA") if keyed_palette else image.copy()
    copy.info = {key: value for key, value in copy.info.items() if key == "transparency"}
    return copy, info


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ImageError(
            f"expected a uint8 array of [height, width] or [height, width, 1, 3 or 4], "
            f"got {array.dtype} {list(array.shape)}"
        )
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _grey_to_uint8(image: Image.Image, levels: tuple[int, int] | None) -> Image.Image:
    """Deep grey in 8 bits. `convert` would clip it to white."""
    values = np.asarray(image)
    if levels is None:  # Mode I has no range of its own: it takes the least that holds its values.
        top = int(values.max()) if image.mode == "I" else 65535
        levels = 0, next((white for white in (255, 65535) if top <= white), top)
    black, white = levels
    scaled = (values.astype(np.float32) - black) * np.float32(255 / (white - black))
    grey = Image.fromarray(np.rint(scaled).clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
