"""Reads an encoded photo's header in TensorFlow ops.

A graph cannot catch an error, and one failed decode fails a server's whole batch. So a file is
decoded only once its header is sound and its end is there.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from sos_tf.exporting.byte_strings import bytes_at, find, has_at, int64, length_of, number_at
from sos_tf.images import exif as exif_rules

JPEG, PNG, WEBP, BMP, UNKNOWN = range(5)
_ORIENTATION_TAG = 0x0112
_INTEGER_TYPES = {2: (3, 8), 4: (4, 9)}  # SHORT and LONG, by their bytes. Others are read as BYTE.
_MAX_SEGMENTS = 2000
_MAX_TAGS = 256
_XMP_NAME = b"tiff:Orientation"
# The digit, or else nothing. In RE2, \C is any byte.
_XMP_DIGIT = rb"^(?:\C*?" + exif_rules.XMP_ORIENTATION.pattern + rb")?\C*"


class Header(NamedTuple):
    """int64 scalars. The sides are as stored, before the orientation is applied."""

    format: tf.Tensor  # UNKNOWN unless the file looks whole.
    height: tf.Tensor
    width: tf.Tensor
    orientation: tf.Tensor  # From EXIF or else from XMP, 1 to 8.


def _exif_orientation(content: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    """The orientation in the EXIF block at `start`; 0 if there is none."""
    for _ in range(2):  # Some writers repeat the prefix.
        start += 6 * tf.cast(has_at(content, start, b"Exif\0\0"), tf.int64)
    little = has_at(content, start, b"II*\0")

    def number(at: tf.Tensor, size: int) -> tf.Tensor:
        return tf.where(little, number_at(content, at, size, True), number_at(content, at, size))

    table = start + number(start + 4, 4)
    rows = tf.range(int64(_MAX_TAGS))
    entries = table + 2 + 12 * rows
    kinds = number(entries + 2, 2)
    values = number(entries + 8, 1)
    for size, (unsigned, signed) in _INTEGER_TYPES.items():
        values = tf.where(
            (kinds == unsigned) | (kinds == signed), number(entries + 8, size), values
        )
    found = (number(entries, 2) == _ORIENTATION_TAG) & (rows < number(table, 2)) & (values <= 8)
    found &= little | has_at(content, start, b"MM\0*")
    return tf.reduce_max(tf.where(found, values, int64(0)))


def _xmp_orientation(metadata: tf.Tensor) -> tf.Tensor:
    """The orientation in any XMP among these bytes; 1 if there is none."""
    text = bytes_at(metadata, find(metadata, _XMP_NAME), 256)
    return tf.maximum(number_at(tf.strings.regex_replace(text, _XMP_DIGIT, r"\1"), 0, 1) - 48, 1)


def over_segments(
    content: tf.Tensor, visit: Callable[..., list[tf.Tensor]], state: list[tf.Tensor]
) -> list[tf.Tensor]:
    """Where a JPEG's first scan starts, then the state that `visit` makes of the segments before.

    `visit` takes a segment's place, its words and the state so far. The words are its marker,
    its length, and its first four bytes as two numbers.
    """

    def window(at: tf.Tensor) -> tf.Tensor:
        return number_at(content, at + [0, 2, 4, 6], 2)  # noqa: RUF005

    def before_scan(at: tf.Tensor, words: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return (words[0] >= 0xFF00) & (words[0] != 0xFFDA)

    def skip(at: tf.Tensor, words: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        after = at + tf.where(words[0] == 0xFFFF, int64(1), 2 + words[1])
        return [after, window(after), *visit(at, words, *state)]

    start = [int64(2), window(int64(2)), *state]
    scan, _, *state = tf.while_loop(before_scan, skip, start, maximum_iterations=_MAX_SEGMENTS)
    return [scan, *state]


def _jpeg(content: tf.Tensor) -> list[tf.Tensor]:
    end = length_of(content)

    def note(at: tf.Tensor, words: tf.Tensor, frame: tf.Tensor, exif: tf.Tensor) -> list[tf.Tensor]:
        marker, _, first, second = tf.unstack(words)
        is_exif = (marker == 0xFFE1) & (first == 0x4578) & (second == 0x6966) & (exif == end)
        is_frame = (marker >= 0xFFC0) & (marker <= 0xFFC2)  # Baseline, extended or progressive.
        return [tf.where(is_frame, at, frame), tf.where(is_exif, at + 4, exif)]

    scan, frame, exif = over_segments(content, note, [end, end])
    head, data = bytes_at(content, 0, scan), bytes_at(content, scan, -1)
    components = number_at(content, frame + 9, 1)
    whole = has_at(data, 0, b"\xff\xda") & (find(data, b"\xff\xd9") < length_of(data))
    whole &= (number_at(content, frame + 4, 1) == 8) & (find(head, b"\xff\xdb") < scan)
    whole &= (components == 1) | (components == 3) | (components == 4)
    height, width = number_at(content, frame + 5, 2), number_at(content, frame + 7, 2)
    return [whole & (tf.maximum(height, width) <= 65500), height, width, exif, head]


def _png(content: tf.Tensor) -> list[tf.Tensor]:
    data, exif, end = (find(content, name) for name in (b"IDAT", b"eXIf", b"IEND\xaeB`\x82"))
    whole = has_at(content, 12, b"IHDR") & (data < end) & (end < length_of(content))
    height, width = number_at(content, 20, 4), number_at(content, 16, 4)
    within_libpng = tf.maximum(height, width) <= 1_000_000
    return [whole & within_libpng, height, width, exif + 4, content]


def png_has_alpha(content: tf.Tensor) -> tf.Tensor:
    """Whether a PNG has an alpha channel or a transparent colour."""
    return (number_at(content, 25, 1) >= 4) | (find(content, b"tRNS") < find(content, b"IDAT"))


def _webp(content: tf.Tensor) -> list[tf.Tensor]:
    def little(start: int, size: int) -> tf.Tensor:
        return number_at(content, start, size, little=True)

    lossy, lossless, extended = (has_at(content, 12, name) for name in (b"VP8 ", b"VP8L", b"VP8X"))
    packed, limit = little(21, 4), 2**14
    sides = tf.where(
        lossy,
        tf.stack([little(28, 2), little(26, 2)]) % limit,
        tf.where(
            lossless, tf.stack([packed // limit, packed]) % limit, [little(27, 3), little(24, 3)]
        )
        + 1,
    )
    still = lossy | lossless | (extended & (little(20, 1) // 2 % 2 == 0))
    whole = still & has_at(content, 8, b"WEBP") & (little(4, 4) + 8 <= length_of(content))
    return [whole, sides[0], sides[1], find(content, b"EXIF") + 8, content]


def _bmp(content: tf.Tensor) -> list[tf.Tensor]:
    start, width, height = (number_at(content, at, 4, little=True) for at in (10, 18, 22))
    plain = has_at(content, 28, b"\x18\0\0\0\0\0") & (tf.maximum(height, width) < 2**20)  # 24 bits.
    whole = start + (3 * width + 3) // 4 * 4 * height == length_of(content)
    return [plain & whole, height, width, length_of(content), tf.constant(b"")]


def read_header(content: tf.Tensor) -> Header:
    """The header of a scalar string, whatever it holds."""
    magic = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"RIFF", b"BM", b"")
    kind = tf.argmax(tf.stack([has_at(content, 0, text) for text in magic]), output_type=tf.int32)
    readers = [functools.partial(reader, content) for reader in (_jpeg, _png, _webp, _bmp)]
    unknown = [tf.constant(False), int64(0), int64(0), int64(0), tf.constant(b"")]
    # Each reader ends with where the EXIF starts, and with the bytes that may hold XMP.
    whole, height, width, exif, metadata = tf.switch_case(kind, readers, lambda: unknown)
    kind = tf.where(whole & (height > 0) & (width > 0), kind, UNKNOWN)
    orientation = _exif_orientation(content, exif)
    orientation = tf.where(orientation > 0, orientation, _xmp_orientation(metadata))
    return Header(tf.cast(kind, tf.int64), height, width, orientation)
