"""AVIF's boxes."""

import contextlib
import io
import math
import struct
from collections.abc import Iterator
from typing import IO, Any

from PIL import Image

_DURATION_AT = {b"mvhd": (16, 24), b"tkhd": (20, 28), b"elst": (8, 8)}  # In versions 0 and 1.


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file, and the code points, crop and number of plays that Pillow passes over."""
    content = file.read()
    info: dict[str, Any] = {"xmp": None}  # Only the container turns an AVIF.
    with contextlib.suppress(KeyError, IndexError, StopIteration, struct.error, ZeroDivisionError):
        info["plays"] = _plays(_movie(content))
    with contextlib.suppress(KeyError, IndexError, struct.error, ZeroDivisionError):
        meta = dict(_boxes(dict(_boxes(memoryview(content)))[b"meta"][4:]))
        if b"Exif" in (items := bytes(meta[b"iinf"])) and not _opens(content):
            content = content.replace(items, items.replace(b"Exif", b"skip"), 1)
        properties = {}
        for name, data in _primary_properties(meta):
            properties[name] = data
            if name == b"colr" and data[:4] == b"nclx":
                codes = struct.unpack_from(">HH", data, 4)
                keys = ("color_primaries", "transfer_characteristics")
                info["nclx_profile"] = dict(zip(keys, codes, strict=True))
        if b"clap" in properties:
            info["clean_aperture"] = _aperture(properties[b"clap"], properties[b"ispe"])
    return content, info


def with_plays(content: bytes, plays: int) -> bytes:
    """An animation from Pillow, which always writes an endless one, that stops after `plays`."""
    edited = bytearray(content)
    movie = _movie(edited)
    for track in _tracks(movie):
        edits = _edit_list(track)
        edits[3] = plays > 1
        total = plays * int.from_bytes(_duration(b"elst", edits))
        for name, boxes in ((b"tkhd", track), (b"mvhd", dict(_boxes(movie)))):
            field = _duration(name, boxes[name])
            field[:] = total.to_bytes(len(field))
    return bytes(edited)


def _plays(movie: memoryview) -> int:
    """A track's edit list, if it is flagged so, repeats until the track's duration is over."""
    track = next(_tracks(movie))
    edits, total = _edit_list(track), _duration(b"tkhd", track[b"tkhd"])
    if not edits[3] & 1:
        return 1
    if set(total) == {0xFF}:
        return 0
    return math.ceil(int.from_bytes(total) / int.from_bytes(_duration(b"elst", edits)))


def _movie(content: bytes | bytearray) -> memoryview:
    return dict(_boxes(memoryview(content)))[b"moov"]


def _tracks(movie: memoryview) -> Iterator[dict[bytes, memoryview]]:
    return (dict(_boxes(data)) for name, data in _boxes(movie) if name == b"trak")


def _edit_list(track: dict[bytes, memoryview]) -> memoryview:
    return dict(_boxes(track[b"edts"]))[b"elst"]


def _duration(name: bytes, box: memoryview) -> memoryview:
    version = box[0]
    return box[_DURATION_AT[name][version] :][: 4 + 4 * version]


def _opens(content: bytes) -> bool:
    try:
        Image.open(io.BytesIO(content), formats=["AVIF"])
    except OSError, ValueError, RuntimeError:
        return False
    return True


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        (length, name), start = struct.unpack_from(">I4s", data), 8
        if length == 1:
            (length,), start = struct.unpack_from(">Q", data, 8), 16
        length = max(length or len(data), start)
        yield name, data[start:length]
        data = data[length:]


def _primary_properties(meta: dict[bytes, memoryview]) -> list[tuple[bytes, memoryview]]:
    """Those of the picture itself. A gain map or a thumbnail has its own."""
    primary, boxes = int.from_bytes(meta[b"pitm"][4:]), dict(_boxes(meta[b"iprp"]))
    properties, table = list(_boxes(boxes[b"ipco"])), boxes[b"ipma"]
    id_size, index_size, at = 4 if table[0] else 2, 1 + table[3] % 2, 8
    while True:
        item, count = int.from_bytes(table[at : at + id_size]), table[at + id_size]
        start = at + id_size + 1
        at = start + count * index_size
        if item == primary:
            fields = (table[n : n + index_size] for n in range(start, at, index_size))
            indices = (int.from_bytes(field) % 2 ** (8 * index_size - 1) for field in fields)
            return [properties[index - 1] for index in indices if index]


def _aperture(clap: memoryview, ispe: memoryview) -> tuple[int, int, int, int] | None:
    full_width, full_height = struct.unpack_from(">II", ispe, 4)
    width, height, across, down = (n / d for n, d in struct.iter_unpack(">iI", clap))
    left, top = int((full_width - width) / 2 + across), int((full_height - height) / 2 + down)
    right, bottom = left + round(width), top + round(height)
    inside = 0 <= left < right <= full_width and 0 <= top < bottom <= full_height
    return (left, top, right, bottom) if inside else None
