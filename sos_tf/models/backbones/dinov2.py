"""DINOv2-small, rearranged for speed without changing what it computes.

Everything written to the residual stream is centred in advance, so a layer norm becomes an RMS
norm. The norms' gains, the layer scales and the attention scale are folded into the weights beside
them. The last block computes the class token only.
"""

from pathlib import Path

import numpy as np
from keras import layers

from sos_tf.models.layers import RmsNorm, Tensor, Tensors, halved, imagenet_normalize
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors
from sos_tf.models.transformer import Positions, resized_positions, transformer_block

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_WIDTH, _HEADS, _DEPTH, _PATCH, _GRID = 384, 6, 12, 14, 16
_TAPS = (5, 9, 11)  # The blocks whose patch tokens make up the feature grid.


def _pass(
    image: Tensor, depth: int, positions: str, shared: dict[str, layers.Layer]
) -> tuple[Tensor, Tensor]:
    """The grid of the taps up to block `depth`, and that block's tokens."""
    patches = shared.setdefault("patches", layers.Conv2D(_WIDTH, _PATCH, _PATCH, name="patches"))
    x = patches(imagenet_normalize(image))
    side = x.shape[1]
    x = layers.ZeroPadding1D((1, 0))(layers.Reshape((side**2, _WIDTH))(x))
    x = Positions(name=positions)(x)
    taps = []
    for number in range(1, depth + 1):
        x = transformer_block(
            x,
            f"block{number}",
            heads=_HEADS,
            hidden=4 * _WIDTH,
            activation="gelu",
            first_only=number == _DEPTH,
            shared=shared,
        )
        if number in _TAPS:
            taps.append(RmsNorm()(x))
    return layers.Reshape((side, side, -1))(layers.Concatenate()(taps)[:, 1:]), x


def build(image: Tensor, shared: dict[str, layers.Layer] | None = None) -> Tensors:
    """From 224x224: a 16x16 grid of three blocks' tokens, and the class token."""
    grid, x = _pass(image, _DEPTH, "positions", {} if shared is None else shared)
    pooled = layers.Dense(_WIDTH, name="class_token")(RmsNorm()(layers.Flatten()(x)))
    return {"features": grid, "pooled": pooled}


def build_two_sizes(image: Tensor) -> Tensors:
    """From 448x448: the same at half the size, and a 32x32 grid of the first two taps."""
    shared: dict[str, layers.Layer] = {}
    coarse = build(halved(image), shared)
    return coarse | {"fine_features": _pass(image, _TAPS[1], "fine_positions", shared)[0]}


def _centred(array: np.ndarray) -> np.ndarray:
    return array - array.mean(-1, keepdims=True)


def _positions(tensors: Tensors, side: int) -> np.ndarray:
    """The position table shrunk to a grid of this side, with the class token in its first row."""
    table = resized_positions(tensors["embeddings.position_embeddings"], side**2 + 1)
    table[:, :1] += tensors["embeddings.cls_token"]
    return _centred(table)


def _block(tensors: Tensors, prefix: str) -> LayerWeights:
    def get(module: str) -> tuple[np.ndarray, np.ndarray]:
        return tensors[f"{prefix}.{module}.weight"].T, tensors[f"{prefix}.{module}.bias"]

    def after_norm(norm: str, module: str, scale: float = 1.0) -> list[np.ndarray]:
        (gain, shift), (kernel, bias) = get(norm), get(module)
        return [gain[:, None] * kernel * scale, (shift @ kernel + bias) * scale]

    def before_scale(module: str, scale: str) -> list[np.ndarray]:
        return [_centred(array * tensors[f"{prefix}.{scale}.lambda1"]) for array in get(module)]

    return {
        "query": after_norm("norm1", "attention.attention.query", (_WIDTH / _HEADS) ** -0.5),
        "key": after_norm("norm1", "attention.attention.key"),
        "value": after_norm("norm1", "attention.attention.value"),
        "mix": before_scale("attention.output.dense", "layer_scale1"),
        "expand": after_norm("norm2", "mlp.fc1"),
        "reduce": before_scale("mlp.fc2", "layer_scale2"),
    }


def pretrained(file: Path | None) -> LayerWeights:
    """Meta's self-supervised weights (Apache 2.0)."""
    tensors = hub_tensors(REPOSITORY, REVISION, file)
    patches = "embeddings.patch_embeddings.projection"
    weights = {
        "patches": [
            _centred(conv_kernel(tensors[f"{patches}.weight"])),
            _centred(tensors[f"{patches}.bias"]),
        ],
        "positions": [_positions(tensors, _GRID)],
        "fine_positions": [_positions(tensors, 2 * _GRID)],
        "class_token": [np.diag(tensors["layernorm.weight"]), tensors["layernorm.bias"]],
    }
    for index in range(_DEPTH):
        for part, arrays in _block(tensors, f"encoder.layer.{index}").items():
            weights[f"block{index + 1}_{part}"] = arrays
    return weights
