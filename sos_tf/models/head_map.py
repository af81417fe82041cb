"""The head map: where people's and animals' heads are, so that a crop need not cut one."""

import keras
from keras import layers, ops

from sos_tf.models.layers import PixelShuffle, Tensor, Tensors

HEAD_MAP = "head_map"  # The output, and the nested model that makes it.
_WIDTH, _DETAIL = 64, 16


def _conv(x: Tensor, filters: int, size: int, name: str) -> Tensor:
    return layers.Conv2D(filters, size, padding="same", activation="relu", name=f"head_{name}")(x)


def head_map(inputs: Tensors) -> Tensors:
    """The map, four times as fine as the backbone's grid, and the logits that its loss needs.

    It shares no weights with the other outputs, so it can be added to a trained network.
    """
    features = keras.Input(inputs["features"].shape[1:], dtype=inputs["features"].dtype)
    x = _conv(features, _WIDTH, 1, "narrow")
    x = layers.Add()([x, _conv(x, _WIDTH, 3, "around")])
    x = PixelShuffle(2)(_conv(x, 4 * _DETAIL, 3, "quarters"))
    rare = keras.initializers.Constant(-3)
    x = layers.Conv2D(
        1, 3, padding="same", kernel_initializer="zeros", bias_initializer=rare, name="head_scores"
    )(x)
    # In float32, as XLA cannot compile this layer's gradient in half precision.
    x = layers.Resizing(2 * x.shape[1], 2 * x.shape[2], dtype="float32")(x)
    logits = keras.Model(features, ops.squeeze(x, -1), name=HEAD_MAP)(inputs["features"])
    return {"head_logits": logits, HEAD_MAP: ops.sigmoid(logits)}
