"""The batches of a task that makes its own examples."""

import functools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from sos_tf.data import pipeline
from sos_tf.data.labels import Sample
from sos_tf.training.feed import worker_rows
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from sos_tf.training.tasks import SyntheticTask


class SyntheticFeed:
    """Like `Feed`. Each example follows from a seed, and the seeds from the recipe's."""

    def __init__(
        self, recipe: Recipe, sources: Sources, task: SyntheticTask, hardware: Hardware
    ) -> None:
        self.fingerprint = sources.fingerprint()
        self._recipe, self._task, self._hardware = recipe, task, hardware
        self._masks, self._held_out = sources.samples("masks"), sources.validation("masks")

    def training(self, stage: int, start: int) -> Iterator[pipeline.Example]:
        """The batches of a stage, from its step `start` on."""
        recipe = self._recipe
        draws = recipe.stages()[stage][0] * recipe.batch_size * recipe.accumulate
        seeds = np.random.default_rng([recipe.seed, stage]).integers(2**62, size=draws)

        def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
            examples = self._examples(
                seeds[worker_rows(recipe, context, start, draws)], self._masks
            )
            return examples.batch(context.get_per_replica_batch_size(recipe.batch_size)).prefetch(2)

        return iter(self._hardware.strategy.distribute_datasets_from_function(shard))

    @functools.cached_property
    def validation(self) -> tf.data.Dataset | None:
        """--validation_size examples of the held-out photos, the same for every --seed."""
        if not self._held_out:
            return None
        seeds = np.arange(self._recipe.validation_size)
        return self._examples(seeds, self._held_out).batch(16).cache()

    def _examples(self, seeds: np.ndarray, masks: list[Sample]) -> tf.data.Dataset:
        example = self._task.examples([sample.record for sample in masks])
        make = pipeline.from_numpy(
            lambda seed: example(int(seed)),
            {name: tf.TensorSpec(x.shape, x.dtype) for name, x in example(0).items()},
        )
        return tf.data.Dataset.from_tensor_slices(seeds).map(make, tf.data.AUTOTUNE)
