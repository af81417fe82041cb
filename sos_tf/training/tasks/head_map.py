"""The stage that gives a trained glance model its head map, and changes nothing else."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

import sos_tf
from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.restoring import resized
from sos_tf.models.head_map import HEAD_MAP
from sos_tf.models.layers import Tensors
from sos_tf.models.networks import PRESETS
from sos_tf.runtimes.base import Arrays
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks import losses
from sos_tf.training.tasks.base import LabelledOutputs, SyntheticTask, Validation

if TYPE_CHECKING:
    from sos_tf.data.records import Record

_WEIGHT = 4.0  # Of the cross-entropy, which is small, as few pixels are a head's.


class HeadMapStage(SyntheticTask):
    """The best step has the highest IoU with the heads' boxes, over the pixels that are known."""

    needs_masks = False

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        if not PRESETS[recipe.model].task.startswith("glance"):
            raise UsageError(f"{recipe.model} takes no --head_map. The glance models do.")
        if not recipe.init or recipe.freeze != "backbone":
            raise UsageError("--head_map needs --init=TRAINED_MODEL and --freeze=backbone.")
        self._side = recipe.input_size or PRESETS[recipe.model].input_size or 0
        self._labeller = sos_tf.load(recipe.head_model) if recipe.head_model else None
        if self._labeller:
            self._labeller.require(HEAD_MAP)

    def prepare(self, network: keras.Model) -> None:
        for layer in network.get_layer("heads").layers:
            layer.trainable = layer.name == HEAD_MAP

    def examples(
        self, masks: Sequence[Record], dataset: Sequence[Record]
    ) -> Callable[[int], Arrays]:
        from sos_tf.data.head_examples import HeadExamples  # It needs TensorFlow.

        model = self._labeller
        finder = (lambda x: model.predict(x).outputs[HEAD_MAP]) if model else None
        return HeadExamples(dataset, self._side, finder)

    def check(self, dataset: Sequence[Record]) -> None:
        if not (self._labeller or any(record.heads for record in dataset)):
            raise DataError(
                f"{self.recipe.dataset} has no `head` parts, as VOC has. Pass --head_model=MODEL."
            )

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        logits = outputs["head_logits"]
        both = ops.cast(ops.stack([batch["heads"], batch["known"]], -1), "float32") / 255
        heads, known = ops.unstack(ops.image.resize(both, logits.shape[1:]), axis=-1)
        return {
            "heads": _WEIGHT * ops.mean(known * losses.cross_entropy(logits, heads), (1, 2)),
            "head_iou": losses.iou_loss(logits, heads, known),
        }

    def validate(self, results: LabelledOutputs) -> Validation:
        shared = union = 0
        for outputs, labels in results:
            heads, known = (labels[name] > 127 for name in ("heads", "known"))
            found = known & (resized(outputs[HEAD_MAP], heads.shape) > 0.5)
            shared += int(np.sum(found & heads))
            union += int(np.sum(found | heads))
        return Validation({"head_iou": float(shared / max(union, 1))})

    def score(self, figures: Mapping[str, Any]) -> float:
        return float(figures.get("head_iou", 0))


TASK = HeadMapStage
