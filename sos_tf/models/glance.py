"""glance's heads: the count, the map, boxes and an embedding from one pass."""

import keras
from keras import layers, ops

from sos_tf.models.boxes import CellBoxes, Proposals
from sos_tf.models.heads import Tensors, count_outputs, saliency
from sos_tf.models.layers import PixelShuffle, RmsNorm, Tensor, imagenet_normalize, register
from sos_tf.models.transformer import Positions, transformer_block

_WIDTH, _BLOCKS, _DETAIL = 128, 3, 32


@register
class AgreeWithCount(keras.layers.Layer):
    """Dims the map as "no object" gains ground, so that it is under 0.5 wherever the count is 0."""

    def call(self, maps: Tensor, scores: Tensor) -> Tensor:
        odds = ops.max(scores[:, 1:], axis=1, keepdims=True) / (scores[:, :1] + 1e-9)
        return maps * ops.reshape(ops.minimum(odds / 2, 1.0), (-1, 1, 1))


def _conv(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1) -> Tensor:
    return layers.Conv2D(filters, size, stride, "same", activation="relu", name=name)(x)


def _tokens(features: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
    """Lets the cells and a summary token look at each other. Returns the summary and the cells."""
    grid = layers.Dense(_WIDTH, name="cells")(features)
    grid = layers.Add()([grid, layers.DepthwiseConv2D(3, padding="same", name="around")(grid)])
    cells = layers.Reshape((-1, _WIDTH))(grid)
    summary = layers.Dense(_WIDTH, name="summary")(layers.Dropout(0.3)(RmsNorm()(pooled)))
    x = layers.Concatenate(axis=1)([layers.Reshape((1, _WIDTH))(summary), cells])
    x = layers.Dropout(0.1)(Positions(name="head_positions")(x))
    for number in range(1, _BLOCKS + 1):
        x = transformer_block(x, f"head{number}", heads=2, hidden=2 * _WIDTH, activation="relu")
    x = RmsNorm()(x)
    return layers.Flatten()(x[:, :1]), x[:, 1:]


def _map_scores(image: Tensor, features: Tensor, cells: Tensor) -> Tensor:
    """Decodes the cells to the image's size, taking edges from the image at 1/4 resolution."""
    _, height, width, _ = image.shape
    grid = layers.Reshape((*features.shape[1:3], _WIDTH))(cells)
    x = layers.Concatenate()([grid, _conv(features, _WIDTH // 2, "shape", 1)])
    x = PixelShuffle(2)(_conv(x, 4 * 48, "quarters", 1))
    # In float32, as XLA cannot compile this layer's gradient in half precision.
    x = layers.Resizing(height // 4, width // 4, dtype="float32")(_conv(x, _DETAIL, "coarse"))
    edges = _conv(_conv(imagenet_normalize(image), _DETAIL, "edges1", 6, 4), _DETAIL, "edges2")
    # A product lets the cells say which side of an edge is the object.
    gates = layers.Conv2D(_DETAIL, 1, activation="tanh", name="gates")(x)
    x = layers.Add()([x, layers.Multiply()([edges, gates])])
    x = layers.Add()([x, _conv(_conv(x, _DETAIL, "fine1"), _DETAIL, "fine2")])
    x = layers.Conv2D(16, 1, kernel_initializer="zeros", name="pixels")(x)
    return layers.Reshape((height, width), dtype="float32")(PixelShuffle(4)(x))


def heads(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """Builds the heads. The count sees the boxes' scores, which tells three objects from four."""
    summary, cells = _tokens(inputs["features"], inputs["pooled"])
    map_scores = _map_scores(inputs["image"], inputs["features"], cells)

    hidden = layers.Dense(_WIDTH, activation="relu", name="box_hidden")(cells)
    sides = layers.Dense(4, kernel_initializer="zeros", dtype="float32", name="box_sides")(hidden)
    cell_boxes = CellBoxes(dtype="float32")(sides)
    rare = keras.initializers.Constant(-3)
    cell_logits = layers.Dense(1, bias_initializer=rare, dtype="float32", name="box_score")(hidden)
    proposals = Proposals(dtype="float32")(cell_boxes, ops.sigmoid(cell_logits))

    found = layers.Rescaling(8, -2)(layers.Flatten()(proposals[..., 4:]))
    evidence = layers.Concatenate()([layers.Dropout(0.2)(summary), found])
    count = count_outputs(layers.Dense(_WIDTH, activation="relu", name="count_hidden")(evidence))
    maps = saliency(map_scores, map_is_logits)
    return count | {
        "map_scores": map_scores,
        "cell_boxes": cell_boxes,
        "cell_logits": cell_logits,
        "saliency": AgreeWithCount(dtype="float32")(maps, count["scores"]),
        "proposals": proposals,
        "embedding": layers.UnitNormalization(dtype="float32")(inputs["pooled"]),
    }
