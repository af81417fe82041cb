"""The training loop of every model."""

import logging
import math
import time

import numpy as np
import tqdm

from sos_tf.core.errors import SosError
from sos_tf.training.cluster import Cluster
from sos_tf.training.feed import Feed
from sos_tf.training.recipe import Recipe
from sos_tf.training.recorder import Recorder
from sos_tf.training.step import Stepper
from sos_tf.training.synthetic_feed import SyntheticFeed

_log = logging.getLogger(__name__)


class Loop:
    """Takes a run's remaining steps. Only the chief has a `recorder`."""

    def __init__(
        self,
        recipe: Recipe,
        feed: Feed | SyntheticFeed,
        stepper: Stepper,
        recorder: Recorder | None,
    ) -> None:
        self._recipe, self._feed, self._stepper, self._recorder = recipe, feed, stepper, recorder
        self._step = 0

    def run(self, cluster: Cluster) -> None:
        """Resumes from the chief's checkpoint, if there is one, and trains to the end."""
        state = self._stepper.state.values()
        kept = self._recorder.restore() if self._recorder else 0
        step, *arrays = cluster.from_chief([np.array(kept), *(v.numpy() for v in state)])
        for variable, array in zip(state, arrays, strict=True):
            variable.assign(array)
        self._step = int(step)
        if self._step:
            _log.info("Resuming after step %d", self._step)
        start = 0
        for stage, (steps, _) in enumerate(self._recipe.stages()):
            if self._step < start + steps:
                self._run_stage(stage, start, start + steps)
            start += steps
        cluster.meet()  # A worker that left early would look lost.

    def _run_stage(self, stage: int, start: int, end: int) -> None:
        recipe, recorder = self._recipe, self._recorder
        batches = self._feed.training(stage, self._step - start)
        saved_at = time.monotonic()
        hidden = None if recorder else True
        with tqdm.tqdm(None, "Training", recipe.steps, initial=self._step, disable=hidden) as bar:
            while self._step < end:
                losses = self._stepper(self._step, batches)
                self._check_finite(math.isfinite(sum(losses.values())))
                self._step += 1
                bar.set_postfix(losses, refresh=False)
                bar.update()
                if not recorder:
                    continue
                if self._step % 10 == 0:
                    recorder.record("loss", losses, self._step)
                validating = self._step % recipe.validate_every == 0 or self._step == end
                if validating or time.monotonic() - saved_at >= recipe.checkpoint_seconds:
                    state = {name: x.numpy() for name, x in self._stepper.state.items()}
                    self._check_finite(all(np.isfinite(x).all() for x in state.values()))
                    if validating:
                        recorder.validate(self._step, may_be_best=end == recipe.steps)
                    recorder.checkpoint(state, self._step)
                    saved_at = time.monotonic()

    def _check_finite(self, finite: bool) -> None:
        if not finite:
            kept = self._recorder.kept_step if self._recorder else 0
            raise SosError(
                f"The loss or the weights stopped being finite at step {self._step + 1}. "
                + (f"The checkpoint of step {kept} is kept. " if kept else "")
                + "Try a lower --learning_rate in a new --workdir."
            )
