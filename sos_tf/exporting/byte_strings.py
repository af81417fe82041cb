"""Reads a file's bytes, a scalar string tensor, with no error for a place past its end."""

import tensorflow as tf


def int64(value: int) -> tf.Tensor:
    """A constant of the type that places in a file have."""
    return tf.constant(value, tf.int64)


def length_of(content: tf.Tensor) -> tf.Tensor:
    """In bytes."""
    return tf.cast(tf.strings.length(content), tf.int64)


def bytes_at(content: tf.Tensor, start: tf.Tensor | int, length: tf.Tensor | int) -> tf.Tensor:
    """Like content[start:start + length], where -1 means to the end."""
    start = tf.minimum(tf.cast(start, tf.int64), length_of(content))
    return tf.strings.substr(content, start, tf.cast(length, tf.int64))


def number_at(
    content: tf.Tensor, start: tf.Tensor | int, size: int, little: bool = False
) -> tf.Tensor:
    """The unsigned integers at `start`. Bytes past the end read as 0."""
    starts = tf.minimum(tf.cast(start, tf.int64), length_of(content))
    pieces = tf.strings.substr(content, starts, tf.fill(tf.shape(starts), int64(size)))
    digits = tf.cast(tf.io.decode_raw(pieces, tf.uint8, fixed_length=size), tf.int64)
    places = [256**power for power in range(size)]
    return tf.reduce_sum(digits * (places if little else places[::-1]), -1)


def has_at(content: tf.Tensor, start: tf.Tensor | int, text: bytes) -> tf.Tensor:
    """Whether `text` stands at `start`."""
    return bytes_at(content, start, len(text)) == text


def find(content: tf.Tensor, text: bytes) -> tf.Tensor:
    """Where `text` first stands; the length of `content` if nowhere."""
    pieces = tf.raw_ops.StringSplitV2(input=content[None], sep=text, maxsplit=1).values
    return length_of(pieces[0])
