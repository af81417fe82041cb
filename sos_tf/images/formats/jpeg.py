"""JPEG's segments."""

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
_EXIF, _XMP, _PROFILE = b"Exif\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_CODING = {b"JFIF\0": 14, b"Adobe": 12}  # These tell the decoder how colour is coded; by length.


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file without its metadata, and that metadata."""
    content = file.read()
    info: dict[str, Any] = {}
    kept, profile, at = [_START], {}, 2
    while (segment := _SEGMENT.search(content, at)) and (marker := segment[1][0]) != _SCAN:
        at = segment.start() + 2 + max(2, int.from_bytes(segment[2]))
        data = content[segment.end() : at]
        if marker in _FRAMES:
            height, width = struct.unpack_from(">HH", data, 1)
            check_size((width, height), max_pixels)
        if marker < 0xE0 or len(data) >= _CODING.get(data[:5], len(content)):
            kept.append(segment[0] + data)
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
    head = b"".join(kept)
    if len(head) != segment.start():
        content = head + memoryview(content)[segment.start() :]
    if content.rfind(_END, len(head)) < 0:
        content = content.removesuffix(_END[:1])
        _check_whole(content, len(head))
        content += _END
    return content, info


def _check_whole(content: bytes, first_scan: int) -> None:
    """Raises unless a file that lacks its end marker has every pixel.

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
    if len(finished) < len(header.getbands()) or len({Image.open(f).tobytes() for f in files}) > 1:
        raise ImageError("damaged or truncated (it ends before its last pixels)")
