"""One weight update, over every replica."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sos_tf.core.errors import UsageError
from sos_tf.data.pipeline import Example
from sos_tf.models.layers import Dropout
from sos_tf.training.checkpoint import State, named_state
from sos_tf.training.feature_cache import dequantized
from sos_tf.training.hardware import Hardware
from sos_tf.training.optimizers import make_optimizer
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks import Task


class Pace(NamedTuple):
    """How fast the steps have been, leaving out each stage's first, which builds its graph."""

    examples_a_second: float
    waiting: float  # The share of their time spent waiting for input.

    def __str__(self) -> str:
        return f"{self.examples_a_second:.1f} examples a second, {self.waiting:.1%} input wait"


class Stepper:
    """Trains `network`, or only its heads when the batches hold cached features.

    `anchor` is the starting model, for the task's imitation losses.
    """

    def __init__(
        self,
        network: keras.Model,
        recipe: Recipe,
        task: Task,
        hardware: Hardware,
        anchor: keras.Model | None = None,
    ) -> None:
        if recipe.batch_size % hardware.strategy.num_replicas_in_sync:
            raise UsageError("--batch_size must be a multiple of the number of devices.")
        self.network, self._anchor = network, anchor
        self._recipe, self._task, self._strategy = recipe, task, hardware.strategy
        self._weights = network.trainable_variables
        with hardware.scope():
            self._optimizer = make_optimizer(recipe, network, task.published(network))
            if hardware.precision == "mixed_float16":
                self._optimizer = keras.optimizers.LossScaleOptimizer(self._optimizer)
            self._optimizer.build(self._weights)
            self._sums = [
                tf.Variable(
                    tf.zeros(weight.shape),
                    trainable=False,
                    synchronization=tf.VariableSynchronization.ON_READ,
                    aggregation=tf.VariableAggregation.SUM,
                )
                for weight in self._weights * (recipe.accumulate > 1)
            ]
        self._dropouts = [x for x in network.get_layer("heads").layers if isinstance(x, Dropout)]
        self.gradients = tf.function(self._differentiate, jit_compile=hardware.xla, autograph=False)
        self._batches: tf.data.Iterator | None = None
        self._timed = np.zeros(3)  # Steps, their seconds, and the seconds of waiting among those.

    @property
    def pace(self) -> Pace:
        """Of the steps so far."""
        steps, seconds, waited = self._timed.tolist()
        examples = steps * self._recipe.batch_size * self._recipe.accumulate
        return Pace(examples / (seconds or 1), waited / (seconds or 1))

    @property
    def state(self) -> State:
        """Everything that training changes."""
        return named_state(self.network, self._optimizer)

    def __call__(self, step: int, batches: tf.data.Iterator) -> dict[str, float]:
        """Takes step number `step`, and returns its mean losses."""
        began = time.perf_counter()
        self._optimizer.learning_rate = self._recipe.rate_at(step)
        for number, layer in enumerate(self._dropouts):
            start = np.random.SeedSequence([self._recipe.seed, step, number]).generate_state(2)
            layer.seed_generator.state.assign(start >> 1)
        if first := batches is not self._batches:
            self._batches = batches
            spec, dropout = batches.element_spec, not self._recipe.settles(step)
            self._passes = [self._traced(spec, dropout, update) for update in (False, True)]
        parts, waited = [], 0.0
        for left in reversed(range(self._recipe.accumulate)):
            asked = time.perf_counter()
            batch = next(batches)
            waited += time.perf_counter() - asked
            parts.append(self._passes[left == 0](batch))
        totals = {name: sum(float(part[name]) for part in parts) for name in parts[0]}
        if not first:
            self._timed += (1, time.perf_counter() - began, waited)
        return totals

    def forward(self, batch: Example) -> Example:
        """The network's outputs, without dropout."""
        return self._outputs(self.network, batch, training=False)

    def _outputs(self, network: keras.Model, batch: Example, training: bool) -> Example:
        if not self._recipe.cached_examples:
            is_prompted = isinstance(network.input, dict)
            inputs = (
                {name: batch[name] for name in network.input} if is_prompted else batch["image"]
            )
            return network(inputs, training=training)
        heads = network.get_layer("heads")
        return heads({name: dequantized(batch, name) for name in heads.input}, training=training)

    def _differentiate(
        self, batch: Example, replica: tf.Tensor, dropout: bool
    ) -> tuple[list[tf.Tensor], Example]:
        recipe = self._recipe
        for layer in self._dropouts:
            layer.replica, layer.replicas = replica, self._strategy.num_replicas_in_sync
        start = self._anchor and self._outputs(self._anchor, batch, training=False)
        with tf.GradientTape() as tape:
            outputs = self._outputs(self.network, batch, training=dropout)
            parts = self._task.losses(outputs, batch)
            if start:
                parts |= self._task.imitation(outputs, start, batch)
            # Replicas' gradients are summed, so each is scaled by the global batch.
            examples = recipe.batch_size * recipe.accumulate
            parts = {name: tf.reduce_sum(part) / examples for name, part in parts.items()}
            total = sum(parts.values())
            if recipe.optimizer == "sgd" and recipe.weight_decay:
                kernels = [tf.nn.l2_loss(w) for w in self._weights if w.name == "kernel"]
                shares = self._strategy.num_replicas_in_sync * recipe.accumulate
                total += recipe.weight_decay / shares * tf.add_n(kernels)
            total = self._optimizer.scale_loss(total)
        return tape.gradient(total, self._weights, unconnected_gradients="zero"), parts

    def _overflow_shared(self, gradients: list[tf.Tensor]) -> list[tf.Tensor]:
        """The gradients, with a NaN on every replica if they overflowed on any.

        Keras's loss scaler decides whether to skip a step before it sums over the replicas.
        """
        if not isinstance(self._optimizer, keras.optimizers.LossScaleOptimizer):
            return gradients
        own = tf.where(self._optimizer.check_finite(gradients), 0.0, np.nan)
        shared = tf.distribute.get_replica_context().all_reduce("SUM", own)
        return [*gradients[:-1], gradients[-1] + shared]

    def _traced(self, spec: Any, dropout: bool, update: bool) -> Callable[[Example], Example]:
        """One pass over a batch on every replica, which ends in an update if asked."""

        def replica(batch: Example) -> Example:
            gradients, parts = self.gradients(
                batch, tf.distribute.get_replica_context().replica_id_in_sync_group, dropout
            )
            if self._sums:
                gradients = [total + g for total, g in zip(self._sums, gradients, strict=True)]
                for total, gradient in zip(self._sums, gradients, strict=True):
                    total.assign(tf.zeros_like(gradient) if update else gradient)
            if update:
                self._optimizer.apply(self._overflow_shared(gradients))
            return parts

        def run(batch: Example) -> Example:
            parts = self._strategy.run(replica, args=(batch,))
            return {name: self._strategy.reduce("SUM", part, None) for name, part in parts.items()}

        return tf.function(run, input_signature=[spec], autograph=False)
