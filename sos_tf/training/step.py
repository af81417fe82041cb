"""One weight update, over every replica."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from sos_tf.data.pipeline import Example
from sos_tf.errors import UsageError
from sos_tf.training.hardware import Hardware
from sos_tf.training.losses import imitation, losses
from sos_tf.training.optimizers import make_optimizer
from sos_tf.training.recipe import Recipe


def _outputs(network: keras.Model, batch: Example, training: bool) -> Example:
    heads = network.get_layer("heads")
    if heads.input.keys() <= batch.keys():
        return heads({name: batch[name] for name in heads.input}, training=training)
    return network(batch["image"], training=training)


class Stepper:
    """Trains `network`, or only its heads when the batches hold cached features."""

    def __init__(
        self,
        network: keras.Model,
        recipe: Recipe,
        map_loss: str,
        hardware: Hardware,
        teacher: keras.Model | None = None,
    ) -> None:
        if recipe.batch_size % hardware.strategy.num_replicas_in_sync:
            raise UsageError("--batch_size must be a multiple of the number of devices.")
        self._network, self._teacher = network, teacher
        self._recipe, self._map_loss, self._strategy = recipe, map_loss, hardware.strategy
        self._weights = network.trainable_variables
        with hardware.scope():
            self._optimizer = make_optimizer(recipe)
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
        self._dropouts = [v for v in network.variables if v.name == "seed_generator_state"]
        self._gradients = tf.function(
            self._differentiate, jit_compile=hardware.xla, autograph=False
        )
        self._pass = tf.function(self._distributed_pass, autograph=False)

    @property
    def state(self) -> list[keras.Variable]:
        """Everything that training changes."""
        return [*self._weights, *self._optimizer.variables]

    def __call__(self, step: int, batches: Iterator[Example]) -> dict[str, float]:
        """Takes step number `step`, and returns its mean losses."""
        self._optimizer.learning_rate = self._recipe.rate_at(step)
        for layer, seed in enumerate(self._dropouts):
            start = np.random.SeedSequence([self._recipe.seed, step, layer]).generate_state(2)
            seed.assign(start >> 1)
        passes = self._recipe.accumulate
        parts = [self._pass(batches, number == passes - 1) for number in range(passes)]
        return {name: sum(float(part[name]) for part in parts) for name in parts[0]}

    def forward(self, batch: Example) -> Example:
        """The network's outputs, without dropout."""
        return _outputs(self._network, batch, training=False)

    def _differentiate(self, batch: Example) -> tuple[list[tf.Tensor], Example]:
        recipe = self._recipe
        taught = self._teacher and _outputs(self._teacher, batch, training=False)
        with tf.GradientTape() as tape:
            outputs = _outputs(self._network, batch, training=True)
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
            gradients, parts = self._gradients(batch)
            if self._sums:
                gradients = [total + g for total, g in zip(self._sums, gradients, strict=True)]
                for total, gradient in zip(self._sums, gradients, strict=True):
                    total.assign(tf.zeros_like(gradient) if update else gradient)
            if update:
                self._optimizer.apply(gradients)
            return parts

        parts = self._strategy.run(replica, args=(next(batches),))
        return {name: self._strategy.reduce("SUM", part, None) for name, part in parts.items()}
