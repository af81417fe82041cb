"""Gives a cut-out its photo's colour profile, without which a wide gamut would look dull.

TensorFlow's PNG encoder takes no profile, so the chunk and its two checksums are made here.
"""

import zlib

import numpy as np
import tensorflow as tf

from sos_tf.exporting.byte_strings import bytes_at, find, has_at, int64, length_of, number_at
from sos_tf.exporting.headers import JPEG, PNG, Header

_MAX_CHUNK = 4096  # Bytes. Cameras' and phones' profiles have 500 to 3,200.
_JPEG_LEAD = b"ICC_PROFILE\0\x01\x01"  # The first segment of one.
_WEBP_PROFILE = 38
_PNG_HEAD = 33  # The signature and IHDR.
_ADLER = 65521


def _written(number: tf.Tensor, size: int, little: bool = False) -> tf.Tensor:
    places = 256 ** np.arange(size)
    digits = number // (places if little else places[::-1]) % 256
    return tf.strings.reduce_join(tf.gather(tf.constant([bytes([x]) for x in range(256)]), digits))


def _backwards(content: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reverse(tf.io.decode_raw(content, tf.uint8), [0]), tf.int64)


def _stored(data: tf.Tensor) -> tf.Tensor:
    """A zlib stream of one uncompressed block."""
    size, values = length_of(data), _backwards(data)
    weighted = size + tf.reduce_sum(values * tf.range(1, size + 1))
    checksum = weighted % _ADLER * 2**16 + (1 + tf.reduce_sum(values)) % _ADLER
    sizes = [_written(x, 2, little=True) for x in (size, 0xFFFF - size)]
    return tf.strings.join([b"\x78\x01\x01", *sizes, data, _written(checksum, 4)])


def _crc32(content: tf.Tensor) -> tf.Tensor:
    """That of as many zeros, XOR what each set bit changes at its distance from the end."""
    zeros = np.array([zlib.crc32(bytes(size)) for size in range(_MAX_CHUNK + 1)])
    ones = [[zlib.crc32(bytes([1 << x]) + bytes(n)) for x in range(8)] for n in range(_MAX_CHUNK)]
    size, places = tf.strings.length(content), 2 ** np.arange(32)
    bits = _backwards(content)[:, None] // places[:8] % 2
    changes = tf.constant(ones ^ zeros[1:, None])[:size][bits > 0]
    terms = tf.concat([changes, tf.gather(zeros, [size])], 0)
    return tf.reduce_sum(tf.reduce_sum(terms[:, None] // places, 0) % 2 * places)


def _chunk_of(content: tf.Tensor, header: Header) -> tf.Tensor:
    """The type and data of an iCCP chunk; empty if the photo has no RGB profile."""

    def copied() -> tf.Tensor:
        start = find(content, b"iCCP")
        is_rgb = (start < find(content, b"IDAT")) & (number_at(content, 25, 1) % 4 >= 2)
        return tf.where(is_rgb, bytes_at(content, start, 4 + number_at(content, start - 4, 4)), "")

    def made() -> tf.Tensor:
        in_jpeg = find(content, _JPEG_LEAD) + len(_JPEG_LEAD)
        start = tf.where(header.format == JPEG, in_jpeg, int64(_WEBP_PROFILE))
        profile = bytes_at(content, start, tf.minimum(number_at(content, start, 4), _MAX_CHUNK))
        is_rgb = has_at(profile, 16, b"RGB ") & has_at(profile, 36, b"acsp")
        return tf.where(is_rgb, tf.strings.join([b"iCCPICC\0\0", _stored(profile)]), "")

    return tf.cond(header.format == PNG, copied, made)


def with_profile(png: tf.Tensor, content: tf.Tensor, header: Header) -> tf.Tensor:
    """`png` with the RGB profile of the photo `content`, if it has one of a usual size."""
    chunk = _chunk_of(content, header)
    size = length_of(chunk)

    def inserted() -> tf.Tensor:
        parts = [_written(size - 4, 4), chunk, _written(_crc32(chunk), 4)]
        return tf.strings.join([bytes_at(png, 0, _PNG_HEAD), *parts, bytes_at(png, _PNG_HEAD, -1)])

    return tf.cond((size > 0) & (size <= _MAX_CHUNK), inserted, lambda: png)
