"""Builds the odd files that Pillow does not write."""

import struct
import zlib

import numpy as np
from PIL import Image

from sos_tf.images import encode
from tests.support import COFFEE

PICTURE = Image.fromarray(np.asarray(Image.open(COFFEE).resize((120, 80))))
TURNED = PICTURE.transpose(Image.Transpose.ROTATE_90)  # Orientation 6 shows it as PICTURE.


def png_with(image, *chunks, last=False, **options):
    """A PNG with more (name, data) chunks, after its header or after its pixels."""
    content = encode(image, "PNG", **options)
    extra = b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
        for name, data in chunks
    )
    at = len(content) - 12 if last else 33
    return content[:at] + extra + content[at:]


def jpeg_with(image, marker, data):
    content = encode(image, "JPEG", quality=95)
    return content[:2] + bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data + content[2:]


def directory(entries, next=0):
    """A big-endian directory of tag: value, as longs, or of tag: (type, count, four bytes)."""
    rows = {t: v if isinstance(v, tuple) else (4, 1, v.to_bytes(4)) for t, v in entries.items()}
    table = b"".join(struct.pack(">HHI4s", tag, *row) for tag, row in sorted(rows.items()))
    return len(rows).to_bytes(2) + table + next.to_bytes(4)


def exif_block(entries):
    return b"MM\0*\0\0\0\x08" + directory(entries)


def tiff(*pages, link="next"):
    """A TIFF of (pixels, entries). Each page leads to the next by `link`: "next" or "sub"."""
    slot = 256
    tables, strips = b"", b""
    for number, (pixels, entries) in enumerate(pages, 1):
        pixels = np.asarray(pixels)
        data = pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
        (height, width), bands = pixels.shape[:2], pixels[0, 0].size
        following = 8 + slot * number if number < len(pages) else 0
        entries = {
            **{256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2 if bands > 1 else 1},
            **{273: 8 + slot * len(pages) + len(strips), 277: bands, 279: len(data)},
            **({330: following} if following and link == "sub" else {}),
            **entries,
        }
        tables += directory(entries, following * (link == "next")).ljust(slot, b"\0")
        strips += data
    return b"MM\0*\0\0\0\x08" + tables + strips


def profile(space, tags):
    """An ICC profile for "GRAY", "CMYK" or "RGB ", whose connection space is Lab for CMYK."""
    start, table, body = 132 + 12 * len(tags), len(tags).to_bytes(4), b""
    for name, data in tags.items():
        table += name + (start + len(body)).to_bytes(4) + len(data).to_bytes(4)
        body += data.ljust(-(-len(data) // 4) * 4, b"\0")
    kind = b"prtrCMYKLab " if space == b"CMYK" else b"mntr" + space + b"XYZ "
    header = struct.pack(">I4xB3x12s12x4s88x", start + len(body), 2, kind, b"acsp")
    return header + table + body


def gamma_curve(exponent):
    return b"curv" + struct.pack(">4xIH", 1, round(exponent * 256))


def rgb_profile(colorants, exponent, **more):
    tags = {name.encode(): data for name, data in more.items()}
    for channel, xyz in zip("rgb", colorants, strict=True):
        tags[f"{channel}XYZ".encode()] = struct.pack(
            ">4s4x3i", b"XYZ ", *(int(v * 65536) for v in xyz)
        )
        tags[f"{channel}TRC".encode()] = gamma_curve(exponent)
    return profile(b"RGB ", tags)
