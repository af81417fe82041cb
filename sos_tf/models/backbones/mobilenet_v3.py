"""MobileNetV3-Large as timm builds it, with batch normalisation frozen."""

from collections.abc import Iterator
from pathlib import Path

from keras import layers

from sos_tf.models.layers import Tensor, imagenet_normalize
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors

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


def _norm(x: Tensor, name: str, activation: str | None = None) -> Tensor:
    x = layers.BatchNormalization(epsilon=1e-5, trainable=False, name=name)(x)
    return layers.Activation(activation)(x) if activation else x


def _pointwise(x: Tensor, filters: int, name: str) -> Tensor:
    return layers.Conv2D(filters, 1, use_bias=False, name=name)(x)


def _gate(x: Tensor, squeezed: int, name: str) -> Tensor:
    gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
    gate = layers.Conv2D(squeezed, 1, activation="relu", name=f"{name}_conv_reduce")(gate)
    gate = layers.Conv2D(x.shape[-1], 1, activation="hard_sigmoid", name=f"{name}_conv_expand")(
        gate
    )
    return layers.Multiply()([x, gate])


def _block(x: Tensor, name: str, block: _Block, activation: str) -> Tensor:
    kernel, expanded, squeezed, filters, stride = block
    norms: Iterator[str] = (f"{name}_bn{number}" for number in (1, 2, 3))
    expands = expanded != x.shape[-1]
    y = _norm(_pointwise(x, expanded, f"{name}_conv_pw"), next(norms), activation) if expands else x
    if stride == 2:  # PyTorch pads both sides alike; "same" would not.
        y = layers.ZeroPadding2D(kernel // 2)(y)
    padding = "same" if stride == 1 else "valid"
    y = layers.DepthwiseConv2D(kernel, stride, padding, use_bias=False, name=f"{name}_conv_dw")(y)
    y = _norm(y, next(norms), activation)
    if squeezed:
        y = _gate(y, squeezed, f"{name}_se")
    y = _norm(_pointwise(y, filters, f"{name}_conv_{'pwl' if expands else 'pw'}"), next(norms))
    return layers.Add(name=name)([x, y]) if stride == 1 and filters == x.shape[-1] else y


def build(image: Tensor) -> tuple[Tensor, Tensor]:
    """Features at 1/32 resolution."""
    x = layers.ZeroPadding2D(1)(imagenet_normalize(image))
    x = _norm(layers.Conv2D(16, 3, 2, use_bias=False, name="conv_stem")(x), "bn1", "hard_swish")
    for stage, blocks in enumerate(_STAGES):
        for number, block in enumerate(blocks):
            x = _block(x, f"blocks_{stage}_{number}", block, "relu" if stage < 3 else "hard_swish")
    x = _norm(_pointwise(x, 960, "blocks_6_0_conv"), "blocks_6_0_bn1", "hard_swish")
    return x, layers.GlobalAveragePooling2D()(x)


def pretrained(file: Path | None) -> LayerWeights:
    """timm's ImageNet weights."""
    tensors = hub_tensors("timm/mobilenetv3_large_100.ra_in1k", file)
    weights = {}
    for module in {key.rpartition(".")[0] for key in tensors}:
        keys = (f"{module}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        arrays = [tensors[key] for key in keys if key in tensors]
        if module.endswith("conv_dw"):
            arrays[0] = arrays[0].transpose(2, 3, 0, 1)
        elif arrays[0].ndim == 4:
            arrays[0] = conv_kernel(arrays[0])
        weights[module.replace(".", "_")] = arrays
    return weights
