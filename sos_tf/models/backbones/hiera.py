"""SAM 2.1-tiny's image encoder at 512 px: Hiera and its neck, rearranged for speed.

The norms' gains, the attention scale and the neck's two projections in a row are folded into the
weights beside them. The biases of keys and values are moved out, so that a window's padding is
zeros and need not be projected. What it computes stays the same.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from keras import layers, ops

from sos_tf.models.layers import Attention, Tensor, Tensors, imagenet_normalize, register
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
_STAGES = ((96, 1, 8), (192, 2, 4), (384, 7, 14), (768, 2, 7))  # Width, blocks and window.
_GLOBAL_BLOCKS = (5, 7, 9)
_HEAD_WIDTH, _NECK_WIDTH = 96, 256
_COARSE, _PERIOD = 7, 8  # The sides of the two position tables.


class _Block(NamedTuple):
    number: int
    width: int
    window: int  # 0 for the whole grid.
    halves: bool


def _blocks() -> Iterator[_Block]:
    number, last_window = 0, 0
    for width, depth, window in _STAGES:
        for index in range(depth):
            halves = bool(number) and not index
            own = 0 if number in _GLOBAL_BLOCKS else last_window if halves else window
            yield _Block(number, width, own, halves)
            number += 1
        last_window = window


def _enlarging(old: int, new: int) -> np.ndarray:
    """[new, old] weights of PyTorch's bicubic resizing, which has a = -0.75 and repeats borders."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres) + np.arange(-1, 3)
    x = np.abs(centres - taps)
    weights = np.where(x < 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (x - 1) * (x - 2) ** 2)
    return np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1).astype(int)])


@register
class GridPositions(layers.Layer):
    """Adds a small table that is enlarged to the grid, and another that is repeated over it."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        width = input_shape[-1]
        self.coarse = self.add_weight(name="coarse_table", shape=(_COARSE, _COARSE, width))
        self.repeated = self.add_weight(name="repeated_table", shape=(_PERIOD, _PERIOD, width))

    def call(self, x: Tensor) -> Tensor:
        _, side, _, width = x.shape
        enlarging, repeating = (
            ops.convert_to_tensor(matrix, x.dtype)
            for matrix in (_enlarging(_COARSE, side), np.eye(_PERIOD)[np.arange(side) % _PERIOD])
        )
        rows = [ops.matmul(enlarging, self.coarse), ops.matmul(repeating, self.repeated)]
        table = ops.reshape(ops.concatenate(rows), (-1, side * width))
        # The input's part in this keeps a converter from storing the 6 MB product.
        mixing = ops.concatenate([enlarging, repeating], 1) + 0 * x[0, 0, 0, 0]
        return x + ops.reshape(ops.matmul(mixing, table), (1, side, side, width))


@register
class WindowAttention(Attention):
    """Attention within square windows of a grid. Queries may be on a grid of half the side."""

    def __init__(self, heads: int, window: int, **kwargs: Any) -> None:
        super().__init__(heads, **kwargs)
        self.window = window

    def call(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        _, side, _, width = query.shape
        across = -(-key.shape[1] // self.window)
        own = self.window * side // key.shape[1]

        def windows(x: Tensor, window: int) -> Tensor:
            if gap := across * window - x.shape[1]:
                x = ops.pad(x, [(0, 0), (0, gap), (0, gap), (0, 0)])
            x = ops.transpose(ops.reshape(x, (-1, window, across, window * width)), (0, 2, 1, 3))
            return ops.reshape(x, (-1, window * window, width))

        x = super().call(windows(query, own), *(windows(y, self.window) for y in (key, value)))
        x = ops.transpose(ops.reshape(x, (-1, across, own, own * width)), (0, 2, 1, 3))
        return ops.reshape(x, (-1, across * own, across * own, width))[:, :side, :side]


def _block(x: Tensor, block: _Block) -> Tensor:
    def dense(part: str, units: int = block.width) -> layers.Dense:
        return layers.Dense(units, name=f"block{block.number}_{part}")

    def normed(y: Tensor) -> Tensor:
        return layers.LayerNormalization(epsilon=1e-6, center=False, scale=False)(y)

    inputs, window = normed(x), block.window or x.shape[1]
    query, key, value = (dense(part)(inputs) for part in ("query", "key", "value"))
    if block.halves:
        x, query = (layers.MaxPooling2D()(y) for y in (dense("shortcut")(inputs), query))
    x += dense("mix")(WindowAttention(block.width // _HEAD_WIDTH, window)(query, key, value))
    expanded = layers.Activation("gelu")(dense("expand", 4 * block.width)(normed(x)))
    return x + dense("reduce")(expanded)


def build(image: Tensor) -> Tensors:
    """`features`, `detail` and `fine_features`, at 1/16, 1/8 and 1/4 of the resolution."""
    x = layers.ZeroPadding2D(3)(imagenet_normalize(image))
    x = GridPositions(name="positions")(layers.Conv2D(_STAGES[0][0], 7, 4, name="patches")(x))
    stages = {}
    for block in _blocks():
        x = stages[block.width] = _block(x, block)
    fine, detail, middle, top = (
        layers.Dense(units, name=f"neck{number}")(stage)
        for number, (stage, units) in enumerate(
            zip(stages.values(), (32, 64, _NECK_WIDTH, _NECK_WIDTH), strict=True)
        )
    )
    features = middle + layers.UpSampling2D(2)(top)
    return {"features": features, "detail": detail, "fine_features": fine}


def _block_weights(tensors: Tensors, block: _Block) -> LayerWeights:
    def get(module: str) -> list[np.ndarray]:
        prefix = f"vision_encoder.backbone.blocks.{block.number}.{module}"
        return [tensors[f"{prefix}.weight"].T, tensors[f"{prefix}.bias"]]

    def after(norm: str, kernel: np.ndarray, bias: np.ndarray | int = 0) -> list[np.ndarray]:
        gain, shift = get(norm)
        return [gain[:, None] * kernel, shift @ kernel + bias]

    (query, key, value), (query_bias, _, value_bias) = (np.split(x, 3, -1) for x in get("attn.qkv"))
    mix, mix_bias = get("attn.proj")
    weights = {
        "query": [x * _HEAD_WIDTH**-0.5 for x in after("layer_norm1", query, query_bias)],
        "key": after("layer_norm1", key),
        "value": after("layer_norm1", value),
        "mix": [mix, value_bias @ mix + mix_bias],
        "expand": after("layer_norm2", *get("mlp.proj_in")),
        "reduce": get("mlp.proj_out"),
    }
    return weights | ({"shortcut": after("layer_norm1", *get("proj"))} if block.halves else {})


def pretrained(file: Path | None) -> LayerWeights:
    """Meta's weights (Apache 2.0)."""
    tensors = hub_tensors(REPOSITORY, REVISION, file)

    def get(module: str) -> list[np.ndarray]:
        return [conv_kernel(tensors[f"{module}.weight"]).squeeze(), tensors[f"{module}.bias"]]

    trunk = "vision_encoder.backbone"
    tables = (tensors[f"{trunk}.{name}"][0] for name in ("pos_embed", "pos_embed_window"))
    weights = {
        "patches": get(f"{trunk}.patch_embed.projection"),
        "positions": [table.transpose(1, 2, 0) for table in tables],
    }
    for number in range(4):
        kernel, bias = get(f"vision_encoder.neck.convs.{3 - number}")
        if number < 2:
            second, second_bias = get(f"mask_decoder.conv_s{number}")
            kernel, bias = kernel @ second, bias @ second + second_bias
        weights[f"neck{number}"] = [kernel, bias]
    weights["neck2"][1] = weights["neck2"][1] + tensors["no_memory_embedding"].ravel()
    for block in _blocks():
        for part, arrays in _block_weights(tensors, block).items():
            weights[f"block{block.number}_{part}"] = arrays
    return weights
