"""Puts a backbone and heads together. Every model is `heads(backbone(image))`."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import keras

from sos_tf.core.errors import UsageError
from sos_tf.core.locations import MATTING_BASE, MATTING_REFINER, OUTLINE
from sos_tf.core.outputs import OUTPUTS, ModelInfo
from sos_tf.models import glance, glance_fine, heads, mask_decoder, matting, outline
from sos_tf.models.backbones import BACKBONES, Backbone
from sos_tf.models.head_map import head_map
from sos_tf.models.layers import Tensors
from sos_tf.models.pretrained import LayerWeights
from sos_tf.models.weights import assign


@dataclasses.dataclass(frozen=True)
class Preset:
    """A model's heads, what they read, its task, and its defaults."""

    heads: Callable[[Tensors, bool], Tensors]
    reads: tuple[str, ...]
    task: str  # A module of sos_tf.training.tasks.
    backbone: str  # NO_BACKBONE where the heads read only "image".
    input_size: int | None  # None: the photo's own.
    map_loss: str = "smooth_l1"
    hub_backbone: bool = False  # Whether the bundled model left its backbone untrained.
    builds_on: str = ""  # The model whose heads it holds beside its own.
    outlined: bool = False  # Whether the outline model redraws its masks.
    channels: int = 3  # Of the input.
    # The shapes of what the heads take beside the backbone's grids. The network's input is then a
    # dict of these and "image".
    prompts: dict[str, tuple[int | None, ...]] = dataclasses.field(default_factory=dict)
    # The published weights of a model named "decoder" among the heads.
    decoder: Callable[[Path | None], LayerWeights] | None = None


NO_BACKBONE = "none"
_IDENTITY = Backbone(lambda image: {"image": image}, None)
_GLANCE_READS = ("image", "features", "pooled", "detail")
PRESETS = {
    "inception_v1": Preset(heads.subitizing, ("pooled",), "counting", "googlenet", 224),
    "vgg16_fcn": Preset(
        heads.score_regression, ("image", "features"), "saliency", "vgg16_dilated", None
    ),
    "glance": Preset(
        glance.heads,
        _GLANCE_READS,
        "glance",
        "dinov2_small",
        224,
        "cross_entropy_iou",
        hub_backbone=True,
    ),
    "glance_fine": Preset(
        glance_fine.heads,
        ("image", "features", "pooled", "fine_features"),
        "glance_fine",
        "dinov2_small_two_sizes",
        448,
        "cross_entropy_iou",
        hub_backbone=True,
        builds_on="glance",
        outlined=True,
    ),
    "glance_mobile": Preset(
        functools.partial(glance.heads, embeds=False),
        _GLANCE_READS,
        "glance",
        "mobilenet_v3_pyramid",
        224,
        "cross_entropy_iou",
    ),
    OUTLINE: Preset(
        outline.heads,
        ("image", "features", "detail", "fine_features"),
        "outline",
        "hiera_tiny",
        512,
        hub_backbone=True,
        prompts=outline.PROMPTS,
        decoder=mask_decoder.pretrained,
    ),
    MATTING_BASE: Preset(matting.base, ("image",), "matting", NO_BACKBONE, None, channels=4),
    MATTING_REFINER: Preset(matting.refiner, ("image",), "matting", NO_BACKBONE, None, channels=4),
}


@dataclasses.dataclass(frozen=True)
class Architecture:
    """Everything that decides a network's graph."""

    model: str
    backbone: str
    input_size: int | None
    map_loss: str
    head_map: bool = False  # A stage of its own adds it to a trained network.

    @classmethod
    def of(
        cls, model: str, backbone: str = "", input_size: int = 0, map_loss: str = ""
    ) -> Architecture:
        """A model's preset, with whatever is given in place of its defaults."""
        if model not in PRESETS:
            raise UsageError(f"--model must be one of {', '.join(PRESETS)}, not {model!r}.")
        if backbone and backbone not in BACKBONES:
            raise UsageError(f"--backbone must be one of {', '.join(BACKBONES)}, not {backbone!r}.")
        preset = PRESETS[model]
        if backbone and preset.backbone == NO_BACKBONE:
            raise UsageError(f"{model} takes no --backbone.")
        backbone, size = backbone or preset.backbone, input_size or preset.input_size
        architecture = cls(model, backbone, size, map_loss or preset.map_loss)
        if (needed := architecture.backbone_spec.input_size) and size != needed:
            raise UsageError(f"The {backbone} backbone needs --input_size={needed}.")
        if (model == OUTLINE) != (backbone == PRESETS[OUTLINE].backbone):
            raise UsageError("outline, and only it, takes the hiera_tiny backbone.")
        if bool(preset.builds_on) != backbone.endswith("two_sizes"):
            raise UsageError("glance_fine, and only it, needs a backbone that ends in two_sizes.")
        return architecture

    @property
    def backbone_spec(self) -> Backbone:
        """How the backbone is built, and where its weights come from."""
        return _IDENTITY if self.backbone == NO_BACKBONE else BACKBONES[self.backbone]

    def build(self) -> keras.Model:
        """The untrained network. It takes [batch, height, width, channels] in 0..255."""
        preset = PRESETS[self.model]
        shape = (self.input_size, self.input_size, preset.channels)
        pixels = keras.Input(shape)
        made = self.backbone_spec.build(pixels)
        backbone = keras.Model(
            pixels, {name: made[name] for name in preset.reads if name in made}, name="backbone"
        )

        image = keras.Input(shape, name="image")
        tensors = {"image": image} | backbone(image)
        read = {name: tensors[name] for name in preset.reads if name in tensors}
        prompts = {name: keras.Input(own, name=name) for name, own in preset.prompts.items()}
        read |= prompts
        inputs = {k: keras.Input(x.shape[1:], dtype=x.dtype, name=k) for k, x in read.items()}
        outputs = preset.heads(inputs, self.map_loss.startswith("cross_entropy"))
        outputs |= head_map(inputs) if self.head_map else {}
        made = keras.Model(inputs, outputs, name="heads")(read)
        return keras.Model({"image": image} | prompts if prompts else image, made, name=self.model)

    def load_pretrained(self, network: keras.Model, file: Path | None = None) -> bool:
        """Gives the backbone its published weights. Returns whether it has any."""
        if pretrained := self.backbone_spec.pretrained:
            assign(network.get_layer("backbone"), pretrained(file))
        if decoder := PRESETS[self.model].decoder:
            assign(network.get_layer("heads").get_layer("decoder"), decoder(file))
        return bool(pretrained)


def describe(network: keras.Model) -> ModelInfo:
    """What a network takes and gives."""
    outputs = tuple(name for name in OUTPUTS if name in network.output)
    if not outputs:
        raise UsageError(f"{network.name} gives no count or map, so it cannot run alone.")
    _, height, width, _ = network.input_shape
    # The heads change with any training. A backbone's last bits can differ from machine to machine.
    trained = b"".join(array.tobytes() for array in network.get_layer("heads").get_weights())
    fingerprint = hashlib.sha256(trained).hexdigest()[:16]
    size, preset = (width, height) if height else None, PRESETS.get(network.name)
    return ModelInfo(network.name, outputs, size, fingerprint, bool(preset and preset.outlined))
