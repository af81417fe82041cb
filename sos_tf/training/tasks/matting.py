"""A better alpha from a photo and a coarse one: the task of both matting networks."""

import functools
import io
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from keras import ops
from PIL import Image

from sos_tf.core.locations import MATTING_BASE
from sos_tf.data.matting.examples import BASE, REFINER, Examples, Labelled
from sos_tf.data.matting.patches import flawed
from sos_tf.images import Photo, fit_within
from sos_tf.models.layers import Tensors
from sos_tf.runtimes.base import Arrays
from sos_tf.training.tasks.base import LabelledOutputs, SyntheticTask, Validation

if TYPE_CHECKING:
    from sos_tf.data.records import Record

_PIXELS = (1, 2)
_KEPT_SIDE = 800  # Decoded photos stay in memory, at no more than this size.


class Matting(SyntheticTask):
    """The best step has the lowest mean error of alpha."""

    def examples(
        self, masks: Sequence[Record], dataset: Sequence[Record]
    ) -> Callable[[int], Arrays]:
        pairs = zip(masks, self._maps(masks), strict=True)
        return Examples(
            BASE if self.recipe.model == MATTING_BASE else REFINER,
            [functools.cache(functools.partial(_labelled, *pair)) for pair in pairs],
            [functools.cache(read) for read in self.artwork()],
        )

    def varied(self, example: Arrays, seed: int) -> Arrays:
        """Mirrored and turned, with new flaws in the coarse alpha."""
        example = example | {"image": flawed(example["image"], np.random.default_rng(seed))}
        turns, mirrored = divmod(seed % 8, 2)
        return {name: np.rot90(x[:, :: (-1) ** mirrored], turns) for name, x in example.items()}

    def _maps(self, records: Sequence[Record]) -> list[bytes | None]:
        """Each photo's map as a PNG, from the models of --coarse_models in turn."""
        from sos_tf.training.model_labels import label_records  # It needs TensorFlow.

        names = self.coarse_models()
        maps: list[bytes | None] = [None] * len(records)
        for first, name in enumerate(names):
            own = slice(first, None, len(names))
            maps[own] = [label.map_png for label in label_records(name, records[own])]
        return maps

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        """Overshooting 0 or 1 where that is the truth costs nothing, so both are reached."""
        truth = ops.cast(batch["alpha"], "float32") / 255
        error = outputs["unclipped"] - truth
        error = ops.where(truth >= 1, ops.minimum(error, 0), error)
        error = ops.where(truth <= 0, ops.maximum(error, 0), error)
        steps = (ops.mean(ops.abs(ops.diff(error, axis=axis)), _PIXELS) for axis in _PIXELS)
        return {
            "alpha": ops.mean(ops.abs(error) + 0.5 * error**2, _PIXELS),
            "gradient": 0.5 * sum(steps),
        }

    def validate(self, results: LabelledOutputs) -> Validation:
        errors = [
            [
                np.abs(alpha - labels["alpha"] / 255).mean()
                for alpha in (outputs["alpha"], labels["image"][..., 3] / 255)
            ]
            for outputs, labels in results
        ]
        own, coarse = np.mean(errors, axis=0).tolist()
        return Validation({"alpha_error": own, "share_of_coarse_error": own / coarse})

    def score(self, figures: Mapping[str, Any]) -> float:
        return -float(figures.get("alpha_error", 0))


def _labelled(record: Record, map_png: bytes | None) -> Labelled:
    item = record.item()
    photo = Photo(item.image)
    mask = Image.fromarray(item.read_mask(photo.size) * np.uint8(255))
    size = fit_within(photo.size, _KEPT_SIDE)
    found = Image.open(io.BytesIO(map_png)).convert("L") if map_png else None
    return Labelled(photo.rgb(size), mask.resize(size, Image.Resampling.BILINEAR), found)


TASK = Matting
