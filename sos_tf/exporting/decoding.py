"""`sos_tf.images` in TensorFlow ops: an encoded photo becomes what the network sees."""

import functools

import tensorflow as tf

from sos_tf.data.resizing import network_shape, resize, to_bytes
from sos_tf.exporting.headers import Header, png_has_alpha
from sos_tf.images import BACKGROUND, DRAFT_MARGIN, Size

_RATIOS = (1, 2, 4, 8)


def swapped(sides: tf.Tensor) -> tf.Tensor:
    """Width for height. `sides[::-1]` would make TensorFlow log an error in the user's app."""
    return tf.reverse(sides, [0])


def _jpeg(content: tf.Tensor, stored: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Decodes at the reduced scale that Pillow's `draft` picks."""
    needed = tf.cast(tf.round(tf.cast(wanted, tf.float32) * DRAFT_MARGIN), tf.int32)
    choice = tf.reduce_sum(tf.cast(tf.reduce_min(stored // needed) >= _RATIOS[1:], tf.int32))
    decode = functools.partial(
        tf.io.decode_jpeg,
        content,
        channels=3,
        dct_method="INTEGER_ACCURATE",
        try_recover_truncated=True,
        acceptable_fraction=0.0,
    )
    return tf.switch_case(choice, [functools.partial(decode, ratio=ratio) for ratio in _RATIOS])


def _on_background(image: tf.Tensor) -> tf.Tensor:
    """RGB from RGB or RGBA."""

    def blend() -> tf.Tensor:
        levels = tf.cast(image, tf.float32)
        return to_bytes((levels[..., :3] - BACKGROUND) * (levels[..., 3:] / 255) + BACKGROUND)

    opaque = tf.reduce_min(image[..., 3:]) == 255
    return tf.cond(opaque, lambda: image[..., :3], blend)


def _png(content: tf.Tensor) -> tf.Tensor:
    # Asked for four channels, TensorFlow makes an opaque PNG of under 8 bits nearly transparent.
    return tf.cond(
        png_has_alpha(content),
        lambda: _on_background(tf.io.decode_png(content, channels=4)),
        lambda: tf.io.decode_png(content, channels=3),
    )


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    turn = (orientation - 1) % 4
    flips = tf.stack([turn >= 2, (turn == 1) | (turn == 2)])
    return tf.reverse(image, tf.where(flips)[:, 0])


def decode(
    content: tf.Tensor, header: Header, input_size: Size | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The uint8 image at the network's size, and the upright photo's height and width."""
    stored = tf.cast(tf.stack([header.height, header.width]), tf.int32)
    sideways = header.orientation > 4
    shape = tf.where(sideways, swapped(stored), stored)
    wanted = network_shape(shape, input_size)
    image = tf.switch_case(
        tf.cast(header.format, tf.int32),
        [
            lambda: _jpeg(content, stored, tf.where(sideways, swapped(wanted), wanted)),
            lambda: _png(content),
        ],
        lambda: _on_background(tf.io.decode_image(content, expand_animations=False)),
    )
    image = tf.ensure_shape(_upright(image, header.orientation), [None, None, 3])
    return resize(image, wanted), shape
