"""Salient object detection: a map alone."""

from collections.abc import Mapping
from typing import Any, ClassVar

from keras import ops

from sos_tf.evaluation.maps import MapMetrics
from sos_tf.models.layers import Tensor, Tensors
from sos_tf.runtimes.base import Arrays
from sos_tf.training.tasks.base import LabelledOutputs, Task, Validation
from sos_tf.training.tasks.losses import map_loss


class MapValidator:
    """Max F and MAE at the network's own resolution, over the photos with a salient pixel."""

    def __init__(self) -> None:
        self._metrics = MapMetrics()

    def add(self, outputs: Arrays, labels: Arrays) -> None:
        """Scores one example's `saliency` against its mask."""
        if labels["mask"].any():
            self._metrics.add(outputs["saliency"], labels["mask"] > 127)

    def result(self) -> Validation:
        """The figures so far."""
        if not (photos := self._metrics.photos):
            return Validation({})
        metrics = self._metrics.result()
        return Validation({name: metrics[name] for name in ("max_f", "mae")}, {"masks": photos})


def _unpadded(extent: Tensor, height: Tensor, width: Tensor) -> Tensor:
    rows = ops.cast(ops.arange(height, dtype="int32") < extent[:, :1], "float32")
    columns = ops.cast(ops.arange(width, dtype="int32") < extent[:, 1:], "float32")
    return ops.expand_dims(rows, 2) * ops.expand_dims(columns, 1)


class Saliency(Task):
    """--map_loss on `map_scores`. The best step has the highest max F."""

    labels: ClassVar[tuple[str, ...]] = ("masks",)

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        scores, mask = outputs["map_scores"], ops.cast(batch["mask"], "float32") / 255
        valid = _unpadded(batch["extent"], *ops.shape(scores)[1:])
        loss = map_loss(self.map_loss, scores, mask, valid, self.recipe.beta)
        return {"map": batch["has_mask"] * loss}

    def validate(self, results: LabelledOutputs) -> Validation:
        maps = MapValidator()
        for outputs, labels in results:
            maps.add(outputs, labels)
        return maps.result()

    def score(self, figures: Mapping[str, Any]) -> float:
        return 5 * figures.get("max_f", 0)  # It spreads far less than the figures it is added to.


TASK = Saliency
