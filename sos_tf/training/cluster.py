"""The devices and workers that share each batch, from the hardware and TF_CONFIG."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from sos_tf.core.errors import SosError, UsageError

_FORM = '{"cluster": {"worker": ["HOST:PORT", ...]}, "task": {"type": "worker", "index": 0}}'


class Cluster:
    """Make it before TensorFlow runs its first op. With several workers it waits for them all."""

    def __init__(self) -> None:
        self.workers, self.is_chief = _place()
        if self.workers > 1:
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
            return
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        several = len(devices) > 1
        self.strategy = (
            tf.distribute.MirroredStrategy(devices) if several else tf.distribute.get_strategy()
        )

    def from_chief(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The chief's arrays, on every worker. The others pass arrays of the same shapes."""
        if self.workers == 1:
            return list(arrays)
        flat = np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
        own = self.strategy.experimental_distribute_values_from_function(
            lambda at: tf.constant(np.zeros_like(flat) if at.replica_id_in_sync_group else flat)
        )
        shared = self.strategy.reduce("SUM", own, None).numpy()
        parts = np.split(shared, np.cumsum([array.size for array in arrays])[:-1])
        return [p.reshape(a.shape).astype(a.dtype) for p, a in zip(parts, arrays, strict=True)]

    def meet(self) -> None:
        """Waits until every worker has come here."""
        self.from_chief([np.zeros(1)])

    @contextlib.contextmanager
    def chief_first(self) -> Iterator[None]:
        """The others enter when the chief has left, and find its files if they share a disk."""
        if not self.is_chief:
            self.meet()
        yield
        if self.is_chief:
            self.meet()

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Turns the loss of another worker into a message."""
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            if self.workers == 1:
                raise
            raise SosError(
                "Another worker has stopped. Start all workers again, and the run will resume."
            ) from error


def _place() -> tuple[int, bool]:
    """How many workers there are, and whether this is the first."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not (jobs := config.get("cluster")):
            return 1, True
        tasks = [(job, n) for job in ("chief", "worker") for n in range(len(jobs.get(job, ())))]
        place = tasks.index((config["task"]["type"], int(config["task"]["index"])))
    except AttributeError, KeyError, TypeError, ValueError:
        raise UsageError(f"TF_CONFIG must be like {_FORM}, and name one of its tasks.") from None
    if others := sorted(jobs.keys() - {"chief", "worker"}):
        raise UsageError(f"TF_CONFIG may list a chief and workers only, not {others[0]!r}.")
    return len(tasks), place == 0
