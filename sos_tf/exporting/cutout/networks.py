"""The bundled matting networks, as functions of a graph."""

from collections.abc import Callable

import tensorflow as tf

from sos_tf.data.resizing import to_uint8
from sos_tf.exporting.rewrites import leaves, with_constants
from sos_tf.models.saved import load_network

# From uint8 [batch, rows, columns, 4] of RGB and a coarse alpha to uint8 [batch, rows, columns].
Matte = Callable[[tf.Tensor], tf.Tensor]


def bundled_matte(name: str) -> Matte:
    """A matting network, with its few weights as constants."""
    network = load_network(name)
    run = with_constants(network, leaves(network))

    def matte(images: tf.Tensor) -> tf.Tensor:
        images = tf.ensure_shape(images, (None, None, None, 4))  # Else Keras would call on XLA.
        return to_uint8(run(tf.cast(images, tf.float32))["alpha"] * 255)

    return matte
