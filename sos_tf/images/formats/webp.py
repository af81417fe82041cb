"""WebP's chunks."""

import struct
from typing import IO, Any

_PIXELS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF")
_KEYS = {b"EXIF": "exif", b"XMP ": "xmp", b"ICCP": "icc_profile"}


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file without its metadata, and that metadata."""
    content = memoryview(file.read())
    kept, info, at = [], {}, 12
    end = min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    while at + 8 <= end:
        name, length = struct.unpack_from("<4sI", content, at)
        if name in _PIXELS:
            kept += [content[at : at + 8 + length], memoryview(bytes(length % 2))]
        elif name in _KEYS:
            info[_KEYS[name]] = bytes(content[at + 8 : at + 8 + length])
        at += 8 + length + length % 2
    header = struct.pack("<4sI4s", b"RIFF", 4 + sum(map(len, kept)), b"WEBP")
    return b"".join([header, *kept]), info
