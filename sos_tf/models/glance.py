"""glance's heads: the count, the map, objects and an embedding from one pass."""

import keras
from keras import layers, ops

from sos_tf.models.boxes import CellBoxes, Proposals
from sos_tf.models.heads import count_logits, saliency
from sos_tf.models.layers import (
    Dropout,
    PixelShuffle,
    RmsNorm,
    Tensor,
    Tensors,
    imagenet_normalize,
    register,
)
from sos_tf.models.object_masks import ObjectLogits, kernels_and_pixels
from sos_tf.models.transformer import Positions, transformer_block

_WIDTH, _BLOCKS, _DETAIL = 128, 3, 32
_MAP_EVIDENCE = 2.0  # Chosen on validation photos, with a missed subject as the worse error.


@register
class MapEvidence(keras.layers.Layer):
    """What to add to the count's logits: a map that is sure of an object speaks against "none".

    Training would learn its way round this, so it enters the scores and not the loss.
    """

    def call(self, maps: Tensor) -> Tensor:
        pixels = ops.reshape(maps, (-1, maps.shape[1] * maps.shape[2]))
        mass, weighted = (ops.sum(x, axis=1, keepdims=True) for x in (pixels, pixels * pixels))
        sureness = ops.clip(2.5 * weighted / (mass + 20) - 1, 0, 1)
        return sureness * ops.convert_to_tensor([-_MAP_EVIDENCE, 0, 0, 0, 0], "float32")


def _conv(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1) -> Tensor:
    return layers.Conv2D(filters, size, stride, "same", activation="relu", name=name)(x)


def _tokens(features: Tensor, pooled: Tensor, fine: bool) -> tuple[Tensor, Tensor]:
    """Lets the cells and a summary token look at each other. Returns the summary and the cells."""
    grid = layers.Dense(_WIDTH, name="cells")(features)
    around = layers.DepthwiseConv2D(3, padding="same", name="around")(grid)
    # Flattened first: TensorFlow on a CPU fails to fuse a depthwise convolution with a sum.
    cells = layers.Add()([layers.Reshape((-1, _WIDTH))(x) for x in (grid, around)])
    summary = layers.Dense(_WIDTH, name="summary")(Dropout(0.3)(RmsNorm()(pooled)))
    x = layers.Concatenate(axis=1)([layers.Reshape((1, _WIDTH))(summary), cells])
    x = Dropout(0.1)(Positions(name="head_positions")(x))
    for number in range(1, _BLOCKS + 1):
        x = transformer_block(
            x, f"head{number}", heads=2, hidden=2 * _WIDTH, activation="relu", pool_keys=fine
        )
    x = RmsNorm()(x)
    return layers.Flatten()(x[:, :1]), x[:, 1:]


def _gated(x: Tensor, edges: Tensor, name: str) -> Tensor:
    """A product lets the cells say which side of an edge is the object."""
    gates = layers.Conv2D(_DETAIL, 1, activation="tanh", name=name)(x)
    return layers.Add()([x, layers.Multiply()([edges, gates])])


def _decoded(inputs: Tensors, grid: Tensor, fine: bool) -> Tensor:
    """Features at 1/4 of the image's resolution, from the cells and the image's edges."""
    image, features = inputs["image"], inputs["features"]
    _, height, width, _ = image.shape
    x = layers.Concatenate()([grid, _conv(features, _WIDTH // 2, "shape", 1)])
    x = PixelShuffle(2)(_conv(x, 4 * 48, "quarters", 1))
    if "detail" in inputs:
        x = layers.Add()([x, _conv(inputs["detail"], 48, "detail_mix", 1)])
    # In float32, as XLA cannot compile this layer's gradient in half precision.
    x = layers.Resizing(height // 4, width // 4, dtype="float32")(_conv(x, _DETAIL, "coarse"))
    edges = _conv(_conv(imagenet_normalize(image), _DETAIL, "edges1", 6, 4), _DETAIL, "edges2")
    x = _gated(x, edges, "gates")
    x = layers.Add()([x, _conv(_conv(x, _DETAIL, "fine1"), _DETAIL, "fine2")])
    if not fine:
        return x
    # A second look at the edges. It starts at zero, so that glance's weights are a good start.
    again = _conv(_gated(x, edges, "gates2"), _DETAIL, "fine3")
    return layers.Add()(
        [x, layers.Conv2D(_DETAIL, 1, kernel_initializer="zeros", name="fine4")(again)]
    )


def read_out(inputs: Tensors, fine: bool = False) -> Tensors:
    """What the losses need, and the objects. The count sees the boxes' scores."""
    _, height, width, _ = inputs["image"].shape
    summary, cells = _tokens(inputs["features"], inputs["pooled"], fine)
    grid = layers.Reshape((*inputs["features"].shape[1:3], _WIDTH))(cells)
    decoded = _decoded(inputs, grid, fine)
    # A small side map, through which boxes teach the decoder.
    side = layers.Conv2D(1, 1, kernel_initializer="zeros", dtype="float32", name="side_map")(
        decoded
    )
    pixels = PixelShuffle(4)(
        layers.Conv2D(16, 1, kernel_initializer="zeros", name="pixels")(decoded)
    )
    map_scores = layers.Reshape((height, width), dtype="float32")(pixels)

    hidden = layers.Dense(_WIDTH, activation="relu", name="box_hidden")(cells)
    sides = layers.Dense(4, kernel_initializer="zeros", dtype="float32", name="box_sides")(hidden)
    cell_boxes = CellBoxes(dtype="float32")(sides)
    rare = keras.initializers.Constant(-3)
    cell_logits = layers.Dense(1, bias_initializer=rare, dtype="float32", name="box_score")(hidden)
    proposals = Proposals(dtype="float32")(cell_boxes, ops.sigmoid(cell_logits))
    parts = {"cell_boxes": cell_boxes, "cell_logits": cell_logits}
    parts |= kernels_and_pixels(hidden, grid, decoded)

    found = layers.Rescaling(8, -2)(layers.Flatten()(proposals[..., 4:]))
    evidence = layers.Concatenate()([Dropout(0.2)(summary), found])
    logits = count_logits(layers.Dense(_WIDTH, activation="relu", name="count_hidden")(evidence))
    return parts | {
        "count_logits": logits,
        "map_scores": map_scores,
        "side_map": ops.squeeze(side, -1),
        "proposals": proposals,
        "object_logits": ObjectLogits(dtype="float32")(proposals, parts),
    }


def finished(outputs: Tensors, map_is_logits: bool, shift: Tensor | None = None) -> Tensors:
    """Adds the map and the count's scores. `shift` is added to the count's logits."""
    maps = saliency(outputs["map_scores"], map_is_logits)
    evidence = MapEvidence(dtype="float32")(maps)
    shift = evidence if shift is None else evidence + shift
    scores = ops.softmax(outputs["count_logits"] + shift)
    return outputs | {"count_shift": shift, "scores": scores, "saliency": maps}


def embedding(inputs: Tensors) -> Tensors:
    """The backbone's own summary of the photo, which no training of the heads changes."""
    return {"embedding": layers.UnitNormalization(dtype="float32")(inputs["pooled"])}


def heads(inputs: Tensors, map_is_logits: bool, embeds: bool = True) -> Tensors:
    """Builds the heads."""
    return finished(read_out(inputs), map_is_logits) | (embedding(inputs) if embeds else {})
