"""Backbones. Each maps 0..255 RGB to a grid of `features` and one `pooled` vector.

One may add `detail`, a grid twice as fine, or `fine_features`, from a pass at twice the size.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from sos_tf.models.backbones import dinov2, googlenet, hiera, mobilenet_v3, tiny, vgg16
from sos_tf.models.layers import Tensor, Tensors
from sos_tf.models.pretrained import LayerWeights


@dataclasses.dataclass(frozen=True)
class Backbone:
    """How to build a backbone and where its pretrained weights come from."""

    build: Callable[[Tensor], Tensors]
    pretrained: Callable[[Path | None], LayerWeights] | None
    gains_from_cpu_bfloat16: bool = True
    input_size: int | None = None  # None: any.


BACKBONES = {
    "googlenet": Backbone(googlenet.build, googlenet.pretrained),
    "vgg16": Backbone(vgg16.build, vgg16.pretrained),
    "vgg16_dilated": Backbone(vgg16.build_dilated, vgg16.pretrained),
    "mobilenet_v3": Backbone(mobilenet_v3.build, mobilenet_v3.pretrained, False),
    "mobilenet_v3_pyramid": Backbone(mobilenet_v3.build_pyramid, mobilenet_v3.pretrained),
    "dinov2_small": Backbone(dinov2.build, dinov2.pretrained, input_size=224),
    "dinov2_small_two_sizes": Backbone(dinov2.build_two_sizes, dinov2.pretrained, input_size=448),
    "hiera_tiny": Backbone(hiera.build, hiera.pretrained, input_size=512),
    "tiny": Backbone(tiny.build, None, False),
    "tiny_two_sizes": Backbone(tiny.build_two_sizes, None, False),
}
