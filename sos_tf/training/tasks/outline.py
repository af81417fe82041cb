"""The outline model's task: redrawing a map, picking an object by its box, and obeying clicks."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops
from PIL import Image

from sos_tf.core.prompts import SIDE
from sos_tf.data.outline import prompting
from sos_tf.data.outline.scenes import Scene, Scenes
from sos_tf.images import Photo, fit_within
from sos_tf.loading import load
from sos_tf.model import Model
from sos_tf.models.layers import Tensors
from sos_tf.runtimes.base import Arrays
from sos_tf.training.tasks.base import LabelledOutputs, SyntheticTask, Validation

if TYPE_CHECKING:
    from sos_tf.data.records import Record

_PIXELS = (1, 2)
_LEAST_OBJECT, _MOST_OBJECTS = 0.004, 12  # The first is a box's share of its photo.
_NAMES = ("redrawn_iou", "box_iou", "click_iou")


class Outline(SyntheticTask):
    """The best step has the highest IoU, with redrawing counted as much as both prompts."""

    def examples(
        self, masks: Sequence[Record], dataset: Sequence[Record]
    ) -> Callable[[int], Arrays]:
        """Photos of --dataset serve if each of their objects has a mask."""
        drawn = [r for r in dataset if r.objects and r.objects.masks is not None]
        return Scenes(
            [functools.partial(_subject, record) for record in masks],
            [functools.partial(_objects, r) for r in drawn if _is_large(r).any()],
            self.artwork(),
            [
                functools.partial(_map, load(x, threads=1))
                for x in self.coarse_models() or ["glance"]
            ],
        )

    def varied(self, example: Arrays, seed: int) -> Arrays:
        return example | prompting.prompted(example, seed)

    def published(self, network: keras.Model) -> list[keras.Variable]:
        decoder = network.get_layer("heads").get_layer("decoder")
        return [*super().published(network), *decoder.trainable_variables]

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        """Edges count five times where the mask is exact, and hardly at all for a polygon."""
        truth, logits = ops.cast(batch["truth"], "float32") / 255, outputs["logits"]
        near = ops.average_pool(ops.average_pool(truth[..., None], 4), 3, 1, "same")
        boost = ops.reshape(ops.where(batch["exact"], 4.0, -0.7), (-1, 1, 1, 1))
        weights = ops.image.resize(1 + boost * 4 * near * (1 - near), (SIDE, SIDE), "nearest")
        entropy = ops.softplus(logits) - logits * truth
        found = ops.sigmoid(logits)
        shared, total = ops.sum(found * truth, _PIXELS), ops.sum(found + truth, _PIXELS)
        iou = (shared + 1) / (total - shared + 1)
        return {
            "cross_entropy": 2 * ops.mean(weights[..., 0] * entropy, _PIXELS),
            "iou": 1 - iou,
            "quality": 0.3 * ops.abs(outputs["quality"] - ops.stop_gradient(iou)),
        }

    def validate(self, results: LabelledOutputs) -> Validation:
        ious: dict[str, list[float]] = {name: [] for name in (*_NAMES, "map_iou", "unclicked_iou")}
        for outputs, labels in results:
            truth = labels["truth"] > 127
            ious[_NAMES[labels["kind"]]].append(_iou(outputs["logits"] > 0, truth))
            if labels["kind"] != prompting.BOXING:
                name = "map_iou" if labels["kind"] == prompting.REDRAWING else "unclicked_iou"
                ious[name].append(_iou(labels["prior"].repeat(2, 0).repeat(2, 1) > 0, truth))
        return Validation({name: float(np.mean(own)) for name, own in ious.items() if own})

    def score(self, figures: Mapping[str, Any]) -> float:
        return float(sum(figures.get(name, 0) for name in (*_NAMES, _NAMES[0])))


def _iou(found: np.ndarray, truth: np.ndarray) -> float:
    return float(((found & truth).sum() + 1) / ((found | truth).sum() + 1))


def _map(model: Model, picture: Image.Image) -> np.ndarray:
    return model.predict(picture).outputs["saliency"]


def _grey(mask: np.ndarray) -> Image.Image:
    return Image.fromarray(mask * np.uint8(255))


def _subject(record: Record) -> Scene:
    item = record.item()
    photo = Photo(item.image)
    size = fit_within(photo.size, 2 * SIDE)
    return Scene(photo.rgb(size), [_grey(item.read_mask(photo.size)).resize(size)])


def _is_large(record: Record) -> np.ndarray:
    assert record.objects is not None
    return record.objects.areas[:_MOST_OBJECTS] >= _LEAST_OBJECT


def _objects(record: Record) -> Scene:
    """Where polygons overlap, the smaller has the pixel: a tie is on its wearer."""
    item = record.item()
    photo = Photo(item.image)
    size = fit_within(photo.size, 2 * SIDE)
    masks, taken = [], np.zeros(size[::-1], bool)
    for segment in reversed(item.segments()[: _is_large(record).sum()]):
        masks.append(segment.draw(size) & ~taken)
        taken |= masks[-1]
    return Scene(photo.rgb(size), [_grey(mask) for mask in masks])


TASK = Outline
