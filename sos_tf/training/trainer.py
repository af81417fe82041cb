"""The training loop of every model."""

import logging
import math
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from sos_tf.errors import SosError, UsageError
from sos_tf.models.backbones import BACKBONES
from sos_tf.models.networks import Architecture
from sos_tf.models.saved import load_network
from sos_tf.training import calibration
from sos_tf.training.feed import Feed
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.sources import Sources
from sos_tf.training.step import Stepper
from sos_tf.training.validation import validate

_log = logging.getLogger(__name__)


def train(recipe: Recipe) -> Path:
    """Trains, or resumes, the run in `recipe.workdir`. Returns the path of its best model."""
    folder = RunFolder(recipe)
    architecture = Architecture.of(
        recipe.model, recipe.backbone, recipe.input_size, recipe.map_loss
    )
    hardware = Hardware.choose(recipe, BACKBONES[architecture.backbone].gains_from_cpu_bfloat16)
    keras.utils.set_random_seed(recipe.seed)
    network = _starting_network(recipe, architecture)
    sources = Sources(recipe)
    feed = Feed(recipe, sources, network, hardware)

    def copy() -> keras.Model:
        with hardware.scope():
            twin = architecture.build()
        twin.set_weights(network.get_weights())
        return twin

    working, teacher = copy(), copy() if recipe.init and "proposals" in network.output else None
    _freeze(working.get_layer("backbone"), recipe.freeze)
    stepper = Stepper(working, recipe, architecture.map_loss, hardware, teacher)

    folder.claim(sources.fingerprint())
    _log.info("Training %s in %s, XLA %s", recipe.model, hardware.precision, hardware.xla)
    with logging_redirect_tqdm([logging.getLogger("sos_tf")]):
        _Loop(recipe, folder, feed, stepper, working, network).run()
    folder.clear_features()
    return folder.model


def _starting_network(recipe: Recipe, architecture: Architecture) -> keras.Model:
    network = architecture.build()
    if not recipe.init:
        architecture.load_pretrained(network, Path(recipe.weights) if recipe.weights else None)
        return network
    weights = load_network(recipe.init).get_weights()
    if [w.shape for w in weights] != [tuple(w.shape) for w in network.weights]:
        raise UsageError(
            f"--init={recipe.init} is not a {recipe.model} on {architecture.backbone}."
        )
    network.set_weights(weights)
    return network


def _freeze(backbone: keras.Model, last: str) -> None:
    names = [layer.name for layer in backbone.layers]
    if last not in ("", "backbone", *names):
        known = ", ".join(layer.name for layer in backbone.layers if layer.weights)
        raise UsageError(f'--freeze must be "backbone" or one of its layers: {known}.')
    if last:
        for layer in backbone.layers[: names.index(last) + 1 if last in names else None]:
            layer.trainable = False


class _Loop:
    """Steps `working`, and stores its best weights through `network`, a float32 twin."""

    def __init__(
        self,
        recipe: Recipe,
        folder: RunFolder,
        feed: Feed,
        stepper: Stepper,
        working: keras.Model,
        network: keras.Model,
    ) -> None:
        self._recipe, self._folder, self._feed, self._stepper = recipe, folder, feed, stepper
        self._working, self._network = working, network
        self._forward = tf.function(stepper.forward, reduce_retracing=True, autograph=False)
        self._events = tf.summary.create_file_writer(str(folder.path / "tensorboard"))
        self._step, self._best = folder.progress()
        if self._step:
            folder.restore(stepper.state)
            _log.info("Resuming after step %d", self._step)

    def run(self) -> None:
        """Takes the remaining steps."""
        start, total = 0, self._recipe.steps
        for stage, (steps, _) in enumerate(self._recipe.stages()):
            if self._step < start + steps:
                self._run_stage(stage, start, start + steps, total)
            start += steps
        self._events.close()

    def _run_stage(self, stage: int, start: int, end: int, total: int) -> None:
        recipe = self._recipe
        batches = self._feed.training(stage, self._step - start)
        saved_at = time.monotonic()
        with tqdm.tqdm(desc="Training", initial=self._step, total=total, disable=None) as bar:
            while self._step < end:
                losses = self._stepper(self._step, batches)
                self._check_finite(math.isfinite(sum(losses.values())))
                self._step += 1
                bar.set_postfix(losses, refresh=False)
                bar.update()
                if self._step % 10 == 0:
                    self._record("loss", losses)
                validating = self._step % recipe.validate_every == 0 or self._step == end
                if validating or time.monotonic() - saved_at >= recipe.checkpoint_seconds:
                    state = [variable.numpy() for variable in self._stepper.state]
                    self._check_finite(all(np.isfinite(array).all() for array in state))
                    if validating:
                        self._validate(may_be_best=end == total)
                    self._folder.save_checkpoint(state, self._step, self._best)
                    saved_at = time.monotonic()

    def _check_finite(self, finite: bool) -> None:
        if not finite:
            kept = self._folder.progress()[0]
            raise SosError(
                f"The loss or the weights stopped being finite at step {self._step + 1}. "
                + (f"The checkpoint of step {kept} is kept. " if kept else "")
                + "Try a lower --learning_rate in a new --workdir."
            )

    def _validate(self, may_be_best: bool) -> None:
        result = validate(self._forward, self._feed.validation, self._recipe.calibrate)
        scalars = {name: x for name, x in result.figures.items() if isinstance(x, float)}
        self._record("validation", scalars)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scalars.items())
        _log.info("Step %d: %s", self._step, figures or "no photos to validate on")
        if may_be_best and result.score >= self._best:
            self._best = result.score
            self._network.set_weights(self._working.get_weights())
            if result.calibration:
                calibration.apply(self._network, *result.calibration)
            self._folder.save_best(self._network, {"step": self._step} | result.figures)

    def _record(self, group: str, scalars: dict[str, float]) -> None:
        with self._events.as_default():
            for name, value in scalars.items():
                tf.summary.scalar(f"{group}/{name}", value, step=self._step)
