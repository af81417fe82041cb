"""Videos and animations alike, as frames that are decoded one at a time."""

import contextlib
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Protocol

from PIL import Image

from sos_tf.core.extras import need_extra
from sos_tf.core.geometry import Size, fit_within
from sos_tf.images.frames import ClipSource, Frame
from sos_tf.images.limits import MAX_PIXELS
from sos_tf.images.photo import Photo

_PHOTO_BRANDS = rb"(?:....){0,9}?(?:avi[fs]|he[iv][cxms]|mif1|msf1|crx )"
_VIDEO = re.compile(
    b"|".join(
        [
            rb"....(?:ftyp(?!" + _PHOTO_BRANDS + rb")|moov|mdat|wide)",  # MP4 and QuickTime
            rb"\x1aE\xdf\xa3",  # Matroska and WebM
            rb"RIFF....AVI ",
            rb"(?!GIF8)(?:G.{187}){3}G|(?:....G.{187}){3}",  # MPEG-TS, and camcorders' form of it
            rb"\0\0\x01\xba|FLV\x01|OggS|0&\xb2u",  # MPEG-PS, Flash, Ogg and Windows Media
        ]
    ),
    re.DOTALL,
)
_START = 600  # Bytes that tell a video.


class Picture(NamedTuple):
    """What has been made of a frame, on the same clock."""

    image: Image.Image
    start: Fraction
    duration: Fraction


class Clip(Protocol):
    """Frames of one size, which can be read any number of times.

    Attributes:
        size: Their width and height as a player shows them.
        seconds: The length that the file declares, if it does.
    """

    size: Size
    seconds: float | None

    def frames(self, long_side: int | None = None) -> Iterator[Frame]:
        """Each in turn, shrunk if need be so that neither side is over `long_side`.

        Raises:
            ImageError: The file is damaged or cut off.
        """


class Animation:
    """A GIF, PNG, WebP or AVIF, which needs no extra. A still photo is one frame."""

    seconds: float | None = None

    def __init__(self, photo: Photo) -> None:
        self.photo, self.size = photo, photo.size

    def frames(self, long_side: int | None = None) -> Iterator[Frame]:
        """As for any clip."""
        start = Fraction(0)
        for image, milliseconds in (
            self.photo.frames() if self.photo.is_animated else [(self.photo.pixels(), 1000)]
        ):
            if long_side:
                image = image.resize(fit_within(image.size, long_side))
            yield Frame(Photo(image), start, duration := Fraction(milliseconds, 1000))
            start += duration


def is_video(source: ClipSource) -> bool:
    """Whether a file's content is a video's. One that cannot be read, or only once, is not."""
    start = source[:_START] if isinstance(source, bytes) else b""
    with contextlib.suppress(OSError, ValueError):
        if not isinstance(source, bytes) and Path(source).is_file():
            with Path(source).open("rb") as file:
                start = file.read(_START)
    return bool(_VIDEO.match(start))


def open_clip(source: ClipSource, max_pixels: int = MAX_PIXELS) -> Clip:
    """A video or an animation, told by its content.

    Raises:
        ImageError: It cannot be read.
        UsageError: It is a video, and the extra is not installed.
    """
    if not is_video(source):
        return Animation(Photo(source, max_pixels))
    need_extra("video", "av", "A video")
    from sos_tf.images.video import Video

    return Video(source, max_pixels)
