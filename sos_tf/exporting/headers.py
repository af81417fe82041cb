"""Reads an encoded photo's header in TensorFlow ops.

A graph cannot catch an error, and one failed decode fails a server's whole batch. So a file is
decoded only once its header is sound and its end is there.
"""

import functools
from typing import NamedTuple

import tensorflow as tf

from sos_tf.images import exif as exif_rules

JPEG, PNG, WEBP, BMP, UNKNOWN = range(5)
_ORIENTATION_TAG = 0x0112
_MAX_SEGMENTS = 2000
_MAX_TAGS = 256
_XMP_NAME = b"tiff:Orientation"
# The digit, or else nothing. In RE2, \C is any byte.
_XMP_DIGIT = rb"^(?:\C*?" + exif_rules._XMP_ORIENTATION.pattern + rb")?\C*"


class Header(NamedTuple):
    """int64 scalars. The sides are as stored, before the orientation is applied."""

    format: tf.Tensor  # UNKNOWN unless the file looks whole.
    height: tf.Tensor
    width: tf.Tensor
    orientation: tf.Tensor  # From EXIF or else from XMP, 1 to 8.


def _long(value: int) -> tf.Tensor:
    return tf.constant(value, tf.int64)


def _length(content: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(content), tf.int64)


def _slice(content: tf.Tensor, start: tf.Tensor | int, length: tf.Tensor | int) -> tf.Tensor:
    """Like content[start:start + length], where -1 means to the end."""
    start = tf.minimum(tf.cast(start, tf.int64), _length(content))
    return tf.strings.substr(content, start, tf.cast(length, tf.int64))


def _number(
    content: tf.Tensor, start: tf.Tensor | int, size: int, little: bool = False
) -> tf.Tensor:
    """The unsigned integers at `start`. Bytes past the end read as 0."""
    starts = tf.minimum(tf.cast(start, tf.int64), _length(content))
    pieces = tf.strings.substr(content, starts, tf.fill(tf.shape(starts), _long(size)))
    digits = tf.cast(tf.io.decode_raw(pieces, tf.uint8, fixed_length=size), tf.int64)
    places = [256**power for power in range(size)]
    return tf.reduce_sum(digits * (places if little else places[::-1]), -1)


def _has(content: tf.Tensor, start: tf.Tensor | int, text: bytes) -> tf.Tensor:
    return _slice(content, start, len(text)) == text


def _find(content: tf.Tensor, text: bytes) -> tf.Tensor:
    """Where `text` first stands; the length of `content` if nowhere."""
    pieces = tf.raw_ops.StringSplitV2(input=content[None], sep=text, maxsplit=1).values
    return _length(pieces[0])


def _exif_orientation(content: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    """The orientation in the EXIF block at `start`; 0 if there is none."""
    start += 6 * tf.cast(_has(content, start, b"Exif\0\0"), tf.int64)
    little = _has(content, start, b"II*\0")

    def number(at: tf.Tensor, size: int) -> tf.Tensor:
        return tf.where(little, _number(content, at, size, True), _number(content, at, size))

    table = start + number(start + 4, 4)
    rows = tf.range(_long(_MAX_TAGS))
    entries = table + 2 + 12 * rows
    values = number(entries + 8, 2)
    found = (number(entries, 2) == _ORIENTATION_TAG) & (rows < number(table, 2)) & (values <= 8)
    found &= little | _has(content, start, b"MM\0*")
    return tf.reduce_max(tf.where(found, values, _long(0)))


def _xmp_orientation(metadata: tf.Tensor) -> tf.Tensor:
    """The orientation in any XMP among these bytes; 1 if there is none."""
    text = _slice(metadata, _find(metadata, _XMP_NAME), 256)
    return tf.maximum(_number(tf.strings.regex_replace(text, _XMP_DIGIT, r"\1"), 0, 1) - 48, 1)


def _jpeg(content: tf.Tensor) -> list[tf.Tensor]:
    end = _length(content)

    def window(at: tf.Tensor) -> tf.Tensor:
        """A segment's marker, its length, and its first four bytes as two numbers."""
        return _number(content, at + [0, 2, 4, 6], 2)  # noqa: RUF005

    def before_scan(at: tf.Tensor, words: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return (words[0] >= 0xFF00) & (words[0] != 0xFFDA)

    def skip(at: tf.Tensor, words: tf.Tensor, frame: tf.Tensor, exif: tf.Tensor) -> list[tf.Tensor]:
        marker, length, first, second = tf.unstack(words)
        is_exif = (marker == 0xFFE1) & (first == 0x4578) & (second == 0x6966) & (exif == end)
        is_frame = (marker >= 0xFFC0) & (marker <= 0xFFC2)  # Baseline, extended or progressive.
        after = at + tf.where(marker == 0xFFFF, _long(1), 2 + length)
        return [
            after,
            window(after),
            tf.where(is_frame, at, frame),
            tf.where(is_exif, at + 4, exif),
        ]

    start = [_long(2), window(_long(2)), end, end]
    scan, _, frame, exif = tf.while_loop(before_scan, skip, start, maximum_iterations=_MAX_SEGMENTS)
    head, data = _slice(content, 0, scan), _slice(content, scan, -1)
    components = _number(content, frame + 9, 1)
    whole = _has(data, 0, b"\xff\xda") & (_find(data, b"\xff\xd9") < _length(data))
    whole &= (_number(content, frame + 4, 1) == 8) & (_find(head, b"\xff\xdb") < scan)
    whole &= (components == 1) | (components == 3) | (components == 4)
    height, width = _number(content, frame + 5, 2), _number(content, frame + 7, 2)
    return [whole & (tf.maximum(height, width) <= 65500), height, width, exif, head]


def _png(content: tf.Tensor) -> list[tf.Tensor]:
    data, exif, end = (_find(content, name) for name in (b"IDAT", b"eXIf", b"IEND\xaeB`\x82"))
    whole = _has(content, 12, b"IHDR") & (data < end) & (end < _length(content))
    height, width = _number(content, 20, 4), _number(content, 16, 4)
    within_libpng = tf.maximum(height, width) <= 1_000_000
    return [whole & within_libpng, height, width, exif + 4, content]


def png_has_alpha(content: tf.Tensor) -> tf.Tensor:
    """Whether a PNG has an alpha channel or a transparent colour."""
    return (_number(content, 25, 1) >= 4) | (_find(content, b"tRNS") < _find(content, b"IDAT"))


def _webp(content: tf.Tensor) -> list[tf.Tensor]:
    def little(start: int, size: int) -> tf.Tensor:
        return _number(content, start, size, little=True)

    lossy, lossless, extended = (_has(content, 12, name) for name in (b"VP8 ", b"VP8L", b"VP8X"))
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
    whole = still & _has(content, 8, b"WEBP") & (little(4, 4) + 8 <= _length(content))
    return [whole, sides[0], sides[1], _find(content, b"EXIF") + 8, content]


def _bmp(content: tf.Tensor) -> list[tf.Tensor]:
    start, width, height = (_number(content, at, 4, little=True) for at in (10, 18, 22))
    plain = _has(content, 28, b"\x18\0\0\0\0\0") & (tf.maximum(height, width) < 2**20)  # 24 bits.
    whole = start + (3 * width + 3) // 4 * 4 * height == _length(content)
    return [plain & whole, height, width, _length(content), tf.constant(b"")]


def read_header(content: tf.Tensor) -> Header:
    """The header of a scalar string, whatever it holds."""
    magic = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"RIFF", b"BM", b"")
    kind = tf.argmax(tf.stack([_has(content, 0, text) for text in magic]), output_type=tf.int32)
    readers = [functools.partial(reader, content) for reader in (_jpeg, _png, _webp, _bmp)]
    unknown = [tf.constant(False), _long(0), _long(0), _long(0), tf.constant(b"")]
    # Each reader ends with where the EXIF starts, and with the bytes that may hold XMP.
    whole, height, width, exif, metadata = tf.switch_case(kind, readers, lambda: unknown)
    kind = tf.where(whole & (height > 0) & (width > 0), kind, UNKNOWN)
    orientation = _exif_orientation(content, exif)
    orientation = tf.where(orientation > 0, orientation, _xmp_orientation(metadata))
    return Header(tf.cast(kind, tf.int64), height, width, orientation)
