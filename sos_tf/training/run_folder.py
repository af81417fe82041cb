"""A run folder: run.json, the last checkpoint, the best model and TensorBoard's events."""

import json
import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.files import is_hidden, replacing, write_whole
from sos_tf.core.locations import RUN_FILE, RUN_MODEL
from sos_tf.evaluation.summary import as_json
from sos_tf.training.checkpoint import NAMED_SINCE, State, numbered_names
from sos_tf.training.recipe import Recipe

FORMAT_VERSION = 3


class RunFolder:
    """Every file in it is replaced whole, so a kill at any moment leaves a run that resumes."""

    def __init__(self, recipe: Recipe) -> None:
        """Checks that the folder is new or holds this very recipe. Writes nothing yet."""
        self.path = Path(recipe.workdir)
        self._checkpoint = self.path / "checkpoint.npz"
        self._report = self.path / "validation.json"
        self._description = self.path / RUN_FILE
        self._recipe = recipe
        self._stored: dict[str, Any] = {}
        if self._description.exists():
            self._stored = json.loads(self._description.read_text())
            if self._stored["format_version"] > FORMAT_VERSION:
                raise DataError(f"{self.path} was written by a newer sos-tf. Upgrade to resume it.")
            before, now = Recipe().deciding() | self._stored["recipe"], recipe.deciding()
            before["mask_model"] = before["mask_model"] and "sam"  # In version 2 it named a model.
            if changed := [f"--{k}={before[k]}" for k in now if before[k] != now[k]]:
                raise UsageError(
                    f"{self.path} holds a run with {' '.join(changed)}. Choose another --workdir."
                )
        elif self.path.exists() and not all(is_hidden(p.name) for p in self.path.iterdir()):
            raise UsageError(
                f"{self.path} is not empty and holds no run. Choose another --workdir."
            )

    def claim(self, data: str) -> None:
        """Records the recipe and `data`, its fingerprint, or checks them against the record."""
        if self._stored.get("data", data) != data:
            raise UsageError(
                f"The photos or labels have changed since the run in {self.path} began. "
                "Choose another --workdir."
            )
        for leftover in self.path.glob(".*.partial*"):
            leftover.unlink()
        fields = {"format_version": FORMAT_VERSION, "recipe": self._recipe.deciding(), "data": data}
        write_whole(self._description, json.dumps(fields, indent=2).encode())

    def progress(self) -> tuple[int, float]:
        """The steps taken and the best validation score so far."""
        if not self._checkpoint.exists():
            return 0, -np.inf
        with np.load(self._checkpoint) as stored:
            return int(stored["step"]), float(stored["best"])

    def restore(self, network: keras.Model, state: State) -> None:
        """Loads the last checkpoint. Layers that are newer than it keep their starting weights."""
        with np.load(self._checkpoint) as stored:
            if (version := int(stored["format_version"])) < NAMED_SINCE:
                names = numbered_names(network, state, version)
                keys = {name: f"arr_{number}" for number, name in enumerate(names)}
            else:
                keys = {name: name for name in state if name in stored}
            known = {*keys.values(), "step", "best", "format_version"}
            if lost := [x for x in stored if x not in known and not x.startswith("loss_scale/")]:
                raise DataError(f"{self._checkpoint} holds {lost[0]}, which {network.name} lacks.")
            for name, key in keys.items():
                state[name].assign(stored[key])

    def save_checkpoint(self, state: dict[str, np.ndarray], step: int, best: float) -> None:
        """Replaces the last checkpoint."""
        facts = {"step": step, "best": best, "format_version": FORMAT_VERSION}
        with replacing(self._checkpoint) as temporary:
            np.savez(temporary, allow_pickle=False, **state, **facts)

    def save_best(self, network: keras.Model, report: dict[str, Any]) -> None:
        """Replaces the best model and its validation figures."""
        with replacing(self.path / RUN_MODEL) as temporary:
            network.save(temporary)
        write_whole(self._report, as_json(report).encode())

    def best_report(self) -> dict[str, Any]:
        """The best model's step and validation figures."""
        return json.loads(self._report.read_text())

    def clear_features(self) -> None:
        """Removes the cached features, which a finished run no longer needs."""
        shutil.rmtree(self.path / "features", ignore_errors=True)
