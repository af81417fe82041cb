"""A better alpha from a photo and a coarse one: the task of both matting networks."""

import functools
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from keras import ops
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.core.files import walk_photos
from sos_tf.core.locations import MATTING_BASE
from sos_tf.data.matting.examples import BASE, REFINER, Examples, Labelled
from sos_tf.images import Photo, fit_within
from sos_tf.models.layers import Tensors
from sos_tf.runtimes.base import Arrays
from sos_tf.training.tasks.base import Results, SyntheticTask, Validation

if TYPE_CHECKING:
    from sos_tf.data.records import Record

_PIXELS = (1, 2)
_KEPT_SIDE = 800  # Decoded photos stay in memory, at no more than this size.


class Matting(SyntheticTask):
    """The best step has the lowest mean error of alpha."""

    def examples(self, records: Sequence[Record]) -> Callable[[int], Arrays]:
        """With --cached_examples, so many are kept in memory and shown again, turned."""
        recipe = self.recipe
        pairs = zip(records, self._maps(records), strict=True)
        make = Examples(
            BASE if recipe.model == MATTING_BASE else REFINER,
            [functools.cache(functools.partial(_labelled, *pair)) for pair in pairs],
            [functools.cache(functools.partial(_rgba, path)) for path in self._artwork()],
        )
        if not recipe.cached_examples:
            return make
        kept = functools.cache(make)

        def again(seed: int) -> Arrays:
            turn, number = divmod(seed, recipe.cached_examples)
            arrays = kept(number).items()
            return {name: np.rot90(x[:, :: (-1) ** (turn % 2)], turn // 2) for name, x in arrays}

        return again

    def _maps(self, records: Sequence[Record]) -> list[bytes | None]:
        """Each photo's map as a PNG, from the models of --coarse_models in turn."""
        from sos_tf.training.model_labels import label_records  # It needs TensorFlow.

        names = [name.strip() for name in self.recipe.coarse_models.split(",") if name.strip()]
        maps: list[bytes | None] = [None] * len(records)
        for first, name in enumerate(names):
            own = slice(first, None, len(names))
            maps[own] = [label.map_png for label in label_records(name, records[own])]
        return maps

    def _artwork(self) -> list[Path]:
        folder = self.recipe.artwork
        paths = list(walk_photos(Path(folder))) if folder else []
        if folder and not paths:
            raise DataError(f"--artwork={folder} holds no pictures.")
        return paths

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

    def validate(self, results: Results) -> Validation:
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


def _rgba(path: Path) -> Image.Image:
    return Photo(path).pixels().convert("RGBA")


TASK = Matting
