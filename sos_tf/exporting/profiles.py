"""Gives a cut-out its photo's colour profile, without which a wide gamut would look dull.

TensorFlow's PNG encoder takes no profile, so the chunk and its two checksums are made here.
"""

import zlib

import numpy as np
import tensorflow as tf

from sos_tf.exporting.byte_strings import bytes_at, find, has_at, int64, length_of, number_at
from sos_tf.exporting.headers import JPEG, PNG, Header, over_segments

_MAX_CHUNK = 2**24  # Bytes. This has room for the largest profile that a JPEG can hold.
_JPEG_LEAD = b"ICC_PROFILE\0"  # The part's number and the number of parts follow it.
_WEBP_PROFILE = 38
_PNG_HEAD = 33  # The signature and IHDR.
_ADLER = 65521
_STORED_BLOCK = 0xFFFF
_CRC_BLOCK = 256


def _written(numbers: tf.Tensor, size: int, little: bool = False) -> tf.Tensor:
    places = 256 ** np.arange(size)
    digits = numbers[..., None] // (places if little else places[::-1]) % 256
    letters = tf.gather(tf.constant([bytes([x]) for x in range(256)]), digits)
    return tf.strings.reduce_join(letters, -1)


def _values(content: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.io.decode_raw(content, tf.uint8), tf.int64)


def _stored(data: tf.Tensor) -> tf.Tensor:
    """A zlib stream of uncompressed blocks."""
    size, values = length_of(data), _values(data)
    weighted = size + tf.reduce_sum(values * tf.range(size, 0, -1))
    checksum = weighted % _ADLER * 2**16 + (1 + tf.reduce_sum(values)) % _ADLER
    starts = tf.range(0, size, _STORED_BLOCK)
    lengths = tf.minimum(size - starts, _STORED_BLOCK)
    is_last = tf.where(starts + lengths == size, b"\1", b"\0")
    sizes = [_written(x, 2, little=True) for x in (lengths, 0xFFFF - lengths)]
    blocks = tf.strings.join([is_last, *sizes, tf.strings.substr(data, starts, lengths)])
    return tf.strings.join([b"\x78\x01", tf.strings.reduce_join(blocks), _written(checksum, 4)])


def _crc32(content: tf.Tensor) -> tf.Tensor:
    """Of four bytes or more. Modulo 2, a block's remainder is its bits times a matrix."""
    places, zeros = 2 ** np.arange(32), zlib.crc32(bytes(_CRC_BLOCK))
    ones = ((1 << bit).to_bytes(_CRC_BLOCK, "little") for bit in range(8 * _CRC_BLOCK))
    changes = np.array([zlib.crc32(block) ^ zeros for block in ones])
    matrix = tf.constant(changes[:, None] // places % 2, tf.int32)
    # The checksum inverts the first four bytes and its result. Zeros in front change nothing.
    values = _values(content)
    lead = tf.zeros([-tf.size(values) % _CRC_BLOCK], tf.int64)
    blocks = tf.reshape(tf.concat([lead, 255 - values[:4], values[4:]], 0), [-1, _CRC_BLOCK])

    def fed(row: tf.Tensor, remainder: tf.Tensor) -> list[tf.Tensor]:
        bits = tf.reshape(tf.cast(blocks[row][:, None] // places[:8] % 2, tf.int32), [1, -1])
        bits += tf.pad(remainder, [[0, 0], [0, 8 * _CRC_BLOCK - 32]])
        return [row + 1, bits @ matrix % 2]

    start = [0, tf.zeros([1, 32], tf.int32)]
    _, remainder = tf.while_loop(lambda row, _: row < tf.shape(blocks)[0], fed, start)
    return tf.reduce_sum(tf.cast(1 - remainder, tf.int64) * places)


def _in_jpeg(content: tf.Tensor) -> tf.Tensor:
    """The picture's own profile. A thumbnail or a gain map in the file may have another."""

    def note(at: tf.Tensor, words: tf.Tensor, places: tf.Tensor) -> list[tf.Tensor]:
        is_part = (words[0] == 0xFFE2) & has_at(content, at + 4, _JPEG_LEAD)
        own = tf.range(int64(256)) == number_at(content, at + 16, 1)
        return [tf.where(is_part & own, at, places)]

    _, places = over_segments(content, note, [tf.fill([256], length_of(content))])
    lengths = tf.maximum(number_at(content, places + 2, 2) - 16, 0)
    return tf.strings.reduce_join(bytes_at(content, places + 18, lengths))


def _in_webp(content: tf.Tensor) -> tf.Tensor:
    size = number_at(content, _WEBP_PROFILE - 4, 4, little=True)
    is_there = has_at(content, _WEBP_PROFILE - 8, b"ICCP") & (size <= _MAX_CHUNK)
    return bytes_at(content, _WEBP_PROFILE, tf.where(is_there, size, int64(0)))


def _chunk_of(content: tf.Tensor, header: Header) -> tf.Tensor:
    """The type and data of an iCCP chunk; empty if the photo has no RGB profile."""

    def copied() -> tf.Tensor:
        start = find(content, b"iCCP")
        is_rgb = (start < find(content, b"IDAT")) & (number_at(content, 25, 1) % 4 >= 2)
        return tf.where(is_rgb, bytes_at(content, start, 4 + number_at(content, start - 4, 4)), "")

    def made() -> tf.Tensor:
        is_jpeg = header.format == JPEG
        profile = tf.cond(is_jpeg, lambda: _in_jpeg(content), lambda: _in_webp(content))
        is_rgb = has_at(profile, 16, b"RGB ") & has_at(profile, 36, b"acsp")
        return tf.where(is_rgb, tf.strings.join([b"iCCPICC\0\0", _stored(profile)]), "")

    return tf.cond(header.format == PNG, copied, made)


def with_profile(png: tf.Tensor, content: tf.Tensor, header: Header) -> tf.Tensor:
    """`png` with the RGB profile of the photo `content`, if it has one."""
    chunk = _chunk_of(content, header)
    size = length_of(chunk)

    def inserted() -> tf.Tensor:
        parts = [_written(size - 4, 4), chunk, _written(_crc32(chunk), 4)]
        return tf.strings.join([bytes_at(png, 0, _PNG_HEAD), *parts, bytes_at(png, _PNG_HEAD, -1)])

    return tf.cond((size > 0) & (size <= _MAX_CHUNK), inserted, lambda: png)
