"""`sos_tf.images` in TensorFlow ops: an encoded photo becomes what the network sees."""

import functools

import tensorflow as tf

from sos_tf.data.resizing import network_shape, resize, to_uint8
from sos_tf.exporting.headers import Header, png_has_alpha
from sos_tf.images import BACKGROUND, DRAFT_MARGIN, Size, photo

_RATIOS = (1, 2, 4, 8)


def swapped(sides: tf.Tensor) -> tf.Tensor:
    """Width for height. `sides[::-1]` would make TensorFlow log an error in the user's app."""
    return tf.reverse(sides, [0])


def _jpeg(content: tf.Tensor, shape: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Decodes at the reduced scale that Pillow's `draft` picks."""
    needed = tf.cast(tf.round(tf.cast(wanted, tf.float32) * DRAFT_MARGIN), tf.int32)
    choice = tf.reduce_sum(tf.cast(tf.reduce_min(shape // needed) >= _RATIOS[1:], tf.int32))
    decode = functools.partial(
        tf.io.decode_jpeg,
        content,
        channels=3,
        dct_method="INTEGER_ACCURATE",
        try_recover_truncated=True,
        acceptable_fraction=0.0,
    )
    return tf.switch_case(choice, [functools.partial(decode, ratio=ratio) for ratio in _RATIOS])


def _png(content: tf.Tensor) -> tf.Tensor:
    # Asked for four channels, TensorFlow makes an opaque PNG of under 8 bits nearly transparent.
    return tf.cond(
        png_has_alpha(content),
        lambda: tf.io.decode_png(content, channels=4),
        lambda: tf.io.decode_png(content, channels=3),
    )


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    turn = (orientation - 1) % 4
    flips = tf.stack([turn >= 2, (turn == 1) | (turn == 2)])
    return tf.reverse(image, tf.where(flips)[:, 0])


def fitted(shape: tf.Tensor, long_side: int) -> tf.Tensor:
    """`fit_within` for a tensor of height and width."""
    sides = tf.cast(shape, tf.float64)
    scale = tf.minimum(long_side / tf.reduce_max(sides), 1)
    return tf.maximum(tf.cast(sides * scale + 0.5, tf.int32), 1)


def sampled(image: tf.Tensor, long_side: int) -> tf.Tensor:
    """Single pixels of a [height, width, channels] image, within a long side."""
    return tf.image.resize(image, fitted(tf.shape(image)[:2], long_side), "nearest")


def _backdrop(image: tf.Tensor) -> tf.Tensor:
    """`Photo.backdrop` of RGBA: dark if most of the outline is pale."""
    small = tf.cast(sampled(image, photo.OUTLINE_SIDE), tf.int32)
    visible = small[..., 3] > tf.reduce_max(small[..., 3]) // 2
    around = tf.pad(visible, [[1, 1], [1, 1]], constant_values=True)
    outline = visible & ~(
        around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    )
    pale = outline & (tf.reduce_min(small[..., :3], axis=-1) >= photo.PALE)
    is_dark = 2 * tf.math.count_nonzero(pale) > tf.math.count_nonzero(outline)
    return tf.cast(tf.where(is_dark, photo.DARK_BACKGROUND, BACKGROUND), tf.float32)


def is_opaque(image: tf.Tensor) -> tf.Tensor:
    """Whether RGB or RGBA hides nothing."""
    return tf.reduce_min(image[..., 3:]) == 255


def on_backdrop(image: tf.Tensor) -> tf.Tensor:
    """RGB from RGB or RGBA, as `Photo.rgb` shows it."""

    def blend() -> tf.Tensor:
        levels, backdrop = tf.cast(image, tf.float32), _backdrop(image)
        return to_uint8((levels[..., :3] - backdrop) * (levels[..., 3:] / 255) + backdrop)

    shown = tf.cond(is_opaque(image), lambda: image[..., :3], blend)
    return tf.ensure_shape(shown, [None, None, 3])


def upright_shape(header: Header) -> tf.Tensor:
    """The height and width that a viewer shows."""
    stored = tf.cast(tf.stack([header.height, header.width]), tf.int32)
    return tf.where(header.orientation > 4, swapped(stored), stored)


def decode(content: tf.Tensor, header: Header, least: tf.Tensor) -> tf.Tensor:
    """Upright uint8 RGB or RGBA. A JPEG may be reduced towards the height and width `least`."""
    image = tf.switch_case(
        tf.cast(header.format, tf.int32),
        [lambda: _jpeg(content, upright_shape(header), least), lambda: _png(content)],
        lambda: tf.io.decode_image(content, expand_animations=False),
    )
    image = tf.ensure_shape(image, [None] * 3)
    return tf.cond(
        header.orientation > 1, lambda: _upright(image, header.orientation), lambda: image
    )


def network_input(content: tf.Tensor, header: Header, input_size: Size | None) -> tf.Tensor:
    """The uint8 RGB image at the network's size."""
    wanted = network_shape(upright_shape(header), input_size)
    return resize(on_backdrop(decode(content, header, wanted)), wanted)
