"""Chooses the precision and XLA from the hardware."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

import keras
import tensorflow as tf

from sos_tf.training.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class Hardware:
    """How a run uses the machine."""

    strategy: tf.distribute.Strategy
    precision: str
    xla: bool
    has_gpu: bool

    @classmethod
    def choose(
        cls, recipe: Recipe, strategy: tf.distribute.Strategy, gains_from_cpu_bfloat16: bool
    ) -> Hardware:
        """Resolves the recipe's "auto" settings."""
        gpus = tf.config.list_physical_devices("GPU")
        precision = recipe.precision
        if precision == "auto" and gpus:
            details = tf.config.experimental.get_device_details(gpus[0])
            generation = details.get("compute_capability", (0, 0))[0]
            mixed = "mixed_bfloat16" if generation >= 8 else "mixed_float16"
            precision = mixed if generation >= 7 else "float32"
        elif precision == "auto":
            gains = gains_from_cpu_bfloat16 and _cpu_has_bfloat16()
            precision = "mixed_bfloat16" if gains else "float32"
        xla = recipe.xla == "on" or (recipe.xla == "auto" and bool(gpus))
        return cls(strategy, precision, xla, bool(gpus))

    def __str__(self) -> str:
        devices = f"{self.strategy.num_replicas_in_sync} x {'GPU' if self.has_gpu else 'CPU'}"
        return f"on {devices} in {self.precision}{', with XLA' * self.xla}"

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Layers made in here are distributed, and compute in the chosen precision."""
        before = keras.config.dtype_policy()
        keras.config.set_dtype_policy(self.precision)
        try:
            with self.strategy.scope():
                yield
        finally:
            keras.config.set_dtype_policy(before)


def _cpu_has_bfloat16() -> bool:
    info = Path("/proc/cpuinfo")
    uses_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return uses_onednn and info.exists() and "avx512_bf16" in info.read_text()
