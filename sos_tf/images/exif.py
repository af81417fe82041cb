"""What EXIF and XMP say about how to show a picture."""

import io
import re
from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import IFD, Base

from sos_tf.images.tags import Directory

Info = Mapping[Any, Any]  # Metadata, under the keys of a Pillow image's `info`.
Dpi = tuple[float, float]

XMP_ORIENTATION = re.compile(rb"""tiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])\b""")
_UNITS_PER_INCH = {2: 1.0, 3: 2.54}
_UNCALIBRATED, _INTEROP_INDEX = 0xFFFF, 1
_CREDITS = (Base.Artist, Base.Copyright, Base.DateTime)
CAMERA_DATES = (Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.DateTimeDigitized)


def tags_of(info: Info) -> Directory:
    """The first directory of the EXIF block, which is empty if there is none."""
    block = info.get("exif")
    block = block if isinstance(block, bytes) else b""
    return Directory(io.BytesIO(block.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")))


def orientation(tags: Directory, info: Info) -> int:
    """1 to 8, from EXIF or else from XMP."""
    if (value := tags.number(Base.Orientation)) in range(1, 9):
        return int(value)
    xmp = info.get("xmp")
    match = XMP_ORIENTATION.search(xmp) if isinstance(xmp, bytes) else None
    return int(match[1]) if match else 1


def resolution(tags: Directory, info: Info) -> Dpi | None:
    """Dots per inch across and down, as stored, if the file gives a likely figure."""
    scale = _UNITS_PER_INCH.get(tags.number(Base.ResolutionUnit, 2), 0)
    across = tags.number(Base.XResolution)
    tagged = (across * scale, (tags.number(Base.YResolution) or across) * scale)
    for dpi in (info.get("dpi"), tagged):
        if isinstance(dpi, tuple) and all(1 < float(value) <= 65535 for value in dpi):
            return float(dpi[0]), float(dpi[1])
    return None


def credits(tags: Directory) -> dict[int, bytes]:
    """The texts that say who made the photo, who owns it and when it was taken, by tag."""
    texts = {tag: tags.data(tag) for tag in _CREDITS}
    if IFD.Exif in tags:
        camera = tags.at(tags.number(IFD.Exif))
        texts |= {tag: camera.data(tag) for tag in CAMERA_DATES}
    return {tag: text.rstrip(b"\0") for tag, text in texts.items() if text.strip(b"\0 ")}


def is_adobe_rgb(tags: Directory) -> bool:
    """Whether a camera was set to Adobe RGB, which it notes here and not in a profile."""
    if IFD.Exif not in tags:
        return False
    camera = tags.at(tags.number(IFD.Exif))
    if camera.number(Base.ColorSpace) != _UNCALIBRATED:
        return False
    return camera.at(camera.number(IFD.Interop)).data(_INTEROP_INDEX).startswith(b"R03")
