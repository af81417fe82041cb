"""The batches of a run, from any step on."""

import functools
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sos_tf.core.errors import DataError
from sos_tf.data import pipeline, sampling
from sos_tf.training.feature_cache import FeatureCache, extractor
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from sos_tf.training.tasks import Task

_XLA_MULTIPLE = 128  # XLA compiles once for each size, so free sizes are padded to a few.


def _none_or_some(batch: pipeline.Example, exact: tf.Tensor) -> pipeline.Example:
    """Where a count is not `exact`, allows every count above 0 if it allows one of them."""
    counts = batch["counts"]
    some = tf.reduce_max(counts[:, 1:], axis=1, keepdims=True) * tf.ones_like(counts[:, 1:])
    return batch | {"counts": tf.where(exact[:, None], counts, tf.concat([counts[:, :1], some], 1))}


def worker_rows(
    recipe: Recipe, context: tf.distribute.InputContext, start: int, draws: int
) -> np.ndarray:
    """Which of a stage's `draws` examples this worker reads, from the stage's step `start` on."""
    workers = context.num_input_pipelines
    left = np.arange(start * recipe.batch_size * recipe.accumulate, draws)
    shares = left.reshape(-1, workers, recipe.batch_size // workers)
    return shares[:, context.input_pipeline_id].ravel()


class Feed:
    """Training and validation batches for a float32 `network`.

    Cached features go to `cache_dir` if it is given, and otherwise to the run folder.
    """

    def __init__(
        self,
        recipe: Recipe,
        sources: Sources,
        task: Task,
        network: keras.Model,
        hardware: Hardware,
        cache_dir: Path | None = None,
    ) -> None:
        self.fingerprint, self._cache_dir = (
            sources.fingerprint(),
            cache_dir or Path(recipe.workdir) / "features",
        )
        self._recipe, self._sources, self._hardware = recipe, sources, hardware
        self._size = network.input_shape[1]
        self._view = pipeline.View(self._size, (recipe.min_crop, recipe.max_crop), flip=True)
        self._extractor = functools.cache(
            lambda: extractor(network.get_layer("backbone"), hardware.has_gpu)
        )
        seen = recipe.steps * recipe.batch_size * recipe.accumulate
        self._cached = min(recipe.cached_examples, seen)
        self._held_out = sources.validation("dataset")
        if "masks" in task.labels:
            self._held_out += sources.validation("masks")
        self._check_labels(task)

    def _check_labels(self, task: Task) -> None:
        """Fails before training where a source is empty or teaches this model nothing."""
        names = {name for _, mix in self._recipe.stages() for name in mix}
        names |= {"backgrounds"} if "composites" in names else set()
        for name in sorted(names - {"blanks"}):
            records = [sample.record for sample in self._sources.samples(name)]
            has = {
                "counts": any(record.count is not None for record in records),
                "masks": any(record.blobs is not None for record in records),
                "boxes": any(record.objects for record in records),
            }
            if name == "dataset" and not any(has[kind] for kind in task.labels):
                raise DataError(
                    f"{self._recipe.model} needs {' or '.join(task.labels)}, "
                    f"and {self._recipe.dataset} has none."
                )

    def training(self, stage: int, start: int) -> Iterator[pipeline.Example]:
        """The batches of a stage, from its step `start` on."""
        recipe = self._recipe
        steps, mix = recipe.stages()[stage]
        per_step = recipe.batch_size * recipe.accumulate
        finishing = recipe.finishes(sum(length for length, _ in recipe.stages()[:stage]))
        if recipe.cached_examples:
            sources, weights = self._cached_plan[:, 0], np.ones(self._cache.size)
            if finishing:
                weights = np.array(list(mix.values()))[sources] / np.bincount(sources)[sources]
            rng = np.random.default_rng([recipe.seed, stage, 1])
            rows = sampling.epochs(weights, steps * per_step, rng)
            sources = sources[rows]
        else:
            rows = self._plan(stage, steps * per_step)
            sources = rows[:, 0]

        def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
            size = context.get_per_replica_batch_size(recipe.batch_size)
            own = worker_rows(recipe, context, start, len(rows))
            if recipe.cached_examples:
                batches = self._cache.batches(rows[own], size)
            else:
                multiple = _XLA_MULTIPLE if self._hardware.xla else 1
                batches = pipeline.batches(self._examples(mix, rows[own]), size, multiple)
            if finishing:
                exact = sources[own] == list(mix).index("dataset")
                flags = tf.data.Dataset.from_tensor_slices(exact).batch(size)
                batches = tf.data.Dataset.zip(batches, flags).map(_none_or_some)
            return batches.prefetch(2)

        return iter(self._hardware.strategy.distribute_datasets_from_function(shard))

    @functools.cached_property
    def validation(self) -> tf.data.Dataset | None:
        """The held-out photos in batches."""
        if not self._held_out:
            return None
        photos = pipeline.in_order(self._held_out, self._size)
        if not self._recipe.cached_examples:
            return photos.batch(16 if self._size else 1).prefetch(2)
        cache = FeatureCache(self._cache_dir / "validation", len(self._held_out))
        return cache.fill(photos.skip, self._extractor).batches(np.arange(cache.size), 16)

    def _plan(self, stage: int, draws: int) -> np.ndarray:
        _, mix = self._recipe.stages()[stage]
        weights = {name: self._sources.weights(name) for name in mix}
        return sampling.plan(mix, weights, draws, np.random.default_rng([self._recipe.seed, stage]))

    def _examples(self, mix: dict[str, float], rows: np.ndarray) -> tf.data.Dataset:
        return pipeline.examples([self._sources.loader(name) for name in mix], rows, self._view)

    @functools.cached_property
    def _cached_plan(self) -> np.ndarray:
        return self._plan(0, self._cached)

    @functools.cached_property
    def _cache(self) -> FeatureCache:
        (_, mix), rows = self._recipe.stages()[0], self._cached_plan
        cache = FeatureCache(self._cache_dir / "training", len(rows))
        return cache.fill(lambda start: self._examples(mix, rows[start:]), self._extractor)
