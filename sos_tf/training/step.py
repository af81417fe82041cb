"""One weight update, over every replica."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sos_tf.data.pipeline import Example
from sos_tf.errors import UsageError
from sos_tf.models.layers import Dropout
from sos_tf.training.hardware import Hardware
from sos_tf.training.losses import imitation, losses
from sos_tf.training.optimizers import make_optimizer
from sos_tf.training.recipe import Recipe


def _outputs(network: keras.Model, batch: Example, training: bool) -> Example:
    heads = network.get_layer("heads")
    if heads.input.keys() <= batch.keys():
        return heads({name: batch[name] for name in heads.input}, training=training)
    return network(batch["image"], training=training)


class Pace(NamedTuple):
    """How fast the steps have been, leaving out each stage's first, which builds its graph."""

    examples_a_second: float
    waiting: float  # The share of their time spent waiting for input.

    def __str__(self) -> str:
        return f"{self.examples_a_second:.1f} examples a second, {self.waiting:.1%} input wait"


class Stepper:
    """Trains `network`, or only its heads when the batches hold cached features.

    An output that an example has no label for is held to that of `anchor`, if there is one.
    """

    def __init__(
        self,
        network: keras.Model,
        recipe: Recipe,
        map_loss: str,
        hardware: Hardware,
        anchor: keras.Model | None = None,
    ) -> None:
        if recipe.batch_size % hardware.strategy.num_replicas_in_sync:
            raise UsageError("--batch_size must be a multiple of the number of devices.")
        self.network, self._anchor = network, anchor
        self._recipe, self._map_loss, self._strategy = recipe, map_loss, hardware.strategy
        self._weights = network.trainable_variables
        with hardware.scope():
            self._optimizer = make_optimizer(recipe, network)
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
        self._pass = tf.function(self._distributed_pass, autograph=False)
        self._batches: Iterator[Example] | None = None
        self._timed = np.zeros(3)  # Steps, their seconds, and the seconds of waiting among those.

    @property
    def pace(self) -> Pace:
        """Of the steps so far."""
        steps, seconds, waited = self._timed.tolist()
        examples = steps * self._recipe.batch_size * self._recipe.accumulate
        return Pace(examples / (seconds or 1), waited / (seconds or 1))

    @property
    def state(self) -> list[keras.Variable]:
        """Everything that training changes."""
        return [*self._weights, *self._optimizer.variables]

    def __call__(self, step: int, batches: Iterator[Example]) -> dict[str, float]:
        """Takes step number `step`, and returns its mean losses."""
        began = time.perf_counter()
        self._optimizer.learning_rate = self._recipe.rate_at(step)
        for number, layer in enumerate(self._dropouts):
            start = np.random.SeedSequence([self._recipe.seed, step, number]).generate_state(2)
            layer.seed_generator.state.assign(start >> 1)
        passes = self._recipe.accumulate
        parts = [self._pass(batches, number == passes - 1) for number in range(passes)]
        totals = {name: sum(float(part[name]) for part in parts) for name in parts[0]}
        waited = totals.pop("waited")
        if batches is self._batches:
            self._timed += (1, time.perf_counter() - began, waited)
        self._batches = batches
        return totals

    def forward(self, batch: Example) -> Example:
        """The network's outputs, without dropout."""
        return _outputs(self.network, batch, training=False)

    def _differentiate(self, batch: Example, replica: tf.Tensor) -> tuple[list[tf.Tensor], Example]:
        recipe = self._recipe
        for layer in self._dropouts:
            layer.replica, layer.replicas = replica, self._strategy.num_replicas_in_sync
        taught = self._anchor and _outputs(self._anchor, batch, training=False)
        with tf.GradientTape() as tape:
            outputs = _outputs(self.network, batch, training=True)
            parts = losses(outputs, batch, self._map_loss, recipe.beta)
            if taught:
                parts["imitation"] = imitation(outputs, taught, batch)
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

    def _distributed_pass(self, batches: Iterator[Example], update: bool) -> Example:
        def replica(batch: Example) -> Example:
            gradients, parts = self.gradients(
                batch, tf.distribute.get_replica_context().replica_id_in_sync_group
            )
            if self._sums:
                gradients = [total + g for total, g in zip(self._sums, gradients, strict=True)]
                for total, gradient in zip(self._sums, gradients, strict=True):
                    total.assign(tf.zeros_like(gradient) if update else gradient)
            if update:
                self._optimizer.apply(gradients)
            return parts

        asked = tf.timestamp()
        with tf.control_dependencies([asked]):
            batch = next(batches)
        with tf.control_dependencies(self._strategy.experimental_local_results(batch["counts"])):
            waited = tf.timestamp() - asked
        with tf.control_dependencies([waited]):
            parts = self._strategy.run(replica, args=(batch,))
        totals = {name: self._strategy.reduce("SUM", part, None) for name, part in parts.items()}
        return totals | {"waited": waited}
