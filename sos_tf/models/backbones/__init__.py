"""Backbones. Each maps 0..255 RGB to a feature grid and one pooled vector."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from sos_tf.models.backbones import dinov2, googlenet, mobilenet_v3, tiny, vgg16
from sos_tf.models.layers import Tensor
from sos_tf.models.pretrained import LayerWeights


@dataclasses.dataclass(frozen=True)
class Backbone:
    """How to build a backbone and where its pretrained weights come from."""

    build: Callable[[Tensor], tuple[Tensor, Tensor]]
    pretrained: Callable[[Path | None], LayerWeights] | None
    gains_from_cpu_bfloat16: bool = True


BACKBONES = {
    "googlenet": Backbone(googlenet.build, googlenet.pretrained),
    "vgg16": Backbone(vgg16.build, vgg16.pretrained),
    "vgg16_dilated": Backbone(vgg16.build_dilated, vgg16.pretrained),
    "mobilenet_v3": Backbone(mobilenet_v3.build, mobilenet_v3.pretrained, False),
    "dinov2_small": Backbone(dinov2.build, dinov2.pretrained),
    "tiny": Backbone(tiny.build, None, False),
}
