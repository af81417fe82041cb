"""The batches of a task that makes its own examples."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sos_tf.data import pipeline
from sos_tf.runtimes.base import Arrays
from sos_tf.training.feature_cache import Extractor, FeatureCache, extractor
from sos_tf.training.feed import worker_rows
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from sos_tf.training.tasks import SyntheticTask

_Maker = Callable[[int], Arrays]
_VIEWS = 3  # Of each validation example.


class SyntheticFeed:
    """Like `Feed`. Each example follows from a seed, and the seeds from the recipe's.

    With --cached_examples, so many are kept on disk with their features, and shown again varied.
    """

    def __init__(
        self,
        recipe: Recipe,
        sources: Sources,
        task: SyntheticTask,
        network: keras.Model,
        hardware: Hardware,
        cache_dir: Path | None = None,
    ) -> None:
        self.fingerprint = sources.fingerprint()
        self._recipe, self._task, self._hardware = recipe, task, hardware
        self._backbone = network.get_layer("backbone")
        self._cache_dir = cache_dir or Path(recipe.workdir) / "features"
        self._records, self._held_out = (
            [
                [sample.record for sample in samples]
                for samples in (part("masks") if task.needs_masks else [], part("dataset"))
            ]
            for part in (sources.samples, sources.validation)
        )
        task.check(self._records[1])

    def training(self, stage: int, start: int) -> Iterator[pipeline.Example]:
        """The batches of a stage, from its step `start` on."""
        recipe, kept = self._recipe, self._recipe.cached_examples
        draws = recipe.stages()[stage][0] * recipe.batch_size * recipe.accumulate
        rng = np.random.default_rng([recipe.seed, stage])
        rows = np.tile(rng.integers(2**62, size=(draws, 1)), 2)
        make = self._task.examples(*self._records)
        if kept:
            make = self._cached("training", make, recipe.seed * kept + np.arange(kept))
            epochs = [rng.permutation(kept) for _ in range(0, draws, kept)]
            rows[:, 0] = np.concatenate(epochs)[:draws]

        def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
            examples = self._varied(make, rows[worker_rows(recipe, context, start, draws)])
            return examples.batch(context.get_per_replica_batch_size(recipe.batch_size)).prefetch(2)

        return iter(self._hardware.strategy.distribute_datasets_from_function(shard))

    @functools.cached_property
    def validation(self) -> tf.data.Dataset | None:
        """--validation_size examples of the held-out photos, the same for every --seed."""
        if not self._held_out[0 if self._task.needs_masks else 1]:
            return None
        size, make = self._recipe.validation_size, self._task.examples(*self._held_out)
        seeds = np.arange(size)
        if self._recipe.cached_examples:
            make = self._cached("validation", make, seeds[: -(-size // _VIEWS)])
        rows = np.column_stack([seeds // _VIEWS, seeds])
        return self._varied(make, rows).batch(self._recipe.batch_size)

    def _cached(self, name: str, make: _Maker, seeds: np.ndarray) -> _Maker:
        """What reads the example of each of `seeds` back, by its place among them."""
        cache = FeatureCache(self._cache_dir / name, len(seeds))
        return cache.fill(lambda at: _mapped(make, seeds[at:]), lambda: self._extractor).example

    @functools.cached_property
    def _extractor(self) -> Extractor:
        if not self._backbone.weights:
            return lambda images: {}
        return extractor(self._backbone, self._hardware.has_gpu)

    def _varied(self, make: _Maker, rows: np.ndarray) -> tf.data.Dataset:
        return _mapped(lambda row: self._task.varied(make(row[0]), row[1]), rows)


def _mapped(make: Callable[..., Arrays], rows: np.ndarray) -> tf.data.Dataset:
    spec = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in make(rows[0].tolist()).items()}
    read = pipeline.from_numpy(lambda row: make(row.tolist()), spec)
    return tf.data.Dataset.from_tensor_slices(rows).map(read, tf.data.AUTOTUNE)
