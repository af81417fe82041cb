"""BMP's header."""

import struct
from typing import IO, Any

from sos_tf.images.limits import check_size

_HEADER, _VERSION_5 = 14, 124


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file, and the profile that it embeds."""
    header = file.read(_HEADER + _VERSION_5)[_HEADER:].ljust(_VERSION_5, b"\0")
    length, width, height = struct.unpack_from("<Iii", header)
    if 40 <= length <= _VERSION_5:
        check_size((width, abs(height)), max_pixels)
    file.seek(0)
    content = file.read()
    if length != _VERSION_5 or header[56:60] != b"DEBM":
        return content, {}
    start, size = struct.unpack_from("<II", header, 112)
    return content, {"icc_profile": content[_HEADER + start : _HEADER + start + size]}
