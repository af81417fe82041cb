"""VGG16's convolutions, plain or in DeepLab-LargeFOV's arrangement."""

from pathlib import Path

from keras import layers

from sos_tf.models.layers import Tensor, Tensors, imagenet_normalize
from sos_tf.models.pretrained import LayerWeights, conv_kernel, hub_tensors

REPOSITORY = "timm/vgg16.tv_in1k"
REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # filters, convolutions


def _stages(image: Tensor, pool: int, strides: list[int]) -> Tensors:
    x, dilation = imagenet_normalize(image), 1
    for stage, ((filters, depth), stride) in enumerate(zip(_STAGES, strides, strict=True), 1):
        for number in range(1, depth + 1):
            x = layers.Conv2D(
                filters,
                3,
                padding="same",
                dilation_rate=dilation,
                activation="relu",
                name=f"conv{stage}_{number}",
            )(x)
        x = layers.MaxPooling2D(pool, stride, "same", name=f"pool{stage}")(x)
        dilation *= 2 // stride
    return {"features": x, "pooled": layers.GlobalAveragePooling2D()(x)}


def build(image: Tensor) -> Tensors:
    """Features at 1/32 resolution."""
    return _stages(image, 2, [2, 2, 2, 2, 2])


def build_dilated(image: Tensor) -> Tensors:
    """Features at 1/8 resolution: the last two pools keep the size, and conv5 is dilated."""
    return _stages(image, 3, [2, 2, 2, 1, 1])


def pretrained(file: Path | None) -> LayerWeights:
    """torchvision's ImageNet weights."""
    tensors = hub_tensors(REPOSITORY, REVISION, file)
    weights, index = {}, 0
    for stage, (_, depth) in enumerate(_STAGES, 1):
        for number in range(1, depth + 1):
            kernel, bias = tensors[f"features.{index}.weight"], tensors[f"features.{index}.bias"]
            weights[f"conv{stage}_{number}"] = [conv_kernel(kernel), bias]
            index += 2  # past the ReLU
        index += 1  # past the pool
    return weights
