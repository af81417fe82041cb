"""PNG's chunks."""

import contextlib
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

from sos_tf.images.limits import check_size

_CRITICAL = (b"IHDR", b"PLTE", b"IDAT")
_ANIMATION = (b"acTL", b"fcTL", b"fdAT")
_END = b"\0\0\0\0IEND\xaeB`\x82"
_MAX_INFLATED = 2**26
# ImageMagick and ExifTool write metadata in hexadecimal under these keywords.
_HEX_KEYS = {
    b"Raw profile type exif": "exif",
    b"Raw profile type APP1": "exif",
    b"Raw profile type xmp": "xmp",
    b"Raw profile type icc": "icc_profile",
    b"Raw profile type icm": "icc_profile",
}
_TEXT_KEYS = {b"XML:com.adobe.xmp": "xmp", b"exif": "exif", **_HEX_KEYS}


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The file without its metadata, and that metadata, from before or after the pixels.

    An animation is set aside as a file of its own, so that damage to it spares the still picture.
    """
    start = file.read(24)
    check_size(struct.unpack_from(">II", start, 16), max_pixels)
    file.seek(0)
    content = memoryview(file.read())
    kept, others, texts = [], {}, {}
    for name, chunk in _chunks(content):
        if name in _CRITICAL + _ANIMATION:
            kept.append((name, chunk))
        elif zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            continue
        elif name == b"tRNS":
            kept.append((name, chunk))
        elif name in (b"tEXt", b"zTXt", b"iTXt"):
            keyword, _, text = bytes(chunk[8:-4]).partition(b"\0")
            texts[keyword] = name, text
        else:
            others[name] = chunk[8:-4]
    info: dict[str, Any] = {}
    for keyword in sorted(texts.keys() & _TEXT_KEYS.keys()):
        with contextlib.suppress(ValueError, zlib.error):
            info[_TEXT_KEYS[keyword]] = _text(keyword, *texts[keyword])
    for name, data in others.items():
        with contextlib.suppress(struct.error, zlib.error):
            info |= _metadata(name, data)
    if "nclx_profile" in info:  # In PNG, unlike HEIF, code points outrank a profile.
        info.pop("icc_profile", None)
    if any(name == b"acTL" for name, _ in kept):
        info["animation"] = b"".join([content[:8], *(chunk for _, chunk in kept), _END])
    still = (chunk for name, chunk in kept if name not in _ANIMATION)
    return b"".join([content[:8], *still, _END]), info


def _chunks(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    at = 8
    while at + 8 <= len(content):
        length, name = struct.unpack_from(">I4s", content, at)
        if name == b"IEND":
            return
        yield name, content[at : at + 12 + length]
        at += 12 + length


def _inflated(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_INFLATED)


def _text(keyword: bytes, name: bytes, text: bytes) -> bytes:
    if name == b"zTXt":
        text = _inflated(text[1:])
    elif name == b"iTXt":
        _, _, body = text[2:].split(b"\0", 2)
        text = _inflated(body) if text[0] else body
    return bytes.fromhex(b"".join(text.split()[2:]).decode()) if keyword in _HEX_KEYS else text


def _metadata(name: bytes, data: memoryview) -> dict[str, Any]:
    match name:
        case b"eXIf":
            return {"exif": bytes(data)}
        case b"iCCP":
            return {"icc_profile": _inflated(bytes(data).partition(b"\0")[2][1:])}
        case b"sRGB":
            return {"srgb": 0}
        case b"gAMA":
            return {"gamma": struct.unpack(">I", data)[0] / 1e5}
        case b"cHRM":
            return {"chromaticity": tuple(value / 1e5 for value in struct.unpack(">8I", data))}
        case b"cICP":
            primaries, transfer = struct.unpack("BB2x", data)
            codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
            return {"nclx_profile": codes}
        case b"pHYs":
            across, down, in_metres = struct.unpack(">IIB", data)
            return {"dpi": (across * 0.0254, down * 0.0254)} if in_metres else {}
    return {}
