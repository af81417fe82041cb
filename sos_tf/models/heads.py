"""The two papers' heads. A head maps a backbone's tensors to named outputs.

Besides the public outputs (see `sos_tf.core.outputs`), a head gives what its losses need:
`count_logits`, `map_scores`, and for boxes `cell_boxes`, `cell_logits` and `side_map`.
"""

from keras import layers, ops

from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.models.layers import Dropout, SizeRestoration, Tensor, Tensors


def count_logits(features: Tensor) -> Tensor:
    """The five-way classifier, starting from equal scores."""
    return layers.Dense(
        len(COUNT_LABELS), kernel_initializer="zeros", dtype="float32", name="count_logits"
    )(features)


def subitizing(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """Zhang et al.: one fully connected layer."""
    logits = count_logits(Dropout(0.4)(inputs["pooled"]))
    return {"count_logits": logits, "scores": layers.Softmax(dtype="float32")(logits)}


def saliency(map_scores: Tensor, map_is_logits: bool) -> Tensor:
    """A map in 0..1, from logits or from regressed scores, which can overshoot."""
    return ops.sigmoid(map_scores) if map_is_logits else ops.clip(map_scores, 0, 1)


def score_regression(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """Xi et al.: DeepLab-LargeFOV's three fully convolutional layers, then size restoration."""
    x = inputs["features"]
    width = 2 * x.shape[-1]
    x = layers.Conv2D(width, 3, padding="same", dilation_rate=12, activation="relu", name="fc6")(x)
    x = layers.Conv2D(width, 1, activation="relu", name="fc7")(Dropout(0.5)(x))
    x = layers.Conv2D(1, 1, kernel_initializer="zeros", name="fc8")(Dropout(0.5)(x))
    scores = SizeRestoration(dtype="float32", name="size_restoration")(x, inputs["image"])
    return {"map_scores": scores, "saliency": saliency(scores, map_is_logits)}
