"""What only the chief does in a run: validating, and writing to the run folder."""

import logging
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from sos_tf.training import calibration
from sos_tf.training.feed import Feed
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.step import Stepper
from sos_tf.training.validation import validate

_log = logging.getLogger(__name__)


class Recorder:
    """Stores the stepper's best weights through `twin`, a float32 copy of its network."""

    def __init__(
        self, folder: RunFolder, feed: Feed, stepper: Stepper, twin: keras.Model, calibrate: bool
    ) -> None:
        self._folder, self._feed, self._stepper, self._twin = folder, feed, stepper, twin
        self._calibrate = calibrate
        self._forward = tf.function(stepper.forward, reduce_retracing=True, autograph=False)
        self._events = tf.summary.create_file_writer(str(folder.path / "tensorboard"))
        self.kept_step, self._best = folder.progress()

    def restore(self) -> int:
        """Loads the last checkpoint, if any, and returns its step."""
        if self.kept_step:
            self._folder.restore(self._stepper.state)
        return self.kept_step

    def checkpoint(self, state: Sequence[np.ndarray], step: int) -> None:
        """Replaces the last checkpoint."""
        self._events.flush()
        self._folder.save_checkpoint(state, step, self._best)
        self.kept_step = step

    def validate(self, step: int, may_be_best: bool) -> None:
        """Scores the held-out photos, and saves the model if it is the best so far."""
        result = validate(self._forward, self._feed.validation, self._calibrate)
        scalars = {name: x for name, x in result.figures.items() if isinstance(x, float)}
        self.record("validation", scalars, step)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scalars.items())
        pace = self._stepper.pace
        self.record("pace", pace._asdict(), step)
        timed = f"; {pace}" if pace.examples_a_second else ""
        _log.info("Step %d: %s%s", step, figures or "no photos to validate on", timed)
        if may_be_best and result.score >= self._best:
            self._best = result.score
            self._twin.set_weights(self._stepper.network.get_weights())
            if result.calibration:
                calibration.apply(self._twin, *result.calibration)
            self._folder.save_best(self._twin, {"step": step} | result.figures)

    def record(self, group: str, scalars: dict[str, float], step: int) -> None:
        """Writes figures for TensorBoard."""
        with self._events.as_default():
            for name, value in scalars.items():
                tf.summary.scalar(f"{group}/{name}", value, step=step)
