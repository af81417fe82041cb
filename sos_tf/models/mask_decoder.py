"""SAM 2.1's prompt encoder and mask decoder, with its single-mask output."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from sos_tf.core.prompts import ABSENT, BOTTOM_RIGHT
from sos_tf.models.backbones import hiera
from sos_tf.models.layers import Tensor, Tensors, register
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors

_WIDTH, _HEADS, _DEPTH, _HIDDEN = 256, 8, 2, 2048
_OWN_TOKENS, _QUALITY_TOKEN, _MASK_TOKEN = 7, 1, 2
_LABELS = BOTTOM_RIGHT + 1
_MLP = ("proj_in", "layers.0", "proj_out")


@register
class PromptTokens(layers.Layer):
    """The decoder's own tokens and one for each point; what hides absent points; cells' places."""

    def build(self, points_shape: tuple[int, ...], cells_shape: tuple[int, ...]) -> None:
        self.own = self.add_weight(name="own_table", shape=(1, _OWN_TOKENS, _WIDTH))
        self.labels = self.add_weight(name="label_table", shape=(_LABELS, _WIDTH))
        self.waves = self.add_weight(name="waves", shape=(2, _WIDTH // 2), trainable=False)

    def _place(self, shares: Tensor) -> Tensor:
        angles = 2 * np.pi * ops.matmul(2 * shares - 1, self.waves)
        return ops.concatenate([ops.sin(angles), ops.cos(angles)], -1)

    def call(self, points: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        labels = points[..., 2:]
        kinds = ops.relu(1 - ops.abs(labels - np.arange(_LABELS, dtype=np.float32)))
        given = self._place(points[..., :2]) + ops.matmul(kinds, self.labels)
        tokens = ops.concatenate([self.own + 0 * labels[:, :1], given], 1)
        hidden = -1e4 * ops.relu(ABSENT + 1 - ops.squeeze(labels, -1))
        side = round(cells.shape[1] ** 0.5)
        grid = (np.indices((side, side), np.float32)[::-1].reshape(2, 1, -1) + 0.5) / side
        places = self._place(ops.convert_to_tensor(grid.transpose(1, 2, 0)))
        return tokens, ops.pad(hidden, [(0, 0), (_OWN_TOKENS, 0)]), places


@register
class MaskedAttention(layers.Layer):
    """Attention over any number of tokens. `hidden` [batch, keys] is added to the logits."""

    def call(self, query: Tensor, key: Tensor, value: Tensor, hidden: Tensor = None) -> Tensor:
        width = query.shape[-1]

        def split(x: Tensor, order: tuple[int, ...]) -> Tensor:
            x = ops.reshape(x, (-1, ops.shape(x)[1], _HEADS, width // _HEADS))
            return ops.transpose(x, order)

        keys = split(key, (0, 2, 3, 1))
        logits = ops.matmul(split(query, (0, 2, 1, 3)), keys) * (width // _HEADS) ** -0.5
        if hidden is not None:
            logits += ops.reshape(hidden, (-1, 1, 1, ops.shape(hidden)[1]))
        mixed = ops.matmul(ops.softmax(logits), split(value, (0, 2, 1, 3)))
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, ops.shape(query)[1], width))

    def compute_output_spec(self, query: Tensor, *_: Tensor, **__: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(query.shape, self.compute_dtype)


@register
class PriorOrNone(layers.Layer):
    """The embedded prior, or a learned vector where the prior is 0 all over."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.none = self.add_weight(name="none_table", shape=input_shape[-1:])

    def call(self, embedded: Tensor, prior: Tensor) -> Tensor:
        is_given = ops.minimum(1e3 * ops.max(ops.abs(prior), (1, 2), keepdims=True), 1)
        return is_given * embedded + (1 - is_given) * self.none


def _norm(x: Tensor, name: str, epsilon: float = 1e-5) -> Tensor:
    return layers.LayerNormalization(epsilon=epsilon, name=name)(x)


def _gelu(x: Tensor) -> Tensor:
    return layers.Activation("gelu")(x)


def _attended(name: str, *inputs: Tensor, width: int = _WIDTH // 2, **hiding: Any) -> Tensor:
    parts = (layers.Dense(width, name=f"{name}_{x}")(y) for x, y in zip("qkv", inputs, strict=True))
    return layers.Dense(_WIDTH, name=f"{name}_o")(MaskedAttention()(*parts, **hiding))


def _head(x: Tensor, name: str, units: int) -> Tensor:
    for number in range(2):
        x = layers.Dense(_WIDTH, "relu", name=f"{name}{number}")(x)
    return layers.Dense(units, name=f"{name}2")(x)


def _doubled(x: Tensor, filters: int, name: str) -> Tensor:
    """A transposed convolution whose stride is its size, as the quicker matrix product."""
    return ops.depth_to_space(layers.Dense(4 * filters, name=name)(x), 2)


def decode(inputs: Tensors) -> Tensors:
    """From the encoder's grids, `points` and a `prior` at 1/4 of the resolution.

    It gives the `logits` at that size, the `cells` that they were read from, and their `quality`.
    """
    x = inputs["prior"]
    for number, filters in enumerate((4, 16)):
        x = layers.Conv2D(filters, 2, 2, name=f"prior{number}")(x)
        x = _gelu(_norm(x, f"prior_norm{number}", 1e-6))
    x = PriorOrNone(name="no_prior")(layers.Dense(_WIDTH, name="prior2")(x), inputs["prior"])
    cells = layers.Reshape((-1, _WIDTH))(inputs["features"] + x)
    start, hidden, places = PromptTokens(name="tokens", dtype="float32")(inputs["points"], cells)
    tokens = start
    for number in range(_DEPTH):
        name, placed = f"layer{number}", tokens + start if number else tokens
        among = _attended(f"{name}_self", placed, placed, tokens, width=_WIDTH, hidden=hidden)
        tokens, keys = _norm(tokens + among if number else among, f"{name}_norm1"), cells + places
        read = _attended(f"{name}_read", tokens + start, keys, cells)
        tokens = _norm(tokens + read, f"{name}_norm2")
        expanded = layers.Dense(_HIDDEN, "relu", name=f"{name}_expand")(tokens)
        reduced = layers.Dense(_WIDTH, name=f"{name}_reduce")(expanded)
        tokens = _norm(tokens + reduced, f"{name}_norm3")
        written = _attended(f"{name}_write", keys, tokens + start, tokens, hidden=hidden)
        cells = _norm(cells + written, f"{name}_norm4")
    read = _attended("last_read", tokens + start, cells + places, cells)
    tokens = _norm(tokens + read, "last_norm")

    grid = layers.Reshape(inputs["features"].shape[1:])(cells)
    grid = _gelu(_norm(_doubled(grid, 64, "up1") + inputs["detail"], "up_norm", 1e-6))
    grid = _gelu(_doubled(grid, 32, "up2") + inputs["fine_features"])
    kernel = layers.Reshape((32, 1))(_head(tokens[:, _MASK_TOKEN], "mask", 32))
    logits = ops.matmul(layers.Reshape((-1, 32))(grid), kernel)
    return {
        "logits": layers.Reshape((*grid.shape[1:3], 1))(logits),
        "cells": grid,
        "quality": ops.sigmoid(_head(tokens[:, _QUALITY_TOKEN], "quality", 1)),
    }


def pretrained(file: Path | None) -> LayerWeights:
    """Meta's weights (Apache 2.0)."""
    tensors = hub_tensors(hiera.REPOSITORY, hiera.REVISION, file)
    modules = {"last_norm": "transformer.layer_norm_final_attn", "up_norm": "upscale_layer_norm"}
    attentions = {"last_read": "transformer.final_attn_token_to_image"}
    for number in range(_DEPTH):
        own, theirs = f"layer{number}", f"transformer.layers.{number}"
        modules |= {f"{own}_norm{n}": f"{theirs}.layer_norm{n}" for n in range(1, 5)}
        modules[f"{own}_expand"] = f"{theirs}.mlp.proj_in"
        modules[f"{own}_reduce"] = f"{theirs}.mlp.proj_out"
        attentions[f"{own}_self"] = f"{theirs}.self_attn"
        attentions[f"{own}_read"] = f"{theirs}.cross_attn_token_to_image"
        attentions[f"{own}_write"] = f"{theirs}.cross_attn_image_to_token"
    modules |= {
        f"{k}_{x}": f"{module}.{x}_proj" for k, module in attentions.items() for x in "qkvo"
    }
    for number, part in enumerate(_MLP):
        modules[f"mask{number}"] = f"output_hypernetworks_mlps.0.{part}"
        modules[f"quality{number}"] = f"iou_prediction_head.{part}"

    def get(module: str) -> list[np.ndarray]:
        weight = tensors[f"{module}.weight"]
        return [conv_kernel(weight) if weight.ndim == 4 else weight.T, tensors[f"{module}.bias"]]

    weights = {name: get(f"mask_decoder.{module}") for name, module in modules.items()}
    weights["quality2"] = [array[..., :1] for array in weights["quality2"]]
    for number in (1, 2):
        kernel, bias = get(f"mask_decoder.upscale_conv{number}")  # [2, 2, out, in]
        weights[f"up{number}"] = [kernel.reshape(-1, kernel.shape[-1]).T, np.tile(bias, 4)]
        weights[f"prior_norm{number - 1}"] = get(f"prompt_encoder.mask_embed.layer_norm{number}")
    for number in range(3):
        weights[f"prior{number}"] = get(f"prompt_encoder.mask_embed.conv{number + 1}")
    weights["prior2"][0] = weights["prior2"][0].squeeze()
    weights["no_prior"] = [tensors["prompt_encoder.no_mask_embed.weight"][0]]
    tokens = [f"mask_decoder.{name}" for name in ("obj_score_token", "iou_token", "mask_tokens")]
    tokens.append("prompt_encoder.not_a_point_embed")
    weights["tokens"] = [
        np.concatenate([tensors[f"{name}.weight"] for name in tokens])[None],
        tensors["prompt_encoder.point_embed.weight"],
        tensors["prompt_encoder.shared_embedding.positional_embedding"],
    ]
    return weights
