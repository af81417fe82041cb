"""MobileNetV3-Large, with timm's batch normalisation folded into the convolutions."""

from pathlib import Path

import numpy as np
from keras import layers

from sos_tf.models.layers import RmsNorm, Tensor, Tensors, imagenet_normalize
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
# Kernel, expanded channels, squeezed channels (0: no gate), output channels, stride.
_Block = tuple[int, int, int, int, int]
_STAGES: tuple[tuple[_Block, ...], ...] = (
    ((3, 16, 0, 16, 1),),
    ((3, 64, 0, 24, 2), (3, 72, 0, 24, 1)),
    ((5, 72, 24, 40, 2), (5, 120, 32, 40, 1), (5, 120, 32, 40, 1)),
    ((3, 240, 0, 80, 2), (3, 200, 0, 80, 1), (3, 184, 0, 80, 1), (3, 184, 0, 80, 1)),
    ((3, 480, 120, 112, 1), (3, 672, 168, 112, 1)),
    ((5, 672, 168, 160, 2), (5, 960, 240, 160, 1), (5, 960, 240, 160, 1)),
)
# Folding leaves the kernels that write a block's output a hundred times the size of those that
# read it. Shrinking that output evens them out, so that one learning rate suits both.
_SHRINK = 10


def _pointwise(x: Tensor, filters: int, name: str, activation: str | None = None) -> Tensor:
    return layers.Conv2D(filters, 1, activation=activation, name=name)(x)


def _gate(x: Tensor, squeezed: int, name: str) -> Tensor:
    gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
    gate = _pointwise(gate, squeezed, f"{name}_conv_reduce", "relu")
    gate = _pointwise(gate, x.shape[-1], f"{name}_conv_expand", "hard_sigmoid")
    return layers.Multiply()([x, gate])


def _depthwise(x: Tensor, kernel: int, stride: int, name: str, activation: str) -> Tensor:
    """Frozen and in float32: on a CPU, either gradient would take as long as all the others."""
    if stride == 2:  # PyTorch pads both sides alike; "same" would not.
        x = layers.ZeroPadding2D(kernel // 2)(x)
    padding = "same" if stride == 1 else "valid"
    return layers.DepthwiseConv2D(
        kernel, stride, padding, activation=activation, trainable=False, dtype="float32", name=name
    )(x)


def _block(x: Tensor, name: str, block: _Block, activation: str) -> Tensor:
    kernel, expanded, squeezed, filters, stride = block
    expands = expanded != x.shape[-1]
    y = _pointwise(x, expanded, f"{name}_conv_pw", activation) if expands else x
    y = _depthwise(y, kernel, stride, f"{name}_conv_dw", activation)
    if squeezed:
        y = _gate(y, squeezed, f"{name}_se")
    y = _pointwise(y, filters, f"{name}_conv_{'pwl' if expands else 'pw'}")
    return layers.Add(name=name)([x, y]) if stride == 1 and filters == x.shape[-1] else y


def _stages(image: Tensor) -> list[Tensor]:
    x = layers.ZeroPadding2D(1)(imagenet_normalize(image))
    x = layers.Conv2D(16, 3, 2, activation="hard_swish", name="conv_stem")(x)
    outputs = []
    for stage, blocks in enumerate(_STAGES):
        for number, block in enumerate(blocks):
            x = _block(x, f"blocks_{stage}_{number}", block, "relu" if stage < 3 else "hard_swish")
        outputs.append(x)
    return outputs


def build(image: Tensor) -> Tensors:
    """Features at 1/32 resolution."""
    x = _pointwise(_stages(image)[-1], 960, "blocks_6_0_conv", "hard_swish")
    return {"features": x, "pooled": layers.GlobalAveragePooling2D()(x)}


def build_pyramid(image: Tensor) -> Tensors:
    """Features at 1/16 resolution, from the last two stages, and detail at 1/8."""
    *_, eighth, _, sixteenth, last = _stages(image)
    # In float32, as XLA cannot compile this layer's gradient in half precision.
    enlarged = layers.Resizing(*sixteenth.shape[1:3], dtype="float32")(RmsNorm()(last))
    return {
        "features": layers.Concatenate()([RmsNorm()(sixteenth), enlarged]),
        "pooled": layers.GlobalAveragePooling2D()(last),
        "detail": RmsNorm()(eighth),
    }


def pretrained(file: Path | None) -> LayerWeights:
    """timm's ImageNet weights."""
    tensors = hub_tensors(REPOSITORY, REVISION, file)
    weights = {}
    for key in (key for key, tensor in tensors.items() if tensor.ndim == 4):
        module, kernel = key.removesuffix(".weight"), tensors[key]
        if (bias := tensors.get(f"{module}.bias")) is None:
            norm = _norm_after(module)
            scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
            kernel = kernel * scale[:, None, None, None]
            bias = tensors[f"{norm}.bias"] - scale * tensors[f"{norm}.running_mean"]
        if module.endswith("pwl"):
            kernel, bias = kernel / _SHRINK, bias / _SHRINK
        elif module.endswith(("conv", "pw")) and not module.startswith(("blocks.0", "blocks.1.0")):
            kernel = kernel * _SHRINK
        kernel = kernel.transpose(2, 3, 0, 1) if module.endswith("dw") else conv_kernel(kernel)
        weights[module.replace(".", "_")] = [kernel, bias]
    return weights


def _norm_after(module: str) -> str:
    """timm numbers a block's normalisations in order. The first block has no expansion."""
    block, dot, name = module.rpartition(".")
    order = ["conv_dw", "conv_pw"] if block == "blocks.0.0" else ["conv_pw", "conv_dw", "conv_pwl"]
    return f"{block}{dot}bn{order.index(name) + 1 if name in order else 1}"
