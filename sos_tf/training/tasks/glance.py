"""The count, the map and the objects together, from whichever labels each example has."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from sos_tf.core.geometry import area
from sos_tf.core.objects import Objects
from sos_tf.evaluation.boxes import Comparison, box_metrics
from sos_tf.models.head_map import HEAD_MAP
from sos_tf.models.layers import Tensors
from sos_tf.models.object_masks import object_logits
from sos_tf.runtimes.base import Arrays
from sos_tf.training.tasks import losses
from sos_tf.training.tasks.base import LabelledOutputs, Validation
from sos_tf.training.tasks.counting import validate_counts
from sos_tf.training.tasks.saliency import MapValidator, Saliency

COUNT_WEIGHT = 0.3  # Beside dense outputs the count, with its few labels, would overfit first.
_OBJECT_WEIGHT = 1.5  # Only photos of several objects have that loss.
# Most labelled pixels lie in one box alone, where the box rule is right. In training it is turned
# down, or the kernels would learn nothing for the pixels that boxes share.
_RULE_SHARE = 0.15
_PIXELS = (1, 2)


class Glance(Saliency):
    """The best step has the highest sum of mAP, box F and five times max F."""

    labels = ("counts", "masks", "boxes")
    imitates = True

    def prepare(self, network: keras.Model) -> None:
        """A head map stays as its own stage left it."""
        if HEAD_MAP in network.output:
            network.get_layer("heads").get_layer(HEAD_MAP).trainable = False

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        boxes, known = batch["boxes"], batch["has_boxes"]
        weak = known * (1 - batch["has_mask"]) * losses.map_within_boxes(outputs["side_map"], boxes)
        owners = object_logits(boxes, outputs, _RULE_SHARE)
        return {
            "count": COUNT_WEIGHT * losses.count_loss(outputs["count_logits"], batch["counts"]),
            "map": super().losses(outputs, batch)["map"] + weak,
            "boxes": losses.box_loss(outputs["cell_boxes"], outputs["cell_logits"], boxes, known),
            "objects": _OBJECT_WEIGHT * losses.object_loss(owners, boxes, batch["ids"]),
        }

    def imitation(self, outputs: Tensors, start: Tensors, batch: Tensors) -> Tensors:
        """Holds each output to the starting model's, where an example has no label for it.

        Without it, fine-tuning on counts alone would wear away the map and the objects.
        """
        counts = ops.softmax(start["count_logits"] - 1e4 * (1 - batch["counts"]))
        count = -ops.sum(counts * ops.log_softmax(outputs["count_logits"]), axis=-1)
        no_count = ops.cast(ops.sum(batch["counts"], axis=-1) > 1, "float32")

        maps = losses.cross_entropy(outputs["map_scores"], ops.sigmoid(start["map_scores"]))

        found = ops.sigmoid(start["cell_logits"])
        sides = ops.sum(ops.abs(outputs["cell_boxes"] - start["cell_boxes"]), -1, keepdims=True)
        cells = losses.cross_entropy(outputs["cell_logits"], found) + 2 * found * sides
        boxes = ops.sum(cells, _PIXELS) / (ops.sum(found, _PIXELS) + 4)

        # Among the starting model's confident proposals, on its salient pixels.
        absent = ops.cast(start["proposals"][..., 4] < 0.2, "float32")[:, None, None]
        shares = ops.softmax(start["object_logits"] - 1e4 * absent)
        logits = object_logits(start["proposals"][..., :4], outputs) - 1e4 * absent
        owners = -ops.sum(shares * ops.log_softmax(logits), axis=-1)
        salient = start["saliency"][:, 2::4, 2::4] * (1 - ops.min(absent, axis=-1))
        objects = ops.sum(owners * salient, _PIXELS) / (ops.sum(salient, _PIXELS) + 10)
        no_ids = ops.cast(ops.max(batch["ids"], _PIXELS) == 0, "float32")
        held = {}
        if HEAD_MAP in start:  # Its features change if the backbone trains.
            heads = losses.cross_entropy(outputs["head_logits"], start[HEAD_MAP])
            held["head_imitation"] = 3 * ops.mean(heads, _PIXELS)
        return held | {
            "count_imitation": COUNT_WEIGHT * no_count * count,
            "map_imitation": 3 * (1 - batch["has_mask"]) * ops.mean(maps, _PIXELS),
            "box_imitation": (1 - batch["has_boxes"]) * boxes,
            "object_imitation": _OBJECT_WEIGHT * no_ids * objects,
        }

    def validate(self, results: LabelledOutputs) -> Validation:
        maps, rows = MapValidator(), []
        for outputs, labels in results:
            maps.add(outputs, labels)
            row = {name: outputs[name] for name in ("count_logits", "count_shift", "proposals")}
            rows.append(row | {name: labels[name] for name in ("counts", "boxes", "has_boxes")})
        logits, shift, allowed = (
            np.stack([row[name] for row in rows])
            for name in ("count_logits", "count_shift", "counts")
        )
        counts, called = validate_counts(logits, allowed, self.recipe.calibrate, shift)
        return maps.result() | counts | _validate_boxes(rows, called)

    def score(self, figures: Mapping[str, Any]) -> float:
        return super().score(figures) + figures.get("mean_ap", 0) + figures.get("box_f", 0)


def _validate_boxes(rows: list[Arrays], counts: np.ndarray) -> Validation:
    """F of the boxes that the called counts keep."""
    photos = [
        Comparison(
            Objects.from_proposals(row["proposals"]),
            int(count),
            Objects(row["boxes"][area(row["boxes"]) > 0]),
        )
        for row, count in zip(rows, counts, strict=True)
        if row["has_boxes"]
    ]
    if not (with_objects := sum(len(photo.truth) > 0 for photo in photos)):
        return Validation({})
    box_f = box_metrics(photos)["all"]["predicted_count"]["f"]
    return Validation({"box_f": box_f}, {"boxes": with_objects})


TASK = Glance
