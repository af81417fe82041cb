"""What only the chief does in a run: validating, and writing to the run folder."""

import logging
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sos_tf.training.feed import Feed
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.step import Stepper
from sos_tf.training.summary import scalars
from sos_tf.training.synthetic_feed import SyntheticFeed
from sos_tf.training.tasks import Task, Validation
from sos_tf.training.tasks.base import LabelledOutputs

_log = logging.getLogger(__name__)


class Recorder:
    """Stores the stepper's best weights through `twin`, a float32 copy of its network."""

    def __init__(
        self,
        folder: RunFolder,
        task: Task,
        feed: Feed | SyntheticFeed,
        stepper: Stepper,
        twin: keras.Model,
    ) -> None:
        self._folder, self._task, self._stepper, self._twin = folder, task, stepper, twin
        self._feed = feed
        self._forward = tf.function(stepper.forward, reduce_retracing=True, autograph=False)
        self._events = tf.summary.create_file_writer(str(folder.path / "tensorboard"))
        self.kept_step, self._best = folder.progress()
        self._before: dict[str, Any] | None = None

    def validate_start(self) -> None:
        """Scores the starting model, to compare with. Call it before `restore`."""
        self._before = self._validation(0).figures

    def restore(self) -> int:
        """Loads the last checkpoint, if any, and returns its step."""
        if self.kept_step:
            self._folder.restore(self._stepper.network, self._stepper.state)
        return self.kept_step

    def checkpoint(self, state: dict[str, np.ndarray], step: int) -> None:
        """Replaces the last checkpoint."""
        self._events.flush()
        self._folder.save_checkpoint(state, step, self._best)
        self.kept_step = step

    def validate(self, step: int, may_be_best: bool) -> None:
        """Scores the held-out photos, and saves the model if it is the best so far."""
        result = self._validation(step)
        score = self._task.score(result.figures)
        if may_be_best and score >= self._best:
            self._best = score
            self._twin.set_weights(self._stepper.network.get_weights())
            if result.calibrate:
                result.calibrate(self._twin)
            report = {"step": step, "photos": result.photos} | result.figures
            if self._before:
                improved = score > self._task.score(self._before)
                report |= {"before": scalars(self._before), "improved": improved}
            self._folder.save_best(self._twin, report)

    def _validation(self, step: int) -> Validation:
        batches, pace = self._feed.validation, self._stepper.pace
        result = Validation({}) if batches is None else self._task.validate(self._results(batches))
        self.record("validation", scalars(result.figures), step)
        figures = ", ".join(f"{name} {x:.3f}" for name, x in scalars(result.figures).items())
        if pace.examples_a_second:
            self.record("pace", pace._asdict(), step)
        timed = f"; {pace}" if pace.examples_a_second else ""
        _log.info("Step %d: %s%s", step, figures or "no photos to validate on", timed)
        return result

    def _results(self, batches: tf.data.Dataset) -> LabelledOutputs:
        for batch in batches:
            outputs, labels = (
                {name: x.numpy() for name, x in part.items()}
                for part in (self._forward(batch), batch)
            )
            for i in range(len(labels["image"])):
                yield {k: x[i] for k, x in outputs.items()}, {k: x[i] for k, x in labels.items()}

    def record(self, group: str, figures: dict[str, float], step: int) -> None:
        """Writes figures for TensorBoard."""
        with self._events.as_default():
            for name, value in figures.items():
                tf.summary.scalar(f"{group}/{name}", value, step=step)
