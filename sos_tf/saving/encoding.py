"""Turns pictures into files, with their colour profile and their photo's resolution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.cutout.composing import in_srgb, on_colour
from sos_tf.images import Photo, encode
from sos_tf.saving.animations import animation


class _Format(NamedTuple):
    name: str  # Pillow's.
    longest_side: int
    options: dict[str, Any]


_JPEG = _Format("JPEG", 65500, {"quality": 95})
_FORMATS = {
    ".png": _Format("PNG", 2**31 - 1, {"compress_level": 1}),
    ".webp": _Format("WEBP", 16383, {"quality": 90, "method": 2}),
    ".avif": _Format("AVIF", 32768, {"quality": 85, "speed": 8, "subsampling": "4:4:4"}),
    ".gif": _Format("GIF", 65535, {"disposal": 2, "transparency": 255, "optimize": False}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}


class Encoded(NamedTuple):
    """A picture's suffix and bytes."""

    suffix: str
    content: bytes


def as_file(image: Image.Image, photo: Photo) -> Encoded:
    """Grey and transparent pictures are PNG, and so are those of a photo stored without loss."""
    suits_jpeg = image.mode == "RGB" and photo.is_lossy and max(image.size) <= _JPEG.longest_side
    return encoded([image], ".jpg" if suits_jpeg else ".png", photo)


def animation_suffix(photo: Photo, asked: str | None = None) -> str:
    """What is made of an animation is by default in the animation's own format.

    Raises:
        ImageError: The format that was asked for holds only stills.
    """
    if asked and _FORMATS[asked] is _JPEG:
        raise ImageError("a JPEG cannot hold an animation; write a WebP, GIF, PNG or AVIF")
    return asked or next(x for x, format in _FORMATS.items() if format.name == photo.format)


def encoded(
    frames: Sequence[Image.Image],
    suffix: str,
    photo: Photo,
    durations: Sequence[int] = (),
    keep_metadata: bool = False,
) -> Encoded:
    """A picture made from `photo`, or an animation with the milliseconds of each frame.

    Raises:
        ImageError: The format cannot hold it.
    """
    name, longest_side, options = _FORMATS[suffix]
    if max(frames[0].size) > longest_side:
        raise ImageError(f"{name} holds no side over {longest_side:,} pixels; write a PNG")
    first = _storable(frames[0], name, photo)
    profile = first.info.get("icc_profile") if first.mode in ("RGB", "RGBA") else None
    options = options | {"icc_profile": profile} | ({"dpi": photo.dpi} if photo.dpi else {})
    if keep_metadata and (credits := photo.credits()):
        if name == "GIF":
            raise ImageError("a GIF cannot keep metadata; write a PNG or WebP")
        options["exif"] = credits.tobytes()
    if len(frames) == 1:
        return Encoded(suffix, encode(first, name, **options))
    plays = photo.plays if photo.is_animated else 0
    content = animation(
        name, lambda n: _storable(frames[n], name, photo), durations, plays, options
    )
    return Encoded(suffix, content)


def _storable(image: Image.Image, format: str, photo: Photo) -> Image.Image:
    if format == "JPEG" and image.mode == "RGBA":
        return on_colour(image, photo.backdrop())
    if format != "GIF":
        return image
    image = in_srgb(image).convert("RGBA")
    indexed = image.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
    indexed.putpalette(bytes(indexed.getpalette() or ())[: 3 * 255].ljust(3 * 256, b"\0"))
    indexed.paste(255, mask=image.getchannel("A").point(lambda level: 255 * (level < 128)))
    indexed.info = {}
    return indexed
