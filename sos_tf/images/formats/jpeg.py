"""JPEG's segments."""

import bisect
import io
import re
import struct
from typing import IO, Any

from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.images.limits import check_size

_START, _END, _SCAN = b"\xff\xd8", b"\xff\xd9", 0xDA
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_AFTER_SCAN = re.compile(rb"\xff([^\0\xd0-\xd7\xff])")  # Any marker but a restart.
_TABLES = frozenset([0xC4, 0xCC, 0xDB, 0xDC, 0xDD])
_METADATA = frozenset([*range(0xE0, 0xF0), 0xFE])
_EXIF, _XMP, _PROFILE = b"Exif\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
# These tell the decoder how colour is coded, in their first 12 bytes. JFIF then has a thumbnail.
_CODING = {b"\xe0JFIF\0": b"\0\0", b"\xeeAdobe": b""}


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file's first picture without its metadata, and that metadata.

    What follows that picture is dropped: phones put more pictures and a clip there, each with a
    location of its own.
    """
    content = file.read()
    info: dict[str, Any] = {}
    kept, profile, at = [_START], {}, 2
    while (segment := _SEGMENT.search(content, at)) and (marker := segment[1][0]) != _SCAN:
        at = segment.start() + 2 + max(2, int.from_bytes(segment[2]))
        data = content[segment.end() : at]
        if marker in _FRAMES:
            height, width = struct.unpack_from(">HH", data, 1)
            check_size((width, height), max_pixels)
        if marker < 0xE0:
            kept.append(segment[0] + data)
        elif (rest := _CODING.get(segment[1] + data[:5])) is not None and len(data) >= 12:
            kept.append(bytes([0xFF, marker, 0, 14 + len(rest)]) + data[:12] + rest)
        elif data.startswith(_EXIF):
            info.setdefault("exif", data[6:])
        elif data.startswith(_XMP):
            info.setdefault("xmp", data)
        elif data.startswith(_PROFILE):
            profile[data[12:13]] = data[14:]
    if not segment:
        raise ImageError("damaged or truncated (it ends before its pixels)")
    if profile:
        info["icc_profile"] = b"".join(part for _, part in sorted(profile.items()))
    scans, has_end = _scans(content, segment.start())
    if has_end:
        return b"".join([*kept, *scans, _END]), info
    return _to_last_pixel(b"".join([*kept, *scans]), sum(map(len, kept))) + _END, info


def _scans(content: bytes, start: int) -> tuple[list[memoryview], bool]:
    """The first picture's scans and the tables between them, and whether its end marker follows."""
    view, parts, at = memoryview(content), [], start
    while (found := _AFTER_SCAN.search(content, at)) and (
        (marker := found[1][0]) == _SCAN or marker in _TABLES or marker in _METADATA
    ):
        at = found.end() + max(2, int.from_bytes(content[found.end() : found.end() + 2]))
        if marker in _METADATA:
            parts.append(view[start : found.start()])
            start = at
    if not found:
        return [*parts, view[start:]], False
    return [*parts, view[start : found.start()]], found[0] == _END


def _to_last_pixel(content: bytes, first_scan: int) -> bytes:
    """A picture that lacks its end marker, less any trailer that runs on from its pixels."""

    def is_whole(length: int) -> bool:
        try:
            return _is_whole(content[:length].removesuffix(_END[:1]), first_scan)
        except OSError:  # The decoder ran out of data.
            return False

    if not is_whole(length := len(content)):
        raise ImageError("damaged or truncated (it ends before its last pixels)")
    if is_whole(length - 8):
        length = bisect.bisect_left(range(length), True, first_scan, key=is_whole)
    return content[:length].removesuffix(_END[:1])


def _is_whole(content: bytes, first_scan: int) -> bool:
    """Whether a file that lacks its end marker has every pixel.

    The decoder makes up what is missing. If nothing is, what follows the file changes no pixel.
    """
    header = Image.open(io.BytesIO(content), formats=["JPEG"])
    finished: set[int] = set()
    for scan in re.finditer(rb"\xff\xda\0[\x08\x0a\x0c\x0e]", content[first_scan:]):
        start = first_scan + scan.end()
        data = content[start : start + scan[0][-1] - 2]
        if data[-2:-1] == b"\x3f" and data[-1] % 16 == 0:  # The last bit of the last coefficient.
            finished.update(data[1:-3:2])
    end = _END if header.info.get("progressive") else b""  # Only these wait for the marker.
    files = (io.BytesIO(content + filler * 16 + end) for filler in (b"\0", b"\xa5"))
    if len(finished) < len(header.getbands()):
        return False
    return len({Image.open(file).tobytes() for file in files}) == 1
